// The inbox: a list, and beside it the request that the person chose. Only they change which that is.
import { load, one } from "./http.js";
import { isBusy, place } from "./live.js";

const links = () => /** @type {HTMLElement[]} */ ([...document.querySelectorAll("#rows [data-request]")]);
const boxes = () => /** @type {HTMLInputElement[]} */ ([...document.querySelectorAll("#rows [name=request]")]);

/** The request that is in view or on its way, and where it last was in the list. */
let chosen = "";
let position = 0;

/** A narrow window has no room for the pane, so there a row is a plain link. */
const hasPane = () => one("#pane").clientWidth > 0;

/** @param {string} id */
async function show(id) {
  const pane = one("#pane");
  if (isBusy(pane)) return;
  chosen = id;
  pane.inert = true; // What is there is no longer what the list marks.
  mark();
  try {
    const card = one("#request", await load(`/console/requests/${id}/card?list=1`));
    if (id !== chosen) return;
    place(card, () => pane.replaceChildren(card));
    pane.scrollTop = 0;
    pane.inert = false;
    const address = new URL(location.href);
    address.searchParams.set("request", id);
    history.replaceState(null, "", address);
  } catch {
    if (id === chosen) location.assign(`/console/requests/${id}`);
  }
}

function mark() {
  for (const [i, link] of links().entries()) {
    link.ariaCurrent = link.dataset.request === chosen && hasPane() ? "true" : null;
    if (link.ariaCurrent) position = i;
  }
  const ticked = boxes().filter((box) => box.checked).length;
  const [all, together] = [document.querySelector("#all"), document.querySelector("#together")];
  if (all instanceof HTMLInputElement && together instanceof HTMLButtonElement) {
    all.checked = ticked === boxes().length;
    together.disabled = ticked === 0;
    together.textContent = ticked ? `Answer ${ticked} together…` : "Answer together…";
  }
}

/**
 * Moves from the chosen row or, if that has left the list, from the gap that it left.
 * @param {1 | -1} step
 */
function move(step) {
  const all = links();
  const focused = all.indexOf(/** @type {HTMLElement} */ (document.activeElement));
  const at = hasPane() ? all.findIndex((link) => link.dataset.request === chosen) : focused;
  const link = all[Math.max(0, Math.min(all.length - 1, at >= 0 ? at + step : position + Math.min(step, 0)))];
  if (!link || isBusy(one("#pane"))) return;
  link.focus();
  if (hasPane() && link.dataset.request !== chosen) link.click();
}

/** @type {Record<string, (() => void) | undefined>} */
const shortcuts = {
  j: () => move(1),
  k: () => move(-1),
  x: () => boxes().find((box) => box.value === chosen)?.click(),
  o: () => document.getElementById("request")?.focus(),
  "/": () => one("#search").focus(),
};

/** @param {KeyboardEvent} event */
function onKey(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  const typing = target.matches("input:not([type=checkbox]), textarea, select") || target.closest(".choice[open]");
  const arrow = target.closest("#rows") && { ArrowDown: "j", ArrowUp: "k" }[event.key];
  const shortcut = shortcuts[arrow || event.key];
  if (!shortcut || typing || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  shortcut();
}

/** @param {MouseEvent} event */
function onClick(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  const id = target.closest("a")?.dataset.request;
  if (id && hasPane() && !event.ctrlKey && !event.metaKey && !event.shiftKey) {
    event.preventDefault();
    show(id);
  }
  if (target.id === "all") for (const box of boxes()) box.checked = target.matches(":checked");
  mark();
}

export function runInbox() {
  chosen = document.getElementById("request")?.dataset.request ?? "";
  document.addEventListener("keydown", onKey);
  one(".pile").addEventListener("click", onClick);
  let known = links().map((link) => link.dataset.request);
  document.addEventListener("placed", () => {
    mark();
    const arrived = links().find((link) => !known.includes(link.dataset.request));
    known = links().map((link) => link.dataset.request);
    if (arrived) one("#news").textContent = `Now in the list: ${arrived.innerText}`;
    const first = links()[0]?.dataset.request;
    if (first && !chosen && hasPane()) show(first); // The pane was empty.
  });
  mark();
}
