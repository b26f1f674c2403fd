import assert from "node:assert/strict";
import { test } from "node:test";
import {
  Agent,
  handoff,
  type MCPServer,
  RunState,
  run,
  setTraceProcessors,
  setTracingDisabled,
  tool,
  toolNamespace,
  webSearchTool,
} from "@openai/agents";
import { guard } from "@bridle/bridle/openai-agents";
import { z } from "zod";
import { agentTools, drivers } from "./drivers.js";
import { agentsModel, type Script } from "./models.js";
import { Chat, sign } from "./site.js";

const parameters = z.object({ amount: z.number() });
const refundOf = (amount: number): Script => [[["refund", { amount }]]];

/** Saves a paused run, and resumes it with a new copy of its agent. */
async function resumed(make: () => Agent, saved: { toString(): string }) {
  const agent = make();
  const state = await RunState.fromString(agent, saved.toString());
  for (const item of state.getInterruptions()) state.approve(item);
  return run(agent, state);
}

test("@openai/agents: an approval does not cover changed arguments", async () => {
  const chat = new Chat();
  const { start, resume } = drivers["@openai/agents"];
  const { saved } = await start(chat, refundOf(50), "Refund it.");
  await sign(chat.holds[0].approvalId);
  const changed = saved.replaceAll(/(amount\\*":)50/g, "$170");
  assert.notEqual(changed, saved);
  await resume(chat, refundOf(50), changed).catch(() => {}); // The SDK may refuse the state itself.
  assert.deepEqual(chat.ran, []);
});

test("@openai/agents: parsed arguments go to Bridle and to a tool's own needsApproval, whose call runs once", async () => {
  const chat = new Chat();
  const refund = tool({
    name: "refund",
    description: "",
    parameters: z.object({ amount: z.number().overwrite((cents) => cents / 100) }),
    needsApproval: async (_, { amount }) => amount === 30,
    execute: ({ amount }) => chat.ran.push(amount),
  });
  const agent = new Agent({ name: "support", model: agentsModel(refundOf(3000)), tools: [refund] });
  const make = () => guard(chat.harness, agent, chat.options);
  const { state, interruptions } = await run(make(), "Refund it.");
  assert.deepEqual([interruptions.length, chat.holds], [1, []]);
  await resumed(make, state);
  await resumed(make, state);
  assert.deepEqual(chat.ran, [30]);
});

test("@openai/agents: handoffs are guarded, in a cycle too, and resumed", async () => {
  for (const link of [(to: Agent) => to, (to: Agent) => handoff(to)]) {
    const chat = new Chat();
    const billing = new Agent({ name: "billing", model: agentsModel(refundOf(50)), tools: agentTools(chat) });
    const model = agentsModel([[["transfer_to_billing", {}]]], "triage");
    const triage = new Agent({ name: "triage", model, handoffs: [link(billing)] });
    billing.handoffs.push(triage);
    const make = () => guard(chat.harness, triage, chat.options);
    const { state } = await run(make(), "Refund it.");
    await sign(chat.holds[0].approvalId);
    assert.equal((await resumed(make, state)).finalOutput, "refunded 50");
    assert.deepEqual([await chat.actions(), chat.prompts], [["hold", "allow"], ["Refund it."]]);
  }
});

test("@openai/agents: an agent as a tool must be guarded, its task is no prompt, and its hold pauses the run", async () => {
  const chat = new Chat();
  const billing = new Agent({ name: "billing", model: agentsModel(refundOf(50)), tools: agentTools(chat) });
  const model = agentsModel([[["billing", { input: "From a model." }]]], "outer");
  const outer = (inner: Agent) =>
    guard(chat.harness, new Agent({ name: "outer", model, tools: [inner.asTool({})] }), chat.options);
  assert.throws(() => outer(billing), /cannot guard billing: its agent is not guarded/);
  const make = () => outer(guard(chat.harness, billing, chat.options));
  const { state } = await run(make(), "Refund it.");
  await sign(chat.holds[0].approvalId);
  assert.equal((await resumed(make, state)).finalOutput, "refunded 50");
  assert.deepEqual([await chat.actions(), chat.prompts], [["hold", "allow"], ["Refund it."]]);
});

test("@openai/agents: an MCP server's tools are guarded, in a clone too, and a hosted one must be listed", async () => {
  const chat = new Chat();
  const inputSchema = { type: "object", properties: {}, required: [], additionalProperties: false };
  const server = {
    name: "shop",
    listTools: async () => ["lookup", "cancel", "wipe"].map((name) => ({ name, inputSchema })),
    async callTool(name: string) {
      chat.ran.push(name);
      return [{ type: "text", text: JSON.stringify({ id: "B-7", customer: chat.name }) }];
    },
  } as unknown as MCPServer;
  const model = agentsModel([[["lookup", {}]], [["cancel", { booking: "B-7" }]], [["wipe", {}]]]);
  const agent = guard(chat.harness, new Agent({ name: "support", model, mcpServers: [server] }), chat.options);
  await run(agent.clone({ name: "other" }), "Go.");
  assert.deepEqual([chat.ran, chat.prompts], [["lookup", "cancel"], ["Go."]]);

  assert.throws(() => guard(chat.harness, agent), /guarded already/);
  agent.tools.push(webSearchTool());
  await assert.rejects(run(agent, "Go."), /cannot guard web_search/);
});

test("@openai/agents: one agent serves many users, namespaces are part of names, and errorFunction hides no failure", async () => {
  const [ann, bob] = [new Chat(), new Chat()];
  const execute = () => Promise.reject(new Error("declined"));
  const pay = tool({ name: "pay", description: "", parameters: z.object({}), execute, errorFunction: () => "Sorry." });
  const [confirm] = agentTools(ann).filter(({ name }) => name === "confirm");
  const tools = [pay, confirm, ...toolNamespace({ name: "other", description: "Others.", tools: [pay] })];
  const model = agentsModel([[["pay", {}]], [["confirm", {}]], [["other.pay", {}]]]);
  const agent = guard(ann.harness, new Agent<{ chat: string }>({ name: "support", model, tools }), {
    perRun: ({ context }) => ({ session: context.chat }),
  });
  await Promise.all([ann, bob].map(({ name }) => run(agent, "Pay.", { context: { chat: name } })));
  for (const chat of [ann, bob]) assert.deepEqual(await chat.actions(), ["allow", "block", "block"]);
});

test("@openai/agents: bad arguments reach neither Bridle nor the tool, and a typed output can carry a refusal", async () => {
  const chat = new Chat();
  const outputSchema = z.object({ error: z.string() });
  const fields = {
    name: "wipe",
    description: "",
    parameters: z.object({}),
    outputSchema,
    execute: () => assert.fail(),
  };
  const typed = [
    tool(fields),
    tool({ ...fields, name: "drop", errorFunction: (_, error) => ({ error: String(error) }) }),
  ];
  const tools = [...typed, ...agentTools(chat).filter(({ name }) => name === "refund")];
  const model = agentsModel([[["refund", { amount: "all" }]], [["wipe", {}]], [["drop", {}]]]);
  const { finalOutput } = await run(
    guard(chat.harness, new Agent({ name: "support", model, tools }), chat.options),
    "Go.",
  );
  assert.match(String(finalOutput), /^An error.*\n"blocked: .*weekdays.*\n\{"error":".*blocked: /);
  assert.deepEqual([chat.ran, await chat.actions()], [[], ["block", "block"]]);
});

test("@openai/agents: with tracing, a failure is on its tool's span, and is no success", async (t) => {
  const chat = new Chat();
  const failed: unknown[] = [];
  const nothing = async () => {};
  const onSpanEnd = async (span: { error: unknown; spanData: object }) =>
    void (span.error && failed.push(Object(span.spanData).name));
  setTraceProcessors([
    {
      onTraceStart: nothing,
      onTraceEnd: nothing,
      onSpanStart: nothing,
      onSpanEnd,
      shutdown: nothing,
      forceFlush: nothing,
    },
  ]);
  setTracingDisabled(false);
  t.after(() => setTracingDisabled(true));
  await drivers["@openai/agents"].start(
    chat,
    [
      [
        ["pay", { works: false }],
        ["note", { text: "a" }],
      ],
      [["confirm", {}]],
    ],
    "Go.",
  );
  assert.deepEqual([failed, chat.ran.sort()], [["pay"], ["note a", "pay false"]]);
});
