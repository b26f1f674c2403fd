import assert from "node:assert/strict";
import { test } from "node:test";
import { createHarness, Decimal, HarnessBlocked, HarnessUnrecorded } from "@bridle/bridle";
import { approve, held, watched } from "./site.js";

const never = (_: object) => assert.fail("the tool ran");
const CARD = "4242 4242 4242 4242";

test("a change to the arguments during a wait changes nothing", async () => {
  const args = { amount: 400, lines: [{ sku: "A" }] };
  const refund = createHarness().wrapTool("order.refund", (got: typeof args) => got, { waitMs: 30_000 });
  const result = refund(args);
  args.amount = 9000;
  const id = await held(400);
  args.lines[0].sku = "B";
  await approve(id);
  assert.deepEqual(await result, { amount: 400, lines: [{ sku: "A" }] });
});

test("a getter is read once, and neither the options nor the tool can alter what is reported", async () => {
  const { harness, sent } = watched();
  let reads = 0;
  const spoil = (args: { amount: number }) => args.amount++;
  const refund = harness.wrapTool("order.refund", spoil, (args) => ({ cost: spoil(args) }));
  const args = {
    get amount() {
      return ++reads;
    },
  };
  assert.equal(await refund(args), 1);
  assert.deepEqual([sent("/guard")[0].args, sent("/events")[0].args], [{ amount: 1 }, { amount: 1 }]);
});

test("no field of a call is dropped for being promised or inherited", async () => {
  const { harness, sent } = watched();
  await harness.wrapTool("order.lookup", String, async () => ({ session: "promised", reversible: false }))({});
  assert.partialDeepStrictEqual(sent("/guard"), [{ session: "promised", reversible: false }]);

  class Labels {
    get session() {
      return "inherited";
    }
  }
  const refused = { code: "bad_input", message: /must be a plain object/ };
  const labelled = <T>(fields: T) => Object.assign(new Labels(), fields);
  await assert.rejects(harness.wrapTool("order.lookup", never, new Labels())({}), refused);
  await assert.rejects(harness.guard(labelled({ tool: "order.lookup" })), refused);
  await assert.rejects(harness.execute(labelled({ action: "a", policy: { name: "p", version: "1" } })), refused);
  await assert.rejects(harness.observe(labelled({ event: "result" as const, text: "" })), refused);
});

test("numbers keep their types, with a mask beside them or not", async () => {
  const note = createHarness().wrapTool("case.note", (args: object) => args);
  const numbers = [5n, 2n ** 70n, 2 ** 60, 1e21, new Decimal("19.90"), new Decimal("0.1000000000000000000001")];
  assert.deepEqual(await note({ numbers, absent: undefined }), { numbers });
  assert.deepEqual(await note({ numbers, text: CARD }), { numbers, text: "[REDACTED:card]" });
  assert.deepEqual(await note({ [CARD]: 1 }), { "[REDACTED:card]": 1 });
});

test("a Decimal is judged by its digits, however a subclass prints it", async () => {
  class Thousands extends Decimal {
    override toString() {
      return String(Number(this.text) / 1000);
    }
  }
  const refund = createHarness().wrapTool("order.refund", never);
  await assert.rejects(refund({ amount: new Thousands("9000") }), { name: "HarnessHeld" });
});

test("what JSON would alter is refused by its place, and never sent", async () => {
  const { harness, sent } = watched();
  const cycle: object[] = [];
  cycle.push(cycle, cycle);
  const bad = [NaN, -Infinity, undefined, new Map(), new Set(), new Date(), new Uint8Array(1), "\ud83d", cycle, never];
  for (const value of [...bad, Symbol(), Array(1), { [Symbol()]: 1 }, { "\udc00": 1 }, { toJSON: never }]) {
    const refused = { name: "HarnessBlocked", code: "bad_input", message: /args\.list\[0\]/ };
    await assert.rejects(harness.wrapTool("order.lookup", never)({ list: [value] }), refused);
    await assert.rejects(harness.guard({ tool: "order.lookup", args: { list: [value] } }), refused);
  }
  assert.deepEqual(sent("/guard"), []);
});

