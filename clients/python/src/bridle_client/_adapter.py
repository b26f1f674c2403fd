"""What the adapters share. They use a harness's public methods alone, and so work with or without a server."""

from __future__ import annotations

import asyncio
import contextlib
import hashlib
import inspect
import json
from collections.abc import Awaitable, Callable, Collection, Coroutine, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypedDict, TypeVar

from ._agent import conversation
from ._async import AsyncHarness
from ._errors import HarnessHeld, HarnessRefused
from ._harness import Harness
from .types import CallFields, Decision, Json

T = TypeVar("T")

PROSE = "# Prose\n"  # Text that begins so has no fields, which could vouch for a target.
ATTACHMENT = "provider/attachment"


class Conversation(TypedDict, total=False):
    """None of these may come from the model. What is not given is taken from an enclosing `session(…)`."""

    session: str | None
    user: str | None
    context: Json


class Options(Conversation, total=False):
    """The keywords of each adapter's `guard`."""

    host: Json
    names: Mapping[str, str]
    """The policy's names for tools, by the framework's. Default: the same name."""
    unguarded: Collection[str]
    """Tools that cannot be guarded, and may run unjudged. The session counts as having read a result of each."""
    on_hold: Callable[[Decision], object]
    """Is told of each hold, perhaps in another thread. The decision has the `approvalId`, and the tool call's `id`."""
    interrupt: bool
    """With False, a hold does not pause the run. Use it with `wait`, or where the harness has an `approve` callback."""
    wait: float
    """How many seconds a call that is about to run waits for people."""
    trust_prompts: bool
    """Give False if no person wrote the user's messages. They are then reported as untrusted text."""


@dataclass
class Call:
    """`tool` is the framework's name. Calls with the same `identity` in a session are released once between them."""

    tool: str
    id: str | None
    args: dict[str, Json]
    identity: list[Json] | None = None


@dataclass(frozen=True)
class Output:
    """What a tool gave, where a framework returns failures as values."""

    value: Json
    failed: bool = False


class ToolFailed(Exception):
    """Carries a failed call's text through a wrapper, which reports it and may mask it."""


_inside_tool = ContextVar("bridle_inside_tool", default=False)


@contextlib.contextmanager
def inside_tool() -> Iterator[None]:
    """A prompt that an agent is given within this was written by a model."""
    token = _inside_tool.set(True)
    try:
        yield
    finally:
        _inside_tool.reset(token)


