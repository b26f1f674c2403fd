// Bridle's plugin for opencode. `bridle hook install opencode` writes it, and replaces any change.
// opencode stops a call or a prompt whose handler throws, so whatever is not a pass ends in a throw.
import { execFile } from "node:child_process";

const hook = {"command":["bridle","hook","opencode"],"timeout":30000};

/** @typedef {Record<string, unknown>} Args */
/** @typedef {{tool: string, sessionID: string, callID: string}} Call */
/** @typedef {{interrupted?: boolean, output?: string}} Metadata */
/** @typedef {{status: string, input: Args, error?: string, metadata?: Metadata, time?: {end?: number}}} State */
/** @typedef {{id: string, type: string, text?: string, synthetic?: boolean, state?: State}} Part */
/** @typedef {{session: {get(request: {path: {id: string}}): Promise<{data?: {parentID?: string}}>}}} Client */

/**
 * @param {Args} event
 * @param {string} cwd
 * @returns {Promise<{args?: Args, response?: Args | string}>}
 */
async function put(event, cwd) {
  const [program, ...words] = hook.command;
  const options = { cwd, timeout: hook.timeout, killSignal: /** @type {const} */ ("SIGKILL"), maxBuffer: Infinity };
  /** @type {string} */
  const output = await new Promise((resolve, reject) => {
    const child = execFile(program, words, options, (error, stdout, stderr) =>
      error ? reject(new Error(`Bridle refuses this, as its hook failed. ${stderr}`)) : resolve(stdout));
    child.stdin?.on("error", () => {}); // A hook that stops reading has failed, and its status says so.
    child.stdin?.end(JSON.stringify({ ...event, cwd }, (_, v) => (typeof v === "string" ? v.toWellFormed() : v)));
  });
  const answer = JSON.parse(output);
  if (answer.decision !== "pass") throw new Error(answer.reason);
  return answer;
}

/** @param {{client: Client, directory: string}} opencode */
export async function Bridle({ client, directory }) {
  /** The calls that were passed and have not ended. @type {Set<string>} */
  const running = new Set();
  /** For each failure that was reported, what the model may see in its place, if not the same. @type {Map<string, Promise<unknown>>} */
  const failures = new Map();
  const started = Date.now();

  /**
   * A subagent has a session of its own, but belongs to the user's.
   * @param {string} id
   * @returns {Promise<string>}
   */
  async function rootOf(id) {
    const { data } = await client.session.get({ path: { id } });
    if (!data) throw new Error("Bridle refuses this, as opencode does not know its session.");
    return data.parentID ? rootOf(data.parentID) : id;
  }

  /** @type {(name: string, session: string, fields: Args) => ReturnType<typeof put>} */
  const tell = async (name, session, fields) => {
    const root = await rootOf(session);
    return put({ hook_event_name: name, session_id: root, agent_id: root === session ? undefined : session, ...fields }, directory);
  };

  /** @type {(call: Call, args: Args) => Args} */
  const about = (call, args) => ({ tool_name: call.tool, tool_use_id: call.callID, tool_input: args });

  /**
   * Reports a failed call once. opencode keeps its error as it was, so that of an earlier run is reported again.
   * @param {Part & Call} part
   */
  function reportFailure(part) {
    const { state } = part;
    if (state?.status !== "error" || failures.has(part.id)) return;
    if (!running.delete(part.callID) && (state.time?.end ?? started) >= started) return;
    const error = (state.metadata?.interrupted && state.metadata.output) || state.error;
    const told = tell("tool.execute.error", part.sessionID, { ...about(part, state.input), error });
    failures.set(part.id, told.then((answer) => answer.response, (refusal) => refusal.message));
  }

  return {
    /** @type {(input: {sessionID: string}, output: {parts: Part[]}) => Promise<void>} */
    "chat.message": async ({ sessionID }, { parts }) => {
      // What opencode adds, such as a mentioned file's text, is marked as synthetic.
      const text = (added = false) => parts.filter((p) => p.type === "text" && !!p.synthetic === added).map((p) => p.text).join("\n");
      await tell("chat.message", sessionID, { prompt: text(), attached: text(true) });
    },
    /** @type {(call: Call, output: {args: Args}) => Promise<void>} */
    "tool.execute.before": async (call, { args }) => {
      await Promise.all(failures.values()); // opencode does not wait for the report of a failure.
      const answer = await tell("tool.execute.before", call.sessionID, about(call, args));
      Object.assign(args, answer.args); // The tool is given this very object.
      running.add(call.callID);
    },
    /** @type {(call: Call & {args: Args}, result?: {output?: string, metadata?: {exit?: number}}) => Promise<void>} */
    "tool.execute.after": async (call, result) => {
      running.delete(call.callID);
      const response = typeof result?.output === "string" ? { output: result.output, exitCode: result.metadata?.exit } : result;
      const answer = await tell("tool.execute.after", call.sessionID, { ...about(call, call.args), tool_response: response });
      Object.assign(result ?? {}, answer.response);
    },
    /** @type {(input: {event: {properties?: {part?: Part & Call}}}) => Promise<void>} */
    event: async ({ event }) => {
      if (event.properties?.part) reportFailure(event.properties.part);
    },
    // This is given a copy of the conversation before each request to the model.
    /** @type {(_: unknown, output: {messages: {parts: (Part & Call)[]}[]}) => Promise<void>} */
    "experimental.chat.messages.transform": async (_, { messages }) => {
      for (const part of messages.flatMap((message) => message.parts)) {
        reportFailure(part);
        const error = await failures.get(part.id);
        if (part.state && typeof error === "string") part.state = { ...part.state, error, metadata: undefined };
      }
    },
  };
}
