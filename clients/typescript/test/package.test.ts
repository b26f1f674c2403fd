import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { inspect } from "node:util";
import { createHarness, Decimal, parseJSON, signApproval, stringifyJSON } from "@bridle/bridle";
import { sshKey } from "@bridle/bridle/ssh";
import { lead } from "./site.js";

test("the main entry imports nothing but its own files", () => {
  const files = new Set([import.meta.resolve("@bridle/bridle")]);
  for (const file of files) {
    for (const [, name] of readFileSync(new URL(file), "utf8").matchAll(/(?:from |import ?\(?)"(.+?)"/g)) {
      assert.match(name, /^\.\//);
      files.add(new URL(name, file).href);
    }
  }
  assert(files.size > 5);
});

test("bad settings are refused, and the key is never shown", () => {
  for (const server of ["", "localhost:8470", "ftp://host", "http://:word@host", "http://host?a", "http://host#a"]) {
    assert.throws(() => createHarness({ server }), /^TypeError: server/);
  }
  assert.throws(() => createHarness({ apiKey: "key\r\nHeader: value" }), /^TypeError: apiKey(?!.*Header)/);
  assert.throws(() => createHarness({ timeoutMs: Infinity }), /timeoutMs/);
  const approving = { retries: 0, approve: () => true };
  assert.throws(() => createHarness(approving), /^TypeError: "approve" is not a setting/);
  const both = { server: "https://bridle.example.com", policy: {} };
  assert.throws(() => createHarness(both), /^TypeError: "server" is not a setting/);
  assert.doesNotMatch(inspect(createHarness({ apiKey: "private" }), { depth: null }), /private/);
});

test("a name cannot step out of its path", async () => {
  for (const name of ["", ".", ".."]) await assert.rejects(lead.freeze(name), { code: "bad_input" });
});

test("a request from a list cannot be signed, since it shows no call", async () => {
  await createHarness().guard({ tool: "stock.list" });
  const [listed] = await lead.approvals();
  await assert.rejects(signApproval(listed, "approve", assert.fail), /fetch it by its id/);
});

test("JSON keeps every digit and key", () => {
  const text = '{"__proto__":{"a":[9007199254740991,9007199254740992,0.1,0.10000000000000000001,1e+400]}}';
  const value = parseJSON(text);
  const a = [9007199254740991, 9007199254740992n, 0.1, new Decimal("0.10000000000000000001"), new Decimal("1e400")];
  assert.deepEqual(Object.entries(value as object), [["__proto__", { a }]]);
  assert.equal(stringifyJSON(value), text);
  assert.throws(() => new Decimal('1,"admin":true'), TypeError);
  const escapes = '"\\'.repeat(1 << 20);
  assert.equal(parseJSON(JSON.stringify(escapes)), escapes);
});

test("parseJSON agrees with JSON.parse on texts with one character changed", () => {
  const text = '{"a": [1, -2.5e-3, true, null, "x\\"]}\\\\", {}], "bb": {"": [[]], "ccc": "\\u00e9"}}';
  const attempt = (parse: (text: string) => unknown, changed: string) => {
    try {
      return parse(changed);
    } catch (error) {
      return (error as Error).name;
    }
  };
  for (let at = 0; at < text.length; at++) {
    for (const put of ["", ...'"\\{}[],:0.- \n\u2028']) {
      const changed = text.slice(0, at) + put + text.slice(at + 1);
      assert.deepEqual(attempt(parseJSON, changed), attempt(JSON.parse, changed), changed);
    }
  }
});

test("ssh-keygen signs with an oddly named key, its passphrase, or ssh-agent", async (t) => {
  const folder = mkdtempSync(join(tmpdir(), "keys-"));
  process.chdir(folder);
  const name = "-O key; $(true)";
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "open sesame", "-f", join(folder, name)]);
  const askpass = (word: string) => writeFileSync("askpass", `#!/bin/sh\necho ${word}\n`, { mode: 0o700 });
  Object.assign(process.env, { SSH_ASKPASS: join(folder, "askpass"), SSH_ASKPASS_REQUIRE: "force" });
  const signs = async (path: string) => {
    writeFileSync("sig", await sshKey(path)("test", "é\n"));
    execFileSync("ssh-keygen", ["-Y", "check-novalidate", "-n", "test", "-s", "sig"], { input: "é\n" });
  };
  askpass("wrong");
  await assert.rejects(signs(name), { code: "not_signed", message: /passphrase/ });
  askpass("open sesame");
  await signs(name);

  process.env.SSH_AUTH_SOCK = join(folder, "socket");
  const agent = spawn("ssh-agent", ["-D", "-a", process.env.SSH_AUTH_SOCK]);
  t.after(() => {
    agent.kill();
    rmSync(folder, { recursive: true });
  });
  await once(agent.stdout, "data");
  execFileSync("ssh-add", ["-q", join(folder, name)]);
  rmSync(name);
  await signs(`${name}.pub`);

  process.env.PATH = folder;
  await assert.rejects(signs(name), { code: "not_signed", message: /OpenSSH.*ENOENT/ });
});
