// The adapter for LangGraph.

import { AIMessage, type BaseMessage, type ToolCall, ToolMessage } from "@langchain/core/messages";
import { Runnable } from "@langchain/core/runnables";
import { toJsonSchema } from "@langchain/core/utils/json_schema";
import {
  type Command,
  interrupt,
  isCommand,
  isGraphBubbleUp,
  type LangGraphRunnableConfig,
} from "@langchain/langgraph";
import { ToolNode } from "@langchain/langgraph/prebuilt";
import { Adapter, type Call, endsWithPrompt, type SharedOptions } from "./adapter.js";
import { HarnessError, HarnessHeld, refusal } from "./errors.js";
import type { Harness } from "./harness.js";
import { isObject } from "./json.js";
import type { Decision } from "./types.js";

export type { SharedOptions };

type Config = LangGraphRunnableConfig;
type Answer = ToolMessage | Command;

/** The value of the interrupt. Resume with `true` to go on. Any other value gives the held calls up. */
export interface Holds {
  holds: { approvalId: string | undefined; toolCall: ToolCall; reasons: string[] }[];
}

/**
 * Returns a `ToolNode` that guards the tools and reports the prompts, for `addNode` or as `createReactAgent`'s `tools`.
 * A hold interrupts the graph before any call of its step runs. The session is the `thread_id` unless one is given.
 */
export function guard(
  harness: Harness,
  tools: ToolNode | readonly (ToolNode["tools"][number] | Record<string, unknown>)[],
  { perRun, ...options }: SharedOptions<Config> = {},
): ToolNode {
  const adapter = new Adapter(harness, options);
  const node = Array.isArray(tools) ? new ToolNode([...tools]) : (tools as ToolNode);
  if (Object.getPrototypeOf(node) !== ToolNode.prototype) {
    throw new TypeError("guard takes an array of tools or a plain ToolNode, and not a guarded one or another subclass");
  }
  for (const tool of node.tools as object[]) {
    if (!Runnable.isRunnable(tool))
      adapter.mustBeListed(Object(tool).name ?? Object(tool).type, "its provider runs it");
  }
  const session = (config: Config) => options.session ?? config.configurable?.thread_id?.toString();
  return new GuardedNode(node, (config) => adapter.within({ session: session(config) }).within(perRun?.(config)));
}

/** One call of a step. It has an `answer` once it has run or been refused. */
interface Planned {
  toolCall: ToolCall;
  call: Call;
  /** Arguments that are judged by their defaults, and left for the tool to fill in. */
  omitted: string[];
  decision: Decision;
  answer?: Answer | undefined;
}

const STEP = Symbol("step");
type StepConfig = Config & { [STEP]?: Planned[] };

class GuardedNode extends ToolNode {
  constructor(
    { tools, name = "tools", tags = [], handleToolErrors }: ToolNode,
    private readonly within: (config: Config) => Adapter,
  ) {
    super(tools, { name, tags, handleToolErrors });
  }

