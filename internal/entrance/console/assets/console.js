// The pages of someone who is signed in.
import { fillCorrection } from "./correct.js";
import { attempt, load, one } from "./http.js";
import { refresh, watch } from "./live.js";
import { signAnswer } from "./passkey.js";
import { runInbox } from "./queue.js";
import { answerTicked, runReview } from "./review.js";
import { unsettle } from "./steady.js";

document.addEventListener("submit", async (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  const { sign: path, verdict } = form.dataset;
  if (!path || !verdict) return;
  event.preventDefault();
  fillCorrection(form);
  const choice = { verdict, ...Object.fromEntries(new FormData(form)) };
  const seen = form.closest("article")?.dataset.seen;
  const alert = one("[role=alert]", form.closest("footer") ?? document);
  await attempt(one("button:not([type])", form), alert, async () => {
    if (form.closest("#review")) await answerTicked(choice);
    else await signAnswer(path, { ...choice, seen });
    if (!form.closest("#request, #review")) return location.reload();
    form.closest("details")?.removeAttribute("open");
    one("#request, #review").focus({ preventScroll: true });
    one("#news").textContent = verdict === "approve" ? "Approved." : "Rejected.";
  });
  unsettle(); // The passkey's prompt has just gone, and a second tap on its Cancel would land on the page.
  await refresh().catch(() => {}); // The next poll says what is wrong.
});

/** One request looks through a stretch of the log. This goes on until the page is full. */
async function searchOn() {
  for (let link; (link = document.querySelector("a[data-short]")) instanceof HTMLAnchorElement && document.querySelectorAll(".records tbody tr").length < 50; ) {
    link.textContent = "Searching further back…";
    const more = await load(link.href);
    one(".records tbody").append(...more.querySelectorAll(".records tbody tr"));
    if (document.querySelector(".records tbody tr")) more.querySelector(".none")?.remove();
    if (!document.querySelector(".newest")) more.querySelector(".newest")?.remove();
    one("#paging").replaceWith(one("#paging", more));
  }
}

searchOn().catch(() => (one("a[data-short]").textContent = "Search further back"));
if (document.querySelector("#pane")) runInbox();
if (document.querySelector("#review")) runReview();
watch();
