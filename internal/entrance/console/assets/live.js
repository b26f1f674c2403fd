// Keeps a page up to date. An element with an id and `data-live` is replaced whenever the server draws it otherwise:
// at the address in that attribute or, with none, at the page's own. What the person has begun in it is carried over.
import { load, one, Refusal } from "./http.js";
import { tellTimes } from "./times.js";

const parts = () => /** @type {HTMLElement[]} */ ([...document.querySelectorAll("[data-live]")]);

/** @param {HTMLElement} part */
const sourceOf = (part) => part.dataset.live || location.pathname + location.search;

/**
 * A part may say in `data-state` what counts as a change.
 * @param {HTMLElement} part
 */
const stateOf = (part) => part.dataset.state ?? part.outerHTML;

/** Each part's state as the server drew it, before any script changed it. */
const drawn = new WeakMap(parts().map((part) => [part, stateOf(part)]));

/**
 * Reports whether the person is signing in a part. It stays as it is until they have.
 * @param {ParentNode} part
 */
export const isBusy = (part) => Boolean(part.querySelector("[aria-disabled=true]"));

/**
 * Puts a part that the server has drawn on the page.
 * @param {HTMLElement} part
 * @param {(part: HTMLElement) => void} put
 */
export function place(part, put) {
  drawn.set(part, stateOf(part));
  put(document.adoptNode(part));
  tellTimes();
  document.dispatchEvent(new Event("placed"));
}

/**
 * Finds the like of an element in a new drawing. A button has none, so that the focus never lands on one.
 * @param {Element} element
 * @param {HTMLElement} part
 */
function counterpart(element, part) {
  /** @param {Element} e */
  const name = (e) => e.id || e.getAttribute("href") || (e.matches("summary") && e.textContent);
  const others = /** @type {HTMLElement[]} */ ([...part.querySelectorAll(element.localName)]);
  return element.matches("button") ? undefined : others.find((other) => name(other) && name(other) === name(element));
}

/** @param {HTMLElement} old @param {HTMLElement} part */
function carryOver(old, part) {
  for (const box of part.querySelectorAll("input")) {
    // A box that is new, or is now about something else, is not ticked.
    if (box.type === "checkbox") box.checked = counterpart(box, old)?.matches(":checked") ?? false;
  }
  for (const details of old.querySelectorAll("details")) {
    const next = counterpart(one("summary", details), part)?.closest("details");
    if (details.matches(".choice[open]")) next?.replaceWith(details);
    else if (next) next.open = details.open;
  }
  const alert = old.querySelector("[role=alert]");
  if (alert) part.querySelector("[role=alert]")?.replaceWith(alert);
}

/** @param {HTMLElement} old @param {HTMLElement} part */
function replace(old, part) {
  const focused = /** @type {HTMLElement} */ (document.activeElement);
  const within = old.contains(focused);
  carryOver(old, part);
  old.replaceWith(part);
  if (!within) return;
  part.tabIndex = -1;
  (focused.isConnected && !focused.matches("button") ? focused : (counterpart(focused, part) ?? part)).focus({ preventScroll: true });
}

let rounds = 0;

/** Brings every live part up to date. */
export async function refresh() {
  const round = ++rounds;
  const sources = [...new Set(parts().map(sourceOf))];
  await Promise.all(sources.map(async (source) => {
    const page = await load(source);
    if (round !== rounds) return; // A later one knows more.
    for (const old of parts().filter((part) => sourceOf(part) === source && !isBusy(part))) {
      const part = page.getElementById(old.id);
      if (part && stateOf(part) !== drawn.get(old)) place(part, () => replace(old, part));
    }
  }));
}

export async function watch() {
  for (let took = 0; ; ) {
    tellTimes();
    await new Promise((wake) => setTimeout(wake, 1500 + Math.min(2 * took, 5000))); // A server that is slow is asked less often.
    if (document.hidden) continue;
    const start = performance.now();
    try {
      await refresh();
      one("#offline").textContent = "";
    } catch (error) {
      const ended = error instanceof Refusal && error.status === 401;
      if (ended && !document.querySelector(".choice[open]")) return location.reload();
      const cause = error instanceof Refusal ? error.message : "The server is not answering.";
      const text = ended ? "Your session has ended. Sign in again in another tab to go on." : `This page may be out of date. ${cause}`;
      if (one("#offline").textContent !== text) one("#offline").textContent = text; // A screen reader says it once.
    }
    took = performance.now() - start;
  }
}
