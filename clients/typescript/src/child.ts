// Bridle as a child process. It takes a server's requests on its standard streams, one frame of JSON to a line.

import { HarnessError, messageOf } from "./errors.js";
import type { Answers, Request, Transport } from "./http.js";
import { type JsonObject, parseJSON, stringifyJSON } from "./json.js";
import { builtin } from "./machine.js";
import { type News, Relay } from "./relay.js";

/** The response to a request, or if it has `ask`, a question on the way to that. */
interface Frame {
  id?: number;
  status: number;
  question?: number;
  ask?: string;
  body: string;
}

const PACKAGE = "@bridle/bridle";

/** The package that carries the binary is an optional dependency, of which npm installs this platform's. */
function platformPackage(): string {
  return `${PACKAGE}-${globalThis.process.platform}-${globalThis.process.arch}`;
}

function findBinary(): string {
  const { env, platform } = globalThis.process;
  if (env.BRIDLE_BINARY) return env.BRIDLE_BINARY;
  try {
    const name = platform === "win32" ? "bridle.exe" : "bridle";
    return builtin("node:module")
      .createRequire(import.meta.url)
      .resolve(`${platformPackage()}/${name}`);
  } catch {
    return "bridle";
  }
}

export class Child implements Transport {
  readonly name = "Bridle's child process";
  readonly #answers: Answers;
  readonly #waiting = new Map<number, (got: Frame | HarnessError) => void>();
  readonly #exit: Promise<void> | undefined;
  readonly #relay: Relay | undefined;
  readonly #number: number = 0;
  #requests = 0;
  /** Once this is set, it is the answer to everything. A child is never started again. */
  #gone: string | undefined;

  /** `answers` are for the child's questions, unless a request has its own. */
  constructor(binary: string | undefined, answers: Answers = {}) {
    this.#answers = answers;
    try {
      const relay = Relay.get();
      let exited = () => {};
      this.#number = relay.start(binary ?? findBinary(), (news) => {
        this.#hear(news);
        if (news.line === undefined) exited();
      });
      this.#exit = new Promise((resolve) => {
        exited = resolve;
      });
      this.#relay = relay;
    } catch (error) {
      this.#gone = `this runtime cannot start Bridle (${messageOf(error)}); use Node 20.16 or later, or a server`;
    }
  }

  get running(): boolean {
    return this.#gone === undefined;
  }

  async exchange(path: string, request: Request, limitMs: number): Promise<[number, string]> {
    const id = ++this.#requests;
    try {
      let frame = await this.#round(id, async () => opening(id, path, request), limitMs, request.signal);
      while (frame.ask) {
        const asked = frame;
        const answering = async () => answer(asked, await this.#consider(asked, request));
        frame = await this.#round(id, answering, limitMs, request.signal);
      }
      return [frame.status, frame.body];
    } catch (error) {
      this.#send({ id, cancel: true });
      throw error;
    }
  }

  /** `exchange` that blocks this thread. */
  exchangeSync(path: string, request: Request, limitMs: number): [number, string] {
    const id = ++this.#requests;
    try {
      let frame = this.#roundSync(id, opening(id, path, request), limitMs);
      while (frame.ask) frame = this.#roundSync(id, answer(frame, this.#consider(frame, request)), limitMs);
      return [frame.status, frame.body];
    } catch (error) {
      this.#send({ id, cancel: true });
      throw error;
    }
  }

  /** Refuses what is in progress and all that comes later. It resolves once the child has closed its store and exited. */
  async close(): Promise<void> {
    this.#end("the harness is closed");
    await this.#relay?.awaiting(this.#exit ?? Promise.resolve());
  }

  /** Sends what `next` gives, and waits for the request's next frame. The limit starts then, since `next` may ask a person. */
  async #round(id: number, next: () => Promise<object>, limitMs: number, signal?: AbortSignal): Promise<Frame> {
    signal?.throwIfAborted();
    const relay = this.#living();
    let timer: NodeJS.Timeout | undefined;
    let abort = () => {};
    const heard = new Promise<Frame>((resolve, reject) => {
      this.#waiting.set(id, (got) => (got instanceof HarnessError ? reject(got) : resolve(got)));
      abort = () => reject(signal?.reason);
      signal?.addEventListener("abort", abort);
      next().then((frame) => {
        if (!this.#waiting.has(id)) return;
        timer = setTimeout(() => reject(this.#late()), limitMs);
        this.#send(frame);
      }, reject);
    });
    try {
      return await relay.awaiting(heard);
    } finally {
      this.#waiting.delete(id);
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    }
  }

  #roundSync(id: number, frame: object, limitMs: number): Frame {
    const relay = this.#living();
    const heard: (Frame | HarnessError)[] = [];
    this.#waiting.set(id, (got) => heard.push(got));
    this.#send(frame);
    relay.blockUntil(() => heard.length > 0, limitMs);
    this.#waiting.delete(id);
    const [got = this.#late()] = heard;
    if (got instanceof HarnessError) throw got;
    return got;
  }

  #consider({ ask = "", body }: Frame, request?: Request): unknown {
    return (request?.answers?.[ask] ?? this.#answers[ask])?.(parseJSON(body) as JsonObject);
  }

  #hear({ line, failed, ended }: News): void {
    if (failed) {
      const fix = `install ${platformPackage()}, put bridle on the path, or name it in BRIDLE_BINARY`;
      this.#end(`the bridle binary could not be started (${failed}); ${fix}`);
    } else if (line === undefined) {
      this.#end(`${this.name} has ended (${ended}); see its standard error, and make a new harness`);
    } else {
      this.#read(line);
    }
  }

  #read(line: string): void {
    try {
      const frame: Frame = JSON.parse(line);
      if (typeof frame.body !== "string") throw new TypeError("it is no frame");
      if (frame.id) this.#waiting.get(frame.id)?.(frame);
      else this.#send(answer(frame, this.#consider(frame)));
    } catch {
      this.#end(`${this.name} does not answer as Bridle does; check BRIDLE_BINARY`);
    }
  }

  #send(frame: object): void {
    if (this.running) this.#relay?.order({ child: this.#number, line: JSON.stringify(frame) });
  }

  #end(why: string): void {
    if (!this.running) return;
    this.#gone = why;
    this.#relay?.order({ child: this.#number });
    for (const waiting of this.#waiting.values()) waiting(new HarnessError("unavailable", why));
  }

  #living(): Relay {
    if (this.#relay && this.running) return this.#relay;
    throw new HarnessError("unavailable", String(this.#gone));
  }

  #late(): HarnessError {
    return new HarnessError("unavailable", `${this.name} did not answer in time`);
  }
}

function opening(id: number, path: string, { body, headers }: Request): object {
  return { id, method: body === undefined ? "GET" : "POST", path, headers, body };
}

function answer({ question }: Frame, value: unknown): object {
  return { question, body: stringifyJSON(value ?? null) };
}
