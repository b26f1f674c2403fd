import type { Decision, Executed, Run } from "./types.js";

interface Details extends ErrorOptions {
  execution?: Executed | undefined;
  run?: Run | undefined;
  note?: string | undefined;
}

/** The base of the client's errors. */
export class HarnessError extends Error {
  override name = "HarnessError";
  /** The server's code, or `unavailable` if it gave no answer that could be understood. */
  readonly code: string;
  /** How far a failed `execute` got. */
  readonly execution: Executed | undefined;
  /** A run that did not complete. */
  readonly run: Run | undefined;
  /** What must take the place of a result that `observe` could not read, if a rule on results might apply. */
  readonly note: string | undefined;

  constructor(code: string, message: string, details: Details = {}) {
    super(message, details);
    this.code = code;
    this.execution = details.execution;
    this.run = details.run;
    this.note = details.note;
  }
}

/** The call was not released, and so did not run. The message is fit to show to the model. */
export abstract class HarnessRefused extends HarnessError {
  readonly decision: Decision;

  constructor(decision: Decision, options?: ErrorOptions) {
    const verdict = decision.action === "hold" ? "held for approval" : "blocked";
    super(decision.code ?? decision.action, `${verdict}: ${decision.reasons.join("; ")}`, options);
    this.decision = decision;
  }
}

/** The call was blocked, or could not be judged. */
export class HarnessBlocked extends HarnessRefused {
  override name = "HarnessBlocked";
}

/** The call waits for a person. Repeat it once `decision.approvalId` is approved. */
export class HarnessHeld extends HarnessRefused {
  override name = "HarnessHeld";
}

/** The tool ran, and the policy keeps what it returned or threw from the model. The message is the note to show instead. */
export class HarnessWithheld extends HarnessError {
  override name = "HarnessWithheld";

  constructor(note: string) {
    super("withheld", note);
  }
}

/** The tool ran, and the server could not be told. Do not run it again. */
export class HarnessUnrecorded extends HarnessError {
  override name = "HarnessUnrecorded";
  /** What the tool returned or threw, with its masks. Both are withheld if the session was not told of them. */
  readonly result: unknown;
  readonly failure: unknown;

  constructor(cause: unknown, told: { result?: unknown; failure?: unknown } = {}) {
    super("unrecorded", `the tool ran, but that was not recorded: ${messageOf(cause)}`, { cause });
    this.result = told.result;
    this.failure = told.failure;
  }
}

export function refusal(decision: Decision): HarnessRefused {
  return decision.action === "hold" ? new HarnessHeld(decision) : new HarnessBlocked(decision);
}

/** The block that stands in for a decision which could not be had. */
export function unjudged(cause: unknown): HarnessBlocked {
  const code = cause instanceof HarnessError && cause.code !== "too_large" ? cause.code : "bad_input";
  const error = messageOf(cause);
  const risk = { score: 0, factors: [] };
  return new HarnessBlocked({ action: "block", code, error, reasons: [error], risk, findings: [] }, { cause });
}

export function hasCode(error: unknown, ...codes: string[]): error is HarnessError {
  return error instanceof HarnessError && codes.includes(error.code);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
