// Runs an agent on each of the model makers' SDKs and of some frameworks, all at once, and prints how each of their turns ended.
// None knows of Bridle but by its address. Each one's key is its name, by which it is given a scripted model of its own.
// Usage: agents.js URL PROMPT...
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";

import { createAnthropic } from "@ai-sdk/anthropic";
import { createGoogleGenerativeAI } from "@ai-sdk/google";
import { createOpenAI } from "@ai-sdk/openai";
import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import * as langchain from "@langchain/core/tools";
import { MemorySaver } from "@langchain/langgraph";
import { createReactAgent } from "@langchain/langgraph/prebuilt";
import { ChatOpenAI } from "@langchain/openai";
import * as agents from "@openai/agents";
import * as ai from "ai";
import OpenAI from "openai";
import { toResponseInputItems } from "openai/lib/responses/ResponseInputItems";
import { z } from "zod";

const [url, ...prompts] = process.argv.slice(2);
const baseURL = `${url}/v1`;
const model = "scripted";
const maxSteps = 20;
globalThis.AI_SDK_LOG_WARNINGS = false; // It does not know the model.

/**
 * An agent is made from its key, and answers one prompt after another with the model's last words.
 * @typedef {(apiKey: string) => (prompt: string) => Promise<string | null | undefined>} Agent
 */

const toolNames = ["read", "mark"];
const description = "Acts on a file.";
const input = z.object({ file: z.string(), text: z.string() });
const schema = { type: /** @type {const} */ ("object"), properties: { file: { type: "string" }, text: { type: "string" } } };

/** @param {string} agent @param {string | undefined} tool @param {unknown} args */
function runTool(agent, tool, args) {
  const { file, text } = input.parse(args);
  if (tool === "read") return readFileSync(file, "utf8");
  mkdirSync(agent, { recursive: true });
  writeFileSync(`${agent}/${file}`, text);
  return "Marked.";
}

/** @template T @param {AsyncIterable<T>} stream */
const all = (stream) => Array.fromAsync(stream);

/** @param {"whole" | "events" | "helper" | "runner"} how @returns {Agent} */
const openaiChat = (how) => (apiKey) => {
  const api = new OpenAI({ baseURL, apiKey }).chat.completions;
  const tools = toolNames.map((name) => ({ type: /** @type {const} */ ("function"), function: { name, description, parameters: schema } }));
  /** @type {OpenAI.ChatCompletionMessageParam[]} */
  let messages = [];

  async function gather() {
    let content = "";
    /** @type {OpenAI.ChatCompletionMessageFunctionToolCall[]} */
    const calls = [];
    for await (const { choices } of await api.create({ model, tools, messages, stream: true })) {
      content += choices[0].delta.content ?? "";
      for (const piece of choices[0].delta.tool_calls ?? []) {
        calls[piece.index] ??= { id: piece.id ?? "", type: "function", function: { name: piece.function?.name ?? "", arguments: "" } };
        calls[piece.index].function.arguments += piece.function?.arguments ?? "";
      }
    }
    return { role: /** @type {const} */ ("assistant"), content, tool_calls: calls.length > 0 ? calls : undefined };
  }

  async function ask() {
    if (how === "events") return gather();
    if (how === "helper") return api.stream({ model, tools, messages }).finalMessage();
    return (await api.create({ model, tools, messages })).choices[0].message;
  }

  async function delegate() {
    const runnable = tools.map((tool) => ({
      ...tool,
      function: { ...tool.function, function: (/** @type {string} */ args) => runTool(apiKey, tool.function.name, JSON.parse(args)) },
    }));
    const runner = api.runTools({ model, tools: runnable, messages, stream: true });
    const content = await runner.finalContent();
    messages = runner.messages;
    return content;
  }

  return async (prompt) => {
    messages.push({ role: "user", content: prompt });
    if (how === "runner") return delegate();
    for (;;) {
      const message = await ask();
      messages.push(message);
      if (!message.tool_calls?.length) return message.content;
      for (const call of message.tool_calls) {
        if (call.type !== "function") throw new Error(`a call of type ${call.type}`);
        messages.push({ role: "tool", tool_call_id: call.id, content: runTool(apiKey, call.function.name, JSON.parse(call.function.arguments)) });
      }
    }
  };
};