class Adapter:
    """Its methods block, but for `arun`. Async code calls them in a thread."""

    def __init__(self, harness: Harness | AsyncHarness, options: Options) -> None:
        if unknown := options.keys() - Options.__annotations__.keys():
            raise TypeError(
                f"{min(unknown)!r} is not an option of guard; it takes {', '.join(Options.__annotations__)}"
            )
        if isinstance(options.get("unguarded"), str):
            raise TypeError("unguarded must be a list of tools' names")
        if inspect.iscoroutinefunction(options.get("on_hold")):
            raise TypeError("on_hold must be a plain function")
        self.harness, self.options = harness, options

    def within(self, own: Conversation, default_session: str | None = None) -> Adapter:
        """Returns the adapter for one conversation."""
        given: Json = {**self.options, **{name: value for name, value in own.items() if value is not None}}
        given |= conversation(given)
        given["session"] = given["session"] or default_session
        return Adapter(self.harness, given)

    def must_be_listed(self, tool: str, why: str) -> None:
        """Raises unless the programmer has accepted that a tool goes unguarded."""
        if tool not in self.options.get("unguarded", ()):
            raise TypeError(f"Bridle cannot guard {tool}: {why}. To let it run unjudged, list it in unguarded")

    def report_prompts(self, contents: Sequence[Json], fresh: bool) -> None:
        """Reports the user's messages, which vouch for targets.

        They lift an alarm if the last is `fresh`, as when no model has answered it yet. With the `id`, Bridle lets the
        same messages do so just once, whichever process sends them.
        """
        for tool in self.options.get("unguarded", ()):
            self.report_untrusted(tool, ["Its results are not reported."])
        if any(None in _parts(content) for content in contents):
            self.report_untrusted(ATTACHMENT, ["Its content is not reported."])
        text = _text(contents)
        if text and (_inside_tool.get() or not self.options.get("trust_prompts", True)):
            self.report_untrusted(ATTACHMENT, contents)
        elif text:
            session, user, id = self.options.get("session"), self.options.get("user"), f"turn {len(contents)}"
            _done(self.harness.observe("prompt", text, id=id, session=session, user=user, earlier=not fresh))

    def report_untrusted(self, tool: str, contents: Sequence[Json]) -> None:
        """Reports messages' contents as a tool's result that vouches for nothing."""
        session, user = self.options.get("session"), self.options.get("user")
        _done(
            self.harness.observe("result", PROSE + _text(contents), session=session, user=user, tool=self._name(tool))
        )

    def check(self, call: Call) -> Decision:
        """Asks what a call would get, and spends nothing. With no answer from Bridle, that is a block."""
        try:
            decision = _done(self.harness.check(self._name(call.tool), call.args, **self._fields(call)))
        except HarnessRefused as refused:
            decision = refused.decision
        if decision["action"] == "hold":
            self._tell(decision)
        return decision

    def run(self, call: Call, tool: Callable[[dict[str, Json]], Output]) -> Output:
        """Runs a call if it is released, and returns what the model may see. It raises what a wrapped tool does."""
        reading = _Reading()

        def body(**args: Json) -> Json:
            with inside_tool():
                return reading.shown(tool(args))

        try:
            return reading.restored(self._wrap(call, body)(**call.args))
        except ToolFailed as failure:
            return reading.restored(str(failure))
        except HarnessHeld as held:
            self._tell(held.decision)
            raise

    async def arun(self, call: Call, tool: Callable[[dict[str, Json]], Awaitable[Output]]) -> Output:
        reading = _Reading()

        async def body(**args: Json) -> Json:
            with inside_tool():
                return reading.shown(await tool(args))

        try:
            return reading.restored(await self._wrap(call, body)(**call.args))
        except ToolFailed as failure:
            return reading.restored(str(failure))
        except HarnessHeld as held:
            self._tell(held.decision)
            raise

    def _wrap(self, call: Call, body: Callable[..., T]) -> Callable[..., T]:
        return self.harness.wrap_tool(self._name(call.tool), wait=self.options.get("wait", 0), **self._fields(call))(
            body
        )

    def _tell(self, hold: Decision) -> None:
        if on_hold := self.options.get("on_hold"):
            on_hold(hold)

    def _name(self, tool: str) -> str:
        return self.options.get("names", {}).get(tool, tool)

    def _fields(self, call: Call) -> CallFields:
        key = self._digest([call.tool, call.args, call.identity]) if call.identity else None
        options = self.options
        return CallFields(
            id=call.id,
            idempotency_key=key,
            session=options.get("session"),
            user=options.get("user"),
            context=options.get("context"),
            host=options.get("host"),
        )

    def _digest(self, value: Json) -> str:
        text = json.dumps([self.options.get("session"), self.options.get("user"), value], default=str)
        return hashlib.sha256(text.encode()).hexdigest()


class _Reading:
    """Takes what is to be reported out of a tool's output, and puts the masked form in its place.

    That is the text of an output with one text part, as MCP tools give, so that `remember` finds the JSON in it.
    """

    def shown(self, output: Output) -> Json:
        self.output = output
        text = _only_text(output.value)
        shown = output.value if text is None else text
        if output.failed:
            raise ToolFailed(shown)
        return shown

    def restored(self, shown: Json) -> Output:
        if _only_text(self.output.value) is not None:
            part = {"type": "text", "text": shown}
            shown = [part] if isinstance(self.output.value, list) else part
        return Output(shown, self.output.failed)


def _only_text(value: Json) -> str | None:
    match value:
        case [{"type": "text", "text": str(text), **rest}] | {"type": "text", "text": str(text), **rest}:
            return None if rest.keys() - {"id"} else text
    return None


def _parts(content: Json) -> list[str | None]:
    """Returns a message's texts, with None for each file or image."""
    parts: list[str | None] = []
    for part in content if isinstance(content, list) else [content]:
        match part:
            case str(text) | {"type": "text" | "input_text", "text": str(text)}:
                parts.append(None if isinstance(part, dict) and "source_type" in part else text)
            case _:
                parts.append(None)
    return parts


def _text(contents: Sequence[Json]) -> str:
    return "\n\n".join(part for content in contents for part in _parts(content) if part)


def _done(answer: T | Coroutine[object, object, T]) -> T:
    """Returns a harness's answer, whichever kind the harness is."""
    return asyncio.run(answer) if isinstance(answer, Coroutine) else answer
