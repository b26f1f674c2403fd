// One way to run, save and resume an agent in each framework. A saved run is text, and all else is made afresh.

import { deserialize, serialize } from "node:v8";
import { tool as graphTool } from "@langchain/core/tools";
import { Command, MemorySaver } from "@langchain/langgraph";
import { createReactAgent } from "@langchain/langgraph/prebuilt";
import * as agents from "@openai/agents";
import { guard as guardAi } from "@bridle/bridle/ai";
import { guard as guardChain } from "@bridle/bridle/langchain";
import { guard as guardGraph } from "@bridle/bridle/langgraph";
import { guard as guardAgent } from "@bridle/bridle/openai-agents";
import * as ai from "ai";
import { createAgent } from "langchain";
import { agentsModel, aiModel, GraphModel, type Script } from "./models.js";
import type { Chat } from "./site.js";

export interface Turn {
  /** The results that the model was shown, if it got to answer. */
  told: string;
  paused: boolean;
  saved: string;
}

export interface Driver {
  /** The model has answered each prompt but the last. */
  start(chat: Chat, script: Script, ...prompts: string[]): Promise<Turn>;
  resume(chat: Chat, script: Script, saved: string, approved?: boolean): Promise<Turn>;
}

function history<T>(prompts: string[], answer: T) {
  return prompts.flatMap((content) => [answer, { role: "user" as const, content }]).slice(1);
}

function vercel(streams: boolean): Driver {
  const go = async (chat: Chat, script: Script, messages: ai.ModelMessage[]) => {
    const tools = Object.fromEntries(
      chat.tools.map((t) => [t.name, ai.tool({ inputSchema: t.schema, execute: t.run })]),
    );
    const settings = { model: aiModel(script), tools, messages, stopWhen: ai.stepCountIs(9) };
    const guarded = guardAi(chat.harness, settings, chat.options);
    const result = streams ? ai.streamText({ ...guarded, onError() {} }) : await ai.generateText(guarded);
    const paused = (await result.content).some((part) => part.type === "tool-approval-request" && !part.isAutomatic);
    return {
      told: await result.text,
      paused,
      saved: JSON.stringify([...messages, ...(await result.responseMessages)]),
    };
  };
  return {
    start: (chat, script, ...prompts) =>
      go(chat, script, history(prompts, { role: "assistant" as const, content: "Yes?" })),
    resume(chat, script, saved, approved = true) {
      const messages: ai.ModelMessage[] = JSON.parse(saved);
      const parts = messages.findLast(({ role }) => role === "assistant")?.content as ai.ToolApprovalRequest[];
      const content = parts
        .filter(({ type }) => type === "tool-approval-request")
        .map(({ approvalId }) => ({ type: "tool-approval-response" as const, approvalId, approved }));
      return go(chat, script, [...messages, { role: "tool", content }]);
    },
  };
}

export function agentTools(chat: Chat) {
  return chat.tools.map((t) => agents.tool({ ...t, parameters: t.schema, execute: t.run }));
}

function openai(streams: boolean): Driver {
  const make = (chat: Chat, script: Script) => {
    const agent = new agents.Agent({ name: "support", model: agentsModel(script), tools: agentTools(chat) });
    return guardAgent(chat.harness, agent, chat.options);
  };
  const go = async (agent: agents.Agent, input: agents.AgentInputItem[] | agents.RunState<unknown, agents.Agent>) => {
    const result = streams ? await agents.run(agent, input, { stream: true }) : await agents.run(agent, input);
    if ("completed" in result) await result.completed;
    const paused = result.interruptions.length > 0;
    return { told: paused ? "" : String(result.finalOutput), paused, saved: result.state.toString() };
  };
  return {
    start: (chat, script, ...prompts) => go(make(chat, script), history(prompts, agents.assistant("Yes?"))),
    async resume(chat, script, saved, approved = true) {
      const agent = make(chat, script);
      const state = await agents.RunState.fromString(agent, saved);
      for (const item of state.getInterruptions()) state[approved ? "approve" : "reject"](item);
      return go(agent, state);
    },
  };
}

export function graphTools(chat: Chat) {
  return chat.tools.map((t) => graphTool(t.run, t));
}

function graphOf(kind: "v1" | "v2" | "agent", chat: Chat, script: Script, checkpointer: MemorySaver) {
  const [model, tools] = [new GraphModel(script), graphTools(chat)];
  if (kind !== "agent") {
    return createReactAgent({
      llm: model,
      tools: guardGraph(chat.harness, tools, chat.options),
      checkpointer,
      version: kind,
    });
  }
  return createAgent({ model, tools, checkpointer, middleware: guardChain(chat.harness, [], chat.options) });
}

function langgraph(kind: Parameters<typeof graphOf>[0]): Driver {
  const go = async (chat: Chat, script: Script, checkpointer: MemorySaver, input: object) => {
    const graph = graphOf(kind, chat, script, checkpointer) as ReturnType<typeof createReactAgent>;
    const state = await graph.invoke(input, { configurable: { thread_id: "thread" } });
    const saved = serialize({ storage: checkpointer.storage, writes: checkpointer.writes }).toString("base64");
    return { told: String(state.messages.at(-1)?.content), paused: "__interrupt__" in state, saved };
  };
  return {
    start: (chat, script, ...prompts) =>
      go(chat, script, new MemorySaver(), { messages: history(prompts, { role: "assistant", content: "Yes?" }) }),
    resume(chat, script, saved, approved = true) {
      const checkpointer = Object.assign(new MemorySaver(), deserialize(Buffer.from(saved, "base64")));
      return go(chat, script, checkpointer, new Command({ resume: approved || "reject" }));
    },
  };
}

export const drivers: Record<string, Driver> = {
  generateText: vercel(false),
  "@openai/agents": openai(false),
  LangGraph: langgraph("v1"),
  LangChain: langgraph("agent"),
};

/** These take other paths through a framework to the same code of its adapter, so they get fewer tests. */
export const variants: Record<string, Driver> = {
  streamText: vercel(true),
  "@openai/agents, streaming": openai(true),
  "LangGraph, a task for each call": langgraph("v2"),
};
