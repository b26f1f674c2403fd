"""The adapter for the OpenAI Agents SDK."""

from __future__ import annotations

import copy
import functools
import inspect
import json
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from agents import Agent, FunctionTool, GuardrailFunctionOutput, Handoff, InputGuardrail, RunContextWrapper, Tool
from agents.tool import resolve_function_tool_failure_error_function, set_function_tool_failure_error_function
from agents.tool_context import ToolContext

from ._adapter import Adapter, Call, Conversation, Options, Output, inside_tool
from ._arguments import INVALID, parse, unparse
from ._async import AsyncHarness
from ._errors import HarnessError, refusal
from ._harness import Harness
from ._threads import in_thread
from .types import Json

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["Conversation", "Options", "guard"]

T = TypeVar("T")
Context = TypeVar("Context")


def guard(
    harness: Harness | AsyncHarness,
    agent: Agent[Context],
    *,
    per_run: Callable[[RunContextWrapper[Context]], Conversation] | None = None,
    **options: Unpack[Options],
) -> Agent[Context]:
    """Returns a copy of an agent with its tools guarded and its prompts reported.

    That covers its MCP servers and the agents that it hands off to. A hold becomes one of the run's `interruptions`,
    and `on_hold` gets its id. `per_run` gives each run's conversation, for an agent that serves many.
    """
    if _is_guarded(agent):
        raise TypeError(f"{agent.name} is guarded already; guard the original")
    adapter = Adapter(harness, options)
    return _Team(adapter, lambda run: adapter.within(per_run(run) if per_run else {})).agent(agent)


def _marked(value: T) -> T:
    """The mark names its bearer, so that a copy, which may since have been changed, does not inherit it."""
    vars(value)["_bridle"] = weakref.ref(value)
    return value


def _is_guarded(value: object) -> bool:
    mark = getattr(value, "_bridle", None)
    return mark is not None and mark() is value


class _Team:
    """An agent and those that it reaches, each copied once."""

    def __init__(self, adapter: Adapter, within: Callable[[RunContextWrapper[Json]], Adapter]) -> None:
        self.adapter, self.within = adapter, within
        self.copies: dict[int, tuple[Agent[Json], Agent[Json]]] = {}

    def agent(self, original: Agent[Context]) -> Agent[Context]:
        if _is_guarded(original):
            return original
        if id(original) in self.copies:
            return self.copies[id(original)][1]
        agent = _marked(copy.copy(original))
        self.copies[id(original)] = original, agent  # While it is kept, nothing else can have its id.
        agent.tools = [self.tool(tool) for tool in original.tools]
        agent.handoffs = [self.handoff(to) for to in original.handoffs]
        reporter = _marked(InputGuardrail(self.report, name="bridle", run_in_parallel=False))
        agent.input_guardrails = [reporter, *(own for own in original.input_guardrails if not _is_guarded(own))]

        async def get_all_tools(run_context: RunContextWrapper[Context]) -> list[Tool]:
            """Each turn begins here. It covers what an MCP server lists, and what is added to the copy later."""
            agent.handoffs = [self.handoff(to) for to in agent.handoffs]
            return [self.tool(tool) for tool in await type(agent).get_all_tools(agent, run_context)]

        def clone(**changes: Json) -> Agent[Context]:
            return _Team(self.adapter, self.within).agent(type(agent).clone(agent, **changes))

        def as_tool(*args: Json, **kwargs: Json) -> Tool:
            return _delegating(type(agent).as_tool(agent, *args, **kwargs))

        vars(agent).update(get_all_tools=get_all_tools, clone=clone, as_tool=as_tool)
        return agent

    async def report(self, run: RunContextWrapper[Json], _: Agent[Json], given: Json) -> GuardrailFunctionOutput:
        """The SDK runs this before it first calls the model, and not on resuming."""
        items = [{"role": "user", "content": given}] if isinstance(given, str) else given
        roles = [item.get("role") for item in items if item.get("role") not in ("system", "developer")]
        prompts = [item["content"] for item in items if item.get("role") == "user"]
        await in_thread(functools.partial(self.within(run).report_prompts, prompts, roles[-1:] == ["user"]))
        return GuardrailFunctionOutput(output_info=None, tripwire_triggered=False)

    def handoff(self, to: Agent[Json] | Handoff[Json, Json]) -> Agent[Json] | Handoff[Json, Json]:
        if _is_guarded(to):
            return to
        if isinstance(to, Agent):
            return self.agent(to)

        async def on_invoke_handoff(run: RunContextWrapper[Json], arguments: str) -> Agent[Json]:
            return self.agent(await to.on_invoke_handoff(run, arguments))

        handoff = _marked(copy.copy(to))
        handoff.on_invoke_handoff = on_invoke_handoff
        if target := to._agent_ref and to._agent_ref():  # By this a saved run finds its agent again.
            handoff._agent_ref = weakref.ref(self.agent(target))  # type: ignore[arg-type, unused-ignore]
        return handoff

    def tool(self, tool: Tool) -> Tool:
        if _is_guarded(tool):
            return tool
        if not isinstance(tool, FunctionTool):
            self.adapter.must_be_listed(tool.name, "it is not a function tool")
            return tool
        if isinstance(getattr(tool.on_invoke_tool, "__self__", None), _Guard):
            raise TypeError(f"{tool.name} is a copy of a guarded tool, and would be charged twice; copy the original")
        if not tool._is_agent_tool:
            return _marked(_Guard(tool, self.within).tool())
        if not _is_guarded(tool._agent_instance):
            self.adapter.must_be_listed(tool.name, "its agent is not guarded, as in guard(harness, agent).as_tool(…)")
        return _delegating(tool)


