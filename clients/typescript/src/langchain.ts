// The adapter for LangChain's `createAgent`.

import type { ToolCall } from "@langchain/core/messages";
import { Runnable } from "@langchain/core/runnables";
import { getConfig, isGraphBubbleUp } from "@langchain/langgraph";
import type { AgentMiddleware, AnyAgentMiddleware } from "langchain";
import { Adapter, type SharedOptions } from "./adapter.js";
import { type Config, failure, type Holds, type Request, Step } from "./graph.js";
import type { Harness } from "./harness.js";

export type { Holds, SharedOptions };

/**
 * Returns an agent's `middleware`: your own, and then one that guards the tools and reports the prompts. That comes
 * last so that it judges what the others have made of a call. Holds and sessions are as in the adapter for LangGraph.
 */
export function guard<const Others extends readonly AnyAgentMiddleware[]>(
  harness: Harness,
  others: Others,
  { perRun, ...options }: SharedOptions<Config> = {},
): [...Others, AgentMiddleware] {
  if (!Array.isArray(others) || others.some((other) => Runnable.isRunnable(other))) {
    throw new TypeError("guard takes an array of the agent's other middleware, which may be empty, and not its tools");
  }
  const adapter = new Adapter(harness, options);
  // An agent tells the model of a tool's error only if no middleware wraps calls. Being guarded must not change that.
  const tellsOfErrors = !others.some(({ wrapToolCall }) => wrapToolCall);

  const middleware: AgentMiddleware = {
    name: "bridle",
    wrapModelCall(request, handler) {
      for (const tool of request.tools.filter((tool) => !Runnable.isRunnable(tool))) {
        adapter.mustBeListed(Object(tool).name ?? Object(tool).type, "its provider runs it");
      }
      return handler(request);
    },
    async wrapToolCall(request, handler) {
      const { toolCall, tool, state } = request;
      const config = getConfig();
      const execute = async (toolCall: ToolCall) => {
        try {
          return await handler({ ...request, toolCall });
        } catch (error) {
          if (!tellsOfErrors || isGraphBubbleUp(error) || config.signal?.aborted) throw error;
          return failure(toolCall, `${error}\n Please fix your mistakes.`);
        }
      };
      const step = new Step(adapter, perRun, config);
      await step.prepare(state.messages, tool ? [{ toolCall, tool: tool as Request["tool"], execute }] : []);
      return step.answer(toolCall);
    },
  };
  return [...others, middleware];
}
