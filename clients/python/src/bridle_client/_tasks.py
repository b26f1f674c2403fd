"""The types of tasks' inputs and outputs, and a run's result. Pydantic is imported once a type is used."""

from __future__ import annotations

import contextlib
import functools
import importlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING, Generic, TypeVar

from . import types as t
from ._errors import HarnessError
from ._http import Answers
from ._json import dump_json

if TYPE_CHECKING:
    from pydantic import TypeAdapter

T = TypeVar("T")


class Status(str, Enum):
    COMPLETED = "completed"
    BLOCKED = "blocked"
    ESCALATED = "escalated"
    FAILED = "failed"


@dataclass(frozen=True)
class Result(Generic[T]):
    """How a run ended. `output` is its answer as JSON, and `run` all that Bridle said of it."""

    status: Status
    output: t.Json
    error: t.RunError | None
    run: t.Run = field(repr=False)
    _value: t.Json = field(repr=False)

    @property
    def ok(self) -> bool:
        return self.status is Status.COMPLETED

    @property
    def value(self) -> T:
        """The output as its type has parsed it. Unless the run is `ok`, this raises an error that has the `run`."""
        completed(self.run)
        value: T = self._value
        return value


def completed(run: t.Run) -> t.Run:
    if run.get("status") == "completed":
        return run
    error = run.get("error") or {"code": "unavailable", "message": "the run did not complete"}
    raise HarnessError(error["code"], error["message"], run=run)


class Misfit(Exception):
    """Says where a value does not fit a type, and has no value in it."""


class TaskTypes:
    def __init__(self, given: Mapping[str, t.Json]) -> None:
        self._given = dict(given)
        self._named: dict[tuple[str, str], t.Json] = {}
        """The types that the spec's tasks have turned out to name, by task and side."""

    def answers(self, wanted: t.Json = None) -> Answers:
        """Returns what answers the child's questions, for a request that may want its own type of output."""

        def schema(question: t.Json) -> t.Json:
            kind = self._find(question["name"]) if "name" in question else wanted
            if kind is None:
                return None
            if "name" in question:
                self._named[question["task"], question["side"]] = kind
            return _adapter(kind).json_schema(mode="serialization" if question["side"] == "input" else "validation")

        def fit(question: t.Json) -> str:
            try:
                for kind in {self._named.get((question["task"], "output")), wanted}:
                    _parse(kind, question["output"])
            except Misfit as misfit:
                return str(misfit)
            return ""

        return {"type": schema, "fit": fit}

    def input(self, task: str, value: t.Json) -> t.Json:
        """Returns an input as the task's type writes it, or else as it is."""
        if (kind := self._named.get((task, "input"))) is None:
            return value
        try:
            with _worded():
                return _adapter(kind).dump_python(_adapter(kind).validate_python(value), mode="json", by_alias=True)
        except Misfit as misfit:
            raise HarnessError("bad_input", f"the input does not fit its type: {misfit}") from None

    def result(self, run: t.Run, wanted: type[T] | None) -> Result[T]:
        output, kind = run.get("output"), wanted or self._named.get((run["task"], "output"))
        try:
            value = _parse(kind, output) if run["status"] == "completed" else None
        except Misfit as misfit:
            raise HarnessError("validation_failed", f"the output does not fit its type: {misfit}", run=run) from None
        return Result(Status(run["status"]), output, run.get("error"), run, value)

    def _find(self, name: str) -> t.Json:
        """Returns None for a name that is left to the spec's own `schemas` folder."""
        module, _, member = name.rpartition(":")
        for key in (name, member):
            if key in self._given:
                return self._given[key]
        if not re.fullmatch(r"\w[\w.]*", module):
            return None
        try:
            return getattr(importlib.import_module(module), member)
        except ModuleNotFoundError as error:
            if f"{module}.".startswith(f"{error.name}."):
                return None
            raise


@functools.lru_cache(256)
def _adapter(kind: t.Json) -> TypeAdapter[t.Json]:
    from pydantic import TypeAdapter

    return TypeAdapter(kind)


def _parse(kind: t.Json, output: t.Json) -> t.Json:
    if kind is None:
        return output
    with _worded():
        return _adapter(kind).validate_json(dump_json(output))


@contextlib.contextmanager
def _worded() -> Iterator[None]:
    """Pydantic's own message quotes the value."""
    from pydantic import ValidationError

    try:
        yield
    except ValidationError as error:
        problems = [f"{'.'.join(map(str, fault['loc'])) or '(root)'}: {fault['msg']}" for fault in error.errors()]
        raise Misfit("; ".join(problems)) from None