test("an abort ends a wait, and leaves the approval unspent", async () => {
  const stop = new AbortController();
  const refund = createHarness().wrapTool("order.refund", (args: object, _: object) => never(args), { waitMs: 30_000 });
  const result = refund({ amount: 401 }, { abortSignal: stop.signal });
  const id = await held(401);
  stop.abort(new Error("stopped"));
  await assert.rejects(result, /^Error: stopped/);
  await approve(id);
  assert.equal((await createHarness().guard({ tool: "order.refund", args: { amount: 401 } })).action, "allow");
});

test("an abort between the release and the tool is a failure, and one within the tool is unknown", async () => {
  const stop = new AbortController();
  const { harness, sent } = watched(() => stop.abort());
  await assert.rejects(harness.wrapTool("order.lookup", never, { signal: stop.signal })({}), { name: "AbortError" });
  await assert.rejects(harness.wrapTool("order.lookup", () => stop.signal.throwIfAborted())({}), {
    name: "AbortError",
  });
  assert.deepEqual(
    sent("/outcomes").map((body) => body.outcome),
    ["failed", "unknown"],
  );
});

test("a long wait takes several requests", async (t) => {
  let now = 0;
  t.mock.method(performance, "now", () => now);
  const waits: string[] = [];
  const harness = createHarness({
    fetch(url, init) {
      const [path, wait] = String(url).split("?wait=");
      waits.push(wait);
      now += Number.parseInt(wait, 10);
      return fetch(path, init);
    },
  });
  assert.equal((await harness.guard({ tool: "stock.count" }, { waitMs: 500_000 })).action, "hold");
  assert.deepEqual(waits, ["240000ms", "240000ms", "20000ms"]);
});

test("a result of any type is reported, and returned as it is", async () => {
  const { harness, sent } = watched();
  const cycle: Record<string, unknown> = { at: new Date(0), ids: new Map([["a", 1n]]) };
  cycle.self = cycle;
  for (const result of [undefined, "half \ud83d", Buffer.from("bytes"), { id: 2n ** 64n }, cycle]) {
    assert.equal(await harness.wrapTool("order.lookup", () => result)({}), result);
  }
  assert.deepEqual(
    sent("/events").map((body) => body.text),
    [
      "null",
      "half ?",
      "bytes",
      '{"id":18446744073709551616}',
      '{"at":"1970-01-01T00:00:00.000Z","ids":[["a",1]],"self":null}',
    ],
  );
});

test("a failure that the session was not told of is withheld", async () => {
  const { harness } = watched((path) => assert.notEqual(path, "/events"));
  const failing = harness.wrapTool("mail.read", () => Promise.reject(new Error("an outsider's words")));
  const error = await failing({}).catch((error) => error);
  assert(error instanceof HarnessUnrecorded);
  assert.equal(error.failure, undefined);
  assert.doesNotMatch(error.message, /outsider/);
});

test("a result that cannot be sent taints its session", async () => {
  const [harness, session] = [createHarness(), "unsent"];
  await assert.rejects(harness.observe({ event: "result", session, args: { n: NaN }, text: "" }), {
    message: /NaN/,
  });
  const decision = await harness.guard({ tool: "mail.send", args: { to: "desk@shop.example" }, session });
  assert.equal(decision.code, "untrusted_source");
});

test("a result whose text is yet to be read is refused", async () => {
  for (const result of [new Response("a page"), new Blob(["a page"])]) {
    await assert.rejects(createHarness().wrapTool("order.lookup", () => result)({}), /would go unreported/);
  }
});

async function* pages() {
  yield* ["one", "two"];
}

test("a stream's items are reported before they are read", async () => {
  const { harness, sent } = watched();
  for await (const page of harness.wrapStream("mail.read", pages)({})) assert.equal(sent("/events").at(-1)?.text, page);
  for await (const _ of harness.wrapStream("mail.read", pages)({})) break;
  await assert.rejects(harness.wrapTool("mail.read", pages)({}), /wrapStream/);
  await assert.rejects(harness.wrapStream("db.drop", never)({}).next(), HarnessBlocked);
  assert.deepEqual(
    sent("/outcomes").map((body) => body.outcome),
    ["succeeded", "unknown", "unknown"],
  );
  const deaf = watched((path) => assert.notEqual(path, "/events")).harness;
  await assert.rejects(deaf.wrapStream("mail.read", pages)({}).next(), HarnessUnrecorded);
});
