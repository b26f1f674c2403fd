// A tap is aimed before it lands. So a button that grants takes none until it has stood still for a moment, whatever
// made it appear, move or change. No script gives one the focus, and no shortcut leads to one.

const granting = ":is([data-verdict=approve], .unfreeze) button:not([type=button])";
const moment = 800;

/** @type {Map<Element, string>} */
let places = new Map();
let timer = 0;

function measure() {
  const shown = [...document.querySelectorAll(granting)].filter((button) => !button.closest("details:not([open])") && button.clientWidth);
  return new Map(shown.map((button) => [button, JSON.stringify(button.getBoundingClientRect())]));
}

/** The stylesheet has the buttons take no tap meanwhile. */
export function unsettle() {
  document.documentElement.classList.remove("steady");
  clearTimeout(timer);
  timer = setTimeout(() => document.documentElement.classList.add("steady"), moment);
}

function check() {
  const before = places;
  places = measure();
  if ([...places].some(([button, place]) => before.get(button) !== place)) unsettle();
}

const changes = { subtree: true, childList: true, characterData: true, attributeFilter: ["open", "hidden"] };
new MutationObserver(check).observe(document.body, changes);
addEventListener("resize", check);
addEventListener("scroll", () => (places = measure()), true); // People know when they scroll.
for (const type of ["pageshow", "visibilitychange"]) addEventListener(type, unsettle);

// However long a run of taps goes on, none of it lands.
addEventListener("pointerdown", () => document.documentElement.classList.contains("steady") || unsettle(), true);
// Nor does a key that is held down.
addEventListener("keydown", (event) => {
  const submits = event.target instanceof Element && event.target.matches(`${granting}, [data-verdict=approve] input`);
  if (submits && event.repeat && event.key === "Enter") event.preventDefault();
}, true);

check();
unsettle();
