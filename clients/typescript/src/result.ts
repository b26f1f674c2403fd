// A tool's result as the text that is reported, and back again with the server's masks.

import { Decimal } from "./decimal.js";
import { HarnessWithheld } from "./errors.js";
import { isObject, type Json, parseJSON, write } from "./json.js";
import type { Observation } from "./types.js";

/** What a tool returned, yielded or threw. */
export type Shown = { result?: unknown; failure?: unknown };

/** What a failed call says is no data to rely on. */
const PROSE = "# Prose\n";

export function reportedText(shown: Shown): string {
  return "failure" in shown ? PROSE + textOf(shown.failure) : textOf(shown.result);
}

/** Returns what the model may see, given the server's answer. */
export function screened(shown: Shown, { text, withheld }: Pick<Observation, "text" | "withheld">): Shown {
  const failed = "failure" in shown;
  if (withheld) return { failure: new HarnessWithheld(`${failed ? "the tool failed. " : ""}${text}`) };
  if (!text) return shown;
  try {
    return failed
      ? { failure: fromText(text.slice(PROSE.length), shown.failure) }
      : { result: fromText(text, shown.result) };
  } catch {
    const note = "[Bridle withheld this result: it carries what the policy masks, and its type cannot hold the mask.]";
    return { failure: new HarnessWithheld(note) };
  }
}

export function unwrap(shown: Shown): unknown {
  if ("failure" in shown) throw shown.failure;
  return shown.result;
}

/** A result need not be faithful JSON: this is as much of it as a framework could show. */
function textOf(value: unknown): string {
  if (typeof value === "string" || value instanceof Error) return String(value);
  if (value instanceof Uint8Array || value instanceof ArrayBuffer) return new TextDecoder().decode(value);
  try {
    return looseJSON(value ?? null);
  } catch {
    return looseJSON(value, new Set()); // It contains itself.
  }
}

/** `JSON.stringify` that keeps numbers exact, for `remember` to compare. With `seen`, it writes each object just once. */
function looseJSON(value: unknown, seen?: Set<unknown>): string {
  const mark = crypto.randomUUID(); // A replacer can give digits only as a string, so this marks those to unquote.
  const text = JSON.stringify(value, function (this: Record<string, unknown>, key, part: unknown) {
    const own = this[key]; // as it was before its toJSON
    if (typeof own === "bigint") return mark + own;
    if (own instanceof Decimal) return mark + own.text;
    if (typeof part !== "object" || part === null) return part;
    if (seen?.has(part)) return null;
    seen?.add(part);
    return part instanceof Map || part instanceof Set ? [...part] : part;
  });
  return text?.replace(new RegExp(`"${mark}(.*?)"`, "g"), "$1") ?? "";
}

/** Undoes `textOf` for a value like `original`. */
function fromText(text: string, original: unknown): unknown {
  if (typeof original === "string") return text;
  if (original instanceof Error) return errorLike(original, text);
  if (original instanceof ArrayBuffer) return new TextEncoder().encode(text).buffer;
  if (original instanceof Uint8Array) {
    return (original.constructor as Uint8ArrayConstructor).from(new TextEncoder().encode(text));
  }
  return restore(parseJSON(text), original);
}

/** It has the original's name and, if that prints alike, its class. Its stack, cause and fields may hold what is masked. */
function errorLike(original: Error, text: string): Error {
  const named = text.startsWith(`${original.name}: `);
  const make = () => {
    const error = new Error(named ? text.slice(original.name.length + 2) : text);
    return named
      ? Object.defineProperty(error, "name", { value: original.name, configurable: true, writable: true })
      : error;
  };
  try {
    const same = Object.setPrototypeOf(make(), Object.getPrototypeOf(original));
    return original instanceof DOMException || String(same) !== text ? make() : same;
  } catch {
    return make();
  }
}

/** Gives masked JSON the original's containers, and its other parts where they have no mask. */
function restore(masked: Json, original: unknown): unknown {
  if (Array.isArray(masked) && (Array.isArray(original) || original instanceof Map || original instanceof Set)) {
    const parts = [...original];
    const items = masked.map((item, i) => restore(item, parts[i]));
    if (original instanceof Map) return new Map(items as [unknown, unknown][]);
    return original instanceof Set ? new Set(items) : items;
  }
  if (isObject(masked) && isObject(original)) {
    return Object.fromEntries(Object.entries(masked).map(([key, item]) => [key, restore(item, original[key])]));
  }
  try {
    return looseJSON(original) === write(masked, false) ? original : masked;
  } catch {
    return masked; // It contains itself.
  }
}
