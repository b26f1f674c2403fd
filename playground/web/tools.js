// The ways to take work off the page, and the line that says how each went.
/** @import { Texts } from "./engine.js" */
import { byId, make } from "./dom.js";
import { pack } from "./link.js";

/**
 * Shows a message under the title. With no parts it clears that.
 * @param {"allow" | "block" | "plain"} tone
 * @param {...(Node | string)} parts
 */
export function say(tone, ...parts) {
  const message = byId("message");
  message.className = `notice ${tone}`;
  message.replaceChildren(...parts);
}

/**
 * Reports whether the browser let it. None does on a page that came by plain HTTP from another machine.
 * @param {string} text
 */
async function toClipboard(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    return false;
  }
}

/**
 * @param {HTMLTextAreaElement} area
 * @param {HTMLElement} button It says that the text was copied, until it loses the focus or the pointer.
 */
export async function copy(area, button) {
  if (!(await toClipboard(area.value))) {
    area.focus();
    area.select();
    return say("block", "This browser does not let the page copy. The text is selected, so copy it as you would any other.");
  }
  const label = /** @type {Text} */ (button.firstChild);
  label.data = "Copied";
  button.onblur = button.onmouseleave = () => (label.data = "Copy");
}

/** @param {string} policy */
export function download(policy) {
  const href = URL.createObjectURL(new Blob([policy], { type: "application/yaml" }));
  Object.assign(make("a", ""), { href, download: "guard.yaml" }).click();
  URL.revokeObjectURL(href);
}

/** @param {Texts} texts */
export async function share(texts) {
  try {
    const link = `${location.origin}${location.pathname}#share=${await pack(texts)}`;
    const field = Object.assign(make("input", ""), { value: link, readOnly: true, ariaLabel: "The link", onfocus: () => field.select() });
    const done = (await toClipboard(link)) ? "The link is copied." : "Copy this link.";
    say("allow", `${done} It holds the policy and the session themselves, so whoever has it can read both. Nothing was uploaded.`, field);
  } catch (cause) {
    say("block", /** @type {Error} */ (cause).message);
  }
}
