"""The adapter for LangGraph."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias

from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolCall, ToolMessage
from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.runnables.config import set_config_context
from langchain_core.tools import BaseTool
from langgraph.errors import GraphBubbleUp
from langgraph.prebuilt import ToolNode
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command, interrupt

from ._adapter import Adapter, Call, Conversation, Options, Output, defaults
from ._async import AsyncHarness
from ._errors import HarnessError, HarnessHeld, refusal
from ._harness import Harness
from ._threads import in_thread
from .types import Decision, Json

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["Conversation", "Options", "guard"]

Answer: TypeAlias = "ToolMessage | Command[Json]"
STEP = "__bridle_step"


def guard(
    harness: Harness | AsyncHarness,
    tools: Sequence[BaseTool | Callable[..., Json]],
    *,
    per_run: Callable[[RunnableConfig], Conversation] | None = None,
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
    adapter = Adapter(harness, options)

    def within(config: RunnableConfig) -> Adapter:
        thread = config.get("configurable", {}).get("thread_id")
        return adapter.within(per_run(config) if per_run else {}, None if thread is None else str(thread))

    return _GuardedNode(tools, within, node or {})


@dataclass
class _Planned:
    """One call of a step. It has an `answer` once it has run or been refused."""

    tool_call: ToolCall
    call: Call
    omitted: dict[str, Json]
    """Arguments that are judged by their defaults, and left for the tool to fill in."""
    decision: Decision
    answer: Answer | None = None
    control: GraphBubbleUp | None = None
    """An interrupt or a jump that the tool raised, which must reach the graph as it is."""

    def request(self, request: ToolCallRequest, judged: dict[str, Json]) -> ToolCallRequest:
        written = {name: value for name, value in judged.items() if name not in self.omitted}
        return request.override(tool_call={**self.tool_call, "args": written})

    def output(self, answer: Answer) -> Output:
        self.answer = answer
        reply = self._reply()
        return Output(reply.get("content", ""), failed=reply.get("status") == "error")

    def show(self, output: Output) -> None:
        self._reply()["content"] = output.value

    def refuse(self, error: HarnessError) -> None:
        """A hold leaves the call unanswered."""
        if isinstance(error, HarnessHeld):
            self.decision = error.decision
        else:
            self.answer = _failure(self.tool_call, str(error))

    def _reply(self) -> dict[str, Json]:
        """Returns the fields of the message that answers the call. A Command has it among its updates."""
        update = self.answer.update if isinstance(self.answer, Command) else [self.answer]
        lists = [update] if isinstance(update, list) else (update if isinstance(update, dict) else {}).values()
        messages = [m for item in lists for m in (item if isinstance(item, list) else [item])]
        replies = [vars(m) if isinstance(m, ToolMessage) else m for m in messages if isinstance(m, ToolMessage | dict)]
        return next((reply for reply in replies if reply.get("tool_call_id") == self.tool_call["id"]), {})


@dataclass
class _Step:
    adapter: Adapter
    calls: list[_Planned] = field(default_factory=list)
    held: list[_Planned] = field(default_factory=list)
    """The calls that the step must pause for."""
    trial: _Planned | None = None
    """While this is set, no other call runs."""


class _GuardedNode(ToolNode):
    """On resuming, LangGraph starts a node again. So every call is checked first, and none has run if it pauses."""

    def __init__(
        self, tools: Sequence[Json], within: Callable[[RunnableConfig], Adapter], node: Mapping[str, Json]
    ) -> None:
        super().__init__(tools, wrap_tool_call=self._call, awrap_tool_call=self._acall, **node)
        self._within = within

    def invoke(self, input: Json, config: RunnableConfig | None = None, **kwargs: Json) -> Json:
        config = ensure_config(config)
        step = self._plan(input, config)
        if step.trial:
            super().invoke(input, _with(config, step), **kwargs)
        _pause_if_held(step, config)
        update = super().invoke(input, _with(config, step), **kwargs)
        _pass_control(step)
        return update

    async def ainvoke(self, input: Json, config: RunnableConfig | None = None, **kwargs: Json) -> Json:
        config = ensure_config(config)
        step = await in_thread(lambda: self._plan(input, config))
        if step.trial:
            await super().ainvoke(input, _with(config, step), **kwargs)
        _pause_if_held(step, config)
        update = await super().ainvoke(input, _with(config, step), **kwargs)
        _pass_control(step)
        return update

    def _plan(self, input: Json, config: RunnableConfig) -> _Step:
        step = _Step(self._within(config))
        resuming, answer = _progress(config)
        state, key = self._extract_state(input), self._messages_key
        messages: Json = state.get(key, []) if isinstance(state, dict) else getattr(state, key, state)
        asking = _report(step.adapter, messages, resuming)
        identity = [str(config["configurable"].get("thread_id")), asking.id] if asking and asking.id else None
        for tool_call in self._parse_input(input)[0]:
            if tool_call["name"] in self.tools_by_name:
                step.calls.append(self._check(step.adapter, tool_call, identity and [*identity, tool_call["id"]]))

        if answer is not None and answer is not True:
            for planned in step.calls:
                if "approvalId" in planned.decision and planned.answer is None:
                    planned.answer = _failure(planned.tool_call, "rejected: the run was resumed without this call")
        elif step.adapter.options.get("interrupt", True):
            step.held = [planned for planned in step.calls if planned.decision["action"] == "hold"]
            # A check neither waits nor asks a harness's `approve` callback, so on resuming one held call is tried.
            step.trial = step.held[0] if step.held and resuming else None
        return step

    def _check(self, adapter: Adapter, tool_call: ToolCall, identity: list[Json] | None) -> _Planned:
        tool = self.tools_by_name[tool_call["name"]]
        schema = tool.args_schema if isinstance(tool.args_schema, dict) else {"properties": tool.args}
        omitted = defaults(schema, tool_call["args"])
        call = Call(tool_call["name"], tool_call["id"], omitted | tool_call["args"], identity)
        decision = adapter.check(call)
        # A call that failed, or paused at an interrupt of its own, is LangGraph's to start again. That is a new call.
        while identity and decision.get("code") == "replayed" and decision.get("outcome") == "failed":
            identity.append(decision["firstRecord"])
            decision = adapter.check(call)
        block = _failure(tool_call, str(refusal(decision))) if decision["action"] == "block" else None
        return _Planned(tool_call, call, omitted, decision, block)

    def _call(self, request: ToolCallRequest, execute: Callable[[ToolCallRequest], Answer]) -> Answer:
        step, planned = _due(request)

        def body(judged: dict[str, Json]) -> Output:
            assert planned
            try:
                return planned.output(execute(planned.request(request, judged)))
            except GraphBubbleUp as control:
                planned.control = control
                return Output("", failed=True)

        if planned:
            try:
                planned.show(step.adapter.run(planned.call, body))
            except HarnessError as error:
                planned.refuse(error)
        return _answer(step, request.tool_call)

    async def _acall(self, request: ToolCallRequest, execute: Callable[[ToolCallRequest], Awaitable[Answer]]) -> Answer:
        step, planned = _due(request)

        async def body(judged: dict[str, Json]) -> Output:
            assert planned
            try:
                return planned.output(await execute(planned.request(request, judged)))
            except GraphBubbleUp as control:
                planned.control = control
                return Output("", failed=True)

        if planned:
            try:
                planned.show(await step.adapter.arun(planned.call, body))
            except HarnessError as error:
                planned.refuse(error)
        return _answer(step, request.tool_call)


def _with(config: RunnableConfig, step: _Step) -> RunnableConfig:
    return {**config, "configurable": {**config["configurable"], STEP: step}}


def _find(step: _Step, tool_call: ToolCall) -> _Planned | None:
    return next((planned for planned in step.calls if planned.tool_call is tool_call), None)


def _due(request: ToolCallRequest) -> tuple[_Step, _Planned | None]:
    """Returns the step, and the call's plan if it is to be put to Bridle now."""
    step: _Step = request.runtime.config["configurable"][STEP]
    planned = _find(step, request.tool_call)
    due = planned and planned.answer is None and (step.trial is None or step.trial is planned)
    return step, planned if due else None


