// The adapter for Vercel's `ai` package.

import {
  asSchema,
  type ModelMessage,
  type Output,
  type PrepareStepFunction,
  type streamText,
  type ToolApprovalConfiguration,
  type ToolApprovalStatus,
  type ToolSet,
} from "ai";
import { Adapter, type AdapterOptions, type Call, endsWithPrompt } from "./adapter.js";
import { refusal } from "./errors.js";
import type { Harness } from "./harness.js";

export type { AdapterOptions };

type Context = Record<string, unknown>;
type Tool = ToolSet[string];
type ApprovalQuestion = Parameters<Extract<ToolApprovalConfiguration<ToolSet, Context>, CallableFunction>>[0];

/** The settings that `guard` reads. It calls your `toolApproval` and `prepareStep` from its own, which replace them. */
export interface Settings<Tools extends ToolSet, Runtime extends Context = Context> {
  tools: Tools;
  runtimeContext?: Runtime;
  toolApproval?: ToolApprovalConfiguration<NoInfer<Tools>, NoInfer<Runtime>>;
  prepareStep?: PrepareStepFunction<NoInfer<Tools>, NoInfer<Runtime>>;
}

/** These are passed on. Naming them gives their literals and callbacks the types that they would have without `guard`. */
type OtherSettings<Tools extends ToolSet, Runtime extends Context> = Partial<
  Omit<Parameters<typeof streamText<Tools, Runtime, Output.Output>>[0], keyof Settings<Tools>>
> & { tools?: unknown };

const guardedTools = new WeakSet<object>();

/**
 * Returns settings for `generateText`, `streamText` or a `ToolLoopAgent`, with every tool guarded and the prompts
 * reported. A hold becomes a `tool-approval-request` whose `reason` names Bridle's approval.
 */
export function guard<
  Tools extends ToolSet,
  Runtime extends Context,
  Others extends OtherSettings<NoInfer<Tools>, NoInfer<Runtime>>,
>(
  harness: Harness,
  settings: Others & Settings<Tools, Runtime>,
  options: AdapterOptions = {},
): Omit<Others, keyof Settings<Tools>> & Pick<Settings<Tools, Runtime>, "tools" | "runtimeContext"> {
  return guardSettings(new Adapter(harness, options), settings as unknown as Loose) as never;
}

interface Loose extends Settings<ToolSet> {
  prepareCall?: (call: Loose) => Loose | undefined | PromiseLike<Loose | undefined>;
}

function guardSettings(adapter: Adapter, own: Loose): Loose {
  const tools = Object.entries(own.tools ?? {}).map(([name, tool]) => [name, guardTool(adapter, name, tool)]);
  const guarded: Loose = {
    ...own,
    tools: Object.fromEntries(tools),
    toolApproval: (question: ApprovalQuestion) => approval(adapter, own, question),
    async prepareStep(step) {
      // A step's own `messages` may hold a summary or a reminder that code has put in the user's turn.
      const { initialMessages, stepNumber, experimental_steeringMessages: steering } = step;
      if (stepNumber === 0) await adapter.reportPrompts(initialMessages, endsWithPrompt(initialMessages));
      if (steering) await adapter.reportPrompts(steering, true);
      return own.prepareStep?.(step);
    },
  };
  const { prepareCall, toolApproval, prepareStep } = own;
  if (prepareCall) {
    // It may bring other tools, so it is given the unguarded settings, and what it returns is guarded.
    guarded.prepareCall = async (call) => {
      const unguarded = { ...call, tools: own.tools, toolApproval, prepareStep } as Loose;
      return guardSettings(adapter, (await prepareCall(unguarded)) ?? unguarded);
    };
  }
  return guarded;
}

