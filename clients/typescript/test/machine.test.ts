// What the shared scenarios cannot set up.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmdirSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, test } from "node:test";
import { createHarness, type Harness, type JsonObject } from "@bridle/bridle";
import { watched } from "./site.js";

/** The working directory, which is in no Git repository. */
let root: string;
beforeEach(() => {
  root = realpathSync(mkdtempSync(join(tmpdir(), "project-")));
  process.chdir(root);
});
afterEach(() => rmSync(root, { recursive: true }));

const read = (harness: Harness, args: object, cwd?: string) => harness.guard({ tool: "file.read", args, cwd });

test("the root is fixed, and the working directory is not", async () => {
  const { harness, sent } = watched();
  mkdirSync("svc/.git", { recursive: true });
  process.chdir("svc");
  assert.equal((await read(harness, { path: "config/key" })).code, "rule_blocked");
  const [{ host, cwd }] = sent("/guard");
  assert.deepEqual([(host as JsonObject).root, cwd], [root, join(root, "svc")]);
});

test("the home is resolved, and paths in it are followed", async () => {
  mkdirSync("real");
  symlinkSync("real", "home");
  symlinkSync("../svc/config", "real/link");
  process.env.HOME = join(root, "home");
  const { harness, sent } = watched();
  assert.equal((await read(harness, { path: "key" }, "~/link")).code, "rule_blocked");
  const [{ host, cwd }] = sent("/guard");
  assert.deepEqual(host, { root, home: join(root, "real"), links: { [join(root, "real/link")]: "../svc/config" } });
  assert.equal(cwd, "~/link");
});

test("a loop of links ends, and odd text is no path", async () => {
  symlinkSync("loop", "loop");
  assert.equal((await read(createHarness(), { path: "loop/key" })).code, "rule_blocked");
  const odd = ["", "/", "\0", "x".repeat(300), "a/".repeat(5000), "file://[", "file:/%ff", "~nobody"];
  assert.equal((await read(createHarness(), { path: "notes", odd })).action, "allow");
});

test("what cannot be checked is vetoed", async () => {
  const answer = async (harness: Harness, texts: string[]) => {
    const { action, code, reasons } = await read(harness, { path: "notes", texts });
    return `${code ?? action}: ${reasons}`;
  };
  const harness = createHarness();
  const links = Array.from({ length: 1001 }, (_, i) => `link${i}`);
  for (const link of links) symlinkSync("notes", link);
  assert.match(await answer(harness, links.slice(1)), /^allow/);
  assert.match(await answer(harness, links), /^host_refused.*too many files/);
  const deep = Array.from({ length: 2001 }, (_, i) => `f${i}${"/x".repeat(99)}`);
  assert.match(await answer(harness, deep), /^host_refused.*too many files/);
  symlinkSync(Buffer.from("café", "latin1"), "latin");
  assert.match(await answer(harness, ["latin"]), /^host_refused.*not UTF-8/);
  mkdirSync("gone");
  process.chdir("gone");
  rmdirSync(join(root, "gone"));
  assert.match(await answer(harness, []), /^host_refused.*working directory/);
  assert.match(await answer(createHarness(), []), /^host_refused.*working directory/);
});

test("a runtime with no file system loads the client, and sends nothing of a machine", () => {
  const stub = "{ env: {}, cwd: () => '/', getBuiltinModule: () => ({}) }";
  for (const runtime of ["undefined", "{ env: {} }", stub]) {
    const script = `
      const answer = new Response('{"action":"block","reasons":[]}');
      globalThis.process = ${runtime};
      const { createHarness } = await import(${JSON.stringify(import.meta.resolve("@bridle/bridle"))});
      const fetch = async (_, { body, headers }) => {
        console.log([...Object.keys(JSON.parse(body)), ...Object.keys(headers)].join());
        return answer;
      };
      await createHarness({ server: "http://127.0.0.1", apiKey: "key", fetch }).guard({ tool: "file.read" });`;
    const said = execFileSync(process.execPath, ["--input-type=module"], { input: script, encoding: "utf8" });
    assert.equal(said, "tool,idempotencyKey,Authorization,Content-Type\n");
  }
});
