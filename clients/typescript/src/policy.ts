// A guard policy in code. Each field means what its key does in a file, and the binary checks and applies it.

import type { Decimal } from "./decimal.js";
import { copyJSON, isObject, type Json } from "./json.js";
import type { Intent } from "./types.js";

type Some<T> = T | readonly T[];
type Amount = number | bigint | Decimal;
type Scalar = string | boolean | null | Amount;
type Category = "secret" | "pii" | "code" | "injection";
/** A category, or the kind of one detector, such as `card`. */
type Kind = Category | (string & {});

/** A call as `when` and `approve` are shown it. */
export interface ShownIntent extends Intent {
  agent: string;
  // biome-ignore lint/suspicious/noExplicitAny: These are the user's own JSON, which their function compares as it likes.
  args: Record<string, any>;
}

/** It must return a boolean at once. If it throws or returns anything else, it is unknown, which never grants. */
export type WhenFunction = (intent: ShownIntent) => boolean;

export interface Operators {
  eq?: Scalar | readonly Scalar[];
  ne?: Scalar | readonly Scalar[];
  gt?: Amount;
  gte?: Amount;
  lt?: Amount;
  lte?: Amount;
  in?: readonly Scalar[];
  notIn?: readonly Scalar[];
  startsWith?: string;
  /** An unanchored RE2 pattern. A `RegExp` is read as one. */
  matches?: string | RegExp;
  exists?: boolean;
}

/** Tests on arguments, dotted for nested ones, all of which must pass. */
export type Comparisons = Record<string, string | boolean | Amount | Operators>;

/** All must match. A list means any of its entries. */
export interface Matchers {
  tool?: Some<string>;
  /** A string is a CEL expression. */
  when?: Some<Comparisons | string | WhenFunction>;
  origin?: Some<NonNullable<Intent["origin"]>>;
  sendsTo?: Some<string>;
  carrying?: Some<Kind>;
  escalatesTo?: Some<string>;
  runs?: Some<string>;
  does?: Some<string>;
  touches?: Some<string>;
  context?: Some<Comparisons>;
  after?: Some<string> | { tool: Some<string>; succeeded?: true };
  reason?: string;
}

export interface Rule extends Matchers {
  id?: string;
  unless?: Some<Matchers>;
}

export interface HoldRule extends Rule {
  approver?: string;
  quorum?: number;
  expires?: string;
  sameSession?: boolean;
}

export interface ToolFacts {
  class?: string;
  reversible?: boolean;
  cost?: Amount;
  destinations?: Some<string>;
  targets?: Some<string>;
  results?: "trusted" | "untrusted";
  readOnly?: boolean;
  askedWith?: Some<string>;
  shell?: Some<string>;
  paths?: Some<string>;
  ignore?: Some<string>;
  policy?: string;
  signals?: Record<string, string>;
}

export interface Budget {
  limit: Amount;
  per: "second" | "minute" | "hour" | "day" | "week" | "month" | "session";
  of?: "calls" | "tokens";
  tool?: Some<string>;
  sum?: string;
  by?: string;
  over?: "block" | "hold";
  approver?: string;
}

export interface ResultRule {
  action: "redact" | "withhold";
  id?: string;
  tool?: Some<string>;
  carrying?: Some<Kind>;
  reason?: string;
}

export interface Detector {
  category: Category;
  pattern?: string;
  url?: string;
  api?: "plain" | "presidio";
  language?: string;
  entities?: Some<string>;
  threshold?: number;
  timeout?: string;
  tool?: Some<string>;
}

export interface Policy {
  edition?: number;
  name?: string;
  version?: string;
  description?: string;
  agent?: string;
  mode?: "enforce" | "observe";
  defaultAction?: "block" | "hold" | "allow";
  holdAbove?: number;
  internal?: Some<string>;
  provenance?: "off" | "balanced" | "strict";
  tools?: Record<string, ToolFacts>;
  remember?: Record<string, { from: Some<string>; key: string; keep?: Record<string, string> }>;
  allow?: readonly Omit<Rule, "unless">[];
  redact?: readonly Rule[];
  hold?: readonly HoldRule[];
  block?: readonly Rule[];
  budgets?: Record<string, Budget>;
  results?: readonly ResultRule[];
  detectors?: Record<string, Detector>;
  waive?: readonly { tool: Some<string>; field: string; kind: Some<Kind>; reason?: string }[];
}

/** Gives a policy its types. Its faults are thrown by `createHarness`, which has the binary load it. */
export function definePolicy(policy: Policy): Policy {
  if (pack(policy).functions.length === 0) return policy;
  const toJSON = () => {
    throw new TypeError("this policy has a `when` function, which JSON would drop; write it as a CEL expression");
  };
  return Object.defineProperty({ ...policy }, "toJSON", { value: toJSON });
}

/** Returns a policy as JSON, in which each `when` function is its index among `functions`. */
export function pack(policy: Policy): { json: Json; functions: WhenFunction[] } {
  const functions: WhenFunction[] = [];
  const condition = (when: unknown, place: string): unknown => {
    if (typeof when !== "function") {
      if (typeof when === "string" || typeof when === "object") return comparisons(when, place);
      throw new TypeError(`${place} is of type ${typeof when}; give comparisons, an expression or a function`);
    }
    if (when.constructor.name !== "Function") throw new TypeError(`${place} must return a boolean, and not be async`);
    return functions.push(when as WhenFunction) - 1;
  };
  const rule = (given: unknown, place: string): unknown =>
    withMembers(given, place, (key, value, at) => {
      if (key === "when") return each(value, at, condition);
      if (key === "context") return each(value, at, comparisons);
      return key === "unless" ? each(value, at, rule) : value;
    });
  if (!isObject(policy)) throw new TypeError("policy must be a plain object, or the path of a file");
  const packed = Object.entries(policy).map(([key, value]) => [
    key,
    ["allow", "redact", "hold", "block"].includes(key) ? each(value, `policy.${key}`, rule) : value,
  ]);
  return { json: copyJSON(Object.fromEntries(packed), "policy"), functions };
}

function comparisons(given: unknown, place: string): unknown {
  return withMembers(given, place, (_, tests, argument) =>
    withMembers(tests, argument, (operator, operand, at) =>
      operator === "matches" && operand instanceof RegExp ? pattern(operand, at) : operand,
    ),
  );
}

function pattern({ source, flags }: RegExp, place: string): string {
  const kept = flags.replace(/[dgu]/g, "");
  if (/[^ims]/.test(kept)) throw new TypeError(`${place} has a flag that RE2 lacks; use i, m and s alone`);
  return kept ? `(?${kept})${source}` : source;
}

function each(given: unknown, place: string, change: (item: unknown, place: string) => unknown): unknown {
  return Array.isArray(given) ? given.map((item, i) => each(item, `${place}[${i}]`, change)) : change(given, place);
}

/** Copies a part of a rule. A member that is `undefined` is refused, since without it the rule would match more. */
function withMembers(given: unknown, place: string, change: (key: string, value: unknown, place: string) => unknown) {
  if (!isObject(given)) return given;
  const members = Object.entries(given).map(([key, value]) => {
    if (value === undefined) throw new TypeError(`${place}.${key} is undefined; give it a value, or leave it out`);
    return [key, change(key, value, `${place}.${key}`)];
  });
  return Object.fromEntries(members);
}