function guardTool(adapter: Adapter, name: string, tool: Tool): Tool {
  if (guardedTools.has(tool)) throw new TypeError(`${name} is guarded already, and would be charged twice`);
  const { execute } = tool;
  if (!execute || "experimental_toolCaller" in tool) {
    adapter.mustBeListed(name, execute ? "it is a tool caller" : "it has no execute, and runs elsewhere");
    return tool;
  }
  type Options = Parameters<typeof execute>[1];
  const callOf = (args: unknown, { toolCallId: id, messages, abortSignal: signal }: Options): Call => {
    const request = answeredRequest(messages, id);
    return { tool: name, id, args, signal, identity: request === undefined ? undefined : [id, request] };
  };
  const stream = (input: unknown, options: Options) =>
    adapter.stream(callOf(input, options), (args) => execute.call(tool, args, options));
  const run = async (input: unknown, options: Options) => {
    const output = await adapter.run(callOf(input, options), async (args) => {
      const value = await finalOutput(execute.call(tool, args, options));
      return { value, failed: Object(value).isError === true }; // as an MCP tool says it
    });
    return output.value;
  };
  const isGenerator = Object.prototype.toString.call(execute) === "[object AsyncGeneratorFunction]";
  const guarded = { ...tool, execute: isGenerator ? stream : run } as Tool;
  guardedTools.add(guarded);
  return guarded;
}

/** The package takes a stream's last item as the output. */
async function finalOutput(output: unknown): Promise<unknown> {
  if (!(Symbol.asyncIterator in Object(output))) return output;
  let last: unknown;
  for await (const item of output as AsyncIterable<unknown>) last = item;
  return last;
}

/** Returns the id of the package's approval request, if this call is being resumed from one. */
function answeredRequest(messages: ModelMessage[] | undefined, toolCallId: string): string | undefined {
  const last = messages?.at(-1);
  if (last?.role !== "tool") return undefined;
  if (last.content.some((part) => part.type === "tool-result" && part.toolCallId === toolCallId)) return undefined;
  const answered = last.content.flatMap((part) => (part.type === "tool-approval-response" ? part.approvalId : []));
  return messages
    ?.flatMap((message) => (message.role === "assistant" && Array.isArray(message.content) ? message.content : []))
    .filter((part) => part.type === "tool-approval-request")
    .find((request) => request.toolCallId === toolCallId && answered.includes(request.approvalId))?.approvalId;
}

/** Joins the program's answer and Bridle's. The stricter stands. */
async function approval(adapter: Adapter, own: Loose, question: ApprovalQuestion): Promise<ToolApprovalStatus> {
  const status = await ownApproval(own, question);
  const { toolName: tool, toolCallId: id, input: args } = question.toolCall;
  const denied = (typeof status === "object" ? status.type : status) === "denied";
  if (denied || adapter.options.interrupt === false || !guardedTools.has(question.tools?.[tool] ?? {})) return status;
  if (answeredRequest(question.messages, id) !== undefined) return status; // It is judged as it runs.

  const decision = await adapter.check({ tool, id, args });
  if (decision.action === "block") return { type: "denied", reason: refusal(decision).message };
  if (decision.action !== "hold") return status;
  return { type: "user-approval", reason: `held for approval ${decision.approvalId}: ${decision.reasons.join("; ")}` };
}

/** Answers as the package would have. It asks no tool's `needsApproval` once `toolApproval` is a function. */
async function ownApproval({ toolApproval = {} }: Loose, question: ApprovalQuestion): Promise<ToolApprovalStatus> {
  if (typeof toolApproval === "function") return toolApproval(question);
  const { toolCall, tools, toolsContext, messages, runtimeContext } = question;
  const { toolName, toolCallId, input } = toolCall;
  const tool = tools?.[toolName];
  const forTool = Object.hasOwn(toolApproval, toolName) ? toolApproval[toolName] : undefined;
  const context = () => parsedContext(tool, Object(toolsContext)[toolName]);
  if (typeof forTool === "function") {
    return forTool(input as never, { toolCallId, messages, toolContext: await context(), runtimeContext });
  }
  if (forTool) return forTool;
  const needs = tool?.needsApproval;
  if (typeof needs !== "function") return needs ? "user-approval" : undefined;
  return (await needs(input as never, { toolCallId, messages, context: await context() }))
    ? "user-approval"
    : undefined;
}

async function parsedContext(tool: Tool | undefined, context: unknown): Promise<never> {
  const parsed = await (tool?.contextSchema && asSchema(tool.contextSchema).validate?.(context));
  if (parsed && !parsed.success) throw parsed.error;
  return (parsed ? parsed.value : context) as never;
}