/** @param {"whole" | "events" | "helper"} how @param {boolean} store Whether to go on by previous_response_id. @returns {Agent} */
const openaiResponses = (how, store) => (apiKey) => {
  const api = new OpenAI({ baseURL, apiKey }).responses;
  const tools = toolNames.map((name) => ({ type: /** @type {const} */ ("function"), name, parameters: schema, strict: false }));
  /** @type {{input: OpenAI.Responses.ResponseInput, previous_response_id?: string}} */
  let history = { input: [] };

  async function ask() {
    const request = { model, tools, store, ...history };
    if (how === "whole") return api.create(request);
    if (how === "helper") return api.stream(request).finalResponse();
    const last = (await all(await api.create({ ...request, stream: true }))).at(-1);
    if (last?.type !== "response.completed") throw new Error(`the stream ended with ${last?.type}`);
    return last.response;
  }

  return async (prompt) => {
    history.input.push({ role: "user", content: prompt });
    for (;;) {
      const { id, output } = await ask();
      history = store ? { input: [], previous_response_id: id } : { input: [...history.input, ...toResponseInputItems(output)] };
      const calls = output.filter((item) => item.type === "function_call");
      const said = output.filter((item) => item.type === "message").flatMap((item) => item.content);
      if (calls.length === 0) return said.map((part) => ("text" in part ? part.text : "")).join("");
      for (const call of calls) {
        history.input.push({ type: "function_call_output", call_id: call.call_id, output: runTool(apiKey, call.name, JSON.parse(call.arguments)) });
      }
    }
  };
};

/** @param {boolean} streamed @returns {Agent} */
const anthropic = (streamed) => (apiKey) => {
  const api = new Anthropic({ baseURL: url, apiKey }).messages;
  /** @type {Anthropic.MessageParam[]} */
  const messages = [];
  const request = { model, max_tokens: 2048, messages, tools: toolNames.map((name) => ({ name, input_schema: schema })) };
  return async (prompt) => {
    messages.push({ role: "user", content: prompt });
    for (;;) {
      const { content, stop_reason } = await (streamed ? api.stream(request).finalMessage() : api.create(request));
      messages.push({ role: "assistant", content });
      if (stop_reason !== "tool_use") return content.map((block) => (block.type === "text" ? block.text : "")).join("");
      const calls = content.filter((block) => block.type === "tool_use");
      messages.push({
        role: "user",
        content: calls.map((call) => ({ type: "tool_result", tool_use_id: call.id, content: runTool(apiKey, call.name, call.input) })),
      });
    }
  };
};

/** @param {boolean} streamed @returns {Agent} */
const genai = (streamed) => (apiKey) => {
  const tools = [{ functionDeclarations: toolNames.map((name) => ({ name, parametersJsonSchema: schema })) }];
  const chat = new GoogleGenAI({ apiKey, httpOptions: { baseUrl: url } }).chats.create({ model, config: { tools } });
  return async (prompt) => {
    /** @type {import("@google/genai").PartListUnion} */
    let message = prompt;
    for (;;) {
      /** @type {import("@google/genai").GenerateContentResponse[]} */
      const responses = streamed ? await all(await chat.sendMessageStream({ message })) : [await chat.sendMessage({ message })];
      const calls = responses.flatMap((response) => response.functionCalls ?? []);
      if (calls.length === 0) return responses.map((response) => response.text ?? "").join("");
      message = calls.map(({ id, name, args }) => ({ functionResponse: { id, name, response: { output: runTool(apiKey, name, args) } } }));
    }
  };
};

/** @param {(apiKey: string) => ai.LanguageModel} provider @param {boolean} streamed @returns {Agent} */
const vercel = (provider, streamed) => (apiKey) => {
  const tool = (/** @type {string} */ name) => ai.tool({ inputSchema: input, execute: async (args) => runTool(apiKey, name, args) });
  /** @type {ai.ModelMessage[]} */
  const messages = [];
  const request = { model: provider(apiKey), tools: { read: tool("read"), mark: tool("mark") }, stopWhen: ai.stepCountIs(maxSteps), messages };
  return async (prompt) => {
    messages.push({ role: "user", content: prompt });
    const result = streamed ? ai.streamText({ ...request, onError() {} }) : await ai.generateText(request);
    for (const part of "fullStream" in result ? await all(result.fullStream) : []) {
      if (part.type === "error") throw part.error;
    }
    messages.push(...(await result.responseMessages));
    return result.text;
  };
};

