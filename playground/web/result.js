// The card that says what came of the session: a headline, and then its one step, or a list with one step open.
/** @import { Headline, Report, Step } from "./report.js" */
import { byId, count, make } from "./dom.js";
import { headline, sections, stepHeadline, well } from "./report.js";

/**
 * The step that is open, from 0, which stays so over edits. It is -1 if none is, and Infinity for whichever is last.
 * @type {number}
 */
let opened = Infinity;

export function openLastStep() {
  opened = Infinity;
}

export function showLoading() {
  display({ tone: "plain", title: "Loading…", text: "The engine is a few megabytes. You can start editing." }, [make("div", "bar loading")]);
}

/** @param {Error} cause */
export function showFailure(cause) {
  const text = "The engine stopped, as it may on a text too large or too deep for a browser. Any edit starts it again.";
  display({ tone: "plain", title: "No decision", text }, [make("div", "part", well("", cause.message))]);
}

/**
 * @param {Report} report
 * @param {import("./editor.js").Editor} session The step that is being typed in there is opened, and the open one is pointed out.
 */
export function showReport(report, session) {
  const { steps, problems } = report;
  const line = session.caretLine;
  if (line && steps.length > 1) opened = steps.findLastIndex((step) => step.line <= line);
  /** @param {number} index */
  const open = (index) => {
    opened = index;
    session.highlight(steps[index]);
  };
  const rows = steps.length > 1 ? steps.map((step, i) => row(step, i === Math.min(opened, steps.length - 1), (is) => open(is ? i : -1))) : [];
  session.highlight(steps[rows.findIndex((row) => row.open)]);
  const head = headline(report);
  const warnings = problems.filter((problem) => problem.warning).length;
  display({ ...head, text: head.text + (warnings ? ` See ${count(warnings, "warning")}.` : "") }, steps.length === 1 ? sections(steps[0]) : rows);
}

/**
 * Makes a step's line in the list. Its details are laid out once it is open.
 * @param {Step} step
 * @param {boolean} open
 * @param {(open: boolean) => void} onPress
 */
function row(step, open, onPress) {
  const { tone, title, text, code } = stepHeadline(step);
  const would = step.decision?.action === "allow" && step.decision.wouldHave;
  const brief = make("span", "brief", would && would !== "allow" ? `(would ${would}) ` : "", make("code", "", step.tool), make("span", "soft", step.brief));
  const summary = make("summary", "", make("span", "badge", title), brief);
  const body = make("div", "");
  const details = Object.assign(make("details", `step ${tone}`, summary, body), { name: "step", open });
  const fill = () => body.replaceChildren(make("p", "row apart", text, make("code", "soft", code ?? "")), ...sections(step));
  if (open) fill();
  summary.addEventListener("click", () => {
    if (!details.open) fill();
    onPress(!details.open);
  });
  return details;
}

/**
 * @param {Headline} head
 * @param {Node[]} parts
 */
function display({ tone, title, text, code }, parts) {
  const top = make("div", "row apart", make("h2", "", title), make("code", "soft", code ?? ""));
  byId("result").replaceChildren(make("header", `headline ${tone}`, top, make("p", "", text)), ...parts);
  // A screen reader hears of a new outcome, and not of each keystroke.
  const status = byId("status");
  if (status.textContent !== `${title} ${text}`) status.replaceChildren(make("b", tone, title), ` ${text}`);
}
