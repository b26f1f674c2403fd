// The form for correcting a run. It makes JSON as text, so that no number passes through a float.
import { one } from "./http.js";

/**
 * Returns a field's JSON, or "" to leave it out.
 * @param {HTMLElement} field
 * @param {string} indent
 * @returns {string}
 */
function write(field, indent) {
  const { sort, empty = "" } = field.dataset;
  if (sort !== "object" && sort !== "list") {
    const { value } = /** @type {HTMLInputElement} */ (one("input, select, textarea", field));
    return (sort === "text" ? value && JSON.stringify(value) : value.trim()) || empty;
  }
  const inner = /** @type {HTMLElement[]} */ ([...field.querySelectorAll(":scope > [data-sort], :scope > .item > [data-sort]")]);
  const lines = inner.flatMap((child) => {
    const text = write(child, `${indent}  `);
    return text ? `\n${indent}  ${sort === "object" ? `${child.dataset.key}: ` : ""}${text}` : [];
  });
  return sort === "object" ? `{${lines.join(",")}\n${indent}}` : `[${lines.join(",")}\n${indent}]`;
}

/**
 * Copies the fields to the box of JSON, which is what is sent, unless the person has turned to that.
 * @param {HTMLFormElement} form
 */
export function fillCorrection(form) {
  const root = form.querySelector(".fields:enabled > [data-sort]");
  if (root instanceof HTMLElement) Object.assign(one("[name=correction]", form), { value: write(root, "") });
}

document.addEventListener("toggle", ({ target }) => {
  if (!(target instanceof HTMLDetailsElement) || !target.matches(".json")) return;
  const form = /** @type {HTMLFormElement} */ (target.closest("form"));
  fillCorrection(form);
  Object.assign(one(".fields", form), { disabled: target.open, hidden: target.open });
}, true);

document.addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLButtonElement)) return;
  const list = target.closest("[data-sort=list]");
  if (list && target.matches("[data-add]")) {
    const blank = /** @type {HTMLTemplateElement} */ (one(":scope > template", list));
    blank.before(blank.content.cloneNode(true));
    one("input, select, textarea, button", blank.previousElementSibling ?? list).focus();
  } else if (list && target.matches("[data-remove]")) {
    target.parentElement?.remove();
    one(":scope > p > [data-add]", list).focus();
  }
});
