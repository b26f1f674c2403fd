import { HarnessError } from "./errors.js";
import { canonical, copyJSON, isObject, type JsonObject } from "./json.js";
import type { Approval, Change, Signed, Verdict } from "./types.js";

/** Signs for a person, in OpenSSH's armored format, as `ssh-keygen -Y sign -n namespace` does. */
export type Signer = (namespace: string, statement: string) => Promise<string>;

const utf8 = (text: string) => new TextEncoder().encode(text);
const hex = (bytes: ArrayBuffer) => Array.from(new Uint8Array(bytes), (b) => b.toString(16).padStart(2, "0")).join("");

/**
 * Signs a verdict on a change, good for 120 seconds. The hashes are computed from
 * `proposedContent` and `evidence`, and not taken from the server, so show the person those.
 */
export async function signPolicyChangeStepUp(
  shown: Change,
  verdict: Verdict,
  signer: Signer,
  options: { reason?: string | undefined } = {},
): Promise<Signed> {
  const { id, log, proposedContent, evidence } = shown;
  if (proposedContent === undefined) {
    throw new HarnessError("bad_input", "the change does not hold its content; fetch it by its id");
  }
  const hashOf = async (value: unknown) => hex(await crypto.subtle.digest("SHA-256", utf8(canonical(value))));
  const [hash, evidenceHash] = await Promise.all([hashOf(proposedContent), evidence ? hashOf(evidence) : undefined]);
  const terms = { change: id, hash, evidence: evidenceHash, issued: new Date().toISOString(), log };
  const statement = canonical({ ...terms, reason: options.reason || undefined, v: 1, verdict });
  return { statement, signature: await signer("bridle-change", statement) };
}

/**
 * Signs a verdict on a request from `approval`. The digest is computed from `call`, so show the
 * person that. A `correction` is the output to give an escalated run. The `reason` is signed and
 * kept for good, and the model is shown that of a rejection. For what people alone should see, add
 * a `note` to the result.
 */
export async function signApproval(
  shown: Approval,
  verdict: Verdict,
  signer: Signer,
  options: { reason?: string | undefined; correction?: unknown } = {},
): Promise<Signed> {
  const { id, log, expires, call, salt = "" } = shown;
  if (!call || call.agent !== shown.agent || call.tool !== shown.tool || !/^([\da-f]{2})+$/.test(salt)) {
    throw new HarnessError("bad_input", "the request does not hold the call that it is about; fetch it by its id");
  }
  const correction = options.correction === undefined ? undefined : copyJSON(options.correction, "correction");
  const [digest, corrected] = await Promise.all([
    digestOf(salt, subject(call)),
    correction === undefined ? undefined : digestOf(salt, correction),
  ]);
  const terms = { approval: id, correction: corrected, digest, expires, log };
  const statement = canonical({ ...terms, reason: options.reason || undefined, v: 1, verdict });
  return { statement, signature: await signer("bridle-approval", statement), correction };
}

/**
 * What is approved of a call: all but its labels, and the arguments that it lists as ignored.
 * Its session is a label unless it is marked `sameSession`.
 */
function subject(call: JsonObject): JsonObject {
  const without = (object: JsonObject, names: unknown[]) =>
    Object.fromEntries(Object.entries(object).filter(([name]) => !names.includes(name)));
  const rest = without(call, ["id", "idempotencyKey", ...("sameSession" in call ? [] : ["session"])]);
  if (!Array.isArray(call.ignored) || call.ignored.length === 0) return rest;
  return { ...rest, args: without(isObject(call.args) ? call.args : {}, call.ignored) };
}

async function digestOf(salt: string, value: unknown): Promise<string> {
  const message = utf8(canonical(value));
  const bytes = Uint8Array.from(salt.match(/../g) ?? [], (pair) => Number.parseInt(pair, 16));
  const key = await crypto.subtle.importKey("raw", bytes, { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  return hex(await crypto.subtle.sign("HMAC", key, message));
}
