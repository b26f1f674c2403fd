"""Bridle as a child process. It takes a server's requests on its standard streams, one frame of JSON to a line."""

import contextlib
import itertools
import json
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from queue import SimpleQueue
from typing import TypeAlias

from ._errors import HarnessError
from .types import Json

NAME = "Bridle's child process"
PACKED = Path(__file__).with_name("bin") / ("bridle.exe" if sys.platform == "win32" else "bridle")

Frame: TypeAlias = dict[str, Json]
Inbox: TypeAlias = SimpleQueue[Frame | HarnessError]

# A child ends when its input does. So a forked process must not keep these open, nor speak on them.
_ends: set[int] = set()
_ends_lock = threading.Lock()


def _reset_after_fork() -> None:
    while _ends:
        os.close(_ends.pop())
    _ends_lock.release()


def _close(*ends: int) -> None:
    with _ends_lock:
        for end in ends:
            _ends.remove(end)
            os.close(end)


def _pipe() -> tuple[int, int]:
    """Returns the ends to read and to write. On Linux, a true pipe could be opened by others through /proc."""
    with _ends_lock:
        if sys.platform == "win32":
            ends = os.pipe()
        else:
            pair = socket.socketpair()
            for end in pair:
                end.setblocking(True)  # whatever the default timeout is
            ends = pair[0].detach(), pair[1].detach()
        _ends.update(ends)
    return ends


def find_binary() -> str:
    return os.environ.get("BRIDLE_BINARY") or (str(PACKED) if PACKED.is_file() else "bridle")


class Process:
    """Its two threads are daemons, so nothing here keeps Python from exiting."""

    def __init__(self, binary: str, cwd: str | None, env: dict[str, str], unbidden: Callable[[Frame], Frame]) -> None:
        """`unbidden` answers a question that belongs to no request, in a thread of its own."""
        self.gone: str | None = None
        """Once this is set, it is the answer to everything. A child is never started again."""
        self._unbidden, self._ids = unbidden, itertools.count(1)
        self._inboxes: dict[int, Inbox] = {}
        self._outbox = SimpleQueue[bytes]()
        self._reader: threading.Thread | None = None
        (its_input, requests), (responses, its_output) = _pipe(), _pipe()
        try:
            # In a session of its own, the child gets no Ctrl-C from the terminal.
            child = subprocess.Popen(
                [binary, "__child"], stdin=its_input, stdout=its_output, cwd=cwd, env=env, start_new_session=True
            )
        except OSError as error:
            fix = "install this platform's wheel, put bridle on the path, or name it in BRIDLE_BINARY"
            self.gone = f"the bridle binary could not be started ({error}); {fix}"
            _close(requests, responses)
            return
        finally:
            _close(its_input, its_output)
        threading.Thread(target=self._write, args=[requests], name="bridle", daemon=True).start()
        self._reader = threading.Thread(target=self._read, args=[responses, child], name="bridle", daemon=True)
        self._reader.start()

    @contextlib.contextmanager
    def request(self) -> Iterator[tuple[int, Inbox]]:
        """Gives a request its id, and the inbox of its frames. An exception cancels it."""
        id, inbox = next(self._ids), Inbox()
        self._inboxes[id] = inbox
        try:
            if self.gone:
                raise HarnessError("unavailable", self.gone)
            yield id, inbox
        except BaseException:
            self.send({"id": id, "cancel": True})
            raise
        finally:
            del self._inboxes[id]

    def send(self, frame: Frame) -> None:
        """Another thread writes it, so that neither Ctrl-C nor a timeout leaves half a line."""
        if not self.gone:
            self._outbox.put(json.dumps(frame).encode() + b"\n")

    def end(self, why: str) -> None:
        """Refuses what is in progress and all that comes later, and closes the child's input."""
        self.gone = self.gone or why
        self._outbox.put(b"")
        for inbox in self._inboxes.copy().values():
            inbox.put(HarnessError("unavailable", self.gone))

    def wait(self) -> None:
        if self._reader:
            self._reader.join()

    def _write(self, end: int) -> None:
        with contextlib.suppress(OSError):  # The reader finds that the child has ended.
            while rest := memoryview(self._outbox.get()):
                while rest:
                    rest = rest[os.write(end, rest) :]
        _close(end)

    def _read(self, end: int, child: subprocess.Popen[bytes]) -> None:
        try:
            for line in _lines(end):
                frame = json.loads(line)
                if not isinstance(frame["body"], str):
                    raise TypeError("it is no frame")
                if "id" not in frame:
                    threading.Thread(target=self._answer, args=[frame], name="bridle", daemon=True).start()
                elif inbox := self._inboxes.get(frame["id"]):
                    inbox.put(frame)
        except Exception:
            self.end(f"{NAME} does not answer as Bridle does; check BRIDLE_BINARY")
        _close(end)
        self.end(f"{NAME} has ended (status {child.wait()}); see its standard error, and make a new harness")

    def _answer(self, question: Frame) -> None:
        self.send(self._unbidden(question))


def _lines(end: int) -> Iterator[bytes]:
    """A buffered file would have a lock, which a fork or an exit could find held."""
    begun = bytearray()
    with contextlib.suppress(ConnectionResetError):
        while part := os.read(end, 1 << 16):
            *whole, rest = part.split(b"\n")
            for line in whole:
                yield bytes(begun + line)
                begun.clear()
            begun += rest


if sys.platform != "win32":
    os.register_at_fork(
        before=_ends_lock.acquire,
        after_in_parent=_ends_lock.release,
        after_in_child=_reset_after_fork,
    )
