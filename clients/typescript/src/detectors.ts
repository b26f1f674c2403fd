// Bridle's detectors, with no policy and no store. They run in one child process, which the first use starts.

import { Child } from "./child.js";
import { encode, readAnswer } from "./http.js";
import type { Finding } from "./types.js";

const TIMEOUT_MS = 60_000;

let child: Child | undefined;

function scan(text: string, more: object = {}): { findings: Finding[]; text: string } {
  if (typeof text !== "string") throw new TypeError("the detectors take a string");
  const body = encode({ text: text.replace(/\p{Surrogate}/gu, "\uFFFD"), utf16: true, ...more }, "request");
  child ??= new Child(undefined);
  return readAnswer(child, "/scan", "findings", child.exchangeSync("/scan", { body }, TIMEOUT_MS));
}

/** Returns every finding, in order. Unlike a decision's, its offsets are the string's own: `text.slice(start, end)`. */
export function inspect(text: string): Finding[] {
  return scan(text).findings;
}

/** Masks secrets and personal data: all that are found, or those among `findings`. An injection is never masked. */
export function redact(text: string, findings?: readonly Finding[]): string {
  return scan(text, { redact: true, findings }).text;
}

const only = (category: string) => (text: string) => inspect(text).filter((finding) => finding.category === category);

export const detectSecrets = only("secret");
export const detectPII = only("pii");
export const detectSourceCode = only("code");
export const detectInjection = only("injection");
