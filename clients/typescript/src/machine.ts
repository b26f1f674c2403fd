// What a server cannot know of the machine where tools run: where the project is, and where symbolic links lead.

import { isObject, type Json, type JsonObject } from "./json.js";

type FileSystem = typeof import("node:fs");

// A call that needs more than this is refused, since a link that was missed could grant it.
const MAX_LOOKUPS = 200_000;
const MAX_LINKS = 1000;
// Past these the server takes a path to be unknown, wherever it leads.
const MAX_LENGTH = 4096;
const MAX_NAMES = 128;
const MAX_HOPS = 64;

const TOO_MANY = "the call names too many files to check for symbolic links; name fewer";
const NOT_TEXT = "a folder or a symbolic link on the call's way has a name that is not UTF-8; rename it";
const NO_FOLDER = "the working directory cannot be found; start in one that exists";

const WINDOWS = globalThis.process?.platform === "win32";
const DRIVE = /^[a-z]:/i;
/** These links lead elsewhere for each process. */
const PER_PROCESS = /^\/(proc\/|dev\/std|dev\/fd\/)/;

/** Its message is why the host will not run a call. */
class Veto extends Error {}

export class Machine {
  private constructor(
    private readonly fs: FileSystem,
    /** It is absent if the project could not be found. */
    private readonly folders?: { root: string; home?: string },
  ) {}

  /** Fixes the project as the working directory's. It returns nothing in a runtime with no file system. */
  static here(): Machine | undefined {
    let fs: FileSystem | undefined;
    try {
      fs = builtin("node:fs");
      return new Machine(fs, { root: projectRoot(fs), ...home(fs) });
    } catch (error) {
      // A runtime that lacks the modules, or has stubs for them, fails with no error of the system's.
      return fs && "errno" in Object(error) ? new Machine(fs) : undefined;
    }
  }

  /** Returns what to add to a call and to its request, which is nothing if it has a host of its own. */
  describe(call: JsonObject): { fields?: JsonObject; headers?: Record<string, string> } {
    const own = call.cwd ?? "";
    if ((call.host ?? null) !== null || typeof own !== "string") return {}; // The server refuses such a cwd.
    const headers = { "Bridle-Located": String(new URLSearchParams({ cwd: own })) };
    try {
      return { fields: this.#locate(own, call.args), headers };
    } catch (error) {
      if (!(error instanceof Veto)) throw error;
      return { fields: { host: { veto: error.message } }, headers };
    }
  }

  #locate(own: string, args: Json | undefined): JsonObject {
    if (!this.folders) throw new Veto(NO_FOLDER);
    const { root, home = "" } = this.folders;
    const cwd = own.startsWith("~") || split(own, WINDOWS).absolute ? own : this.#place(own, root);
    for (const folder of [root, home]) mustBeText(folder);
    const search = new LinkSearch(this.fs, root, home, cwd);
    for (const text of new Set([".", ...strings(args)])) search.add(text);
    const host = { ...this.folders, ...(search.links.size > 0 && { links: Object.fromEntries(search.links) }) };
    return !own && cwd === root ? { host } : { host, cwd };
  }

  /** A folder that is under the root and not under the working directory can only have been meant from the root. */
  #place(relative: string, root: string): string {
    const here = fromWorkingDirectory(relative);
    const rooted = root + builtin("node:path").sep + relative;
    return !this.fs.existsSync(here) && this.fs.existsSync(rooted) ? rooted : here;
  }
}

/** An import would keep this file from loading where Node's modules are absent. */
export const builtin: NodeJS.Process["getBuiltinModule"] = (name: string) =>
  globalThis.process.getBuiltinModule(name) as never;

function projectRoot(fs: FileSystem): string {
  const { dirname, join } = builtin("node:path");
  const start = fs.realpathSync(globalThis.process.cwd());
  for (let folder = start; ; folder = dirname(folder)) {
    if (fs.existsSync(join(folder, ".git"))) return folder;
    if (folder === dirname(folder)) return start;
  }
}

function home(fs: FileSystem): { home?: string } {
  let home = "";
  try {
    home = builtin("node:os").homedir();
    home &&= fs.realpathSync(home);
  } catch {
    // A home that does not exist stays as it is named. With none, no path is known to be in it.
  }
  return home ? { home } : {};
}

/** It does not clean the path, in which a `..` may come after a link. */
function fromWorkingDirectory(relative: string): string {
  let folder: string;
  try {
    folder = globalThis.process.cwd();
  } catch {
    throw new Veto(NO_FOLDER);
  }
  mustBeText(folder);
  const { sep } = builtin("node:path");
  return relative === "" || folder.endsWith(sep) ? folder + relative : folder + sep + relative;
}

/** Node replaces the bytes of a name that are not UTF-8, after which it is another file's. */
function mustBeText(name: string): void {
  if (/\uFFFD|\p{Surrogate}/u.test(name)) throw new Veto(NOT_TEXT);
}

