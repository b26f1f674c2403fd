/** @import { Report } from "./report.js" */
/** @typedef {{policy: string, session: string}} Texts */

/** How long, in milliseconds, newer texts wait for older ones before those are abandoned. */
const patience = 1500;

/** Downloads and compiles the engine. The type that the host gives the file does not matter. */
async function compile() {
  const response = await fetch("engine.bin");
  if (!response.ok || !response.body) throw new Error(`engine.bin: the server answered ${response.status}`);
  const bytes = await new Response(response.body.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer().catch(() => {
    throw new Error("engine.bin is damaged, or its download was cut short");
  });
  return WebAssembly.compile(bytes);
}

/**
 * Sends a message, and waits for the answer.
 * @template Answer
 * @param {Worker} worker
 * @param {WebAssembly.Module | Texts} message
 * @returns {Promise<Answer>}
 */
function ask(worker, message) {
  return new Promise((resolve, reject) => {
    worker.onmessage = (event) => resolve(event.data);
    worker.onerror = (event) => {
      event.preventDefault();
      reject(new Error(event.message || "worker.js or wasm_exec.js did not load"));
    };
    worker.postMessage(message);
  });
}

/** @param {WebAssembly.Module} module */
async function spawn(module) {
  const worker = new Worker("worker.js", { type: "module" });
  await ask(worker, module);
  return worker;
}

/**
 * Starts the engine in a worker, so that no text can freeze the page.
 * @param {() => Texts} read Gives the texts as they now are.
 * @param {(outcome: Report | Error) => void} show Is told of those texts alone, never of older ones.
 * @returns {Promise<() => void>} What to call when the texts change.
 */
export async function startEngine(read, show) {
  const module = await compile();
  /** @type {Worker | undefined} */
  let worker = await spawn(module);
  let running = false;
  let changed = false;
  let hurry = () => {};

  /** @returns {Promise<Report | Error>} */
  async function attempt() {
    try {
      worker ??= await spawn(module);
      changed = false;
      /** @type {Promise<never>} */
      const abandoned = new Promise((_, reject) => (hurry = () => setTimeout(reject, patience)));
      return await Promise.race([ask(worker, read()), abandoned]);
    } catch (cause) {
      worker?.terminate();
      worker = undefined;
      return cause instanceof Error ? cause : new Error("it was abandoned");
    }
  }

  return async () => {
    changed = true;
    if (running) return void hurry();
    running = true;
    let outcome;
    do {
      changed = false;
      outcome = await attempt();
    } while (changed);
    running = false;
    show(outcome);
  };
}
