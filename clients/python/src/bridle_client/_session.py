"""A run whose steps are the program's own. The child makes the model calls, the checks and the repairs."""

from __future__ import annotations

import threading
from typing import Literal, TypeVar, overload

from ._agent import conversation
from ._base import LONGEST_RUN, Base
from ._errors import HarnessError, ValidationFailed
from ._http import encode, plain, read_answer
from ._tasks import Result, as_json, completed, parse
from ._threads import in_thread
from .types import Json, Run

T = TypeVar("T")

NO_CHILD = "a session needs a harness with its own spec; with a server, use run and validate"


class Steps:
    """What Session and AsyncSession share. It is one request, in which the child asks for each step in turn."""

    def __init__(self, harness: Base, task: str, input: Json, user: str | None) -> None:
        if not harness._child:
            raise HarnessError("bad_input", NO_CHILD)
        self._child, self._types, self._task = harness._child, harness._types, task
        given = None if input is None else self._types.input(task, input)
        body = encode("request", {"task": task}, input=given, user=conversation({"user": user})["user"])
        self._answers = self._types.answers()
        self._request = harness._child.converse("/sessions", body, harness._http.timeout + LONGEST_RUN, self._answers)
        self._turn = threading.Lock()
        self._open = False
        self._failure: HarnessError | None = None
        self._run: Run | None = None

    @property
    def result(self) -> Result[Json]:
        """How the run ended, once its block has been left. Its output is that of the latest step, as JSON."""
        if self._run is None:
            raise HarnessError("bad_input", "the session has not ended")
        return Result.of(self._run, self._run.get("output"))

    def _begin(self) -> None:
        self._send(None)
        if self._run:
            completed(self._run)

    def _generate(self, input: Json, prompt: str | None, output: Json) -> Json:
        given = as_json(input) if prompt is not None or input is None else self._types.input(self._task, input)
        return self._step(plain("step", {"do": "generate"}, input=given, prompt=prompt), output)

    def _validate(self, what: str, value: Json, output: Json) -> Json:
        if what != "output":
            raise HarnessError("bad_input", 'a session validates "output" alone; an input is checked by generate')
        return self._step(plain("step", {"do": "validate", "value": as_json(value)}), output)

    def _step(self, step: dict[str, Json], output: Json) -> Json:
        with self._turn:
            if not self._open:
                raise HarnessError("bad_input", "a session's steps go inside its `with` block")
            self._answers.update(self._types.answers(output))
            told = self._send(step | {"typed": output is not None})
            error = told.get("error")
            if not error:
                self._failure = None
                return parse(output or self._types.output(self._task), told["output"])
            invalid = error["code"] == "validation_failed"
            self._failure = (ValidationFailed if invalid else HarnessError)(error["code"], error["message"])
            raise self._failure

    def _end(self, raised: BaseException | None) -> None:
        with self._turn:
            if self._open:
                self._send({"do": "end" if raised is None or raised is self._failure else "fail"})
        if self._run and raised is None and self._failure is None:
            completed(self._run)  # A freeze or middleware has stopped it at its end.

    def _send(self, step: Json) -> Json:
        """Returns how a step went. The request ends with the run, or if this raises."""
        self._open = False
        try:
            told = self._request.send(step)
        except StopIteration as ended:
            self._run = read_answer(self._child.name, "/sessions", "runId", *ended.value)
            return self._run
        self._open = True
        return told


class Session(Steps):
    """One run, with one budget and one trace. It ends as its latest step did."""

    def __enter__(self) -> Session:
        self._begin()
        return self

    def __exit__(self, _kind: object, raised: BaseException | None, _traceback: object) -> None:
        self._end(raised)

    @overload
    def generate(self, input: Json = None, *, prompt: str | None = None, output: type[T]) -> T: ...
    @overload
    def generate(self, input: Json = None, *, prompt: str | None = None) -> Json: ...
    def generate(self, input: Json = None, *, prompt: str | None = None, output: Json = None) -> Json:
        """Asks the model, with repairs, and raises ValidationFailed if they do not help.

        The input defaults to the session's, and the prompt and the type of output to its task's.
        """
        return self._generate(input, prompt, output)

    @overload
    def validate(self, what: Literal["output"], value: Json, *, output: type[T]) -> T: ...
    @overload
    def validate(self, what: Literal["output"], value: Json) -> Json: ...
    def validate(self, what: Literal["output"], value: Json, *, output: Json = None) -> Json:
        """Puts a value from elsewhere to the same checks, with no repair. Text is read as a model's answer is."""
        return self._validate(what, value, output)


class AsyncSession(Steps):
    """Session for asyncio. Steps that are started together take turns, and cancelling one ends the run."""

    async def __aenter__(self) -> AsyncSession:
        await in_thread(self._begin)
        return self

    async def __aexit__(self, _kind: object, raised: BaseException | None, _traceback: object) -> None:
        await in_thread(lambda: self._end(raised), owed=True)

    @overload
    async def generate(self, input: Json = None, *, prompt: str | None = None, output: type[T]) -> T: ...
    @overload
    async def generate(self, input: Json = None, *, prompt: str | None = None) -> Json: ...
    async def generate(self, input: Json = None, *, prompt: str | None = None, output: Json = None) -> Json:
        """As Session.generate."""
        return await in_thread(lambda: self._generate(input, prompt, output))

    @overload
    async def validate(self, what: Literal["output"], value: Json, *, output: type[T]) -> T: ...
    @overload
    async def validate(self, what: Literal["output"], value: Json) -> Json: ...
    async def validate(self, what: Literal["output"], value: Json, *, output: Json = None) -> Json:
        """As Session.validate."""
        return await in_thread(lambda: self._validate(what, value, output))
