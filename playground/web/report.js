// The types are those of ../internal/trial, which has already escaped and bounded every text.
import { count, make } from "./dom.js";

/**
 * @typedef {"allow" | "redact" | "hold" | "block"} Action
 * @typedef {{in: "policy" | "session", warning: boolean, line: number, column: number, message: string}} Problem
 * @typedef {{text: string, category: string, gap: boolean}} Piece
 * @typedef {{name: string, isKey: boolean, kinds: {category: string, name: string}[], text: Piece[], more: number}} Field
 * @typedef {{name: string, text: string, share: number}} Gauge
 * @typedef {{problems: Problem[], steps: Step[]}} Report
 */

/**
 * @typedef {object} Step
 * @property {"call" | "prompt" | "result" | "gap" | "wait"} kind
 * @property {number} line
 * @property {number} lastLine
 * @property {string} tool
 * @property {string} brief
 * @property {string} answer
 * @property {Decision | null} decision
 * @property {string[]} notes
 * @property {Gauge[]} budgets
 * @property {string} shown
 * @property {Field[]} fields
 * @property {number} moreFields
 */

/**
 * @typedef {object} Decision
 * @property {Action} action
 * @property {Action | ""} wouldHave
 * @property {string} code
 * @property {string[]} reasons
 * @property {string[]} rules
 * @property {{role?: string, quorum: number}[]} requires
 * @property {{score: number, factors: {name: string, points: number}[]}} risk
 * @property {number} holdAbove
 * @property {string} args
 * @property {string} payload
 */

/** @typedef {{tone: Action | "plain", title: string, text: string, code?: string}} Headline */

const actions = {
  allow: { title: "Allow", text: "The call runs as it is.", would: "allowed" },
  redact: { title: "Redact", text: "The call runs with parts masked.", would: "redacted" },
  hold: { title: "Hold", text: "The call waits for a person.", would: "held" },
  block: { title: "Block", text: "The call is refused.", would: "blocked" },
};

/** @type {Record<string, string>} */
const factors = {
  irreversible: "Cannot be undone",
  untrusted: "Untrusted origin",
  external: "External destination",
  privileged: "Privileged tool",
  secret: "Carries a secret",
  pii: "Carries personal data",
  injection: "Carries an injection",
  code: "Carries source code",
};

/** @type {Record<string, {title: string, text: string}>} */
const others = {
  prompt: { title: "Prompt", text: "A person says this to the agent." },
  result: { title: "Result", text: "A tool returns this to the agent." },
  gap: { title: "Gap", text: "Part of the session was not reported." },
  wait: { title: "Wait", text: "Time passes." },
};

/**
 * Says what came of the whole session.
 * @param {Report} report
 * @returns {Headline}
 */
export function headline({ problems, steps }) {
  const errors = problems.filter((problem) => problem.in === "policy" && !problem.warning).length;
  if (errors > 0) return { tone: "plain", title: "No decision", text: `The policy has ${count(errors, "error")}, and does not load.` };
  if (steps.length === 0) return { tone: "plain", title: "No decision", text: 'There is no call. Write one, as in {"tool": "crm.read"}.' };
  if (steps.length === 1) return stepHeadline(steps[0]);
  const tally = Object.entries(actions).flatMap(([action, { would }]) => {
    const n = steps.filter((step) => step.decision?.action === action).length;
    return n === 0 ? [] : [`${n} ${would}`];
  });
  const calls = steps.filter((step) => step.decision).length;
  const stop = problems.some((problem) => !problem.warning) ? " An error in the session stops it here." : "";
  return { tone: "plain", title: count(calls, "call"), text: `${tally.join(", ") || "Add one to see a decision"}.${stop}` };
}

/**
 * @param {Step} step
 * @returns {Headline}
 */
export function stepHeadline({ kind, decision }) {
  if (!decision) return { tone: "plain", ...others[kind] };
  let { title, text } = actions[decision.action];
  if (decision.code === "bad_input") text = "The call cannot be read, so it is refused.";
  if (decision.action === "allow" && decision.wouldHave) text = `The policy only watches. Enforced, it would have ${actions[decision.wouldHave].would} the call.`;
  return { tone: decision.action, title, text, code: decision.code };
}

/**
 * Lays out all that is known of one step.
 * @param {Step} step
 */
