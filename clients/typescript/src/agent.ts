// The requests on which a release rests.

import { HarnessError, hasCode, messageOf, refusal, unjudged } from "./errors.js";
import { type CallOptions, encode, type Http, mustBePlain, plain, UntriedMask } from "./http.js";
import { isObject, type Json, write } from "./json.js";
import type { AgentEvent, Decision, Executed, Execution, Intent, Observation, Outcome } from "./types.js";

export interface CheckOptions extends CallOptions {
  /** Asks for the decision's `explanation`. */
  explain?: boolean | undefined;
}

export interface GuardOptions extends CheckOptions {
  /** How long to wait for people to answer a hold. Default: not at all. */
  waitMs?: number | undefined;
}

/** Node's fetch gives up on an answer after five minutes, so a long wait takes several requests. */
const LONGEST_WAIT_MS = 240_000;
const LONGEST_CONNECTOR_MS = 60_000;
/** A call has one mask if its session is trusted and another if it is not, and its policy may change meanwhile. */
const MOST_MASKS = 4;

export function released(decision: Decision): boolean {
  return decision.action === "allow" || decision.action === "redact";
}

/** `fits` says whether the tool could take masked arguments. With it, the server asks before it releases any. */
export async function decide(
  http: Http,
  route: "/guard" | "/check",
  intent: Intent,
  { waitMs = 0, explain, signal }: GuardOptions,
  fits?: (args: Json) => boolean,
): Promise<Decision> {
  try {
    if (!(waitMs >= 0)) throw new TypeError("waitMs must be at least 0");
    const sent = keyed(intent);
    const call = plain(sent, "intent");
    const { fields, headers = {} } = http.machine?.describe(call) ?? {};
    const body = write({ ...call, ...fields }, false);
    const deadline = performance.now() + waitMs;
    const tried = new URLSearchParams();
    const ask = async (): Promise<Decision> => {
      const asked = performance.now();
      const extraMs = Math.ceil(Math.min(Math.max(deadline - asked, 0), LONGEST_WAIT_MS));
      const masks = fits && { "Bridle-Masks": String(tried) || "none" };
      const request = { body, headers: { ...headers, ...masks }, extraMs, signal };
      const query = new URLSearchParams(route === "/guard" ? { wait: `${extraMs}ms` } : {});
      if (explain) query.set("explain", "true");
      let decision: Decision;
      try {
        decision = await http.send<Decision>(`${route}?${query}`, "action", request);
      } catch (error) {
        if (!(fits && error instanceof UntriedMask) || tried.has(error.id) || tried.size >= MOST_MASKS) throw error;
        tried.set(error.id, fits(error.args) ? "fits" : "no");
        return ask();
      }
      if (!understood(decision, sent, route === "/guard")) {
        throw new HarnessError("unavailable", "the server's answer is not a decision");
      }
      // A server that answers a hold early is full or stopping, and is not asked again.
      const waitedOut = extraMs === LONGEST_WAIT_MS && performance.now() - asked >= extraMs;
      return decision.action === "hold" && waitedOut ? ask() : decision;
    };
    return await http.retrying(ask, signal);
  } catch (error) {
    signal?.throwIfAborted();
    throw unjudged(error);
  }
}

/** With a key, no retry can be released a second time. */
function keyed<T extends Intent | Execution>(call: T): T {
  mustBePlain(call, "the call");
  return { ...call, idempotencyKey: call.idempotencyKey || crypto.randomUUID() };
}

/** A release must have its record, unless it answers a check. */
function understood(decision: Decision | undefined, sent: Partial<Intent> = {}, recorded = true): decision is Decision {
  if (!Array.isArray(decision?.reasons)) return false;
  if (!released(decision)) return decision.action === "hold" || decision.action === "block";
  if (recorded && !(Number.isInteger(decision.record) && Number(decision.record) > 0)) return false;
  if (decision.action === "allow") return true;
  return (!sent.args || isObject(decision.args)) && (!sent.payload || typeof decision.payload === "string");
}

export async function observe(http: Http, event: AgentEvent, { signal }: CallOptions): Promise<Observation> {
  const send = (body: string) =>
    http.retrying(() => http.send<Observation>("/events", "event", { body, signal }), signal);
  const { text, ...rest } = event;
  let body: string;
  try {
    mustBePlain(event, "the event");
    body = encode({ ...rest, text: typeof text === "string" ? text.replace(/\p{Surrogate}/gu, "?") : text }, "event");
  } catch (error) {
    // The server counts a result that is bad input against its session, and so is sent one.
    if (event.event !== "prompt") {
      const { session, user } = event;
      await send(encode({ event: "result", session, user, args: "unread" }, "event")).catch((expected) => {
        if (!hasCode(expected, "bad_input")) throw expected;
        if (expected.note) throw new HarnessError("bad_input", messageOf(error), { cause: error, note: expected.note });
      });
    }
    throw error;
  }
  return send(body);
}

export async function report(http: Http, { record }: Decision, outcome: Outcome, { signal }: CallOptions) {
  const body = encode({ record, outcome }, "report");
  await http.retrying(async (again) => {
    try {
      await http.send<{ ok: true }>("/outcomes", "ok", { body, signal });
    } catch (error) {
      if (!(again && hasCode(error, "conflict"))) throw error; // Else the attempt that seemed lost got through.
    }
  }, signal);
}

export async function execute(http: Http, execution: Execution, { signal }: CallOptions): Promise<Executed> {
  const request = { body: encode(keyed(execution), "execution"), extraMs: LONGEST_CONNECTOR_MS, signal };
  let lost = false;
  try {
    const done = await http.retrying((again) => {
      lost = again;
      return http.send<Executed>("/execute", "outcome", request);
    }, signal);
    if (done.outcome === "succeeded" && understood(done.decision) && released(done.decision)) return done;
    throw new HarnessError("unavailable", "the server's answer is not an execution");
  } catch (error) {
    if (!(error instanceof HarnessError)) throw error;
    const decision = error.execution?.decision;
    // A refusal says that nothing ran, which is not so if the attempt that was lost got through.
    if (lost && decision?.firstRecord) {
      const message = `the action was released, and the answer lost; its outcome is ${decision.outcome}`;
      throw new HarnessError("replayed", message, { execution: error.execution });
    }
    if (understood(decision) && !released(decision)) throw refusal(decision);
    if (decision || error.code !== "unavailable") throw error;
    throw new HarnessError("outcome_unknown", `the action may have been sent: ${error.message}`, { cause: error });
  }
}
