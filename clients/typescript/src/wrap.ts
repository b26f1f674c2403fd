import { decide, type GuardOptions, observe, released, report } from "./agent.js";
import { HarnessUnrecorded, HarnessWithheld, hasCode, messageOf, refusal, unjudged } from "./errors.js";
import { type Http, mustBePlain } from "./http.js";
import { canonical, copyJSON, isObject, type Json, type JsonObject } from "./json.js";
import { reportedText, type Shown, screened, unwrap } from "./result.js";
import type { Decision, Intent, Outcome } from "./types.js";

/** What a wrapped tool's calls say beside their arguments. */
export interface ToolOptions extends Omit<Intent, "tool" | "args" | "payload">, Omit<GuardOptions, "explain"> {}

/** Options, or a function that gives them for each call. */
export type OptionsFor<A, Rest extends unknown[]> =
  ToolOptions | ((args: A, ...rest: Rest) => ToolOptions | Promise<ToolOptions>);

export function wrapTool<A, Rest extends unknown[], R>(
  http: Http,
  tool: string,
  fn: (args: A, ...rest: Rest) => R,
  options: OptionsFor<A, Rest>,
): (args: A, ...rest: Rest) => Promise<Awaited<R>> {
  return async (given, ...rest): Promise<Awaited<R>> => {
    const [args, release] = await admit(http, tool, given, rest, options);
    let result: Awaited<R>;
    try {
      result = await fn(args, ...rest);
    } catch (failure) {
      throw (await release.end(outcomeOf(failure), { failure })).failure;
    }
    if (isStream(result)) {
      await release.end("unknown");
      throw new TypeError(
        `${tool} returned a stream, which would go unreported; read it in the tool, or use wrapStream`,
      );
    }
    return unwrap(await release.end("succeeded", { result })) as Awaited<R>;
  };
}

export function wrapStream<A, Rest extends unknown[], Item>(
  http: Http,
  tool: string,
  fn: (args: A, ...rest: Rest) => AsyncIterable<Item> | Iterable<Item>,
  options: OptionsFor<A, Rest>,
): (args: A, ...rest: Rest) => AsyncGenerator<Item, void, undefined> {
  return async function* (given, ...rest) {
    const [args, release] = await admit(http, tool, given, rest, options);
    let outcome: Outcome = "unknown"; // It stays so if the reader stops early.
    let shown: Shown | undefined;
    try {
      for await (const result of fn(args, ...rest)) {
        yield unwrap(await release.show({ result })) as Item;
      }
      outcome = "succeeded";
    } catch (failure) {
      if (failure instanceof HarnessUnrecorded || failure instanceof HarnessWithheld) throw failure;
      [outcome, shown] = [outcomeOf(failure), { failure }];
    } finally {
      unwrap(await release.end(outcome, shown));
    }
  };
}

/** Decides a call, and returns the arguments to run it with. They share nothing with the caller's. */
async function admit<A, Rest extends unknown[]>(
  http: Http,
  tool: string,
  given: A,
  rest: Rest,
  options: OptionsFor<A, Rest>,
): Promise<[A, Release]> {
  let sent: Json;
  try {
    sent = copyJSON(given ?? {}, "args");
  } catch (error) {
    throw unjudged(error);
  }
  const chosen = typeof options === "function" ? await options(copyJSON(sent, "args") as A, ...rest) : options;
  try {
    mustBePlain(chosen, "options");
  } catch (error) {
    throw unjudged(error);
  }
  const { signal = signalIn(rest[0]), waitMs, ...fields } = chosen;
  const intent = { ...fields, tool, args: sent as JsonObject };
  const decision = await decide(http, "/guard", intent, { signal, waitMs }, (masked) => fits(masked, sent));
  if (!released(decision)) throw refusal(decision);
  try {
    signal?.throwIfAborted();
    const args = decision.action === "redact" ? retype(decision.args as Json, sent) : copyJSON(sent, "args");
    return [args as A, new Release(http, intent, decision)];
  } catch (error) {
    // The call was aborted, or a server of the first release sent a mask without asking whether it fits.
    await report(http, decision, "failed", {}).catch(() => {}); // That the tool did not run matters more.
    signal?.throwIfAborted();
    const { args: _, ...rest } = decision;
    throw refusal({ ...rest, action: "block", code: "cannot_redact", reasons: [...rest.reasons, messageOf(error)] });
  }
}

function fits(masked: Json, sent: Json): boolean {
  try {
    retype(masked, sent);
    return true;
  } catch {
    return false;
  }
}

/** Gives masked arguments the types that were sent, so that a small `bigint` is one still. */
function retype(masked: Json, sent: Json | undefined): Json {
  if (sent === undefined || (typeof sent === "string" && typeof masked === "string")) return masked;
  if (Array.isArray(sent) && Array.isArray(masked)) return masked.map((item, i) => retype(item, sent[i]));
  if (isObject(sent) && isObject(masked)) {
    const member = (key: string) => (Object.hasOwn(sent, key) ? sent[key] : undefined);
    return Object.fromEntries(Object.entries(masked).map(([key, item]) => [key, retype(item, member(key))]));
  }
  if (canonical(masked) === canonical(sent)) return sent;
  throw new TypeError("a mask falls in an argument that is not a string, and cannot hold it");
}

/** A call that may run. Its reports take no signal, since they are owed even after an abort. */
class Release {
  constructor(
    private readonly http: Http,
    private readonly intent: Intent,
    private readonly decision: Decision,
  ) {}

  /** Tells the session what the model may be about to read, and returns what it may see of that. */
  async show(shown: Shown): Promise<Shown> {
    const { agent, session, user, tool, args } = this.intent;
    try {
      const text = reportedText(shown);
      return screened(shown, await observe(this.http, { event: "result", agent, session, user, tool, args, text }, {}));
    } catch (error) {
      // With these two it was too long to read, and the session has been told so.
      if (!hasCode(error, "bad_input", "too_large")) throw new HarnessUnrecorded(error);
      return error.note ? screened(shown, { text: error.note, withheld: true }) : shown;
    }
  }

  async end(outcome: Outcome, shown?: Shown): Promise<Shown> {
    const [told] = await Promise.allSettled([shown ? this.show(shown) : {}]);
    const [recorded] = await Promise.allSettled([report(this.http, this.decision, outcome, {})]);
    if (told.status === "rejected") throw told.reason;
    if (recorded.status === "rejected") throw new HarnessUnrecorded(recorded.reason, told.value);
    return told.value;
  }
}

function outcomeOf(failure: unknown): Outcome {
  return failure instanceof Error && ["AbortError", "TimeoutError"].includes(failure.name) ? "unknown" : "failed";
}

function isStream(result: unknown): boolean {
  if (result instanceof Response || result instanceof Blob) return true;
  const value = Object(result);
  return Symbol.asyncIterator in value || (Symbol.iterator in value && typeof value.next === "function");
}

/** Frameworks pass a tool its signal in the parameter after its arguments. */
function signalIn(parameter: unknown): AbortSignal | undefined {
  const { signal, abortSignal } = Object(parameter);
  return [parameter, signal, abortSignal].find((value) => value instanceof AbortSignal);
}
