// The pages of someone who is signed in.
import { attempt, load, one } from "./http.js";
import { fetchCard, place, watch } from "./live.js";
import { sign } from "./passkey.js";

document.addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  const { sign: path, verdict } = form.dataset;
  if (!path) return;
  event.preventDefault();
  const card = form.closest("article");
  attempt(one("button", form), one("[role=alert]", form.closest("footer") ?? document), async () => {
    await sign(`${path}/statement`, `${path}/answer`, { verdict, ...Object.fromEntries(new FormData(form)) });
    if (!card) return location.reload();
    place(await fetchCard(card.id)).focus({ preventScroll: true });
    one("#news").textContent = verdict === "approve" ? "Approved." : "Rejected.";
  });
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
watch();
