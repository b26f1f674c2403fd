/** A refusal by the server, in words for the person. */
export class Refusal extends Error {
  /** @param {string} message @param {number} status */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/**
 * Posts a body as JSON, or with none gets. It gives up on a server that hangs.
 * @param {string} path
 * @param {object} [body]
 */
export async function ask(path, body) {
  const signal = AbortSignal.timeout(15_000);
  const response = await fetch(path, body ? { signal, method: "POST", body: JSON.stringify(body) } : { signal });
  if (response.ok) return response;
  // A proxy's error is a page or nothing, and leaves open whether the server acted.
  throw response.headers.get("Content-Type")?.startsWith("text/plain") ? new Refusal(await response.text(), response.status) : new Error(String(response.status));
}

/**
 * Gets HTML, which the server has escaped.
 * @param {string} path
 */
export async function load(path) {
  return new DOMParser().parseFromString(await (await ask(path)).text(), "text/html");
}

/**
 * Returns an element that the page's template always has.
 * @param {string} selector
 * @param {ParentNode} [within]
 */
export function one(selector, within = document) {
  return /** @type {HTMLElement} */ (within.querySelector(selector));
}

/**
 * Runs what a button does, once at a time, and shows why if it fails. The button keeps the focus.
 * @param {HTMLElement} button
 * @param {HTMLElement} alert
 * @param {() => Promise<void>} action
 */
export async function attempt(button, alert, action) {
  if (button.ariaDisabled) return;
  button.ariaDisabled = "true";
  alert.textContent = "";
  try {
    await action();
  } catch (error) {
    alert.textContent = explain(error);
  }
  button.ariaDisabled = null;
}

/** @param {unknown} error */
function explain(error) {
  if (error instanceof Refusal) {
    return error.status === 401 && document.querySelector("nav") ? "Your session has ended. Sign in again in another tab, and repeat this." : error.message;
  }
  if (!window.isSecureContext || !navigator.credentials) return "This browser offers no passkeys here. They need https, or localhost.";
  if (!(error instanceof DOMException) || ["TimeoutError", "AbortError"].includes(error.name)) {
    return "The server did not answer. Reload the page to see whether it went through.";
  }
  if (error.name === "InvalidStateError") return "This device has your passkey already. Sign in with it.";
  if (error.name === "NotAllowedError") return "The passkey was not used, so nothing was signed. Try again.";
  return `The browser could not use a passkey: ${error.message}`;
}
