// Bridle's detectors, with no policy and no store. They run in one child process, which the first use starts.

import { Child } from "./child.js";
import { encode, readAnswer } from "./http.js";
import type { Decision, Finding, Intent } from "./types.js";

const TIMEOUT_MS = 60_000;

let child: Child | undefined;

function ask<T>(path: string, field: keyof T & string, request: object): T {
  if (!child?.running) child = new Child(undefined); // It keeps nothing, so one that has ended can be replaced.
  return readAnswer(child, path, field, child.exchangeSync(path, { body: encode(request, "request") }, TIMEOUT_MS));
}

function scan(text: string, more: object = {}): { findings: Finding[]; text: string } {
  if (typeof text !== "string") throw new TypeError("the detectors take a string");
  return ask("/scan", "findings", { text: text.replace(/\p{Surrogate}/gu, "\uFFFD"), utf16: true, ...more });
}

/** Returns a call's risk under a policy that says nothing of its tool. It decides and records nothing. */
export function scoreIntent(intent: Intent): Decision["risk"] {
  return ask("/score", "score", intent);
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
