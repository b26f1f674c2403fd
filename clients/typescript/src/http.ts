import { HarnessError, hasCode, messageOf } from "./errors.js";
import { copyJSON, isObject, type Json, type JsonObject, parseJSON, write } from "./json.js";
import { Machine } from "./machine.js";
import type { Executed } from "./types.js";

export interface Config {
  /** Default: `BRIDLE_SERVER`. */
  server?: string | undefined;
  /** Default: `BRIDLE_API_KEY`. */
  apiKey?: string | undefined;
  /** How long one request may take, beyond any wait that it asks for. Default: a minute. */
  timeoutMs?: number | undefined;
  /** How often a request that is safe to repeat is sent again. Default: 2. */
  retries?: number | undefined;
  /** Replaces the global one, such as to go through a proxy. */
  fetch?: typeof fetch | undefined;
}

export interface CallOptions {
  /** An abort throws the signal's reason. */
  signal?: AbortSignal | undefined;
}

/** What the program answers to each kind of question that a child may ask. */
export type Answers = Partial<Record<string, (question: JsonObject) => unknown>>;

export interface Request extends CallOptions {
  /** Makes it a POST. */
  body?: string;
  headers?: Record<string, string>;
  /** Time that the server may rightly take. */
  extraMs?: number;
  answers?: Answers;
}

/** A server or a child process. */
export interface Transport {
  readonly name: string;
  /** Returns the status and the body of the answer. */
  exchange(path: string, request: Request, limitMs: number): Promise<[number, string]>;
}

const MAX_ANSWER = 64 << 20;
const DAY_MS = 86_400_000;
const SETTINGS = ["server", "apiKey", "timeoutMs", "retries", "fetch"];

/** A failure after which the server may or may not have acted. */
class Lost extends HarnessError {}

/** The server asks whether the tool could take these masked arguments. Nothing has been recorded or spent. */
export class UntriedMask extends HarnessError {
  constructor(
    detail: string,
    readonly id: string,
    readonly args: Json,
  ) {
    super("untried_mask", detail);
  }
}

export class Http {
  /** Where the client's tools run. It is absent in a runtime with no file system. */
  readonly machine = Machine.here();
  readonly #timeoutMs: number;
  readonly #retries: number;
  readonly #transport: Transport;

  constructor(transport: Transport, limits: Limits) {
    this.#transport = transport;
    this.#timeoutMs = limits.timeoutMs;
    this.#retries = limits.retries;
  }