def _delegating(tool: FunctionTool) -> FunctionTool:
    """Returns a copy of an agent's tool, whose task is not taken for the user's words."""

    async def delegate(run: ToolContext[Json], arguments: str) -> Json:
        with inside_tool():
            return await tool.on_invoke_tool(run, arguments)

    delegating = _marked(copy.copy(tool))
    delegating.on_invoke_tool = delegate
    return delegating


class _Guard:
    """Stands before one function tool."""

    def __init__(self, own: FunctionTool, within: Callable[[RunContextWrapper[Json]], Adapter]) -> None:
        self.own, self.within, self.schema = own, within, _schema(own)
        # Blocks that `needs_approval` met, kept so that `invoke` does not have them recorded again.
        self.blocks: dict[tuple[int, str], str] = {}

    def tool(self) -> FunctionTool:
        tool = copy.copy(self.own)
        tool.needs_approval, tool.on_invoke_tool = self.needs_approval, self.invoke
        return tool

    async def needs_approval(self, run: RunContextWrapper[Json], written: dict[str, Json], id: str) -> bool:
        self.blocks.pop(_place(run, id), None)
        if run.is_tool_approved(self.own.name, id) is not None:
            return True  # Otherwise the SDK would pass over the program's rejection.
        own = self.own.needs_approval
        needed = bool(await _awaited(own(run, written, id)) if callable(own) else own)
        adapter = self.within(run)
        if not adapter.options.get("interrupt", True):
            return needed
        try:
            call = Call(self.own.name, id, parse(self.schema, written))
        except ValueError:
            return needed  # `invoke` tells the model that they do not fit.
        decision = await in_thread(lambda: adapter.check(call))
        if decision["action"] == "block":
            self.blocks[_place(run, id)] = str(refusal(decision))
            return False
        return needed or decision["action"] == "hold"

    async def invoke(self, run: ToolContext[Json], arguments: str) -> Json:
        id = run.tool_call_id
        if block := self.blocks.pop(_place(run, id), None):
            return block
        try:
            written = json.loads(arguments or "{}")
            args = parse(self.schema, written)
        except ValueError as error:
            return f"{INVALID}{error}"

        async def body(released: dict[str, Json]) -> Output:
            return await self._invoke_own(run, unparse(self.schema, written, released))

        identity = [id] if run.is_tool_approved(self.own.name, id) else None
        try:
            output = await self.within(run).arun(Call(self.own.name, id, args, identity), body)
        except HarnessError as error:
            return str(error)
        return output.value

    async def _invoke_own(self, run: ToolContext[Json], args: dict[str, Json]) -> Output:
        """A tool's error function makes an output of a failure, so this call gets a copy of the tool that notes it."""
        failures: list[Exception] = []
        describe = resolve_function_tool_failure_error_function(self.own)

        def note(context: RunContextWrapper[Json], error: Exception) -> Json:
            failures.append(error)
            return describe and describe(context, error)

        tool = set_function_tool_failure_error_function(copy.copy(self.own), note)
        run.tool_arguments = json.dumps(args, default=str)
        value = await tool.on_invoke_tool(run, run.tool_arguments)
        return Output(value, failed=bool(failures))


def _schema(tool: FunctionTool) -> Json:
    """`function_tool` keeps the model that parses a tool's arguments in a closure. Other tools have none."""
    invoke = getattr(tool.on_invoke_tool, "_invoke_tool_impl", None)
    schema = inspect.getclosurevars(invoke).nonlocals.get("schema") if inspect.isfunction(invoke) else None
    return getattr(schema, "params_pydantic_model", tool.params_json_schema)


def _place(run: RunContextWrapper[Json], call: str) -> tuple[int, str]:
    """Each call has a context of its own, which shares the run's `usage`."""
    return id(run.usage), call


async def _awaited(value: Json) -> Json:
    return await value if inspect.isawaitable(value) else value