  /** On resuming, LangGraph starts a node again. So every call is checked first, and none has run if it pauses. */
  protected override async run(input: unknown, config: Config): Promise<unknown> {
    const adapter = this.within(config);
    const { lg_tool_call: sent, ...state } = Object(input);
    const messages: BaseMessage[] = Array.isArray(input) ? input : (state.messages ?? []);
    const turn = messages.findLastIndex((message) => AIMessage.isInstance(message));
    const asking = messages[turn] as AIMessage | undefined;
    const { resuming, answer } = progress(config);

    for (const block of messages.filter((message) => AIMessage.isInstance(message)).flatMap((m) => m.contentBlocks)) {
      if (block.type === "server_tool_call") adapter.mustBeListed(String(block.name), "its provider has run it");
    }
    const history = messages.map(({ type, content }) => ({ role: type === "human" ? "user" : type, content }));
    await adapter.reportPrompts(history, !resuming && endsWithPrompt(history.slice(0, turn)));

    const answered = messages.flatMap((message) => (ToolMessage.isInstance(message) ? message.tool_call_id : []));
    const toolCalls: ToolCall[] = sent
      ? [sent]
      : (asking?.tool_calls ?? []).filter(({ id }) => !id || !answered.includes(id));
    const step: Planned[] = [];
    for (const toolCall of toolCalls.filter(({ name }) => this.#tool(name))) {
      step.push(await this.#plan(adapter, toolCall, asking?.id, config));
    }

    const held = step.filter(({ decision }) => decision.action === "hold");
    if (answer !== undefined && answer !== true) {
      for (const planned of step.filter(({ decision }) => decision.approvalId)) {
        planned.answer ??= failure(planned.toolCall, "rejected: the run was resumed without this call");
      }
    } else if (held[0] && adapter.options.interrupt !== false) {
      // A check neither waits nor asks a harness's `approve` callback, so on resuming one held call is tried.
      if (resuming) held[0].answer = await this.#attempt(held[0], config, sent ? state : input);
      if (!held[0].answer) pause(held);
    }
    return super.run(input, { ...config, [STEP]: step } as StepConfig);
  }

  protected override async runTool(toolCall: ToolCall, { [STEP]: step, ...config }: StepConfig, state: unknown) {
    const planned = step?.find((planned) => planned.toolCall === toolCall);
    if (!planned) return failure(toolCall, `Tool "${toolCall.name}" not found.`);
    const answer = planned.answer ?? (await this.#attempt(planned, config, state));
    return answer ?? failure(toolCall, refusal(planned.decision).message);
  }

  #tool(name: string) {
    return this.tools.find((tool) => tool.name === name && Runnable.isRunnable(tool));
  }

  async #plan(adapter: Adapter, toolCall: ToolCall, message: string | undefined, config: Config): Promise<Planned> {
    const { name: tool, id } = toolCall;
    const defaults = defaultsOf(this.#tool(tool)?.schema).filter(([name]) => !Object.hasOwn(toolCall.args, name));
    const args = { ...Object.fromEntries(defaults), ...toolCall.args };
    const identity: unknown[] | undefined = message ? [config.configurable?.thread_id, message, id] : undefined;
    const call = { tool, id, args, identity, signal: config.signal };
    let decision = await adapter.check(call);
    // A call that failed, or paused at an interrupt of its own, is LangGraph's to start again. That is a new call.
    while (identity && decision.code === "replayed" && decision.outcome === "failed") {
      identity.push(decision.firstRecord);
      decision = await adapter.check(call);
    }
    const blocked = decision.action === "block" && { answer: failure(toolCall, refusal(decision).message) };
    return { toolCall, call, omitted: defaults.map(([name]) => name), decision, ...blocked };
  }

  /** Puts a call to Bridle and runs it. If it is held, this returns nothing, and the plan has that decision. */
  async #attempt(planned: Planned, config: Config, state: unknown): Promise<Answer | undefined> {
    const { toolCall, call, omitted } = planned;
    let answer: Answer | undefined;
    let control: unknown; // An interrupt or a jump, which must reach the graph as it is.
    try {
      const { value } = await this.within(config).run(call, async (judged) => {
        const written = Object.entries(judged as object).filter(([key]) => !omitted.includes(key));
        try {
          answer = await super.runTool({ ...toolCall, args: Object.fromEntries(written) }, config, state);
        } catch (error) {
          if (!isGraphBubbleUp(error)) throw error;
          control = error;
          return { value: "", failed: true };
        }
        const message = replyIn(answer, toolCall);
        return { value: message?.content ?? "", failed: message?.status === "error" };
      });
      const message = answer && replyIn(answer, toolCall);
      if (message) setContent(message, value);
    } catch (error) {
      if (!(error instanceof HarnessError)) throw error;
      if (error instanceof HarnessHeld) planned.decision = error.decision;
      answer = error instanceof HarnessHeld ? undefined : failure(toolCall, error.message);
    }
    if (control) throw control;
    return answer;
  }
}

/** Interrupts the graph. Each earlier resuming left an answer, which `interrupt` returns before it pauses again. */
function pause(held: Planned[]): never {
  const holds = held.map(({ toolCall, decision: { approvalId, reasons } }) => ({ approvalId, toolCall, reasons }));
  for (;;) interrupt({ holds } satisfies Holds);
}

/** Tells whether this node has been started before, and the latest value that it was resumed with. If that is unknown, it has. */
function progress({ configurable }: Config): { resuming: boolean; answer: unknown } {
  const pad = configurable?.__pregel_scratchpad;
  const resuming = !pad || pad.resume.length > 0 || configurable?.__pregel_resuming === true;
  return { resuming, answer: resuming ? (pad?.nullResume ?? pad?.resume.at(-1)) : undefined };
}

/** Returns what a tool takes for the arguments that the model leaves out. */
function defaultsOf(schema: unknown): [string, unknown][] {
  const { properties } = Object(schema && toJsonSchema(schema as never));
  const fields = Object.entries<{ default?: unknown }>(isObject(properties) ? Object(properties) : {});
  return fields.filter(([, field]) => field.default !== undefined).map(([name, field]) => [name, field.default]);
}

type Reply = Pick<ToolMessage, "content" | "status">;

/** Returns the message that answers a call. A `Command` has it among its updates, perhaps as a plain object. */
function replyIn(answer: Answer, { id }: ToolCall): Reply | undefined {
  if (!isCommand(answer)) return answer;
  const updates: unknown[] = Object.values(answer.update ?? {}).flat(2);
  return updates.findLast((update) => Object(update).tool_call_id === id) as Reply | undefined;
}

function setContent(message: Reply, content: Reply["content"]): void {
  message.content = content;
  // A message is saved from the fields that it was made with.
  if (ToolMessage.isInstance(message)) message.lc_kwargs = { ...message.lc_kwargs, content };
}

function failure({ id = "", name }: ToolCall, content: string): ToolMessage {
  return new ToolMessage({ status: "error", tool_call_id: id, name, content });
}