def _answer(step: _Step, tool_call: ToolCall) -> Answer:
    planned = _find(step, tool_call)
    if not planned:
        return _failure(tool_call, f"{tool_call['name']} is not a tool.")
    return planned.answer or _failure(tool_call, str(refusal(planned.decision)))


def _failure(tool_call: ToolCall, content: str) -> ToolMessage:
    return ToolMessage(content, name=tool_call["name"], tool_call_id=tool_call["id"] or "", status="error")


def _report(adapter: Adapter, messages: Sequence[Json], resuming: bool) -> AIMessage | None:
    """Reports the prompts, and returns the model's message whose calls are to run."""
    asking, fresh, previous = None, False, None
    for message in messages:
        if isinstance(message, AIMessage):
            asking, fresh = message, isinstance(previous, HumanMessage)
            for block in message.content_blocks:
                if block["type"] == "server_tool_call":
                    adapter.must_be_listed(block["name"], "its provider has run it")
        if not isinstance(message, SystemMessage):
            previous = message
    adapter.report_prompts([m.content for m in messages if isinstance(m, HumanMessage)], fresh and not resuming)
    return asking


def _progress(config: RunnableConfig) -> tuple[bool, Json]:
    """Tells whether this node has been started before, and the latest value that it was resumed with.

    If that is unknown, it has.
    """
    pad = config["configurable"].get("__pregel_scratchpad")
    if pad is None:
        return True, None
    if not (pad.resume or config["configurable"].get("__pregel_resuming")):
        return False, None  # A subgraph can still see the value that an earlier node was resumed with.
    latest = pad.get_null_resume(False)
    return True, pad.resume[-1] if latest is None and pad.resume else latest


def _pass_control(step: _Step) -> None:
    """Within the node, `handle_tool_errors` would take these for failures."""
    for planned in step.calls:
        if planned.control:
            raise planned.control


def _pause_if_held(step: _Step, config: RunnableConfig) -> None:
    _pass_control(step)
    step.trial = None
    if not step.held or step.held[0].answer is not None:
        return
    holds = [
        {"approvalId": held.decision.get("approvalId"), "toolCall": held.tool_call, "reasons": held.decision["reasons"]}
        for held in step.held
    ]
    with set_config_context(config) as context:
        while True:  # Each earlier resuming left an answer, which `interrupt` returns before it pauses again.
            context.run(interrupt, {"holds": holds})
