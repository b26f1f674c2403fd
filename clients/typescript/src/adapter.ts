// What the adapters share. They use a harness's public methods alone, and so work with or without a server.

import { AsyncLocalStorage } from "node:async_hooks";
import { HarnessRefused } from "./errors.js";
import type { Harness } from "./harness.js";
import { isObject } from "./json.js";
import type { Conversation, Decision, Intent } from "./types.js";

export interface AdapterOptions extends Conversation, Pick<Intent, "agent" | "host"> {
  /** The policy's names for tools, by the framework's. Default: the same name. */
  names?: Record<string, string> | undefined;
  /** Tools that cannot be guarded, and may run unjudged. The session counts as having read a result of each. */
  unguarded?: readonly string[] | undefined;
  /** Is told of each hold. The decision has the `approvalId`, and as its `id` that of the tool call. */
  onHold?: ((decision: Decision) => unknown) | undefined;
  /** With `false`, a hold does not pause the run. Use it with `waitMs`, or where the harness has an `approve` callback. */
  interrupt?: boolean | undefined;
  /** How long a call that is about to run waits for people. Default: not at all. */
  waitMs?: number | undefined;
  /** Give `false` if no person wrote the user's messages. They are then reported as untrusted text. */
  trustPrompts?: boolean | undefined;
}

/** Options for an agent that serves many conversations. */
export interface SharedOptions<Run> extends AdapterOptions {
  /** Gives each run's conversation. What it leaves out is taken from the other options. */
  perRun?: ((run: Run) => Conversation) | undefined;
}

export interface Call {
  /** The framework's name for the tool. */
  tool: string;
  id: string | undefined;
  args: unknown;
  /** What tells the call from all others in its session. Calls with the same are released once between them. */
  identity?: unknown[] | undefined;
  signal?: AbortSignal | undefined;
}

/** What a tool gave, where a framework returns failures as values. */
export interface Output<T> {
  value: T;
  failed?: boolean | undefined;
}

/** A message, in the shape that the frameworks have in common. */
export interface Message {
  role?: string | undefined;
  content?: unknown;
}

const OPTIONS = "session user context agent host names unguarded onHold interrupt waitMs trustPrompts".split(" ");
/** Text that begins so has no fields, which could vouch for a target. */
const PROSE = "# Prose\n";
const ATTACHMENT = "provider/attachment";

/** Is set while a guarded tool runs. A prompt that an agent is given there was written by a model. */
const insideTool = new AsyncLocalStorage<true>();

export class Adapter {
  constructor(
    private readonly harness: Harness,
    readonly options: AdapterOptions,
  ) {
    const unknown = Object.keys(options).find((name) => !OPTIONS.includes(name));
    if (unknown) throw new TypeError(`"${unknown}" is not an option of guard; it takes ${OPTIONS.join(", ")}`);
    if (!Array.isArray(options.unguarded ?? [])) throw new TypeError("unguarded must be an array of tools' names");
  }

  /** Returns the adapter for one conversation. */
  within(conversation: AdapterOptions = {}): Adapter {
    if (!isObject(conversation)) throw new TypeError("perRun must return a plain object, and not a promise");
    const given = Object.entries(conversation).filter(([, value]) => value !== undefined);
    return new Adapter(this.harness, { ...this.options, ...Object.fromEntries(given) });
  }

  /** Throws unless the programmer has accepted that a tool goes unguarded. */
  mustBeListed(tool: string, why: string): void {
    if (this.options.unguarded?.includes(tool)) return;
    throw new TypeError(`Bridle cannot guard ${tool}: ${why}. To let it run unjudged, list it in the option unguarded`);
  }

  /**
   * Reports the user's messages, which vouch for targets. They lift an alarm if the last is `fresh`, as when no model
   * has answered it yet. With the `id`, Bridle lets the same messages do so just once, whichever process sends them.
   */
  async reportPrompts(messages: readonly Message[], fresh: boolean): Promise<void> {
    const { agent, session, user, unguarded = [], trustPrompts = true } = this.options;
    const turns = messages.filter(({ role }) => role === "user").map(({ content }) => content);
    for (const tool of unguarded) await this.reportUntrusted(tool, ["Its results are not reported."]);
    if (turns.flatMap(partsOf).includes(undefined)) {
      await this.reportUntrusted(ATTACHMENT, ["Its content is not reported."]);
    }
    const text = textOf(turns);
    if (!text) return;
    if (!trustPrompts || insideTool.getStore()) return this.reportUntrusted(ATTACHMENT, turns);
    const id = `turn ${turns.length}`;
    await this.harness.observe({ event: "prompt", id, agent, session, user, text, earlier: !fresh });
  }

