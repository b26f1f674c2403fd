// Checks in the program's own code, which a child asks at the hooks of a run.

import type { JsonObject } from "./json.js";

/** Nothing lets the run continue. `repair` is for `output.before`. A reason goes into the trace, so keep values out of it. */
export type MiddlewareVerdict = { action: "repair" | "escalate" | "block"; reason: string } | undefined;

/** It runs after a hook's guardrails and rules. If it throws, or answers anything but a verdict, the run is blocked. */
export interface Middleware {
  /** Stands for it in the trace. */
  name: string;
  hook: "run.start" | "input.before" | "model.before" | "model.after" | "output.before" | "run.end";
  /** `output` is there at `output.before`, and at the `run.end` of a run that completes. */
  // biome-ignore lint/suspicious/noExplicitAny: These are the user's own JSON, which their function reads as it likes.
  check(step: { task: string; input: any; output?: any }): MiddlewareVerdict | Promise<MiddlewareVerdict>;
}

/** Returns null for a failure, which is not shown since it may quote a value. */
export async function consult(all: readonly Middleware[], { index, ...step }: JsonObject): Promise<object | null> {
  try {
    const verdict = await (all[Number(index)] as Middleware).check(step as { task: string; input: unknown });
    return verdict === undefined ? { action: "continue" } : { action: verdict.action, reason: verdict.reason };
  } catch {
    return null;
  }
}
