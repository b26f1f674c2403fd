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
from ._values import loosen

if TYPE_CHECKING:
    from pydantic import TypeAdapter

T = TypeVar("T")


class Status(str, Enum):
    COMPLETED = "completed"
    BLOCKED = "blocked"
    ESCALATED = "escalated"
    FAILED = "failed"


class Failure(dict[str, str]):
    """Why a run did not complete. It can also be read by key, as a run's JSON is."""

    @property
    def code(self) -> str:
        return self["code"]

    @property
    def message(self) -> str:
        return self["message"]


@dataclass(frozen=True)
class Result(Generic[T]):
    """How a run ended. `output` is its answer as JSON, and `run` all that Bridle said of it."""

    status: Status
    output: t.Json
    error: Failure | None
    repairs: int
    trace: list[dict[str, t.Json]] = field(repr=False)
    run: t.Run = field(repr=False)
    _value: t.Json = field(repr=False)

    @classmethod
    def of(cls, run: t.Run, value: t.Json) -> Result[T]:
        error = Failure(code=run["error"]["code"], message=run["error"]["message"]) if "error" in run else None
        return cls(Status(run["status"]), run.get("output"), error, run["repairs"], run["trace"], run, value)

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

    def __init__(self, faults: list[dict[str, t.Json]]) -> None:
        super().__init__("; ".join(f"{'.'.join(map(str, f['path'])) or '(root)'}: {f['message']}" for f in faults))
        self.faults = faults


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

        def fit(question: t.Json) -> list[dict[str, t.Json]]:
            try:
                for kind in dict.fromkeys([self.output(question["task"]), wanted]):
                    _parse(kind, question["output"])
            except Misfit as misfit:
                return misfit.faults
            return []

        def parsed(question: t.Json) -> t.Json:
            if (kind := self.output(question["task"]) or wanted) is None:
                return None
            with contextlib.suppress(Misfit):  # A mask has made it so, which the child finds by asking `fit`.
                return loosen(
                    _adapter(kind).dump_python(_parse(kind, question["output"]), by_alias=True, warnings=False)
                )

        return {"type": schema, "fit": fit, "parse": parsed}

    def output(self, task: str) -> t.Json:
        """Returns the type that a task names as its output, or None."""
        return self._named.get((task, "output"))

    def input(self, task: str, value: t.Json) -> t.Json:
        """Returns an input as the task's type writes it, or else as it is."""
        if (kind := self._named.get((task, "input"))) is None:
            return value
        if (
            value.__class__ is not kind
        ):  # Run as a script, the module that the spec names has a second copy of each model.
            value = as_json(value)
        try:
            with _worded():
                return _adapter(kind).dump_python(_adapter(kind).validate_python(value), mode="json", by_alias=True)
        except Misfit as misfit:
            raise HarnessError("bad_input", f"the input does not fit its type: {misfit}") from None

    def result(self, run: t.Run, wanted: type[T] | None) -> Result[T]:
        kind = wanted or self.output(run["task"])
        return Result.of(run, parse(kind, run.get("output"), run) if run["status"] == "completed" else None)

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


def parse(kind: t.Json, output: t.Json, run: t.Run | None = None) -> t.Json:
    try:
        return _parse(kind, output)
    except Misfit as misfit:
        raise HarnessError("validation_failed", f"the output does not fit its type: {misfit}", run=run) from None


def as_json(value: t.Json) -> t.Json:
    """Returns a Pydantic model as it writes itself, with its aliases, and any other value as it is."""
    return value.model_dump(mode="json", by_alias=True, warnings=False) if hasattr(value, "model_dump") else value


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
        raise Misfit([{"path": list(fault["loc"]), "message": fault["msg"]} for fault in error.errors()]) from None
