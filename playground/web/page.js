/** @import { Place } from "./places.js" */
/** @import { Report } from "./report.js" */
import { button, byId } from "./dom.js";
import * as drafts from "./drafts.js";
import { Editor } from "./editor.js";
import { startEngine } from "./engine.js";
import * as places from "./places.js";
import { openLastStep, showFailure, showLoading, showReport } from "./result.js";
import { copy, download, say, share } from "./tools.js";

const editors = { policy: new Editor("policy", edited), session: new Editor("session", edited) };
const texts = () => ({ policy: editors.policy.text, session: editors.session.text });

/** What the buttons under the session add to it. */
const templates = {
  call: '{"tool": "my.tool", "args": {}}',
  prompt: '{"event": "prompt", "text": "What the person asked"}',
  result: '{"event": "result", "tool": "my.tool", "text": "What the tool returned"}',
  wait: '{"wait": "1h"}',
};

/** On a narrow screen the list of examples is folded away. */
const narrow = matchMedia("(width <= 68rem)");
const shelf = /** @type {HTMLDetailsElement} */ (byId("shelf"));

let place = places.home();
let judgeAgain = () => {};

/** Fills the page. It fails if the engine does not load. */
export async function start() {
  listen();
  await follow();
  byId("bench").hidden = false;
  showLoading();
  judgeAgain = await startEngine(texts, show);
  judgeAgain();
}

function listen() {
  byId("reset").onclick = reset;
  byId("delete").onclick = discard;
  byId("share").onclick = () => share(texts());
  byId("download").onclick = () => download(editors.policy.text);
  for (const [id, editor] of Object.entries(editors)) byId(`copy-${id}`).onclick = () => copy(editor.area, byId(`copy-${id}`));
  byId("add").append(...Object.entries(templates).map(([name, step]) => button("", name, () => addStep(step))));
  narrow.onchange = () => (shelf.open = !narrow.matches);
  addEventListener("hashchange", () => follow().then(() => byId("name").focus()));
  addEventListener("storage", catchUp);
  addEventListener("pageshow", (event) => event.persisted && catchUp());
}

/** Opens what the address names. If that cannot be done, what was open stays. */
async function follow() {
  const { hash } = location;
  const found = await places.find(hash).catch((/** @type {Error} */ cause) => cause);
  if (hash !== location.hash) return;
  open(found instanceof Error ? place : found);
  if (found instanceof Error) say("block", found.message);
}

/** Takes up what another tab has done, so that the next edit here does not undo it. */
function catchUp() {
  const latest = place.draft && drafts.find(place.draft.id);
  if (latest && latest.edited !== place.draft?.edited) open(places.ofDraft(latest));
  places.list(place);
}

/** @param {Place} next */
function open(next) {
  editors.policy.text = next.policy;
  editors.session.text = next.session;
  shelf.open = !narrow.matches;
  openLastStep();
  settleOn(next);
}

/**
 * Has the rest of the page agree with the editors, which hold this place's texts.
 * @param {Place} next
 */
function settleOn(next) {
  place = next;
  if (location.hash !== place.hash) history.replaceState(null, "", place.hash);
  byId("name").textContent = place.name;
  byId("story").textContent = place.story;
  Object.assign(byId("docs"), { href: new URL(place.docs, byId("reference").getAttribute("href") ?? ""), hidden: !place.docs });
  byId("reset").hidden = !place.draft || !place.example;
  byId("delete").hidden = !place.draft;
  byId("unsaved").textContent = drafts.allSaved() ? "" : "This browser is not keeping your edits. Download or share them before you leave.";
  places.list(place);
  say("plain");
  byId("result").ariaBusy = "true";
  judgeAgain();
}

function edited() {
  const draft = { id: place.draft?.id ?? drafts.newId(), example: place.example, edited: Date.now(), ...texts() };
  drafts.save(draft);
  settleOn(places.ofDraft(draft));
}

/** @param {string} step */
function addStep(step) {
  const { session } = editors;
  session.text = `${session.text.trimEnd()}\n${step}`.trimStart();
  session.area.focus();
  edited();
}

/**
 * Goes to a new entry of the browser's history, so that Back returns.
 * @param {Place} next
 */
function go(next) {
  history.pushState(null, "", next.hash);
  open(next);
  byId("name").focus();
}

function reset() {
  const back = button("", "Back to my edits", () => history.back());
  go(places.exampleOf(place));
  say("plain", "This is the example as it was. Your edits are kept among your drafts.", back);
}

function discard() {
  const { draft } = place;
  if (!draft) return;
  drafts.remove(draft.id);
  // An example opens, and not another draft, which a second press would delete too.
  open(places.exampleOf(place));
  byId("name").focus();
  const undo = () => {
    drafts.save(draft);
    go(places.ofDraft(draft));
  };
  say("plain", "The draft is deleted.", button("", "Undo", undo));
}

/** @param {Report | Error} outcome */
function show(outcome) {
  for (const editor of Object.values(editors)) editor.mark(outcome instanceof Error ? [] : outcome.problems);
  if (outcome instanceof Error) showFailure(outcome);
  else showReport(outcome, editors.session);
  byId("result").ariaBusy = "false";
}
