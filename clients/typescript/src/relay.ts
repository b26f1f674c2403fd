// A worker thread that owns the child processes. Node reads a child's output in the event loop alone, so this is
// what lets the main thread wait for an answer without returning to its own.

import type { ChildProcess } from "node:child_process";
import type { MessagePort } from "node:worker_threads";
import { builtin } from "./machine.js";

/** It starts a child or writes a line to it. With neither, it closes the child's input, which ends it. */
interface Order {
  child: number;
  start?: { binary: string; cwd: string; env: NodeJS.ProcessEnv };
  line?: string;
}

/** A line that a child wrote, or why there will be no more. */
export interface News {
  line?: string;
  failed?: string;
  ended?: string;
}

/** The worker's whole program. It is run from its text, so that it needs no file, and can use nothing outside itself. */
function work(): void {
  const { spawn } = globalThis.process.getBuiltinModule("node:child_process");
  const { workerData } = globalThis.process.getBuiltinModule("node:worker_threads");
  const { port, arrivals } = workerData as { port: MessagePort; arrivals: Int32Array };
  const children = new Map<number, ChildProcess>();
  const main = {
    tell(child: number, news: News) {
      port.postMessage([child, news]);
      Atomics.add(arrivals, 0, 1);
      Atomics.notify(arrivals, 0);
    },
    start(child: number, { binary, cwd, env }: NonNullable<Order["start"]>) {
      // In a session of its own, the child gets no Ctrl-C from the terminal.
      const detached = globalThis.process.platform !== "win32";
      const started = spawn(binary, ["__child"], {
        cwd,
        env,
        detached,
        windowsHide: true,
        stdio: ["pipe", "pipe", "inherit"],
      });
      started.on("error", (error) => main.tell(child, { failed: error.message }));
      started.on("close", (status, signal) => {
        children.delete(child);
        main.tell(child, { ended: signal ?? `status ${status}` });
      });
      started.stdin?.on("error", () => {}); // Its end is told above.
      let begun = "";
      started.stdout?.setEncoding("utf8").on("data", (text: string) => {
        const lines = text.split("\n");
        lines[0] = begun + lines[0];
        begun = lines.pop() ?? "";
        for (const line of lines) main.tell(child, { line });
      });
      children.set(child, started);
    },
  };
  port.on("message", ({ child, start, line }: Order) => {
    try {
      if (start) main.start(child, start);
      else if (line) children.get(child)?.stdin?.write(`${line}\n`);
      else children.get(child)?.stdin?.end();
    } catch (error) {
      main.tell(child, { failed: String(error) });
    }
  });
  main.tell(0, {}); // No child has this number. It says that the worker runs.
}

const LONGEST_START_MS = 60_000;

export class Relay {
  static #shared: Relay | undefined;
  readonly #listeners = new Map<number, (news: News) => void>();
  readonly #arrivals = new Int32Array(new SharedArrayBuffer(4));
  readonly #port: MessagePort;
  #started = 0;
  #awaited = 0;

  /** Returns the one of this thread, which all harnesses share. */
  static get(): Relay {
    Relay.#shared ??= new Relay();
    return Relay.#shared;
  }

  private constructor() {
    const { MessageChannel, Worker } = builtin("node:worker_threads");
    const { port1, port2 } = new MessageChannel();
    const workerData = { port: port2, arrivals: this.#arrivals };
    // With the program's own options, the worker would run its preloaded modules again.
    const worker = new Worker(`(${work})()`, { eval: true, execArgv: [], env: {}, workerData, transferList: [port2] });
    worker.on("error", (error) => {
      Relay.#shared = undefined;
      for (const child of this.#listeners.keys()) this.#take([child, { ended: String(error) }]);
    });
    worker.unref();
    // A blocked thread hears of no error, and would wait out its whole request.
    if (Atomics.wait(this.#arrivals, 0, 0, LONGEST_START_MS) === "timed-out")
      throw new Error("no worker thread starts");
    this.#port = port1.on("message", (message) => this.#take(message));
    this.#port.unref();
  }

  /** Starts a child, and returns its number. */
  start(binary: string, listener: (news: News) => void): number {
    const child = ++this.#started;
    const { process } = globalThis;
    this.order({ child, start: { binary, cwd: process.cwd(), env: { ...process.env } } });
    this.#listeners.set(child, listener);
    return child;
  }

  order(order: Order): void {
    this.#port.postMessage(order);
  }

  /** Keeps the event loop alive until a promise settles. At other times nothing here does. */
  async awaiting<T>(promise: Promise<T>): Promise<T> {
    if (this.#awaited++ === 0) this.#port.ref();
    try {
      return await promise;
    } finally {
      if (--this.#awaited === 0) this.#port.unref();
    }
  }

  /** Blocks this thread until `done` or the limit. Every child is listened to meanwhile, since one may hold up another. */
  blockUntil(done: () => boolean, limitMs: number): void {
    const { receiveMessageOnPort } = builtin("node:worker_threads");
    const deadline = performance.now() + limitMs;
    while (!done()) {
      const seen = Atomics.load(this.#arrivals, 0);
      const received = receiveMessageOnPort(this.#port);
      if (received) this.#take(received.message);
      else if (Atomics.wait(this.#arrivals, 0, seen, deadline - performance.now()) === "timed-out") return;
    }
  }

  #take([child, news]: [number, News]): void {
    const listener = this.#listeners.get(child);
    if (news.line === undefined) this.#listeners.delete(child);
    listener?.(news);
  }
}
