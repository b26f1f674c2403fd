// One step of tool calls in a graph, which the adapters for LangGraph and LangChain share.

import {
  AIMessage,
  type BaseMessage,
  coerceMessageLikeToMessage,
  type ToolCall,
  ToolMessage,
} from "@langchain/core/messages";
import { toJsonSchema } from "@langchain/core/utils/json_schema";
import { interopParseAsync, isInteropZodSchema } from "@langchain/core/utils/types";
import {
  type Command,
  interrupt,
  isCommand,
  isGraphBubbleUp,
  type LangGraphRunnableConfig,
} from "@langchain/langgraph";
import { type Adapter, type Call, endsWithPrompt, judged, type SharedOptions } from "./adapter.js";
import { HarnessError, HarnessHeld, messageOf, refusal } from "./errors.js";
import { canonical, isObject } from "./json.js";
import type { Decision } from "./types.js";

export type Config = LangGraphRunnableConfig;
export type Answer = ToolMessage | Command;

/** The value of the interrupt. Resume with `true` to go on. Any other value gives the held calls up. */
export interface Holds {
  holds: { approvalId: string | undefined; toolCall: ToolCall; reasons: string[] }[];
}

/** A call that the model has made, and the framework's way to run it. */
export interface Request {
  toolCall: ToolCall;
  tool: { name: string; schema?: unknown };
  execute(toolCall: ToolCall): Answer | Promise<Answer>;
}

/** A request that has been checked. It has an `answer` once it has run or been refused. */
interface Planned extends Request {
  call: Call;
  decision: Decision;
  answer?: Answer | undefined;
}

export class Step {
  readonly #adapter: Adapter;
  readonly #invalid = new Map<ToolCall, Answer>();
  readonly #planned: Planned[] = [];
  #history: BaseMessage[] = [];

  /** The session is the `thread_id` unless one is given. */
  constructor(
    adapter: Adapter,
    perRun: SharedOptions<Config>["perRun"],
    private readonly config: Config,
  ) {
    const session = adapter.options.session ?? config.configurable?.thread_id?.toString();
    this.#adapter = adapter.within({ session }).within(perRun?.(config));
  }

  /** Reports the prompts, checks every call, and interrupts the graph if any is held. None has run if it does. */
  async prepare(messages: BaseMessage[], requests: Request[]): Promise<void> {
    const adapter = this.#adapter;
    this.#history = messages;
    const turn = messages.findLastIndex((message) => AIMessage.isInstance(message));
    const { resuming, answer } = progress(this.config);

    for (const block of messages.filter((message) => AIMessage.isInstance(message)).flatMap((m) => m.contentBlocks)) {
      if (block.type === "server_tool_call") adapter.mustBeListed(String(block.name), "its provider has run it");
    }
    const history = messages.map((message) => ({ role: roleOf(message), content: message.content }));
    await adapter.reportPrompts(history, !resuming && endsWithPrompt(history.slice(0, turn)));
    for (const request of requests) await this.#plan(request, messages[turn]?.id);

    const held = this.#planned.filter(({ decision }) => decision.action === "hold");
    if (answer !== undefined && answer !== true) {
      for (const planned of this.#planned.filter(({ decision }) => decision.approvalId)) {
        planned.answer ??= failure(planned.toolCall, "rejected: the run was resumed without this call");
      }
    } else if (held[0] && adapter.options.interrupt !== false) {
      // A check neither waits nor asks a harness's `approve` callback, so on resuming one held call is tried.
      if (resuming) held[0].answer = await this.#attempt(held[0]);
      if (!held[0].answer) pause(held);
    }
  }