  /** Sends one request. Its answer must be an object that has `field`. */
  async send<T>(path: string, field: keyof T & string, request: Request): Promise<T> {
    const answer = await this.#transport.exchange(path, request, this.#timeoutMs + (request.extraMs ?? 0));
    return readAnswer(this.#transport, path, field, answer);
  }

  /** Repeats an attempt that was lost or found the server busy. The caller makes that safe. */
  async retrying<T>(attempt: (again: boolean) => Promise<T>, signal: AbortSignal | undefined): Promise<T> {
    let lost: Lost | undefined;
    for (let tries = 0; ; tries++) {
      try {
        return await attempt(lost !== undefined);
      } catch (error) {
        if (!(error instanceof HarnessError) || error.execution) throw error;
        if (error instanceof Lost) lost = error;
        // A later refusal must not hide that an earlier attempt may have got through.
        if (tries >= this.#retries || !(error === lost || hasCode(error, "busy"))) throw lost ?? error;
      }
      await pause(Math.min(250 * 2 ** tries, 4000) * (0.5 + Math.random() / 2), signal);
    }
  }
}

interface Limits {
  timeoutMs: number;
  retries: number;
}

export function limitsOf(config: Config): Limits {
  const [timeoutMs, retries] = [config.timeoutMs ?? 60_000, config.retries ?? 2];
  if (timeoutMs > 0 && timeoutMs <= DAY_MS && retries >= 0) return { timeoutMs, retries };
  throw new TypeError("timeoutMs must be above 0 and at most a day, and retries at least 0");
}

export function mustKnow(config: object, settings: string[], of: string): void {
  const unknown = Object.keys(config).find((name) => !settings.includes(name));
  if (unknown) throw new TypeError(`"${unknown}" is not a setting of ${of}; use ${settings.join(", ")}`);
}

/** Returns an answer that has `field`, and throws any other. */
export function readAnswer<T>(
  from: Transport,
  path: string,
  field: keyof T & string,
  [status, text]: [number, string],
): T {
  const answer = readObject(text);
  const success = path === "/changes" ? 201 : 200; // A proposal is all that is created.
  if (status === success && answer[field] !== undefined) return answer as T;
  if (status < 400 || typeof answer.code !== "string" || typeof answer.detail !== "string") {
    throw new Lost("unavailable", `${from.name} answered ${status}, and not as Bridle does; check the URL`);
  }
  if (answer.code === "untried_mask" && isObject(answer.mask) && typeof answer.mask.id === "string") {
    throw new UntriedMask(answer.detail, answer.mask.id, answer.mask.args ?? null);
  }
  const Kind = answer.code === "unavailable" ? Lost : HarnessError;
  const execution = isObject(answer.result) ? (answer.result as unknown as Executed) : undefined;
  const note = answer.withheld === true ? String(answer.text) : undefined;
  throw new Kind(answer.code, answer.detail, { execution, note });
}

export class Server implements Transport {
  readonly name: string;
  readonly #server: string;
  readonly #apiKey: string;
  readonly #fetch: typeof fetch | undefined;

  constructor(config: Config) {
    mustKnow(config, SETTINGS, "a harness with no policy or spec, which is a server's client");
    const server = config.server ?? globalThis.process?.env.BRIDLE_SERVER ?? "";
    if (!/^https?:\/\/[\w.:[\]-]+(\/[\w.~%/-]*)?$/.test(server) || !URL.canParse(server)) {
      const fix = server ? "with no user or query" : "or give a policy to run with none";
      throw new TypeError(`server, or BRIDLE_SERVER, must be like https://bridle.example.com, ${fix}`);
    }
    this.#server = server.replace(/\/+$/, "");
    this.#apiKey = (config.apiKey ?? globalThis.process?.env.BRIDLE_API_KEY ?? "").trim();
    if (!/^[!-~]+$/.test(this.#apiKey))
      throw new TypeError("apiKey, or BRIDLE_API_KEY, must be from `bridle keys add`");
    this.name = `server ${this.#server}`;
    this.#fetch = config.fetch;
  }

  async exchange(path: string, { body, headers, signal }: Request, limitMs: number): Promise<[number, string]> {
    signal?.throwIfAborted();
    const stop = new AbortController();
    const abort = () => stop.abort();
    const timer = setTimeout(abort, limitMs);
    signal?.addEventListener("abort", abort);
    try {
      const response = await (this.#fetch ?? fetch)(this.#server + path, {
        method: body === undefined ? "GET" : "POST",
        headers: { ...headers, Authorization: `Bearer ${this.#apiKey}`, "Content-Type": "application/json" },
        body: body ?? null,
        redirect: "manual", // It would carry the key, and the decision, somewhere that nobody configured.
        signal: stop.signal,
      });
      return [response.status, await readBody(response)];
    } catch (cause) {
      signal?.throwIfAborted();
      if (stop.signal.aborted) throw new HarnessError("unavailable", `${this.name} did not answer in time`);
      const why = messageOf((cause instanceof Error && cause.cause) || cause);
      throw new Lost("unavailable", `${this.name}: ${why}`, { cause });
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
      abort();
    }
  }
}

async function readBody(response: Response): Promise<string> {
  const reader = response.body?.getReader();
  const decoder = new TextDecoder("utf-8", { fatal: true });
  let text = "";
  for (let size = 0, part = await reader?.read(); part?.value; part = await reader?.read()) {
    size += part.value.length;
    if (size > MAX_ANSWER) throw new Error("its answer is longer than the limit of 64 MiB");
    text += decoder.decode(part.value, { stream: true });
  }
  return text + decoder.decode();
}

/** What is not a JSON object reads as an empty one. */
function readObject(text: string): JsonObject {
  try {
    const value = parseJSON(text);
    return isObject(value) ? value : {};
  } catch {
    return {};
  }
}

function pause(ms: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve) => {
    const done = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", done);
      resolve();
    };
    const timer = setTimeout(done, ms);
    signal?.addEventListener("abort", done);
  });
}

/** Writes a request's body. */
export function encode(value: object, name: string): string {
  return write(plain(value, name), false);
}

/** Copies a request's body as JSON. */
export function plain(value: object, name: string): JsonObject {
  try {
    return copyJSON(value, name) as JsonObject;
  } catch (cause) {
    throw new HarnessError("bad_input", messageOf(cause), { cause });
  }
}

/** Comes before a spread, which would silently drop the fields that an instance inherits. */
export function mustBePlain(value: object, name: string): void {
  if (!isObject(value)) throw new HarnessError("bad_input", `${name} must be a plain object`);
}

/** Escapes a name for a path. No escape keeps `.` or `..` from being read as a step. */
export function segment(name: string): string {
  if (/^\.{0,2}$/.test(name)) throw new HarnessError("bad_input", 'a name or an id must not be empty, "." or ".."');
  return encodeURIComponent(name);
}
