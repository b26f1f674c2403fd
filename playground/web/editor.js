/** @import { Problem } from "./report.js" */
import { button, byId, make } from "./dom.js";

/** @typedef {{length: number, lines: number}} Size */

/** Past this, a browser takes seconds or minutes to lay out a textarea, and no worker can help. */
const most = { length: 500_000, lines: 4000 };
/** Past this, line numbers would slow each keystroke. */
const mostNumbered = { length: 50_000, lines: 1000 };

/**
 * @param {string} text
 * @param {Size} size
 */
const fits = (text, size) => text.length <= size.length && text.split(/\r\n?|\n/).length <= size.lines;

/** @param {string} text */
export const fitsAnEditor = (text) => fits(text, most);

/** A plain textarea over an unseen copy of its lines, which gives it its height, numbers and marks. Its problems are listed below it. */
export class Editor {
  /**
   * @param {Problem["in"]} id
   * @param {() => void} onInput
   */
  constructor(id, onInput) {
    this.area = /** @type {HTMLTextAreaElement} */ (byId(id));
    this.copy = /** @type {HTMLElement} */ (this.area.previousElementSibling);
    this.refusal = byId(`${id}-refusal`);
    this.problems = byId(`${id}-problems`);
    this.area.addEventListener("beforeinput", (event) => this.#admit(event));
    this.area.addEventListener("input", () => {
      this.#number();
      onInput();
    });
  }

  /** The line that is being typed in, if one is. */
  get caretLine() {
    return document.activeElement === this.area ? this.text.slice(0, this.area.selectionStart).split("\n").length : undefined;
  }

  get text() {
    return this.area.value;
  }

  set text(text) {
    this.area.value = text;
    this.#number();
  }

  /** @param {InputEvent} event */
  #admit(event) {
    const { value, selectionStart, selectionEnd } = this.area;
    if (!event.data || fits(value.slice(0, selectionStart) + event.data + value.slice(selectionEnd), most)) return;
    event.preventDefault();
    const limit = `${most.length.toLocaleString("en")} characters and ${most.lines.toLocaleString("en")} lines`;
    this.refusal.textContent = `That was not added, since an editor holds up to ${limit}. For more, use bridle guard --dry-run.`;
  }

  #number() {
    const lines = fits(this.text, mostNumbered) ? this.text.split("\n") : [];
    this.copy.replaceChildren(...lines.map((line) => make("div", "", line)));
    this.refusal.textContent = "";
  }

  /** @param {Problem[]} all */
  mark(all) {
    const problems = all.filter((problem) => problem.in === this.area.id);
    this.problems.replaceChildren(...problems.map((problem) => this.#notice(problem)));
    this.area.ariaInvalid = String(problems.some((problem) => !problem.warning));
    [...this.copy.children].forEach((line, i) => {
      const here = problems.filter((problem) => problem.line === i + 1);
      line.className = here.length === 0 ? "" : here.every((problem) => problem.warning) ? "hold" : "block";
    });
  }

  /**
   * Points out the lines of one step, or of none.
   * @param {{line: number, lastLine: number} | undefined} step
   */
  highlight(step) {
    [...this.copy.children].forEach((line, i) => line.toggleAttribute("data-shown", !!step && step.line <= i + 1 && i < step.lastLine));
  }

  /** @param {Problem} problem */
  #notice(problem) {
    const place = `${problem.warning ? "Warning" : "Error"} at line ${problem.line}, column ${problem.column}`;
    const goTo = button("place", place, () => this.#goTo(problem));
    return make("div", `notice ${problem.warning ? "hold" : "block"}`, goTo, make("p", "", problem.message));
  }

  /**
   * Selects the word at a problem's place.
   * @param {Problem} problem
   */
  #goTo({ line, column }) {
    const text = this.text;
    let at = 0;
    for (let n = 1; n < line && at < text.length; n++) at = text.indexOf("\n", at) + 1 || text.length;
    for (let n = 1; n < column && at < text.length; n++) at += (text.codePointAt(at) ?? 0) > 0xffff ? 2 : 1;
    const word = /^("[^"\n]*"|[\p{L}\p{N}_.-]+|.)/u.exec(text.slice(at, at + 200))?.[0] ?? "";
    // Gaining the focus scrolls to a caret, but not to a range.
    this.area.blur();
    this.area.setSelectionRange(at, at);
    this.area.focus();
    this.area.setSelectionRange(at, at + word.length);
    this.copy.children[line - 1]?.scrollIntoView({ block: "nearest" });
  }
}
