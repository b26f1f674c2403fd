"""A guard policy in code, and the program's own functions that a child calls on. The binary checks and applies it."""

import contextlib
import inspect
import warnings
from collections.abc import Callable

from ._errors import HarnessError
from ._threads import finish
from ._values import flatten
from .types import Approve, Json, Policy, WhenFunction


def define_policy(policy: Policy) -> Policy:
    """Gives a policy its types. Its faults are raised by the harness, which has the binary load it."""
    pack(policy)
    return policy


def pack(policy: Policy) -> tuple[Json, list[WhenFunction]]:
    """Returns a policy as JSON, in which each `when` function is its index in the list."""
    functions: list[WhenFunction] = []

    def condition(when: Json, place: str) -> Json:
        if isinstance(when, dict | str):
            return when
        if not callable(when) or inspect.iscoroutinefunction(when):
            raise TypeError(f"{place} must be comparisons, an expression, or a function that is not async")
        functions.append(when)
        return len(functions) - 1

    def rule(given: Json, place: str) -> Json:
        return _changed(given, place, {"when": condition, "unless": rule})

    if not isinstance(policy, dict):
        raise TypeError("policy must be a dict, or the path of a file")
    packed = _changed(policy, "policy", dict.fromkeys(("allow", "redact", "hold", "block"), rule))
    return flatten(packed, "policy")[0], functions


def _changed(given: Json, place: str, changes: dict[str, Callable[[Json, str], Json]]) -> Json:
    if not isinstance(given, dict):
        return given
    return given | {key: _each(given[key], f"{place}.{key}", change) for key, change in changes.items() if key in given}


def _each(given: Json, place: str, change: Callable[[Json, str], Json]) -> Json:
    if isinstance(given, list | tuple):
        return [_each(item, f"{place}[{i}]", change) for i, item in enumerate(given)]
    return change(given, place)


def evaluate(functions: list[WhenFunction], question: Json) -> bool | None:
    """Returns None for unknown. The decision then says that the rule's function failed, and a warning says how."""
    intent = question["intent"]
    try:
        holds: object = functions[question["index"]](intent)
        if isinstance(holds, bool):
            return holds
        how = f"returned {type(holds).__name__} and not a bool"
    except BaseException as error:
        how = f"raised {type(error).__name__}"  # Its message may quote the call.
    with contextlib.suppress(Warning):  # As an error it would leave the child waiting.
        warnings.warn(f"a when function {how}, for a call of {intent['tool']}", stacklevel=1)
    return None


def ask(approve: Approve, question: Json) -> bool:
    try:
        answer = approve(question["intent"], question["decision"])
        return (finish(answer) if inspect.isawaitable(answer) else answer) is True
    except Exception as error:
        raise HarnessError("approve_failed", "the call was held, and asking for its approval failed") from error