  /** Reports messages' contents as a tool's result that vouches for nothing. */
  async reportUntrusted(tool: string, contents: unknown[]): Promise<void> {
    const { agent, session, user } = this.options;
    const text = PROSE + textOf(contents);
    await this.harness.observe({ event: "result", agent, session, user, tool: this.#nameOf(tool), text });
  }

  /** Asks what a call would get, and spends nothing. With no answer from Bridle, that is a block. */
  async check(call: Call): Promise<Decision> {
    let decision: Decision;
    try {
      const intent = { ...(await this.#fields(call)), tool: this.#nameOf(call.tool), args: judged(call.args) };
      decision = await this.harness.check(intent, { signal: call.signal });
    } catch (error) {
      if (!(error instanceof HarnessRefused)) throw error;
      decision = error.decision;
    }
    if (decision.action === "hold") await this.options.onHold?.(decision);
    return decision;
  }

  /** Runs a call if it is released, and returns what the model may see. It throws what a wrapped tool does. */
  async run<T>(call: Call, tool: (args: unknown) => Promise<Output<T>>): Promise<Output<T>> {
    let failed = false;
    let restore = (shown: unknown) => shown;
    const body = async (args: object) => {
      const output = await insideTool.run(true, () => tool(retyped(args, call.args)));
      const [shown, rebuild] = readable(output.value);
      restore = rebuild;
      failed = output.failed === true;
      if (failed) throw shown;
      return shown;
    };
    const wrapped = this.harness.wrapTool(this.#nameOf(call.tool), body, await this.#toolOptions(call));
    try {
      const shown = await wrapped(judged(call.args));
      return { value: restore(shown) as T };
    } catch (error) {
      if (failed && !(error instanceof Error)) return { value: restore(error) as T, failed };
      await this.#tellOfHold(error);
      throw error;
    }
  }

  /** `run` for a generator. */
  async *stream<T>(call: Call, tool: (args: unknown) => AsyncIterable<T>): AsyncGenerator<T> {
    const body = (args: object): AsyncIterable<T> => {
      const items = tool(retyped(args, call.args))[Symbol.asyncIterator]();
      const next = () => insideTool.run(true, () => items.next());
      return { [Symbol.asyncIterator]: () => ({ next, ...(items.return && { return: items.return.bind(items) }) }) };
    };
    try {
      yield* this.harness.wrapStream(this.#nameOf(call.tool), body, await this.#toolOptions(call))(judged(call.args));
    } catch (error) {
      await this.#tellOfHold(error);
      throw error;
    }
  }

  async #tellOfHold(error: unknown): Promise<void> {
    if (error instanceof HarnessRefused && error.decision.action === "hold")
      await this.options.onHold?.(error.decision);
  }

  #nameOf(tool: string): string {
    const { names = {} } = this.options;
    return (Object.hasOwn(names, tool) && names[tool]) || tool;
  }

  async #fields({ tool, id, args, identity }: Call) {
    const { agent, session, user, context, host } = this.options;
    const idempotencyKey = identity && (await digest([session, user, tool, args, identity]));
    return { agent, session, user, context, host, id, idempotencyKey };
  }

  async #toolOptions(call: Call) {
    return { ...(await this.#fields(call)), waitMs: this.options.waitMs, signal: call.signal };
  }
}

/** Reports whether a history ends with the user's turn. */
export function endsWithPrompt(messages: readonly Message[]): boolean {
  return messages.findLast(({ role }) => role !== "system" && role !== "developer")?.role === "user";
}

function textOf(contents: unknown[]): string {
  return contents.flatMap(partsOf).filter(Boolean).join("\n\n");
}

/** Returns a message's texts, with `undefined` for each file or image. */
function partsOf(content: unknown): (string | undefined)[] {
  return (Array.isArray(content) ? content : [content]).map((part) => {
    if (typeof part === "string") return part;
    const isText = ["text", "input_text"].includes(part?.type) && typeof part.text === "string" && !part.source_type;
    return isText ? part.text : undefined;
  });
}

async function digest(value: unknown): Promise<string> {
  const text = JSON.stringify(value, (_, part) => (typeof part === "bigint" ? String(part) : part));
  const sum = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
  return Array.from(new Uint8Array(sum), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** A schema may parse a string into one of these. It is judged as that string. */
function isParsed(value: unknown): value is Date | URL {
  return value instanceof Date || value instanceof URL;
}

/** Returns a tool's input as a call's `args`. One that is no object is named `input`. */
export function judged(input: unknown): object {
  const plain = (value: unknown): unknown => {
    if (isParsed(value)) return value.toJSON();
    if (Array.isArray(value)) return value.map(plain);
    return isObject(value) ? Object.fromEntries(Object.entries(value).map(([key, item]) => [key, plain(item)])) : value;
  };
  return plain(isObject(input) ? input : { input }) as object;
}

/** Undoes `judged`, for arguments that may have been masked since. */
function retyped(args: object, input: unknown): unknown {
  const typed = (value: unknown, original: unknown): unknown => {
    if (original instanceof URL) return new URL(String(value));
    if (original instanceof Date) return new Date(String(value));
    if (Array.isArray(value)) return value.map((item, i) => typed(item, Object(original)[i]));
    if (!isObject(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, typed(item, Object(original)[key])]));
  };
  return typed(isObject(input) ? args : (args as { input?: unknown }).input, input);
}

/**
 * Returns what to report of a tool's output, and a function that puts the masked form in its place. That is the
 * text of an output with one text part, as MCP tools give, so that `remember` finds the JSON in it.
 */
function readable(output: unknown): [unknown, (shown: unknown) => unknown] {
  const hasJust = (...keys: string[]) => isObject(output) && Object.keys(output).every((key) => keys.includes(key));
  const { type, text, content } = Object(output);
  if (hasJust("type", "text") && type === "text" && typeof text === "string") {
    return [text, (shown) => ({ type, text: shown })];
  }
  if (Array.isArray(output) && output.length === 1 && output[0]?.type === "text") {
    const [shown, rebuild] = readable(output[0]);
    return [shown, (shown) => [rebuild(shown)]];
  }
  if (hasJust("content", "isError") && Array.isArray(content) && content[0]?.type === "text") {
    const [shown, rebuild] = readable(content);
    return [shown, (shown) => ({ ...Object(output), content: rebuild(shown) })];
  }
  return [output, (shown) => shown];
}
