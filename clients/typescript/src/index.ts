export type { CheckOptions, GuardOptions } from "./agent.js";
export { Decimal } from "./decimal.js";
export {
  HarnessBlocked,
  HarnessError,
  HarnessHeld,
  HarnessRefused,
  HarnessUnrecorded,
  HarnessWithheld,
} from "./errors.js";
export type { Harness } from "./harness.js";
export type { CallOptions, Config } from "./http.js";
export { type Json, type JsonObject, parseJSON, stringifyJSON } from "./json.js";
export { type Audit, createHarness, type LocalConfig, type LocalHarness } from "./local.js";
export { definePolicy, type HoldRule, type Policy, type Rule, type ShownIntent, type WhenFunction } from "./policy.js";
export { type Signer, signApproval, signPolicyChangeStepUp } from "./sign.js";
export type { RunOptions, RunResult, Schema } from "./tasks.js";
export type * from "./types.js";
export type { ToolOptions } from "./wrap.js";
