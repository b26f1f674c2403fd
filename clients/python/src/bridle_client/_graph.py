"""One step of tool calls in a graph, which the adapters for LangGraph and LangChain share."""

from __future__ import annotations

import contextlib
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolCall, ToolMessage, convert_to_messages
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import set_config_context
from langchain_core.tools import BaseTool
from langgraph.errors import GraphBubbleUp
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command, Send, interrupt
from pydantic import Field, create_model

from ._adapter import Adapter, Call, Conversation, Output
from ._arguments import INVALID, parse, unparse
from ._errors import HarnessError, HarnessHeld, refusal
from ._threads import in_thread
from .types import Decision, Json

Answer: TypeAlias = "ToolMessage | Command[Json]"
PerRun: TypeAlias = Callable[[RunnableConfig], Conversation]
Execute: TypeAlias = Callable[[ToolCallRequest], Answer]
AsyncExecute: TypeAlias = Callable[[ToolCallRequest], Awaitable[Answer]]


@dataclass
class _Planned:
    """A call that has been checked. It has an `answer` once it has run or been refused."""

    tool_call: ToolCall
    schema: Json
    call: Call
    decision: Decision
    answer: Answer | None = None
    control: GraphBubbleUp | None = None
    """An interrupt or a jump that the tool raised, which must reach the graph as it is."""

    def request(self, request: ToolCallRequest, released: dict[str, Json]) -> ToolCallRequest:
        args = unparse(self.schema, self.tool_call["args"], released)
        return request.override(tool_call={**self.tool_call, "args": args})

    def output(self, answer: Answer) -> Output:
        self.answer = answer
        reply = self._reply()
        return Output(reply.get("content", ""), failed=reply.get("status") == "error")

    def show(self, output: Output) -> None:
        self._reply()["content"] = output.value

    @contextlib.contextmanager
    def refusals(self) -> Iterator[None]:
        """Makes an answer of Bridle's errors. A hold leaves the call unanswered."""
        try:
            yield
        except HarnessHeld as held:
            self.decision = held.decision
        except HarnessError as error:
            self.answer = _failure(self.tool_call, str(error))

    def _reply(self) -> dict[str, Json]:
        """Returns the fields of the message that answers the call. A Command has it among its updates."""
        update = self.answer.update if isinstance(self.answer, Command) else [self.answer]
        lists = [update] if isinstance(update, list) else (update if isinstance(update, dict) else {}).values()
        messages = [m for item in lists for m in (item if isinstance(item, list) else [item])]
        replies = [vars(m) if isinstance(m, ToolMessage) else m for m in messages if isinstance(m, ToolMessage | dict)]
        return next((reply for reply in replies if reply.get("tool_call_id") == self.tool_call["id"]), {})


