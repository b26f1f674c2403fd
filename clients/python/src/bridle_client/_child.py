"""Requests to a child process, which may ask the program's own code questions on the way."""

import os
import threading
import warnings
import weakref
from queue import Empty

from ._errors import HarnessError
from ._http import Answers, read_answer
from ._json import dump_json, parse_json
from ._process import NAME, Frame, Inbox, Process, find_binary
from ._threads import cancellation
from .types import Json

# Opening may migrate a store, and verifying reads all of it.
LONGEST_JOB = 30 * 60


class Child:
    """Each process has its own, on the same store: one that is forked starts another when it first needs it."""

    name = NAME

    def __init__(self, binary: str | None = None, settings: bytes = b"", answers: Answers | None = None) -> None:
        """`settings` open a store. `answers` are for the child's questions, unless a request has its own."""
        self._binary, self._settings, self._answers = binary or find_binary(), settings, answers or {}
        self._cwd, self._env = os.getcwd() if settings else None, dict(os.environ)
        self._processes: dict[int, Process] = {}
        self._starting: dict[int, threading.Lock] = {}
        self._closed = False

    def process(self) -> Process:
        """Starts it if need be, and raises any fault in the settings. One that could not start refuses each request."""
        pid = os.getpid()
        with self._starting.setdefault(pid, threading.Lock()):
            if self._closed:
                raise HarnessError("unavailable", "the harness is closed")
            if pid not in self._processes:
                self._processes[pid] = self._start()
            return self._processes[pid]

    def close(self) -> None:
        self._closed = True
        if process := self._processes.get(os.getpid()):
            process.end("the harness is closed")
            process.wait()

    def exchange(
        self, path: str, body: bytes | None, headers: dict[str, str], limit: float, answers: Answers
    ) -> tuple[int, bytes]:
        return _exchange(self.process(), path, body, headers, limit, self._answers | answers)

    def _start(self) -> Process:
        answers = self._answers  # The process must not keep this object alive.
        process = Process(self._binary, self._cwd, self._env, lambda question: _answer(question, answers))
        unused: Json = weakref.finalize(self, process.end, "the harness is closed")
        unused.atexit = False  # An exit handler may still make calls.
        try:
            if self._settings:
                opened = _exchange(process, "/open", self._settings, {}, LONGEST_JOB, answers)
                for warning in read_answer(NAME, "/open", "warnings", *opened)["warnings"]:
                    warnings.warn(warning, stacklevel=4)
        except BaseException as error:
            if not (process.gone and isinstance(error, HarnessError)):
                process.end("the harness could not be made")
                raise
        return process


def _exchange(
    process: Process, path: str, body: bytes | None, headers: dict[str, str], limit: float, answers: Answers
) -> tuple[int, bytes]:
    method, text = ("GET", "") if body is None else ("POST", body.decode())
    with process.request() as (id, inbox):
        frame = _round(
            process, inbox, {"id": id, "method": method, "path": path, "headers": headers, "body": text}, limit
        )
        while "ask" in frame:
            frame = _round(process, inbox, _answer(frame, answers), limit)
        return frame["status"], frame["body"].encode()


def _round(process: Process, inbox: Inbox, frame: Frame, limit: float) -> Frame:
    """Sends a frame, and waits for the request's next. The limit starts anew, since an answer may take a person."""
    cancelled, given_up = cancellation(), HarnessError("unavailable", "the request was cancelled")
    cancelled.hang_up = lambda: inbox.put(given_up)
    if cancelled.is_set():
        raise given_up
    process.send(frame)
    try:
        heard = inbox.get(timeout=limit)
    except Empty:
        raise HarnessError("unavailable", f"{NAME} did not answer in time") from None
    if isinstance(heard, HarnessError):
        raise heard
    return heard


def _answer(frame: Frame, answers: Answers) -> Frame:
    return {"question": frame["question"], "body": dump_json(answers[frame["ask"]](parse_json(frame["body"])))}
