// Each draft has a key of its own in the browser's storage, so that two tabs overwrite nothing but a draft that both have open.

/**
 * @typedef {object} Draft
 * @property {string} id
 * @property {string} example The id of the example that it began as, or "".
 * @property {number} edited When, in milliseconds.
 * @property {string} policy
 * @property {string} session
 */

const prefix = "bridle.playground.draft.";

/**
 * The drafts that the browser refused to keep, which last as long as the page.
 * @type {Map<string, Draft>}
 */
const unsaved = new Map();

/**
 * Uses the storage, which a browser may deny, or find full.
 * @template T
 * @param {(storage: Storage) => T} use
 */
function attempt(use) {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

/**
 * @param {string} id
 * @returns {Draft | undefined}
 */
export function find(id) {
  const found = unsaved.get(id) ?? attempt((storage) => JSON.parse(storage.getItem(prefix + id) ?? "null"));
  return typeof found?.policy === "string" && typeof found.session === "string" ? found : undefined;
}

/** Returns them all, the latest first. */
export function all() {
  const keys = attempt(Object.keys) ?? [];
  const ids = new Set([...unsaved.keys(), ...keys.filter((key) => key.startsWith(prefix)).map((key) => key.slice(prefix.length))]);
  return [...ids].flatMap((id) => find(id) ?? []).sort((a, b) => b.edited - a.edited);
}

/** @param {Draft} draft */
export function save(draft) {
  unsaved.set(draft.id, draft);
  attempt((storage) => {
    storage.setItem(prefix + draft.id, JSON.stringify(draft));
    unsaved.delete(draft.id);
  });
}

/** @param {string} id */
export function remove(id) {
  unsaved.delete(id);
  attempt((storage) => storage.removeItem(prefix + id));
}

export const allSaved = () => unsaved.size === 0;

export const newId = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
