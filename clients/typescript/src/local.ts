// A harness with no server, whose decisions are made by a child process.

import { Child } from "./child.js";
import { HarnessError } from "./errors.js";
import { Harness } from "./harness.js";
import { type Answers, type Config, encode, Http, limitsOf, mustKnow, readAnswer, Server, segment } from "./http.js";
import { stringifyJSON } from "./json.js";
import { type Policy, pack, type ShownIntent, type WhenFunction } from "./policy.js";
import { type Schema, TaskTypes } from "./tasks.js";
import type { AuditRecord, Decision, Snapshot, Verification } from "./types.js";

/** It needs a `policy`, a `spec` or both. */
export interface LocalConfig extends Pick<Config, "timeoutMs" | "retries"> {
  /** A guard policy, or the path of one. */
  policy?: Policy | string | undefined;
  /** A folder of the action policies and connectors that it needs. */
  policies?: string | undefined;
  /** The agent of calls that name none. Default: the policy's. */
  agent?: string | undefined;
  /**
   * Is asked about each hold, and may wait for a person. `true` releases the call, and the log says that the approval
   * was unsigned. It is not asked about a hold that needs several people or an action policy's approval.
   */
  approve?: ((intent: ShownIntent, decision: Decision) => boolean | Promise<boolean>) | undefined;
  /** The path of `harness.yaml`. */
  spec?: string | undefined;
  /** Its overlay. Default: `BRIDLE_ENV`, else `HARNESSWEAVER_ENV`. */
  env?: string | undefined;
  /** The types that its tasks name as `input` and `output`. */
  types?: Record<string, Schema> | undefined;
  /** The store's folder. Default: `BRIDLE_DATA`, else this project's, as on the command line. */
  data?: string | undefined;
  /** The URL of a PostgreSQL store, in place of `data`. Default: `BRIDLE_DATABASE`. */
  database?: string | undefined;
  /** The file of the secret that signs the log. Default: `BRIDLE_KEY_FILE`, else one that is made in the store's folder. */
  keyFile?: string | undefined;
  /** That secret itself, in place of `keyFile`. */
  auditSecret?: string | undefined;
  /** Default: `BRIDLE_BINARY`, else the one that was installed with this package, else `bridle` on the path. */
  binary?: string | undefined;
}

/** The log, read and verified by the child. Both methods block until they are done. */
export interface Audit {
  /** Checks the whole store against its key. A broken log is no error, but an answer that is not `ok`. */
  verify(): Verification;
  /** Returns the records of decisions, oldest first: all, or those that `keep` takes. */
  replay(keep?: (record: AuditRecord) => unknown): AuditRecord[];
}

const PASSED_ON = ["policies", "agent", "spec", "env", "data", "database", "keyFile", "auditSecret"] as const;
const SETTINGS = ["policy", "approve", "types", "binary", "timeoutMs", "retries", ...PASSED_ON];
/** Opening may migrate a store, and verifying reads all of it. */
const LONGEST_JOB_MS = 30 * 60_000;

/** Ends the child of a harness that nothing uses any more. */
let unused: FinalizationRegistry<Child> | undefined;

/** Starts Bridle as a child process, and throws any fault in the policy or the spec. */
export function createHarness(config: LocalConfig & ({ policy: unknown } | { spec: unknown })): LocalHarness;
/** Returns a client of a Bridle server. It makes no request. */
export function createHarness(config?: Config): Harness;
export function createHarness(config: LocalConfig | Config = {}): Harness {
  if ("policy" in config || "spec" in config) return new LocalHarness(config);
  return new Harness(new Http(new Server(config), limitsOf(config)));
}

/** Its own methods, with `freeze`, `unfreeze` and `snapshot`, are done when they return, whether or not they are awaited. */
export class LocalHarness extends Harness {
  readonly #child: Child;
  readonly #timeoutMs: number;

  readonly audit: Audit = {
    verify: () => {
      const { ok, brokenAt, reason } = this.#now<Verification>("/verify", "ok", {}, LONGEST_JOB_MS);
      return reason ? { ok, brokenAt, reason } : { ok, brokenAt };
    },
    replay: (keep = () => true) => {
      const kept: AuditRecord[] = [];
      for (let after: number | undefined = 0; after !== undefined; ) {
        const path: string = `/audit/records?type=decision&limit=1000&after=${after}`;
        const page = this.#now<{ records: AuditRecord[]; next?: number }>(path, "records");
        kept.push(...page.records.filter((record) => keep(record)));
        after = page.next;
      }
      return kept;
    },
  };

