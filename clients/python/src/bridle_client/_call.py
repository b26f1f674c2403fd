"""One call of a wrapped tool: its arguments, its release, and the reports that are then owed."""

import contextlib
import inspect
from collections.abc import Callable, Collection
from dataclasses import dataclass

from . import _agent
from ._errors import HarnessBlocked, HarnessError, HarnessUnrecorded, refusal, unjudged
from ._http import Http
from ._result import Shown
from ._values import MISFIT, flatten
from .types import CallOptions, Json


@dataclass(frozen=True)
class Tool:
    http: Http
    name: str
    options: CallOptions
    per_call: Callable[[dict[str, Json]], CallOptions] | None
    unjudged: Collection[str]


class Call:
    """Making one copies the arguments, so that nothing which the caller does later changes what is judged or runs."""

    def __init__(self, tool: Tool, bound: inspect.BoundArguments, passed_on: Collection[str]) -> None:
        bound.apply_defaults()
        self.tool, self.bound = tool, bound
        self.judged = [p for p in bound.signature.parameters.values() if p.name not in passed_on]
        named: dict[str, Json] = {}
        try:
            for p in self.judged:
                given = bound.arguments[p.name] if p.kind is p.VAR_KEYWORD else {p.name: bound.arguments[p.name]}
                if both := named.keys() & given.keys():
                    raise TypeError(f"args.{min(both)} is both a parameter and a further keyword")
                named |= given
            self.args, self.rebuild = flatten(named, "args")
        except TypeError as error:
            raise unjudged(error) from error
        self.options = tool.options.copy()
        if tool.per_call:
            self.options |= tool.per_call(self.rebuild(self.args) | {name: bound.arguments[name] for name in passed_on})
        self.options |= _agent.conversation(self.options)  # A generator may be read on in another.

    def admit(self) -> inspect.BoundArguments:
        """Returns the arguments to run with, or raises."""
        decision = _agent.decide(self.tool.http, "/guard", self.tool.name, self.args, None, self.options, self._fits)
        self.decision = decision
        if not _agent.released(decision):
            raise refusal(decision)
        try:
            args = decision.pop("args") if decision["action"] == "redact" else self.args
            self.bound.arguments.update(self._by_parameter(args))
        except (TypeError, KeyError):  # A server of the first release sends a mask without asking whether it fits.
            with contextlib.suppress(HarnessError):  # That the tool did not run matters more.
                _agent.report(self.tool.http, decision, "failed")
            reasons = [*decision["reasons"], MISFIT]
            raise HarnessBlocked({**decision, "action": "block", "code": "cannot_redact", "reasons": reasons}) from None
        return self.bound

    def _by_parameter(self, args: Json) -> dict[str, Json]:
        """Gives arguments the types that were passed. A mask that does not fit is a TypeError or a KeyError."""
        values = self.rebuild(args)
        return {p.name: values if p.kind is p.VAR_KEYWORD else values.pop(p.name) for p in self.judged}

    def _fits(self, masked: Json) -> bool:
        try:
            self._by_parameter(masked)
        except (TypeError, KeyError):
            return False
        return True

    def show(self, shown: Shown) -> Shown:
        """Tells the session what the model may be about to read, and returns what it may see of that."""
        try:
            seen = _agent.observe(
                self.tool.http, "result", shown.text(), self.options, tool=self.tool.name, args=self.args
            )
        except Exception as error:
            # With these two it was too long to read, and the session has been told so.
            if not (isinstance(error, HarnessError) and error.code in ("bad_input", "too_large")):
                raise HarnessUnrecorded(str(error)) from error
            return shown.screened(error.note, withheld=error.note is not None)
        return shown.screened(seen.get("text"), seen.get("withheld", False))

    def end(self, shown: Shown) -> Shown:
        """Reports the result, if the model may read it, and the outcome. Returns what the model may see."""
        interrupted = not isinstance(shown.failure, Exception | None)
        outcome, unrecorded = shown.outcome, None
        try:
            if shown.fresh and not interrupted:
                shown = self.show(shown)
        except HarnessUnrecorded as error:
            unrecorded = error
        try:
            _agent.report(self.tool.http, self.decision, outcome)
        except HarnessError as error:
            unrecorded = unrecorded or HarnessUnrecorded(str(error), result=shown.result, failure=shown.failure)
        if unrecorded and not interrupted:  # Nothing takes the place of a cancellation or an exit.
            raise unrecorded
        return shown
