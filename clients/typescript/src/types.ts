// What the server takes and gives. Its /openapi.json describes each field; answers may gain more.

import type { Decimal } from "./decimal.js";
import type { Json, JsonObject } from "./json.js";

export type Action = "allow" | "redact" | "hold" | "block";
export type Outcome = "succeeded" | "failed" | "unknown";
export type Verdict = "approve" | "reject";
export type ChangeKind = "action_policy" | "guard_policy" | "connector" | "task_spec" | "person" | "retention";

/** What a conversation's calls and events share. A session belongs to its user. None may come from the model. */
export interface Conversation {
  session?: string | undefined;
  /** The person for whom the agent acts, from your own sign-in. */
  user?: string | undefined;
  /** More about them, such as a tenant or a plan. */
  context?: object | undefined;
}

/** One call that an agent wants to make. */
export interface Intent extends Conversation {
  tool: string;
  args?: object | undefined;
  payload?: string | undefined;
  id?: string | undefined;
  agent?: string | undefined;
  origin?: "user" | "system" | "untrusted_content" | undefined;
  destination?: string | undefined;
  reversible?: boolean | undefined;
  cost?: number | bigint | Decimal | undefined;
  /** Where its paths start. Default: the working directory, from which a relative one starts too. */
  cwd?: string | undefined;
  /** Default: a random one, which covers the client's own retries. */
  idempotencyKey?: string | undefined;
  target?: string | undefined;
  signals?: object | undefined;
  /** Default: this machine. Give one, even `{}`, for a tool whose files are elsewhere. */
  host?: object | undefined;
}

export interface Decision {
  id?: string;
  action: Action;
  wouldHave?: Action;
  code?: string;
  reasons: string[];
  rules?: string[];
  approver?: string;
  requires?: Requirement[];
  approvalId?: string;
  /** These two tell of the release that a `replayed` call repeats. */
  firstRecord?: number;
  outcome?: Outcome;
  risk: { score: number; factors: { name: string; points: number }[] };
  findings: Finding[];
  /** These two are what to run with when the action is `redact`. */
  args?: JsonObject;
  payload?: string;
  error?: string;
  /** Why, with the values that were read, if `explain` asked. It is for people: keep it from the model. */
  explanation?: string[];
  record?: number;
}

export interface Requirement {
  role?: string;
  quorum: number;
}

export interface Finding {
  category: string;
  kind: string;
  field?: string;
  /** Offsets in UTF-8 bytes, or from the detectors' own functions, in the string. */
  start: number;
  end: number;
}

/** What an agent is about to see. */
export interface AgentEvent extends Conversation, Partial<Pick<Intent, "id" | "agent" | "tool" | "args">> {
  /** A gap says that some of the session went unreported. Its `text` is empty. */
  event: "prompt" | "result" | "gap";
  text: string;
  /** Marks a prompt from a history. It vouches for targets, and lifts no alarm. */
  earlier?: boolean | undefined;
  /** What `remember` reads as the result, where `text` is not the result's JSON. */
  data?: object | undefined;
}

export interface Observation {
  id?: string;
  event: AgentEvent["event"];
  findings: Finding[];
  /** What must take the result's place: the result with its masks, or if it is `withheld`, a note. */
  text?: string;
  withheld?: boolean;
  /** The findings that `text` masks, by their places in the event's text. */
  masked?: Finding[];
}

export interface Execution extends Conversation, Pick<Intent, "target" | "signals" | "idempotencyKey"> {
  action: string;
  policy: { name: string; version: string };
  parameters?: object | undefined;
}

export interface Executed {
  decision: Decision;
  outcome?: Outcome;
  /** These three are the connector's answer. */
  status?: number;
  response?: Json;
  truncated?: boolean;
}

export interface PolicyInfo {
  kind: ChangeKind;
  name: string;
  version: string;
  description: string;
  actions: string[];
  signals: { schema: Json };
}

export interface Approval {
  id: string;
  status: "pending" | "approved" | "rejected" | "spent" | "expired";
  agent: string;
  tool: string;
  run?: string;
  record: number;
  created: string;
  expires: string;
  reasons: string[];
  requires: Requirement[];
  risk?: Decision["risk"];
  sources?: { target: string; from: string; tool?: string }[];
  answers: { by: string; verdict: Verdict; reason?: string; note?: string; record: number }[];
  /** The record that released the call. */
  released?: number;
  /** How the call stands, where `status` alone would mislead. */
  outlook?: { kind: string; message: string };
  /** Lists leave these three out. */
  call?: JsonObject;
  log?: string;
  salt?: string;
}

export interface Proposal {
  /** Default: `action_policy`. */
  kind?: ChangeKind | undefined;
  reason: string;
  proposedContent: unknown;
  tests?: unknown;
}

export interface Change {
  id: string;
  kind: ChangeKind;
  name: string;
  version: string;
  status: "PENDING_APPROVAL" | "APPROVED" | "REJECTED";
  hash: string;
  evidenceHash?: string;
  base?: string;
  inEffect: boolean;
  stale?: boolean;
  proposedBy: string;
  proposed: string;
  record: number;
  answeredBy?: string;
  answerRecord?: number;
  log?: string;
  reason?: string;
  proposedContent?: Json;
  evidence?: JsonObject & { widens: "no" | "yes" | "unknown" };
}

export interface Signed {
  statement: string;
  signature: string;
  correction?: Json | undefined;
  /** For people alone. It is not signed, and is erased with the call. */
  note?: string | undefined;
}

export interface Snapshot {
  store: string;
  log: string;
  records: number;
  lastRecord: string;
  decisions: number;
  actions: Partial<Record<Action, number>>;
  frozen: string[];
  mismatches?: string[];
  checkpoint: string;
}

export interface Verification {
  ok: boolean;
  /** The `seq` of the record at which the fault shows. */
  brokenAt: number | null;
  reason?: string;
}

/** The log's record of a decision. The call itself lies beside the log. */
export interface AuditRecord extends Pick<Decision, "action" | "wouldHave" | "code" | "rules" | "approvalId"> {
  seq: number;
  time: string;
  agent?: string;
  tool?: string;
  reasons?: string[];
  score?: number;
  /** Each kind that was found, as in `pii:card`. */
  findings?: string[];
  /** The records of the approvals that released it. */
  approvals?: number[];
}

export interface Run {
  runId: string;
  task: string;
  status: "completed" | "blocked" | "escalated" | "failed";
  output?: Json;
  error?: { code: string; message: string };
  approvalId?: string;
  repairs: number;
  usage: { inputTokens: number; outputTokens: number };
  costUsd: number;
  trace: JsonObject[];
}

export interface Validation {
  valid: boolean;
  output?: Json;
  problem?: string;
  trace: JsonObject[];
}