  constructor(config: LocalConfig) {
    const { settings, answers } = prepare(config);
    const limits = limitsOf(config);
    const types = new TaskTypes(config.types, config.spec);
    const child = new Child(config.binary, { ...types.answers(), ...answers });
    const http = new Http(child, limits);
    super(http, types);
    this.#child = child;
    this.#timeoutMs = limits.timeoutMs;
    this.#open(settings);
    unused ??= new FinalizationRegistry((child) => child.close());
    unused.register(http, child); // A wrapped tool keeps this, and not the harness.
  }

  override freeze(agent: string, reason = ""): Promise<void> {
    this.#now<{ ok: true }>(`/agents/${segment(agent)}/freeze`, "ok", { reason });
    return Promise.resolve();
  }

  override unfreeze(agent: string, reason = ""): Promise<void> {
    this.#now<{ ok: true }>(`/agents/${segment(agent)}/unfreeze`, "ok", { reason });
    return Promise.resolve();
  }

  /** The snapshot can be read at once, or awaited as a server's is. */
  override snapshot(): Snapshot & Promise<Snapshot> {
    const snapshot = this.#now<Snapshot>("/status", "checkpoint");
    const promise = Promise.resolve({ ...snapshot });
    for (const name of ["then", "catch", "finally"] as const) {
      Object.defineProperty(snapshot, name, { value: promise[name].bind(promise) });
    }
    return snapshot as Snapshot & Promise<Snapshot>;
  }

  /** Ends the child, which refuses what is in progress and all that comes later. A program need not, before it exits. */
  close(): Promise<void> {
    return this.#child.close();
  }

  /** A child that could not start is no error here, and refuses each call. */
  #open(settings: object): void {
    try {
      const { warnings } = this.#now<{ warnings: string[] }>("/open", "warnings", settings, LONGEST_JOB_MS);
      for (const warning of warnings) globalThis.process.emitWarning(warning, "BridleWarning");
    } catch (error) {
      if (!this.#child.running) return;
      void this.#child.close();
      throw error;
    }
  }

  #now<T>(path: string, field: keyof T & string, body?: object, extraMs = 0): T {
    const request = body ? { body: encode(body, "request") } : {};
    return readAnswer(this.#child, path, field, this.#child.exchangeSync(path, request, this.#timeoutMs + extraMs));
  }
}

function prepare(config: LocalConfig): { settings: object; answers: Answers } {
  mustKnow(config, SETTINGS, "a harness with its own policy or spec");
  const { policy, spec, approve } = config;
  if (!policy && !spec) throw new TypeError("policy and spec are both empty; give one, or leave both out for a server");
  if (config.keyFile && config.auditSecret) throw new TypeError("give one of keyFile and auditSecret");
  if (approve !== undefined && typeof approve !== "function") throw new TypeError("approve must be a function");
  const { json, functions = [] } = policy && typeof policy !== "string" ? pack(policy) : { json: undefined };
  const settings = {
    ...Object.fromEntries(PASSED_ON.map((name) => [name, config[name]])),
    ...(typeof policy === "string" ? { policyFile: policy } : { policy: json, functions: functions.length }),
    approve: approve !== undefined,
  };
  const answers: Answers = {
    when: ({ index, intent }) => evaluate(functions[Number(index)], intent as unknown as ShownIntent),
    async approve({ intent, decision }) {
      try {
        return (await approve?.(intent as unknown as ShownIntent, decision as unknown as Decision)) === true;
      } catch (cause) {
        throw new HarnessError("approve_failed", "the call was held, and asking for its approval failed", { cause });
      }
    },
  };
  return { settings, answers };
}

/** Returns null for unknown. The decision then says that the rule's function failed, and a warning says how. */
function evaluate(when: WhenFunction | undefined, intent: ShownIntent): boolean | null {
  let how: string;
  try {
    const holds: unknown = when?.(intent);
    if (typeof holds === "boolean") return holds;
    if (holds instanceof Promise) holds.catch(() => {});
    how = `returned ${holds instanceof Promise ? "a promise" : typeof holds} and not a boolean`;
  } catch (error) {
    how = `threw ${error instanceof Error ? error.name : typeof error}`; // Its message may quote the call.
  }
  globalThis.process.emitWarning(
    `a when function ${how}, for a call of ${stringifyJSON(intent.tool)}`,
    "BridleWarning",
  );
  return null;
}
