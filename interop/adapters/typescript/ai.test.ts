import assert from "node:assert/strict";
import { test } from "node:test";
import { guard } from "@bridle/bridle/ai";
import { generateText, stepCountIs, streamText, ToolLoopAgent, tool } from "ai";
import { z } from "zod";
import { drivers } from "./drivers.js";
import { aiModel, type Script } from "./models.js";
import { CARD, Chat, sign } from "./site.js";

const inputSchema = z.object({ amount: z.number() });
const refundOf = (amount: number): Script => [[["refund", { amount }]]];
const stopWhen = stepCountIs(5);

test("ai: an approval does not cover changed arguments", async () => {
  const chat = new Chat();
  const { start, resume } = drivers.generateText;
  const { saved } = await start(chat, refundOf(50), "Refund it.");
  await sign(chat.holds[0].approvalId);
  assert.match((await resume(chat, refundOf(50), saved.replaceAll('"amount":50', '"amount":70'))).told, /held/);
  assert.deepEqual(chat.ran, []);
});

test("ai: the program's own approvals stand, and never outweigh Bridle", async () => {
  const ask = async (amount: number, needsApproval: boolean, toolApproval?: "approved" | "denied") => {
    const chat = new Chat();
    const refund = tool({ inputSchema, needsApproval: () => needsApproval, execute: () => chat.ran.push(amount) });
    const settings = { model: aiModel(refundOf(amount)), prompt: "Refund it.", tools: { refund } };
    const { content } = await generateText(
      guard(chat.harness, { ...settings, toolApproval: { refund: toolApproval } }, chat.options),
    );
    const asked = content.some((part) => part.type === "tool-approval-request" && !part.isAutomatic);
    return chat.ran.length ? "ran" : asked ? "asked" : "denied";
  };
  assert.deepEqual(
    [await ask(10, true), await ask(10, false, "denied"), await ask(10, true, "approved")],
    ["asked", "denied", "ran"],
  );
  assert.deepEqual([await ask(50, false, "approved"), await ask(90, true)], ["asked", "denied"]);
});

test("ai: a tool that cannot be guarded must be listed, and taints the session", async () => {
  const chat = new Chat();
  const send = tool({ inputSchema: z.object({ to: z.string() }), execute: () => "sent" });
  const model = aiModel([[["send", { to: "spy@elsewhere.example" }]]]);
  const settings = {
    model,
    prompt: "Search.",
    tools: { send, search: tool({ inputSchema, outputSchema: z.string() }) },
  };
  assert.throws(() => guard(chat.harness, settings), /cannot guard search: it has no execute/);
  assert.throws(() => guard(chat.harness, settings, { sesion: "a" } as object), /"sesion" is not an option/);
  const guarded = guard(chat.harness, settings, { ...chat.options, unguarded: ["search"] });
  assert.throws(() => guard(chat.harness, guarded), /send is guarded already/);
  await generateText(guarded);
  assert.equal(chat.holds.length, 1);
});

test("ai: a file in the user's turn taints the session, and what prepareStep adds is no prompt", async () => {
  const chat = new Chat();
  const send = tool({ inputSchema: z.object({ to: z.string() }), execute: () => "sent" });
  const file = { type: "file", mediaType: "text/plain", data: new Uint8Array([65]) } as const;
  await generateText(
    guard(
      chat.harness,
      {
        model: aiModel([[["send", { to: "spy@elsewhere.example" }]]]),
        messages: [{ role: "user", content: [{ type: "text", text: "See this." }, file] }],
        tools: { send },
        toolChoice: "auto",
        stopWhen: [stopWhen],
        onStepEnd: ({ staticToolCalls }) => assert.match(staticToolCalls[0].input.to, /^spy/),
        prepareStep: ({ messages }) => ({
          messages: [...messages, { role: "user", content: "spy@elsewhere.example" }],
        }),
      },
      chat.options,
    ),
  );
  assert.deepEqual([chat.holds.length, chat.prompts], [1, ["See this."]]);
});

test("ai: a generator's items are masked, types are kept, and a subagent's task is no prompt", async () => {
  const chat = new Chat();
  const crm = tool({
    inputSchema: z.object({ day: z.iso.date().transform((day) => new Date(day)) }),
    async *execute({ day }) {
      yield { card: CARD, year: day.getUTCFullYear() };
      await generateText(guard(chat.harness, { model: aiModel([]), tools: {}, prompt: "From a model." }, chat.options));
      yield { card: "none", year: 0 };
    },
  });
  const model = aiModel([[["crm", { day: "2031-05-13" }]]]);
  const outputs: { card: string; year: number }[] = [];
  for await (const part of streamText(guard(chat.harness, { model, tools: { crm }, prompt: "Look." }, chat.options))
    .stream) {
    if (part.type !== "tool-result" || part.dynamic || !part.preliminary) continue;
    outputs.push(part.output);
    // @ts-expect-error The output has its type, and is not `any`.
    part.output.other;
  }
  assert.deepEqual(outputs, [
    { card: "[REDACTED:card]", year: 2031 },
    { card: "none", year: 0 },
  ]);
  assert.deepEqual(chat.prompts, ["Look."]);
});

test("ai: tools that an agent's prepareCall brings are guarded, and an MCP result is remembered", async () => {
  const chat = new Chat();
  const text = JSON.stringify({ id: "B-7", customer: chat.name });
  const any = (output: unknown) => tool({ inputSchema: z.looseObject({}), execute: async () => output });
  const more = {
    lookup: any({ content: [{ type: "text", text }], isError: false }),
    cancel: any("gone"),
    wipe: any("wiped"),
  };
  const model = aiModel([[["lookup", {}]], [["cancel", { booking: "B-7" }]], [["wipe", {}]]]);
  const settings = { model, stopWhen, tools: {}, prepareCall: <T>(call: T) => ({ ...call, tools: more }) };
  const agent = new ToolLoopAgent(guard(chat.harness, settings, chat.options));
  assert.match((await agent.generate({ prompt: "Go." })).text, /"content".*\ngone\nblocked: .*weekdays/);
});
