// The page's address says what is open: #example=ID, #draft=ID or #share=TEXTS. So reload, Back and bookmarks all work.
// Examples and links never change. The first edit to one makes a draft of it.
/** @import { Draft } from "./drafts.js" */
import { byId, make } from "./dom.js";
import * as drafts from "./drafts.js";
import { examples, first, groups } from "./examples.js";
import { damaged, unpack } from "./link.js";

/**
 * @typedef {object} Place
 * @property {string} hash
 * @property {string} name
 * @property {string} story
 * @property {string} docs
 * @property {string} policy
 * @property {string} session
 * @property {string} example The id of the example that it is or began as, or "".
 * @property {Draft} [draft]
 */

/**
 * @param {import("./examples.js").Example} example
 * @returns {Place}
 */
const ofExample = (example) => ({ ...example, hash: `#example=${example.id}`, example: example.id });

/**
 * @param {Draft} draft
 * @returns {Place}
 */
export function ofDraft(draft) {
  const origin = examples.find((example) => example.id === draft.example);
  const { name, story, docs } = origin ?? { name: "A shared policy", story: "This is your own copy of what the link held.", docs: "" };
  return { hash: `#draft=${draft.id}`, name: `${name}, edited`, story, docs, policy: draft.policy, session: draft.session, example: origin?.id ?? "", draft };
}

/**
 * Returns the example that a place began as, or else the first.
 * @param {Place} place
 */
export const exampleOf = (place) => ofExample(examples.find((example) => example.id === place.example) ?? first);

/** Returns the place of someone who names none: their latest draft, or the first example. */
export function home() {
  const [latest] = drafts.all();
  return latest ? ofDraft(latest) : ofExample(first);
}

/**
 * @param {string} hash
 * @returns {Promise<Place>} It fails with a message for people.
 */
export async function find(hash) {
  const [, kind, value] = /^#(example|draft|share)=(.*)/.exec(hash) ?? [];
  if (kind === "share") {
    const story = "This came in a link, so read it before you use it. Your own drafts are as they were, and an edit makes a new one.";
    return { hash, name: "A shared policy", story, docs: "", example: "", ...(await unpack(value)) };
  }
  if (kind === "draft") {
    const draft = drafts.find(value);
    if (!draft) throw new Error("That draft is not in this browser. To send one to someone, press Share.");
    return ofDraft(draft);
  }
  if (kind === "example") {
    const example = examples.find((example) => example.id === value);
    if (!example) throw new Error("There is no such example.");
    return ofExample(example);
  }
  if (hash) throw new Error(damaged);
  return home();
}

const when = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/**
 * Lists the drafts and the examples.
 * @param {Place} current
 */
export function list(current) {
  /** @param {Place} place */
  const link = ({ hash, name, draft }) =>
    Object.assign(make("a", "", name, draft ? make("small", "", when.format(draft.edited)) : ""), {
      href: hash,
      ariaCurrent: hash === current.hash ? "page" : null,
    });
  /** @type {(title: string, places: Place[], className?: string) => Node[]} */
  const group = (title, places, className = "") =>
    places.length === 0 ? [] : [make("section", "", make("h2", "caption", title), make("div", className, ...places.map(link)))];
  byId("places").replaceChildren(
    ...group("Your drafts", drafts.all().map(ofDraft), "drafts"),
    ...Object.entries(groups).flatMap(([title, examples]) => group(title, examples.map(ofExample))),
  );
}