  /** Answers a call, and runs it if Bridle releases it. One that `prepare` was not given does not run. */
  async answer(toolCall: ToolCall): Promise<Answer> {
    const planned = this.#planned.find((planned) => planned.toolCall === toolCall);
    if (!planned) return this.#invalid.get(toolCall) ?? failure(toolCall, `Tool "${toolCall.name}" not found.`);
    return planned.answer ?? (await this.#attempt(planned)) ?? failure(toolCall, refusal(planned.decision).message);
  }

  async #plan(request: Request, message: string | undefined): Promise<void> {
    const { toolCall, tool } = request;
    let args: object;
    try {
      args = await parse(tool.schema, toolCall.args);
    } catch (error) {
      this.#invalid.set(toolCall, failure(toolCall, `The arguments do not fit the tool: ${messageOf(error)}`));
      return;
    }
    const { configurable, signal } = this.config;
    const identity: unknown[] | undefined = message ? [configurable?.thread_id, message, toolCall.id] : undefined;
    const call = { tool: tool.name, id: toolCall.id, args, identity, signal };
    let decision = await this.#adapter.check(call);
    // A call that failed, or paused at an interrupt of its own, is LangGraph's to start again. That is a new call.
    while (identity && decision.code === "replayed" && decision.outcome === "failed") {
      identity.push(decision.firstRecord);
      decision = await this.#adapter.check(call);
    }
    const answer = decision.action === "block" ? failure(toolCall, refusal(decision).message) : undefined;
    this.#planned.push({ ...request, call, decision, answer });
  }

  /** Puts a call to Bridle and runs it. If it is held, this returns nothing, and the plan has that decision. */
  async #attempt(planned: Planned): Promise<Answer | undefined> {
    const { toolCall, tool, call } = planned;
    let answer: Answer | undefined;
    let control: unknown; // An interrupt or a jump, which must reach the graph as it is.
    try {
      const { value } = await this.#adapter.run(call, async (released) => {
        const args = await unparse(tool.schema, toolCall.args, released as object);
        try {
          answer = await planned.execute({ ...toolCall, args });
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
      const added = isCommand(answer) ? disown(answer, this.#history) : [];
      if (added.length > 0) await this.#adapter.reportUntrusted(tool.name, added);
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

/** Returns the arguments as the tool will get them. A JSON schema's defaults are those that the tool would fill in. */
async function parse(schema: unknown, written: object): Promise<object> {
  if (isInteropZodSchema(schema)) return judged(await interopParseAsync(schema, structuredClone(written)));
  const { properties } = Object(schema && toJsonSchema(schema as never));
  const fields = Object.entries<{ default?: unknown }>(isObject(properties) ? Object(properties) : {});
  const defaults = fields.filter(([, field]) => field.default !== undefined);
  return { ...Object.fromEntries(defaults.map(([name, field]) => [name, field.default])), ...written };
}

/** A tool parses its arguments again. This returns some that it will parse into those which were released. */
async function unparse(schema: unknown, written: object, released: object): Promise<object> {
  const parsed = Object(await parse(schema, written));
  const same = (a: unknown, b: unknown) => canonical(a ?? null) === canonical(b ?? null);
  const changed = Object.entries(released).filter(([name, value]) => !same(value, parsed[name]));
  const args = { ...written, ...Object.fromEntries(changed) };
  if (same(await parse(schema, args).catch(() => null), released)) return args;
  throw new HarnessError("cannot_redact", "blocked: the tool's schema refuses or changes the arguments as released");
}

/** LangChain puts its summary of a history in the user's turn, and marks it with `lc_source`. */
function roleOf({ type, additional_kwargs }: BaseMessage): string {
  return type === "human" && !additional_kwargs?.lc_source ? "user" : type;
}

/**
 * Marks what a tool's `Command` puts in the user's turn as not the user's, and returns its contents. That may be in an
 * update or in a `Send`, as a handoff's task is. Either may also pass on the history, which stays as it is.
 */
function disown(command: Command, history: BaseMessage[]): unknown[] {
  if (Array.isArray(command.update)) command.update = Object.fromEntries(command.update);
  const isOld = (message: BaseMessage) =>
    history.some((old) => old === message || (old.id && old.id === message.id && old.text === message.text));
  const states = [command.update, ...[command.goto].flat().map((send) => Object(send).args)];
  return states.flatMap((state) => {
    const messages = [state?.messages ?? []].flat().map(coerceMessageLikeToMessage);
    const added = messages.filter((message) => message.type === "human" && !isOld(message));
    for (const message of added) {
      message.additional_kwargs = { ...message.additional_kwargs, lc_source: "tool" };
      message.lc_kwargs = { ...message.lc_kwargs, additional_kwargs: message.additional_kwargs };
    }
    if (added.length > 0) state.messages = messages;
    return added.map(({ content }) => content);
  });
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

export function failure({ id = "", name }: ToolCall, content: string): ToolMessage {
  return new ToolMessage({ status: "error", tool_call_id: id, name, content });
}
