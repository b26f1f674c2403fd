// The adapter for `@openai/agents`.

import {
  Agent,
  type FunctionTool,
  getCurrentSpan,
  getCurrentTrace,
  Handoff,
  type InputGuardrail,
  NoopSpan,
  NoopTrace,
  type RunContext,
  type SpanError,
  type Tool,
  withTraceContext,
} from "@openai/agents";
// A tool keeps its parser to itself. With these, what is judged is what it will be given.
import { prepareFunctionToolInput, setFunctionToolPreparedInput } from "@openai/agents-core/utils/internal";
import { Adapter, endsWithPrompt, type Message, type Output, type SharedOptions } from "./adapter.js";
import { HarnessError, refusal } from "./errors.js";
import type { Harness } from "./harness.js";

export type { SharedOptions };

// biome-ignore lint/suspicious/noExplicitAny: The SDK's own bound for any agent.
type AnyAgent = Agent<any, any>;
type ContextOf<A> = A extends Agent<infer Context, infer _> ? Context : never;

/** The agents, tools, handoffs and guardrails that this module has made. */
const guarded = new WeakSet<object>();

/**
 * Returns a copy of an agent with its tools guarded, those of its MCP servers and of the agents that it hands off to
 * among them, and its prompts reported. A hold becomes one of the run's `interruptions`, and `onHold` gets its id.
 */
export function guard<A extends AnyAgent>(
  harness: Harness,
  agent: A,
  { perRun, ...options }: SharedOptions<RunContext<ContextOf<A>>> = {},
): A {
  if (guarded.has(agent)) throw new TypeError(`${agent.name} is guarded already; guard the original`);
  return new Team(new Adapter(harness, options), perRun as Team["perRun"]).agent(agent) as A;
}

/** An agent and those that it reaches, each copied once. */
class Team {
  readonly #copies = new WeakMap<AnyAgent, AnyAgent>();

  constructor(
    private readonly adapter: Adapter,
    readonly perRun: SharedOptions<RunContext>["perRun"],
  ) {}