function* strings(value: Json | undefined): Generator<string> {
  if (typeof value === "string") yield value;
  else if (Array.isArray(value) || isObject(value)) for (const item of Object.values(value)) yield* strings(item);
}

/** Finds the links on the way to each path of one call. It reads a path in every way that the server does. */
class LinkSearch {
  readonly links = new Map<string, string>();
  readonly #seen = new Set<string>();
  readonly #fs: FileSystem;
  readonly #drive: string[];
  readonly #home: string[] | undefined;
  readonly #cwd: string[] | undefined;

  constructor(fs: FileSystem, root: string, home: string, cwd: string) {
    this.#fs = fs;
    this.#drive = WINDOWS && DRIVE.test(root) ? split(root, true).names.slice(0, 1) : [];
    this.#home = home ? split(home, WINDOWS).names : undefined;
    this.#cwd = this.#names(cwd, WINDOWS);
  }

  add(given: string): void {
    const text = given.length > MAX_LENGTH ? builtin("node:path").posix.normalize(given) : given;
    if (text === "" || text.length > MAX_LENGTH) return;
    const ways = [text, ...otherSpellings(text)].map((spelling) => this.#names(spelling, WINDOWS));
    if (text.includes("\\")) ways.push(this.#names(text, true));
    for (const names of ways) {
      if (!names || names.length > MAX_NAMES) continue;
      this.#follow(names);
      if (names.includes("..")) this.#follow(names.reduce(step, [])); // Some tools clean a path first.
    }
  }

  /** Returns the whole way to a file, with its `..`, unless the start of it is unknown. */
  #names(text: string, windows: boolean): string[] | undefined {
    const { names, absolute } = split(text, windows);
    if (absolute) return names[0] === "" && names[1] ? [...this.#drive, ...names] : names;
    if (names[0] === "~") return this.#home?.concat(names.slice(1));
    return text.startsWith("~") ? undefined : this.#cwd?.concat(names);
  }

  /** Walks names as the kernel does. */
  #follow(names: string[]): void {
    let at: string[] = [];
    for (let left = names.toReversed(), hops = 0; left.length > 0 && hops <= MAX_HOPS; ) {
      const depth = at.length;
      at = step(at, left.pop() ?? "");
      const target = at.length > depth ? this.#target(at) : undefined;
      if (target === undefined) continue;
      const way = split(target, WINDOWS);
      if (at.length + way.names.length + left.length > 2 * MAX_NAMES) return;
      at = way.absolute ? [] : at.slice(0, depth);
      left.push(...way.names.reverse());
      hops++;
    }
  }

  #target(names: string[]): string | undefined {
    // Looking at a Windows share would send the user's credentials to a host that the model chose.
    if (WINDOWS && !DRIVE.test(names[0] ?? "")) return undefined;
    const path = WINDOWS ? `${names[0]}\\${names.slice(1).join("\\")}` : `/${names.join("/")}`;
    if (this.#seen.has(path) || PER_PROCESS.test(path)) return this.links.get(path);
    this.#seen.add(path);
    try {
      const isLink = this.#fs.lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
      if (isLink) this.links.set(path, this.#fs.readlinkSync(path));
    } catch {
      // No tool can go through what cannot be looked up.
    }
    if (this.#seen.size > MAX_LOOKUPS || this.links.size > MAX_LINKS) throw new Veto(TOO_MANY);
    mustBeText(this.links.get(path) ?? "");
    return this.links.get(path);
  }
}

/** Some tools trim a path, some take `~` for a name, and some take a URL. */
function otherSpellings(text: string): string[] {
  const bare = /[^ \t\r\n'"](.*[^ \t\r\n'"])?/s.exec(text)?.[0] ?? "";
  const spellings = bare === text ? [] : [bare];
  if (text.startsWith("~/") && text.includes("..")) spellings.push(`./${text}`);
  // The URL class would take out the `..`.
  const [, path] = /^file:(?:\/\/[^/?#]*)?([^?#]*)/i.exec(text) ?? [];
  if (path) spellings.push(builtin("node:querystring").unescape(path));
  return spellings;
}

function split(text: string, windows: boolean): { names: string[]; absolute: boolean } {
  if (!windows) return { names: text.split("/"), absolute: text.startsWith("/") };
  // Git's bash writes a drive as /c/.
  const slashed = text
    .replaceAll("\\", "/")
    .replace(/^\/\/\?\//, "")
    .replace(/^\/([a-z])\//i, "$1:/");
  if (!DRIVE.test(slashed)) return split(slashed, false);
  return { names: [slashed.slice(0, 2).toUpperCase(), ...slashed.slice(2).split("/")], absolute: true };
}

/** Returns a path after one more name. It may change the path. */
function step(path: string[], name: string): string[] {
  const atDrive = path.length === 1 && DRIVE.test(path[0] ?? "");
  if (name === ".." && !atDrive) path.pop();
  else if (!["", ".", ".."].includes(name)) path.push(name);
  return path;
}