/** @param {"chat" | "responses" | "stored"} api @param {boolean} streamed @returns {Agent} */
const openaiAgents = (api, streamed) => (apiKey) => {
  const tools = toolNames.map((name) => agents.tool({ name, description, parameters: input, execute: (args) => runTool(apiKey, name, args) }));
  const agent = new agents.Agent({ name: "marker", model, tools });
  const modelProvider = new agents.OpenAIProvider({ baseURL, apiKey, useResponses: api !== "chat" });
  const runner = new agents.Runner({ modelProvider, tracingDisabled: true });
  /** @type {{maxTurns: number, session?: agents.Session, previousResponseId?: string}} */
  const options = { maxTurns: maxSteps, session: api === "stored" ? undefined : new agents.MemorySession() };
  return async (prompt) => {
    const result = await (streamed ? runner.run(agent, prompt, { ...options, stream: true }) : runner.run(agent, prompt, options));
    if (result instanceof agents.StreamedRunResult) await Promise.all([all(result), result.completed]);
    if (api === "stored") options.previousResponseId = result.lastResponseId;
    return result.finalOutput;
  };
};

/** @param {boolean} useResponsesApi @param {boolean} streamed @returns {Agent} */
const langGraph = (useResponsesApi, streamed) => (apiKey) => {
  const llm = new ChatOpenAI({ model, apiKey, configuration: { baseURL }, useResponsesApi });
  const tools = toolNames.map((name) => langchain.tool((args) => runTool(apiKey, name, args), { name, description, schema: input }));
  const graph = createReactAgent({ llm, tools, checkpointer: new MemorySaver() });
  const thread = { configurable: { thread_id: "1" } };
  return async (prompt) => {
    const turn = { messages: [{ role: "user", content: prompt }] };
    await (streamed ? all(await graph.stream(turn, { ...thread, streamMode: "messages" })) : graph.invoke(turn, thread));
    return (await graph.getState(thread)).values.messages.at(-1).text;
  };
};

/** @param {boolean} streamed @returns {Record<string, Agent>} */
const eitherWay = (streamed) => ({
  "openai-chat": openaiChat(streamed ? "events" : "whole"),
  "openai-responses": openaiResponses(streamed ? "events" : "whole", false),
  "openai-stored": openaiResponses(streamed ? "events" : "whole", true),
  anthropic: anthropic(streamed),
  genai: genai(streamed),
  "vercel-chat": vercel((apiKey) => createOpenAI({ baseURL, apiKey }).chat(model), streamed),
  "vercel-responses": vercel((apiKey) => createOpenAI({ baseURL, apiKey })(model), streamed),
  "vercel-anthropic": vercel((apiKey) => createAnthropic({ baseURL, apiKey })(model), streamed),
  "vercel-google": vercel((apiKey) => createGoogleGenerativeAI({ baseURL: `${url}/v1beta`, apiKey })(model), streamed),
  "agents-chat": openaiAgents("chat", streamed),
  "agents-responses": openaiAgents("responses", streamed),
  "agents-stored": openaiAgents("stored", streamed),
  "langgraph-chat": langGraph(false, streamed),
  "langgraph-responses": langGraph(true, streamed),
});

const streaming = {
  ...eitherWay(true),
  "openai-chat-helper": openaiChat("helper"),
  "openai-chat-runner": openaiChat("runner"),
  "openai-responses-helper": openaiResponses("helper", false),
  "openai-stored-helper": openaiResponses("helper", true),
};

/** @param {string} name @param {Agent} agent @param {string[]} prompts */
async function converse(name, agent, prompts) {
  const answer = agent(name);
  const turns = [];
  for (const prompt of prompts) {
    turns.push(await answer(`${name}: ${prompt}`).catch((error) => `threw: ${error.message ?? JSON.stringify(error)}`));
  }
  return [name, turns];
}

// The last prompt's answer breaks, which for a whole one is an error of HTTP's.
const conversations = await Promise.all([
  ...Object.entries(eitherWay(false)).map(([name, agent]) => converse(name, agent, prompts.slice(0, -1))),
  ...Object.entries(streaming).map(([name, agent]) => converse(`${name}-streamed`, agent, prompts)),
]);
writeFileSync("turns.json", JSON.stringify(Object.fromEntries(conversations)));
