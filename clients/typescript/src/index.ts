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
export { createHarness, type Harness } from "./harness.js";
export type { CallOptions, Config } from "./http.js";
export { type Json, type JsonObject, parseJSON, stringifyJSON } from "./json.js";
export { type Signer, signApproval, signPolicyChangeStepUp } from "./sign.js";
export type * from "./types.js";
export type { ToolOptions } from "./wrap.js";
