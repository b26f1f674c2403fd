// The types are those of ../internal/trial, which has already escaped and bounded every text.
import { make } from "./dom.js";

/**
 * @typedef {"allow" | "redact" | "hold" | "block"} Action
 * @typedef {{in: "policy" | "call", warning: boolean, line: number, column: number, message: string}} Problem
 * @typedef {{text: string, category: string, gap: boolean}} Piece
 * @typedef {{name: string, isKey: boolean, kinds: {category: string, name: string}[], text: Piece[], more: number}} Field
 * @typedef {{problems: Problem[], answer: string, verdict: Decision | null, fields: Field[], moreFields: number}} Report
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

/**
 * @param {Report} report
 * @returns {Headline}
 */
export function headline({ verdict: decision, answer, problems }) {
  const errors = problems.filter((problem) => problem.in === "policy" && !problem.warning).length;
  if (errors > 0) return { tone: "plain", title: "No decision", text: `The policy has ${errors === 1 ? "an error" : `${errors} errors`}, and does not load.` };
  if (!answer) return { tone: "plain", title: "No decision", text: "There is no call to judge." };
  if (!decision) return { tone: "plain", title: "An event", text: "It is scanned, and not judged. The playground keeps no session." };
  let { title, text } = actions[decision.action];
  if (decision.code === "bad_input") text = "The call cannot be read, so it is refused.";
  if (decision.action === "allow" && decision.wouldHave) text = `The policy only watches. Enforced, it would have ${actions[decision.wouldHave].would} the call.`;
  return { tone: decision.action, title, text, code: decision.code };
}

/**
 * Lays out what comes under the headline.
 * @param {Report} report
 * @param {(problem: Problem) => void} goTo
 */
export function sections({ verdict: decision, problems, fields, moreFields }, goTo) {
  const v = decision?.code === "bad_input" ? null : decision; // Its one reason is among the problems.
  const notices = (/** @type {boolean} */ warning) => problems.filter((p) => p.warning === warning).map((p) => notice(p, goTo));
  return [
    section("Errors", notices(false)),
    section("Why", v ? why(v) : []),
    section("Findings", [...fields.map(field), ...more(moreFields, "Further fields with findings")]),
    section("Arguments that the tool gets", v?.args ? [masked(v.args)] : []),
    section("Payload that the tool gets", v?.payload ? [masked(v.payload)] : []),
    section("Risk", v ? risk(v) : []),
    section("Warnings", notices(true)),
  ].flat();
}

/**
 * @param {string} title
 * @param {Node[]} parts
 */
function section(title, parts) {
  return parts.length === 0 ? [] : [make("section", "part", make("h3", "caption", title), ...parts)];
}

/**
 * @param {number} count
 * @param {string} what
 */
function more(count, what) {
  return count === 0 ? [] : [make("p", "soft", `${what}: ${count.toLocaleString("en")}`)];
}

/**
 * @param {Problem} problem
 * @param {(problem: Problem) => void} goTo
 */
function notice(problem, goTo) {
  const place = `${problem.in === "policy" ? "Policy" : "Call"}, line ${problem.line}, column ${problem.column}`;
  const button = make("button", "place", place);
  button.addEventListener("click", () => goTo(problem));
  return make("div", `notice ${problem.warning ? "hold" : "block"}`, button, make("p", "", problem.message));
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
  return make("div", "field stack close", make("div", "row", name, ...kinds), make("pre", "well", ...text), ...more(found.more, "Further findings, not marked"));
}

/** @param {string} text */
function masked(text) {
  return make("pre", "well masked", ...text.split(/(\[REDACTED:\w+\])/).map((part, i) => (i % 2 ? make("mark", "redact", part) : part)));
}

/** @param {Decision} decision */
function risk({ risk: { score, factors: found }, holdAbove }) {
  const bar = make("div", `bar ${score >= holdAbove ? "hold" : "plain"}`);
  bar.style.setProperty("--score", `${score}%`);
  bar.style.setProperty("--limit", `${holdAbove}%`);
  const limit = holdAbove > 100 ? "never held for risk" : `held at ${holdAbove} or more`;
  return [
    make("p", "row apart", make("span", "", make("b", "", String(score)), " of 100"), make("span", "soft", limit)),
    bar,
    make("ul", "factors", ...found.map(({ name, points }) => make("li", "row apart", factors[name] ?? name, make("span", "soft", `+${points}`)))),
  ];
}
