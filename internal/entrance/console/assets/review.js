// Several requests, answered together. Each is signed by itself, with its card in view.
import { one, Refusal } from "./http.js";
import { signAnswer } from "./passkey.js";

/** How the latest round of signing went. */
let progress = "";

/** @param {string} verdict */
function ticked(verdict) {
  const boxes = document.querySelectorAll(`#review article :checked${verdict === "approve" ? "[data-approvable]" : ""}`);
  return [...boxes].map((box) => /** @type {HTMLElement} */ (box.closest("article")));
}

/**
 * Stops at the first that fails or is declined. Those before it stand.
 * @param {{verdict: string}} choice
 */
export async function answerTicked(choice) {
  const cards = ticked(choice.verdict);
  if (!cards.length) throw new Refusal(`Tick a request that you can ${choice.verdict}.`, 400);
  const boxes = /** @type {HTMLInputElement[]} */ ([...document.querySelectorAll("#review article input")]);
  let signed = 0;
  try {
    for (const box of boxes) box.disabled = true;
    for (const card of cards) {
      card.classList.add("signing");
      card.scrollIntoView();
      await signAnswer(`/console/requests/${card.dataset.request}`, { ...choice, seen: card.dataset.seen });
      card.classList.remove("signing");
      Object.assign(one("input", card), { checked: false });
      signed++;
    }
  } finally {
    for (const box of boxes) box.disabled = false;
    cards[signed]?.classList.remove("signing");
    progress = `${signed} of ${cards.length} ${choice.verdict === "approve" ? "approved" : "rejected"}. `;
    tally();
    one("#progress").scrollIntoView({ block: "center" });
  }
}

function tally() {
  const [all, approvable] = [ticked("reject").length, ticked("approve").length];
  const text = `${progress}${all} ticked${approvable < all ? `, of which ${approvable} can be approved here` : ""}.`;
  if (one("#progress").textContent !== text) one("#progress").textContent = text;
}

export function runReview() {
  for (const type of ["change", "placed"]) document.addEventListener(type, tally);
  tally();
}
