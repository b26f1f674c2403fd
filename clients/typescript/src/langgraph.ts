// The adapter for LangGraph.

import { AIMessage, type BaseMessage, type ToolCall, ToolMessage } from "@langchain/core/messages";
import { Runnable } from "@langchain/core/runnables";
import { ToolNode } from "@langchain/langgraph/prebuilt";
import { Adapter, type SharedOptions } from "./adapter.js";
import { type Config, type Holds, Step } from "./graph.js";
import type { Harness } from "./harness.js";

export type { Holds, SharedOptions };

/**
 * Returns a `ToolNode` that guards the tools and reports the prompts, for `addNode` or as `createReactAgent`'s `tools`.
 * A hold interrupts the graph before any call of its step runs. The session is the `thread_id` unless one is given.
 */
export function guard(
  harness: Harness,
  tools: ToolNode | readonly (ToolNode["tools"][number] | Record<string, unknown>)[],
  { perRun, ...options }: SharedOptions<Config> = {},
): ToolNode {
  const adapter = new Adapter(harness, options);
  const node = Array.isArray(tools) ? new ToolNode([...tools]) : (tools as ToolNode);
  if (Object.getPrototypeOf(node) !== ToolNode.prototype) {
    throw new TypeError("guard takes an array of tools or a plain ToolNode, and not a guarded one or another subclass");
  }
  for (const tool of node.tools as object[]) {
    if (!Runnable.isRunnable(tool))
      adapter.mustBeListed(Object(tool).name ?? Object(tool).type, "its provider runs it");
  }
  return new GuardedNode(node, (config) => new Step(adapter, perRun, config));
}

const STEP = Symbol("step");

class GuardedNode extends ToolNode {
  constructor(
    { tools, name = "tools", tags = [], handleToolErrors }: ToolNode,
    private readonly begin: (config: Config) => Step,
  ) {
    super(tools, { name, tags, handleToolErrors });
  }

  /** On resuming, LangGraph starts a node again. So every call is checked first, and none has run if it pauses. */
  protected override async run(input: unknown, config: Config): Promise<unknown> {
    const { lg_tool_call: sent, ...state } = Object(input);
    const messages: BaseMessage[] = Array.isArray(input) ? input : (state.messages ?? []);
    const execute = (toolCall: ToolCall) => super.runTool(toolCall, config, sent ? state : input);
    const requests = (sent ? [sent as ToolCall] : unanswered(messages)).flatMap((toolCall) => {
      const tool = this.tools.find(({ name }) => name === toolCall.name);
      return tool && Runnable.isRunnable(tool) ? { toolCall, tool: tool as { name: string }, execute } : [];
    });
    const step = this.begin(config);
    await step.prepare(messages, requests);
    return super.run(input, { ...config, [STEP]: step } as Config);
  }

  protected override runTool(toolCall: ToolCall, config: Config & { [STEP]: Step }) {
    return config[STEP].answer(toolCall);
  }
}

function unanswered(messages: BaseMessage[]): ToolCall[] {
  const answered = messages.flatMap((message) => (ToolMessage.isInstance(message) ? message.tool_call_id : []));
  const asking = messages.findLast((message) => AIMessage.isInstance(message));
  return (asking?.tool_calls ?? []).filter(({ id }) => !id || !answered.includes(id));
}
