"""The adapter for LangChain's `create_agent`."""

from __future__ import annotations

import contextlib
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from langchain.agents.middleware import AgentMiddleware, ModelRequest
from langgraph.errors import GraphBubbleUp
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


def guard(
    harness: Harness | AsyncHarness,
    others: Sequence[AgentMiddleware],
    *,
    per_run: PerRun | None = None,
    **options: Unpack[Options],
) -> list[AgentMiddleware]:
    """Returns an agent's `middleware`: your own, and then one that guards the tools and reports the prompts.

    That comes last so that it judges what the others have made of a call. Holds and sessions are as in the adapter for
    LangGraph.
    """
    if not all(isinstance(other, AgentMiddleware) for other in others):
        raise TypeError("guard takes a list of the agent's other middleware, which may be empty, and not its tools")
    return [_BridleFirst(), *others, _Bridle(Adapter(harness, options), per_run)]


class _Control(BaseException):
    """Carries an interrupt past middleware that takes every Exception for a failure, as ToolRetryMiddleware does."""


@contextlib.contextmanager
def _carried() -> Iterator[None]:
    try:
        yield
    except GraphBubbleUp as control:
        raise _Control(control) from None


class _BridleFirst(AgentMiddleware):
    """Gives the graph the interrupt that a `_Control` carries."""

    def wrap_tool_call(self, request: ToolCallRequest, handler: Execute) -> Answer:
        try:
            return handler(request)
        except _Control as control:
            raise control.args[0] from None

    async def awrap_tool_call(self, request: ToolCallRequest, handler: AsyncExecute) -> Answer:
        try:
            return await handler(request)
        except _Control as control:
            raise control.args[0] from None


class _Bridle(AgentMiddleware):
    """The agent gives each call a task of its own, so each is a step."""

    def __init__(self, adapter: Adapter, per_run: PerRun | None) -> None:
        self.adapter, self.per_run = adapter, per_run

    def wrap_model_call(self, request: ModelRequest, handler: Callable[[ModelRequest], Json]) -> Json:
        self._refuse_providers_tools(request)
        return handler(request)

    async def awrap_model_call(self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[Json]]) -> Json:
        self._refuse_providers_tools(request)
        return await handler(request)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Execute) -> Answer:
        step = self._begin(request)
        if step.trial:
            step.answer(request, handler)
        with _carried():
            step.pause_if_held()
            answer = step.answer(request, handler)
            step.pass_control()
        return answer

    async def awrap_tool_call(self, request: ToolCallRequest, handler: AsyncExecute) -> Answer:
        step = await in_thread(lambda: self._begin(request))
        if step.trial:
            await step.aanswer(request, handler)
        with _carried():
            step.pause_if_held()
            answer = await step.aanswer(request, handler)
            step.pass_control()
        return answer

    def _begin(self, request: ToolCallRequest) -> Step:
        calls = [(request.tool_call, request.tool)]
        return Step(self.adapter, self.per_run, request.runtime.config, request.state["messages"], calls)

    def _refuse_providers_tools(self, request: ModelRequest) -> None:
        for tool in request.tools:
            if isinstance(tool, Mapping):
                self.adapter.must_be_listed(str(tool.get("name", tool.get("type"))), "its provider runs it")
