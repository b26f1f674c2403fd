import * as agent from "./agent.js";
import { HarnessError } from "./errors.js";
import { type CallOptions, encode, type Http, segment } from "./http.js";
import { type RunOptions, type RunResult, TaskTypes } from "./tasks.js";
import type * as t from "./types.js";
import { type OptionsFor, wrapStream, wrapTool } from "./wrap.js";

const LONGEST_RUN_MS = 30 * 60_000;

export class Harness {
  readonly #http: Http;
  readonly #types: TaskTypes;

  constructor(http: Http, types = new TaskTypes()) {
    this.#http = http;
    this.#types = types;
  }

  /**
   * Returns `fn` behind the guard. A refused call throws `HarnessBlocked` or `HarnessHeld`. A released one
   * runs on a copy of the arguments that were judged, masked if so decided, and its result and outcome are
   * reported. Further parameters are passed on unjudged, so none may come from the model.
   */
  wrapTool<A extends object, Rest extends unknown[], R>(
    tool: string,
    fn: (args: A, ...rest: Rest) => R,
    options: OptionsFor<A, Rest> = {},
  ): (args: A, ...rest: Rest) => Promise<Awaited<R>> {
    return wrapTool(this.#http, tool, fn, options);
  }

  /** `wrapTool` for a generator. It is judged when it is first read, and each item is reported before it is yielded. */
  wrapStream<A extends object, Rest extends unknown[], Item>(
    tool: string,
    fn: (args: A, ...rest: Rest) => AsyncIterable<Item> | Iterable<Item>,
    options: OptionsFor<A, Rest> = {},
  ): (args: A, ...rest: Rest) => AsyncGenerator<Item, void, undefined> {
    return wrapStream(this.#http, tool, fn, options);
  }

  /** Asks for a decision, and returns it whatever it is. If none can be had, it throws `HarnessBlocked`. */
  guard(intent: t.Intent, options: agent.GuardOptions = {}): Promise<t.Decision> {
    return agent.decide(this.#http, "/guard", intent, options);
  }

  /**
   * Answers what `guard` would, and waits for nobody. A hold is queued and a block recorded as usual. A release
   * is no permit to run, since nothing is spent, charged or recorded for it.
   */
  check(intent: t.Intent, { explain, signal }: agent.CheckOptions = {}): Promise<t.Decision> {
    return agent.decide(this.#http, "/check", intent, { explain, signal });
  }

  /** Reports what the agent is about to see. After an error, keep the text from the model. */
  observe(event: t.AgentEvent, options: CallOptions = {}): Promise<t.Observation> {
    return agent.observe(this.#http, event, options);
  }

  /** Records how a released call ended. */
  report(decision: t.Decision, outcome: t.Outcome, options: CallOptions = {}): Promise<void> {
    return agent.report(this.#http, decision, outcome, options);
  }

  /** Has the server decide an action and send it to its connector. It throws unless that succeeds. */
  execute(execution: t.Execution, options: CallOptions = {}): Promise<t.Executed> {
    return agent.execute(this.#http, execution, options);
  }

  /** Lists the policies in effect, or those bound to an action. */
  async policiesInEffect(action = "", options: CallOptions = {}): Promise<t.PolicyInfo[]> {
    return this.#list(`/policies/in-effect?${new URLSearchParams({ action })}`, "policies", options);
  }

  /** Lists requests, oldest first, without their calls. */
  async approvals(status?: t.Approval["status"], options: CallOptions = {}): Promise<t.Approval[]> {
    return this.#list(`/approvals?${new URLSearchParams({ status: status ?? "" })}`, "approvals", options);
  }

  /** Returns a request with its call, to show to a person and give to `signApproval`. */
  async approval(id: string, options: CallOptions = {}): Promise<t.Approval> {
    return this.#one("/approvals", id, options);
  }

  async approve(id: string, signed: t.Signed, options: CallOptions = {}): Promise<t.Approval> {
    return this.#post(`/approvals/${segment(id)}/approve`, "status", signed, options);
  }

  async reject(id: string, signed: t.Signed, options: CallOptions = {}): Promise<t.Approval> {
    return this.#post(`/approvals/${segment(id)}/reject`, "status", signed, options);
  }

  /** Proposes a change, which takes effect when another admin signs it. */
  async proposePolicyChange(
    proposal: t.Proposal,
    options: CallOptions = {},
  ): Promise<t.Change & { pendingPolicyChangeId: string }> {
    const body = { ...proposal, kind: proposal.kind ?? "action_policy" };
    const change = await this.#post<t.Change>("/changes", "id", body, options);
    return { ...change, pendingPolicyChangeId: change.id };
  }

  /** Lists changes of every kind, oldest first. */
  async policyChanges(status?: t.Change["status"], options: CallOptions = {}): Promise<t.Change[]> {
    // Each comes with its content, which may be large.
    return this.#list(`/changes?${new URLSearchParams({ status: status ?? "", limit: "10" })}`, "changes", options);
  }

  async policyChange(id: string, options: CallOptions = {}): Promise<t.Change> {
    return this.#one("/changes", id, options);
  }

  /** Puts a change in effect, with a step-up from `signPolicyChangeStepUp`. */
  async approvePolicyChange(id: string, stepUp: t.Signed, options: CallOptions = {}): Promise<t.Change> {
    return this.#post(`/changes/${segment(id)}/approve`, "status", stepUp, options);
  }

  async rejectPolicyChange(id: string, stepUp: t.Signed, options: CallOptions = {}): Promise<t.Change> {
    return this.#post(`/changes/${segment(id)}/reject`, "status", stepUp, options);
  }

  /** Blocks every later call of the agents that a glob matches. */
  async freeze(agent: string, reason = "", options: CallOptions = {}): Promise<void> {
    await this.#post<{ ok: true }>(`/agents/${segment(agent)}/freeze`, "ok", { reason }, options);
  }

  async unfreeze(agent: string, reason = "", options: CallOptions = {}): Promise<void> {
    await this.#post<{ ok: true }>(`/agents/${segment(agent)}/unfreeze`, "ok", { reason }, options);
  }

  /** Returns the freezes, the count of decisions and the head of the log. */
  async snapshot(options: CallOptions = {}): Promise<t.Snapshot> {
    return this.#get("/status", "checkpoint", options);
  }

  /** Runs a task of the spec, and returns the run however it ends. If it is `ok`, `value` is its output, parsed. */
  async run<T = unknown>(task: string, input: unknown, { output, signal }: RunOptions<T> = {}): Promise<RunResult<T>> {
    const body = encode({ task, input }, "request");
    await this.#types.checkInput(task, input);
    const request = { body, extraMs: LONGEST_RUN_MS, signal, answers: this.#types.answers(output) };
    return this.#types.result(await this.#http.send<t.Run>("/runs", "runId", request), output);
  }

  /** `run` with the output as JSON. Unless the run completes, this throws an error that has the `run`. */
  async runTask(task: string, input: unknown, { signal }: CallOptions = {}): Promise<t.Run> {
    const { ok, value, ...run } = await this.run(task, input, { signal });
    return completed(run);
  }

  /** Returns a run as a person has since answered it, and throws as `runTask` does. */
  async getRun(id: string, options: CallOptions = {}): Promise<t.Run> {
    return completed(await this.#get<t.Run>(`/runs/${segment(id)}`, "runId", options));
  }

  /** Checks an answer that was produced elsewhere. One that is not valid is no error: see `valid`. */
  async validate(
    answer: { task: string; output: unknown; input?: unknown },
    options: CallOptions = {},
  ): Promise<t.Validation> {
    if (answer.input !== undefined) await this.#types.checkInput(answer.task, answer.input);
    return this.#post("/validate", "valid", answer, options);
  }

  #post<T>(path: string, field: keyof T & string, body: object, { signal }: CallOptions): Promise<T> {
    return this.#http.send(path, field, { body: encode(body, "request"), signal });
  }

  #get<T>(path: string, field: keyof T & string, { signal }: CallOptions): Promise<T> {
    return this.#http.retrying(() => this.#http.send<T>(path, field, { signal }), signal);
  }

  async #one<T extends { id: string }>(path: string, id: string, options: CallOptions): Promise<T> {
    const found = await this.#get<T>(`${path}/${segment(id)}`, "id", options);
    if (found.id !== id) throw new HarnessError("unavailable", "the server answered about another id");
    return found;
  }

  async #list<T>(path: string, field: string, options: CallOptions): Promise<T[]> {
    const all: T[] = [];
    for (let after = 0; ; ) {
      const page = await this.#get<Record<string, unknown>>(after ? `${path}&after=${after}` : path, field, options);
      const { [field]: items, next } = page;
      if (!Array.isArray(items) || (next !== undefined && !(Number(next) > after))) {
        throw new HarnessError("unavailable", "the server's answer is not a page of a list");
      }
      all.push(...items);
      if (next === undefined) return all;
      after = Number(next);
    }
  }
}

function completed(run: t.Run): t.Run {
  if (run.status === "completed") return run;
  throw new HarnessError(run.error?.code ?? "unavailable", run.error?.message ?? "the run did not complete", { run });
}
