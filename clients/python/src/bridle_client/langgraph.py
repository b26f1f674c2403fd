"""The adapter for LangGraph."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.tools import BaseTool
from langgraph.prebuilt import ToolNode
from langgraph.prebuilt.tool_node import ToolCallRequest

from ._adapter import Adapter, Conversation, Options
from ._async import AsyncHarness
from ._graph import Answer, AsyncExecute, Execute, PerRun, Step
from ._harness import Harness
from ._threads import in_thread
from .types import Json

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["Conversation", "Options", "guard"]

STEP = "__bridle_step"


def guard(
    harness: Harness | AsyncHarness,
    tools: Sequence[BaseTool | Callable[..., Json]],
    *,
    per_run: PerRun | None = None,
    node: Mapping[str, Json] | None = None,
    **options: Unpack[Options],
) -> ToolNode:
    """Returns a ToolNode that guards the tools and reports the prompts, for `add_node` or `create_react_agent`.

    A hold interrupts the graph before any call of its step runs, with `{"holds": [{"approvalId": …}]}`. Resume with
    True to go on; any other value gives the held calls up. The session is the `thread_id` unless one is given.
    `per_run` gives each run's conversation, and `node` holds further keywords for the ToolNode.
    """
    if isinstance(tools, ToolNode):
        raise TypeError("guard takes a list of tools, and the ToolNode's keywords as node")
    if any(isinstance(tool, Mapping) for tool in tools):
        raise TypeError("Bridle cannot guard a provider's tool; bind it to the model, and list its name in unguarded")
    return _GuardedNode(tools, Adapter(harness, options), per_run, node or {})


class _GuardedNode(ToolNode):
    def __init__(
        self, tools: Sequence[Json], adapter: Adapter, per_run: PerRun | None, node: Mapping[str, Json]
    ) -> None:
        super().__init__(tools, wrap_tool_call=_answer, awrap_tool_call=_aanswer, **node)
        self._adapter, self._per_run = adapter, per_run

    def invoke(self, input: Json, config: RunnableConfig | None = None, **kwargs: Json) -> Json:
        step = self._begin(input, ensure_config(config))
        if step.trial:
            super().invoke(input, _config(step), **kwargs)
        step.pause_if_held()
        update = super().invoke(input, _config(step), **kwargs)
        step.pass_control()
        return update

    async def ainvoke(self, input: Json, config: RunnableConfig | None = None, **kwargs: Json) -> Json:
        step = await in_thread(lambda: self._begin(input, ensure_config(config)))
        if step.trial:
            await super().ainvoke(input, _config(step), **kwargs)
        step.pause_if_held()
        update = await super().ainvoke(input, _config(step), **kwargs)
        step.pass_control()
        return update

    def _begin(self, input: Json, config: RunnableConfig) -> Step:
        state, key = self._extract_state(input), self._messages_key
        messages: Json = state.get(key, []) if isinstance(state, dict) else getattr(state, key, state)
        calls = [(call, self.tools_by_name.get(call["name"])) for call in self._parse_input(input)[0]]
        return Step(self._adapter, self._per_run, config, messages, calls)


def _config(step: Step) -> RunnableConfig:
    return {**step.config, "configurable": {**step.config["configurable"], STEP: step}}


def _answer(request: ToolCallRequest, execute: Execute) -> Answer:
    step: Step = request.runtime.config["configurable"][STEP]
    return step.answer(request, execute)


async def _aanswer(request: ToolCallRequest, execute: AsyncExecute) -> Answer:
    step: Step = request.runtime.config["configurable"][STEP]
    return await step.aanswer(request, execute)
