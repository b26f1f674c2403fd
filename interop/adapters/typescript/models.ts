// A scripted model for each framework. It finds its place by the results that it is shown, so it can be resumed anywhere.

import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessage, type BaseMessage } from "@langchain/core/messages";
import { type Model, type ModelRequest, setTracingDisabled, Usage } from "@openai/agents";
import { assistantMessage, functionCall } from "@openai/agents/testing";
import { simulateReadableStream } from "ai";
import { MockLanguageModelV4 } from "ai/test";

setTracingDisabled(true);

/** The calls of each turn. After the last, the model answers with the results that it has been shown. */
export type Script = [tool: string, args: object][][];

function next(script: Script, results: number, prefix = "call") {
  let made = 0;
  for (const turn of script) {
    if (made === results) return turn.map(([name, args], i) => ({ id: `${prefix}-${made + i}`, name, args }));
    made += turn.length;
  }
  return [];
}

export function aiModel(script: Script): MockLanguageModelV4 {
  type Request = Parameters<MockLanguageModelV4["doGenerate"]>[0];
  const usage = {
    inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 },
    outputTokens: { total: 1, text: 1, reasoning: 0 },
  };
  const reply = ({ prompt }: Request) => {
    const results = prompt
      .flatMap((message) => (message.role === "tool" ? message.content : []))
      .flatMap((part) =>
        part.type === "tool-result" ? [Object(part.output).value ?? Object(part.output).reason] : [],
      );
    const calls = next(script, results.length).map(({ id, name, args }) => ({
      type: "tool-call" as const,
      toolCallId: id,
      toolName: name,
      input: JSON.stringify(args),
    }));
    const finishReason = { unified: calls.length ? ("tool-calls" as const) : ("stop" as const), raw: undefined };
    return { calls, text: calls.length ? "" : joined(results), finishReason };
  };
  return new MockLanguageModelV4({
    async doGenerate(request) {
      const { calls, text, finishReason } = reply(request);
      return { content: text ? [{ type: "text", text }] : calls, finishReason, usage, warnings: [] };
    },
    async doStream(request) {
      const { calls, text, finishReason } = reply(request);
      const words = [
        { type: "text-start", id: "t" },
        { type: "text-delta", id: "t", delta: text },
        { type: "text-end", id: "t" },
      ] as const;
      const chunks = [...(text ? words : calls), { type: "finish", finishReason, usage } as const];
      return { stream: simulateReadableStream({ chunks, initialDelayInMs: null, chunkDelayInMs: null }) };
    },
  });
}

export function agentsModel(script: Script, prefix = "call"): Model {
  const reply = ({ input }: ModelRequest) => {
    const results = (typeof input === "string" ? [] : input).flatMap((item) =>
      item.type === "function_call_result" && item.callId.startsWith(prefix) ? [item.output] : [],
    );
    const calls = next(script, results.length, prefix).map(({ id, name, args }) => {
      const [tool, namespace] = name.split(".").reverse();
      return { ...functionCall(tool, { ...args }, { callId: id }), ...(namespace && { namespace }) };
    });
    const texts = results.flat().map((output) => Object(output).text);
    return calls.length ? calls : [assistantMessage(joined(texts))];
  };
  return {
    getResponse: async (request) => ({ usage: new Usage(), output: reply(request) }),
    async *getStreamedResponse(request) {
      const usage = { inputTokens: 1, outputTokens: 1, totalTokens: 2 };
      yield { type: "response_done", response: { id: "r", usage, output: reply(request) } };
    },
  };
}

export class GraphModel extends BaseChatModel {
  constructor(private readonly script: Script) {
    super({});
  }

  _llmType() {
    return "scripted";
  }

  override bindTools() {
    return this;
  }

  async _generate(messages: BaseMessage[]) {
    const results = messages.filter(({ type }) => type === "tool").map(({ content }) => content);
    const tool_calls = next(this.script, results.length);
    const message = new AIMessage({ content: tool_calls.length ? "" : joined(results), tool_calls });
    return { generations: [{ text: "", message }] };
  }
}

function joined(results: unknown[]): string {
  return results.map((result) => (typeof result === "string" ? result : JSON.stringify(result))).join("\n") || "Done.";
}
