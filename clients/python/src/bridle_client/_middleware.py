"""Checks in the program's own code, which a child asks at the hooks of a run."""

import inspect
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from ._threads import finish
from .types import Json


@dataclass(frozen=True)
class Step:
    """`output` is there at output.before, and at the run.end of a run that completes."""

    task: str
    input: Json = None
    output: Json = None


@dataclass(frozen=True)
class Objection:
    """`repair` is for output.before. The reason goes into the trace, so keep values out of it."""

    action: Literal["repair", "escalate", "block"]
    reason: str


@dataclass(frozen=True)
class Middleware:
    """Runs after a hook's guardrails and rules. `name` stands for it in the trace.

    `check` returns None to let the run continue, or an Objection. Anything else, or an exception, blocks the run.
    """

    name: str
    hook: Literal["run.start", "input.before", "model.before", "model.after", "output.before", "run.end"]
    check: Callable[[Step], Objection | Awaitable[Objection | None] | None]


def consult(middleware: Sequence[Middleware], question: Json) -> dict[str, str] | None:
    """Returns None for a failure, which is not shown since it may quote a value."""
    try:
        answer = middleware[question.pop("index")].check(Step(**question))
        said = finish(answer) if inspect.isawaitable(answer) else answer
        return {"action": "continue"} if said is None else {"action": said.action, "reason": said.reason}
    except Exception:
        return None