  agent(original: AnyAgent): AnyAgent {
    const known = guarded.has(original) ? original : this.#copies.get(original);
    if (known) return known;
    if ("capabilities" in original) this.adapter.mustBeListed(original.name, "a sandbox agent brings its own tools");
    const copy: AnyAgent = marked(Object.assign(Object.create(Object.getPrototypeOf(original)), original));
    this.#copies.set(original, copy);
    copy.tools = original.tools.map((tool) => this.#tool(tool));
    copy.handoffs = original.handoffs.map((to) => (to instanceof Handoff ? this.#handoff(to) : this.agent(to)));
    copy.inputGuardrails = [this.#reporter(), ...original.inputGuardrails.filter((own) => !guarded.has(own))];

    // These cover what an MCP server lists, and what is added to the copy later.
    const { getAllTools, getEnabledHandoffs, clone } = original;
    copy.getAllTools = async (...args) => (await getAllTools.apply(copy, args)).map((tool) => this.#tool(tool));
    copy.getEnabledHandoffs = async (run) => (await getEnabledHandoffs.call(copy, run)).map((to) => this.#handoff(to));
    copy.clone = (config) => this.agent(clone.call(copy, config));
    copy.asTool = ((options: never) => {
      const delegate = new Team(this.adapter.within({ trustPrompts: false }), this.perRun).agent(clone.call(copy, {}));
      return marked(Agent.prototype.asTool.call(delegate, options));
    }) as AnyAgent["asTool"];
    return copy;
  }

  #within(run: RunContext): Adapter {
    return this.adapter.within(this.perRun?.(run));
  }

  /** The SDK runs this before it first calls the model, and not on resuming. */
  #reporter(): InputGuardrail {
    return marked({
      name: "bridle",
      runInParallel: false,
      execute: async ({ input, context }) => {
        const messages = typeof input === "string" ? [{ role: "user", content: input }] : (input as Message[]);
        await this.#within(context).reportPrompts(messages, endsWithPrompt(messages));
        return { tripwireTriggered: false, outputInfo: null }; // A saved run with `undefined` here cannot be restored.
      },
    } satisfies InputGuardrail);
  }

  #handoff(handoff: Handoff): Handoff {
    if (guarded.has(handoff)) return handoff;
    const onInvokeHandoff: Handoff["onInvokeHandoff"] = async (run, input) =>
      this.agent(await handoff.onInvokeHandoff(run, input));
    return marked(handoff.clone({ agent: this.agent(handoff.agent), onInvokeHandoff }));
  }

  #tool(tool: Tool): Tool {
    if (guarded.has(tool)) return tool;
    if (tool.type !== "function") {
      this.adapter.mustBeListed(tool.name, "it is not a function tool");
      return tool;
    }
    if ("on" in tool) {
      this.adapter.mustBeListed(tool.name, "its agent is not guarded, as in guard(harness, agent).asTool(…)");
      return tool;
    }
    return marked(guardTool(tool, (run) => this.#within(run)));
  }
}

function marked<T extends object>(value: T): T {
  guarded.add(value);
  return value;
}

function guardTool(tool: FunctionTool, within: (run: RunContext) => Adapter): FunctionTool {
  const name = qualifiedName(tool);
  const isResumed = (run: RunContext, callId = "") => run.isToolApproved({ toolName: name, callId }) === true;
  /** Blocks that `needsApproval` met, kept so that `invoke` does not have them recorded again. */
  const blocks = new WeakMap<RunContext, Map<string | undefined, HarnessError>>();

  const needsApproval: FunctionTool["needsApproval"] = async (run, written, id) => {
    const { result } = parse(tool, JSON.stringify(written));
    if (!result.success) return false; // `invoke` tells the model so.
    const own = await tool.needsApproval(run, result.value as never, id);
    const adapter = within(run);
    if (adapter.options.interrupt === false || isResumed(run, id)) return own;
    const decision = await adapter.check({ tool: name, id, args: result.value });
    if (decision.action !== "block") return own || decision.action === "hold";
    blocks.set(run, (blocks.get(run) ?? new Map()).set(id, refusal(decision)));
    return false;
  };

  const invoke: FunctionTool["invoke"] = async (run, input, details = {}) => {
    const id = details.toolCall?.callId;
    const tell = (error: HarnessError) => tool.errorFunction?.(run, error, details) ?? error.message;
    const block = blocks.get(run)?.get(id);
    blocks.get(run)?.delete(id);
    if (block) return tell(block);

    const { prepared, result } = parse(tool, input);
    if (!result.success) {
      if (!prepared) return "The arguments are not valid JSON.";
      setFunctionToolPreparedInput(details, prepared);
      return tool.invoke(run, input, details); // It answers with the parser's error, and runs nothing.
    }
    const identity = isResumed(run, id) ? [id] : undefined;
    const call = { tool: name, id, args: result.value, identity, signal: details.signal };
    try {
      const output = await within(run).run(call, (value) => {
        const input = JSON.stringify(value, (_, part) => (typeof part === "bigint" ? String(part) : part));
        if (prepared) setFunctionToolPreparedInput(details, { ...prepared, input, result: { success: true, value } });
        return watched(() => tool.invoke(run, input, details));
      });
      return output.value;
    } catch (error) {
      if (error instanceof HarnessError) return tell(error);
      throw error;
    }
  };
  return { ...tool, needsApproval, invoke };
}

/** A tool in a namespace is `namespace.name`, as it is in the SDK's approvals. */
function qualifiedName(tool: FunctionTool): string {
  const key = Object.getOwnPropertySymbols(tool).find((symbol) => symbol.description === "functionToolNamespace");
  return key ? `${Reflect.get(tool, key)}.${tool.name}` : tool.name;
}

/** Parses arguments as the tool would. One that `tool()` did not make has no parser, and so nothing is `prepared`. */
function parse(tool: FunctionTool, input: string) {
  const prepared = prepareFunctionToolInput(tool, input);
  if (prepared) return { prepared, result: prepared.result };
  try {
    return { result: { success: true, value: JSON.parse(input) as unknown } as const };
  } catch {
    return { result: { success: false } as const };
  }
}

/** A tool's `errorFunction` makes an output of a failure. The one sign of that is an error on the current span. */
async function watched<T>(invoke: () => Promise<T>): Promise<Output<T>> {
  let failed = false;
  const current = getCurrentSpan() ?? new NoopSpan({ type: "custom", name: "bridle", data: {} }, undefined as never);
  const setError = (error: SpanError) => {
    failed ||= error.message === "Error running tool (non-fatal)";
    current.setError(error);
  };
  const span = new Proxy(current, {
    get(target, key) {
      const member = key === "setError" ? setError : Reflect.get(target, key);
      return typeof member === "function" ? member.bind(target) : member;
    },
    set: (target, key, value) => Reflect.set(target, key, value),
  });
  const value = await withTraceContext({ trace: getCurrentTrace() ?? new NoopTrace(), span }, invoke);
  return { value, failed };
}
