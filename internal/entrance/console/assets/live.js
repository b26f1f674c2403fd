// Keeps a page up to date. Nothing may move under a finger that is about to approve, so new
// cards go at the end, and a card that is redrawn is never shorter than it was. One that grows
// does move the buttons, which then take no tap for a second.
import { ask, load, one, Refusal } from "./http.js";
import { tellTimes } from "./times.js";

const cards = document.querySelector("#cards");
const isList = cards?.hasAttribute("data-list");

/**
 * Gets a request's card as it now is.
 * @param {string} id
 */
export async function fetchCard(id) {
  return one("article", await load(`/console/requests/${id}/card${isList ? "?list=1" : ""}`));
}

/**
 * Puts a card in place of its earlier self, or at the end.
 * @param {HTMLElement} card
 */
export function place(card) {
  const old = document.getElementById(card.id);
  const focused = old?.contains(document.activeElement);
  card.style.minHeight = `${old?.offsetHeight ?? 0}px`;
  if (old) old.replaceWith(card);
  else cards?.append(card);
  if (focused) card.focus({ preventScroll: true });
  tellTimes();
  return card;
}

/** @param {number} n */
const count = (n) => (n >= 100 ? "99+" : n ? String(n) : "");

/**
 * A card that the person is writing in or signing is left alone.
 * @param {Element | null} card
 */
const inUse = (card) => card?.querySelector("details[open], [aria-disabled]");

/** @param {string} id @param {string} state */
async function update(id, state) {
  const old = document.getElementById(id);
  if (old?.dataset.state === state || inUse(old)) return;
  const card = await fetchCard(id);
  if (inUse(old) || old !== document.getElementById(id)) return; // They began, or answered, meanwhile.
  const height = old?.offsetHeight ?? Infinity;
  if (place(card).offsetHeight > height) {
    for (const button of document.querySelectorAll("#cards button")) button.animate({ pointerEvents: ["none", "none"], opacity: [0.55, 0.55] }, 1000);
  }
  if (!old) one("#news").textContent = `New request: ${one("h2", card).textContent}`;
}

async function refresh() {
  const query = new URLSearchParams(isList ? `${location.search}&list=1` : "");
  query.set("shown", [...document.querySelectorAll("article[data-open]")].map((card) => card.id).join(" "));
  /** @type {{waiting: number, proposed: number, cards: {id: string, state: string}[], next: string}} */
  const queue = await (await ask(`/console/queue?${query}`)).json();
  one("#waiting").textContent = count(queue.waiting);
  one("#proposed").textContent = count(queue.proposed);
  for (const { id, state } of queue.cards) await update(id, state);
  if (isList) {
    const next = new URLSearchParams(location.search);
    next.set("after", queue.next);
    Object.assign(one("#next"), { href: `?${next}`, hidden: !queue.next });
  }
  if (document.querySelector("[data-running]")) one("#verification").replaceWith(one("#verification", await load("/console/verification")));
}

export async function watch() {
  for (;;) {
    tellTimes();
    await new Promise((wake) => setTimeout(wake, 1500));
    if (document.hidden) continue;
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
  }
}
