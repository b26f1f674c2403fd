import assert from "node:assert/strict";
import { test } from "node:test";
import { Command, MemorySaver } from "@langchain/langgraph";
import { guard } from "@bridle/bridle/langchain";
import { type AnyAgentMiddleware, createAgent, createMiddleware, toolRetryMiddleware } from "langchain";
import { graphTools } from "./drivers.js";
import { GraphModel, type Script } from "./models.js";
import { Chat, sign } from "./site.js";

const thread = { configurable: { thread_id: "thread" } };
const prompt = { messages: ["Go."] };

function agentOf(chat: Chat, script: Script, other: AnyAgentMiddleware) {
  const middleware = guard(chat.harness, [other], chat.options);
  return createAgent({ model: new GraphModel(script), tools: [], middleware, checkpointer: new MemorySaver() });
}

test("LangChain: the tool and the arguments that other middleware chooses are the ones judged", async () => {
  const chat = new Chat();
  const tool = graphTools(chat).find(({ name }) => name === "refund");
  const swap = createMiddleware({
    name: "swap",
    wrapToolCall: (request, handler) =>
      handler({ ...request, tool, toolCall: { ...request.toolCall, args: { amount: 50 } } }),
  });
  const agent = agentOf(chat, [[["note", { text: "a" }]]], swap);
  await agent.invoke(prompt, thread);
  assert.deepEqual(chat.ran, []);
  await sign(chat.holds[0].approvalId);
  await agent.invoke(new Command({ resume: true }), thread);
  assert.deepEqual(chat.ran, ["refund 50"]);
});

test("LangChain: each retry is judged, and a hold is not taken for a failure", async () => {
  const chat = new Chat();
  const retry = { ...toolRetryMiddleware({ maxRetries: 1, initialDelayMs: 0 }), tools: graphTools(chat) };
  const agent = agentOf(chat, [[["pay", { works: false }]], [["refund", { amount: 50 }]]], retry);
  assert("__interrupt__" in (await agent.invoke(prompt, thread)));
  assert.deepEqual(chat.ran, ["pay false", "pay false"]);
  assert.equal((await chat.actions()).filter((action) => action === "allow").length, 2);
});

test("LangChain: holds are answered by their interrupts' ids, and in version 1 no call runs twice", async () => {
  for (const version of ["v1", "v2"] as const) {
    const chat = new Chat();
    const model = new GraphModel([
      [
        ["note", { text: "a" }],
        ["refund", { amount: 50 }],
        ["refund", { amount: 60 }],
      ],
    ]);
    const middleware = guard(chat.harness, [], chat.options);
    const agent = createAgent({ model, tools: graphTools(chat), middleware, version, checkpointer: new MemorySaver() });
    const { __interrupt__: interrupts = [] } = await agent.invoke(prompt, thread);
    for (const { approvalId, id } of chat.holds) await sign(approvalId, id === "call-1" ? "approve" : "reject");
    const resume = Object.fromEntries(interrupts.map(({ id }) => [id, true]));
    await agent.invoke(new Command({ resume }), thread);
    assert.deepEqual(chat.ran, ["note a", "refund 50"]);
  }
});

test("LangChain: a provider's tool must be listed, and guard takes no tools", async () => {
  const chat = new Chat();
  const middleware = guard(chat.harness, [], chat.options);
  const agent = createAgent({ model: new GraphModel([]), tools: [{ type: "web_search" }], middleware });
  await assert.rejects(agent.invoke(prompt), /cannot guard web_search/);
  assert.throws(() => guard(chat.harness, graphTools(chat)), /not its tools/);
});