export function sections({ decision, notes, budgets, shown, fields, moreFields, answer }) {
  const v = decision?.code === "bad_input" ? null : decision; // Its one reason is among the editor's problems.
  const told = notes.length === 0 ? [] : [make("ul", "notes", ...notes.map((note) => make("li", "", note)))];
  const raw = make("details", "raw", make("summary", "", "JSON, as ", make("code", "", "bridle guard"), " prints it"), well("answer", answer));
  return [
    section("Why", v ? why(v) : []),
    section(decision ? "What the rules read" : "What it means for later calls", told),
    section("Budgets after this call", budgets.flatMap(gauge)),
    section("Findings", [...fields.map(field), ...more(moreFields, "Further fields with findings")]),
    section("Arguments that the tool gets", v?.args ? [masked(v.args)] : []),
    section("Payload that the tool gets", v?.payload ? [masked(v.payload)] : []),
    section("What the model gets", shown ? [masked(shown)] : []),
    section("Risk", v ? risk(v) : []),
    answer ? [raw] : [],
  ].flat();
}

/**
 * Makes a box of text. It may scroll, so the keyboard can reach it.
 * @param {string} className
 * @param {...(Node | string)} text
 */
export function well(className, ...text) {
  return Object.assign(make("pre", `well ${className}`, ...text), { tabIndex: 0 });
}

/**
 * @param {string} title
 * @param {Node[]} parts
 */
function section(title, parts) {
  return parts.length === 0 ? [] : [make("section", "part", make("h3", "caption", title), ...parts)];
}

/**
 * @param {number} n
 * @param {string} what
 */
function more(n, what) {
  return n === 0 ? [] : [make("p", "soft", `${what}: ${n.toLocaleString("en")}`)];
}

/** @param {Gauge} budget */
function gauge({ name, text, share }) {
  const bar = make("div", `bar ${share >= 1 ? "hold" : "plain"}`);
  bar.style.setProperty("--score", `${share * 100}%`);
  return [make("p", "row apart budget", make("code", "", name), make("span", "", text)), bar];
}

/** @param {Decision} decision */
function why({ reasons, rules, requires }) {
  const people = requires.map(({ role, quorum }) => (quorum > 1 ? `${quorum} of ${role ?? "any people"}` : (role ?? "any person")));
  /** @type {(term: string, className: string, names: string[]) => Node[]} */
  const fact = (term, className, names) =>
    names.length === 0 ? [] : [make("dt", "soft", term), make("dd", `row ${className}`, ...names.map((name) => make("span", "tag", name)))];
  return [
    make("ul", "reasons", ...reasons.map((reason) => make("li", "", reason))),
    make("dl", "facts", ...fact(rules.length > 1 ? "Rules" : "Rule", "rules", rules), ...fact("Must approve", "people", people)),
  ];
}

/** @param {Field} found */
function field(found) {
  const kinds = found.kinds.map((kind) => make("span", `badge ${kind.category}`, `${kind.category}: ${kind.name}`));
  const text = found.text.flatMap((piece) => [
    piece.category ? make("mark", piece.category, piece.text) : piece.text,
    piece.gap ? make("span", "gap", " […] ") : "",
  ]);
  const name = make("span", "name", found.isKey ? "the name of " : "", make("code", "", found.name));
  return make("div", "field stack close", make("div", "row", name, ...kinds), well("", ...text), ...more(found.more, "Further findings, not marked"));
}

/** @param {string} text */
function masked(text) {
  return well("masked", ...text.split(/(\[REDACTED:\w+\])/).map((part, i) => (i % 2 ? make("mark", "redact", part) : part)));
}

/** @param {Decision} decision */
function risk({ risk: { score, factors: found }, holdAbove }) {
  const bar = make("div", `bar limited ${score >= holdAbove ? "hold" : "plain"}`);
  bar.style.setProperty("--score", `${score}%`);
  bar.style.setProperty("--limit", `${holdAbove}%`);
  const limit = holdAbove > 100 ? "never held for risk" : `held at ${holdAbove} or more`;
  return [
    make("p", "row apart", make("span", "", make("b", "", String(score)), " of 100"), make("span", "soft", limit)),
    bar,
    make("ul", "factors", ...found.map(({ name, points }) => make("li", "row apart", factors[name] ?? name, make("span", "soft", `+${points}`)))),
  ];
}
