import assert from "node:assert/strict";
import { test } from "node:test";
import { type Conversation, createHarness, Decimal } from "@bridle/bridle";
import { watched } from "./site.js";

const harness = createHarness();
const refused = { name: "HarnessBlocked", code: "no_rule_matched" };

test("two conversations that share tools at the same time do not mix their users", async () => {
  const users = ["ann", "bob"];
  let arrived = 0;
  let open = () => {};
  const bothRunning = new Promise<void>((resolve) => {
    open = resolve;
  });
  const whose = (_: object, conversation: Conversation) => conversation;
  const lookup = harness.wrapTool(
    "booking.lookup",
    async ({ booking }: { booking: string }, _: Conversation) => {
      if (++arrived === users.length) open();
      await bothRunning;
      return { id: booking, customer: booking };
    },
    whose,
  );
  const cancel = harness.wrapTool("booking.cancel", (_args: object, _: Conversation) => "done", whose);
  const talk = async (user: string, i: number) => {
    const conversation = { session: "together", user };
    await lookup({ booking: user }, conversation);
    assert.equal(await cancel({ booking: user }, conversation), "done");
    await assert.rejects(cancel({ booking: users[1 - i] }, conversation), refused);
  };
  await Promise.all(users.map(talk));
});

test("a result that is not plain JSON is remembered, with its numbers exact", async () => {
  const shared = { at: new Date(0) };
  class Booking {
    id = "B-1";
    total = 80n;
  }
  const cycle: Record<string, unknown> = { id: "B-1", total: 80 };
  cycle.self = cycle;
  const results = [new Booking(), { id: "B-1", total: new Decimal("80"), shared }, cycle];
  for (const [i, result] of results.entries()) {
    const conversation = { session: `odd-${i}`, user: "ann" };
    await harness.wrapTool("booking.lookup", () => result, conversation)({});
    const refund = harness.wrapTool("booking.refund", (_: object) => "paid", conversation);
    assert.equal(await refund({ booking: "B-1", amount: 80 }), "paid");
    await assert.rejects(refund({ booking: "B-1", amount: 81 }), refused);
  }
});

test("an object that a result holds twice is reported twice", async () => {
  const { harness, sent } = watched();
  const person = { born: new Date(0) };
  await harness.wrapTool("order.lookup", () => [person, person])({});
  assert.equal(sent("/events")[0].text, JSON.stringify([person, person]));
});

test("a result that cannot be sent counts against its user's session", async () => {
  const conversation = { session: "unsent", user: "ann" };
  const event = { ...conversation, event: "result", tool: "booking.lookup", text: '{"id":"B-1","total":80}' } as const;
  const refund = { ...conversation, tool: "booking.refund", args: { booking: "B-1", amount: 80 } };
  await harness.observe(event);
  assert.equal((await harness.check(refund)).action, "allow");
  await assert.rejects(harness.observe({ ...event, data: { total: NaN } }), /NaN/);
  assert.equal((await harness.check(refund)).action, "block");
});

test("a conversation can be resumed after a gap", async () => {
  const session = "resumed";
  assert.equal((await harness.observe({ event: "gap", session, text: "" })).event, "gap");
  assert.equal((await harness.observe({ event: "prompt", session, text: "Hello.", earlier: true })).event, "prompt");
});