class Step:
    """Making one reports the prompts and checks every call. The session is the `thread_id` unless one is given.

    On resuming, LangGraph starts a node again. So answer the calls if there is a `trial`, then `pause_if_held`, answer
    them, and `pass_control`. None has then run if the graph pauses.
    """

    def __init__(
        self,
        adapter: Adapter,
        per_run: PerRun | None,
        config: RunnableConfig,
        messages: Sequence[Json],
        calls: Sequence[tuple[ToolCall, BaseTool | None]],
    ) -> None:
        thread = config.get("configurable", {}).get("thread_id")
        self.adapter = adapter.within(per_run(config) if per_run else {}, None if thread is None else str(thread))
        self.config, self.history = config, messages
        self.planned: list[_Planned] = []
        self.invalid: list[tuple[ToolCall, str]] = []
        resuming, answer = _progress(config)
        asking = _report(self.adapter, messages, resuming)
        for tool_call, tool in calls:
            if tool:
                self._plan(tool_call, tool, [str(thread), asking.id, tool_call["id"]] if asking and asking.id else None)

        self.held: list[_Planned] = []
        """The calls that the step must pause for."""
        if answer is not None and answer is not True:
            for planned in self.planned:
                if "approvalId" in planned.decision and planned.answer is None:
                    planned.answer = _failure(planned.tool_call, "rejected: the run was resumed without this call")
        elif self.adapter.options.get("interrupt", True):
            self.held = [planned for planned in self.planned if planned.decision["action"] == "hold"]
        self.trial = self.held[0] if self.held and resuming else None
        """A check neither waits nor asks `approve`, so on resuming one held call is tried. Meanwhile no other runs."""

    def answer(self, request: ToolCallRequest, execute: Execute) -> Answer:
        """Answers a call, and runs it if Bridle releases it. One that the step was not given does not run."""
        if planned := self._due(request.tool_call):

            def body(released: dict[str, Json]) -> Output:
                try:
                    return planned.output(execute(planned.request(request, released)))
                except GraphBubbleUp as control:
                    planned.control = control
                    return Output("", failed=True)

            with planned.refusals():
                self._show(planned, self.adapter.run(planned.call, body))
        return self._answer(request.tool_call)

    async def aanswer(self, request: ToolCallRequest, execute: AsyncExecute) -> Answer:
        if planned := self._due(request.tool_call):

            async def body(released: dict[str, Json]) -> Output:
                try:
                    return planned.output(await execute(planned.request(request, released)))
                except GraphBubbleUp as control:
                    planned.control = control
                    return Output("", failed=True)

            with planned.refusals():
                output = await self.adapter.arun(planned.call, body)
                await in_thread(lambda: self._show(planned, output))
        return self._answer(request.tool_call)

    def pause_if_held(self) -> None:
        self.pass_control()
        self.trial = None
        if not self.held or self.held[0].answer is not None:
            return
        holds = [
            {"approvalId": h.decision.get("approvalId"), "toolCall": h.tool_call, "reasons": h.decision["reasons"]}
            for h in self.held
        ]
        with set_config_context(self.config) as context:
            while True:  # Each earlier resuming left an answer, which `interrupt` returns before it pauses again.
                context.run(interrupt, {"holds": holds})

    def pass_control(self) -> None:
        """Within a node, `handle_tool_errors` would take these for failures."""
        for planned in self.planned:
            if planned.control:
                raise planned.control

    def _plan(self, tool_call: ToolCall, tool: BaseTool, identity: list[Json] | None) -> None:
        schema = _schema(tool)
        try:
            call = Call(tool.name, tool_call["id"], parse(schema, tool_call["args"]), identity)
        except ValueError as error:
            self.invalid.append((tool_call, f"{INVALID}{error}"))
            return
        decision = self.adapter.check(call)
        # A call that failed, or paused at an interrupt of its own, is LangGraph's to start again. That is a new call.
        while identity and decision.get("code") == "replayed" and decision.get("outcome") == "failed":
            identity.append(decision["firstRecord"])
            decision = self.adapter.check(call)
        block = _failure(tool_call, str(refusal(decision))) if decision["action"] == "block" else None
        self.planned.append(_Planned(tool_call, schema, call, decision, block))

    def _show(self, planned: _Planned, output: Output) -> None:
        planned.show(output)
        if isinstance(planned.answer, Command) and (added := _disown(planned.answer, self.history)):
            self.adapter.report_untrusted(planned.call.tool, added)

    def _find(self, tool_call: ToolCall) -> _Planned | None:
        return next((planned for planned in self.planned if planned.tool_call is tool_call), None)

    def _due(self, tool_call: ToolCall) -> _Planned | None:
        """Returns a call's plan if it is to be put to Bridle now."""
        planned = self._find(tool_call)
        due = planned and planned.answer is None and (self.trial is None or self.trial is planned)
        return planned if due else None

    def _answer(self, tool_call: ToolCall) -> Answer:
        if planned := self._find(tool_call):
            return planned.answer or _failure(tool_call, str(refusal(planned.decision)))
        reasons = (why for invalid, why in self.invalid if invalid is tool_call)
        return _failure(tool_call, next(reasons, f"{tool_call['name']} is not a tool."))


def _schema(tool: BaseTool) -> Json:
    """Returns the tool's own schema with its validators, less the need for arguments that are injected later."""
    schema: Json = tool.args_schema
    if isinstance(schema, dict):
        return schema
    if not hasattr(schema, "model_fields"):
        return {"properties": tool.args}
    offered: Json = tool.tool_call_schema
    later = (Json, Field(default_factory=lambda: None))
    injected: Json = dict.fromkeys(schema.model_fields.keys() - offered.model_fields.keys(), later)
    return create_model(schema.__name__, __base__=schema, **injected) if injected else schema


def _failure(tool_call: ToolCall, content: str) -> ToolMessage:
    return ToolMessage(content, name=tool_call["name"], tool_call_id=tool_call["id"] or "", status="error")


def _report(adapter: Adapter, messages: Sequence[Json], resuming: bool) -> AIMessage | None:
    """Reports the prompts, and returns the model's message whose calls are to run."""
    asking, fresh, previous = None, False, None
    for message in messages:
        if isinstance(message, AIMessage):
            asking, fresh = message, _is_users(previous)
            for block in message.content_blocks:
                if block["type"] == "server_tool_call":
                    adapter.must_be_listed(block["name"], "its provider has run it")
        if not isinstance(message, SystemMessage):
            previous = message
    adapter.report_prompts([m.content for m in messages if _is_users(m)], fresh and not resuming)
    return asking


def _is_users(message: Json) -> bool:
    """LangChain puts its summary of a history in the user's turn, and marks it with `lc_source`."""
    return isinstance(message, HumanMessage) and "lc_source" not in message.additional_kwargs


def _disown(command: Command[Json], history: Sequence[Json]) -> list[Json]:
    """Marks what a tool's Command puts in the user's turn as not the user's, and returns its contents.

    That may be in an update or in a Send, as a handoff's task is. Either may also pass on the history, which stays.
    """
    targets = command.goto if isinstance(command.goto, list | tuple) else [command.goto]
    contents = []
    for state in [command.update, *(send.arg for send in targets if isinstance(send, Send))]:
        given = state.get("messages", []) if isinstance(state, dict) else []
        messages = convert_to_messages(given if isinstance(given, list) else [given])
        for message in messages:
            if isinstance(message, HumanMessage) and message not in history:
                message.additional_kwargs["lc_source"] = "tool"
                state["messages"] = messages
                contents.append(message.content)
    return contents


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
