import contextlib
import http.client
import os
import random
import re
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from typing import Protocol, TypeAlias, TypeVar
from urllib.parse import quote, urlsplit

from ._errors import HarnessError
from ._json import parse_json, write
from ._machine import Machine
from ._threads import cancellation
from ._values import flatten
from .types import Json

T = TypeVar("T")
MAX_ANSWER = 64 << 20
DAY = 86_400

Answers: TypeAlias = dict[str, Callable[[Json], Json]]
"""What the program answers to each kind of question that a child may ask."""


class AnswerLost(HarnessError):
    """A failure after which the server may or may not have acted."""


class UntriedMask(HarnessError):
    """The server asks whether the tool could take the `masked` arguments. Nothing has been recorded or spent."""

    def __init__(self, detail: str, id: str, masked: Json) -> None:
        super().__init__("untried_mask", detail)
        self.id, self.masked = id, masked


class Transport(Protocol):
    """A server or a child process."""

    name: str

    def exchange(
        self, path: str, body: bytes | None, headers: dict[str, str], limit: float, answers: Answers
    ) -> tuple[int, bytes]:
        """Returns the status and the body of the answer."""


class Http:
    def __init__(self, transport: Transport, timeout: float, retries: int) -> None:
        if not (0 < timeout <= DAY and retries >= 0):
            raise ValueError("timeout must be above 0 and at most a day, and retries at least 0")
        self.transport, self.timeout, self.retries = transport, timeout, retries
        self.machine = Machine()

    def send(
        self,
        path: str,
        field: str,
        body: bytes | None = None,
        extra: float = 0,
        headers: dict[str, str] | None = None,
        answers: Answers | None = None,
    ) -> Json:
        """Sends one request, which may rightly take `extra` seconds. Its answer must be an object that has `field`."""
        status, content = self.transport.exchange(path, body, headers or {}, self.timeout + extra, answers or {})
        return read_answer(self.transport.name, path, field, status, content)

    def retrying(self, attempt: Callable[[bool], T]) -> T:
        """Repeats an attempt that was lost or found the server busy. The caller makes that safe."""
        lost, tries = None, 0
        while True:
            try:
                return attempt(lost is not None)
            except HarnessError as error:
                if error.execution:
                    raise
                failure = error
            if isinstance(failure, AnswerLost):
                lost = failure
            passing = failure is lost or failure.code == "busy"
            pause = 0.25 * 2 ** min(tries, 4) * random.uniform(0.5, 1)
            if tries >= self.retries or not passing or cancellation().wait(pause):
                raise lost or failure  # A later refusal must not hide that an earlier attempt may have got through.
            tries += 1


def read_answer(name: str, path: str, field: str, status: int, content: bytes) -> Json:
    """Returns an answer that has `field`, and raises any other. `name` is its transport's."""
    answer = _read_object(content)
    success = 201 if path == "/changes" else 200  # A proposal is all that is created.
    if status == success and field in answer:
        return answer
    code, detail, result = answer.get("code"), answer.get("detail"), answer.get("result")
    if status < 400 or not isinstance(code, str) or not isinstance(detail, str):
        raise AnswerLost("unavailable", f"{name} answered {status}, and not as Bridle does; check the URL")
    mask = answer.get("mask")
    if code == "untried_mask" and isinstance(mask, dict) and isinstance(mask.get("id"), str):
        raise UntriedMask(detail, mask["id"], mask.get("args"))
    execution: Json = result if isinstance(result, dict) else None
    note = str(answer.get("text")) if answer.get("withheld") else None
    raise (AnswerLost if code == "unavailable" else HarnessError)(code, detail, execution=execution, note=note)


class Server:
    """It follows no redirect, which would carry the key and the decision somewhere that nobody configured."""

    def __init__(self, server: str | None, api_key: str | None, tls: ssl.SSLContext | None) -> None:
        self.server = (os.environ.get("BRIDLE_SERVER", "") if server is None else server).rstrip("/")
        self.url = urlsplit(self.server)
        if not re.fullmatch(r"https?://[\w.:\[\]-]+(/[\w.~%/-]*)?", self.server, re.ASCII) or not self.url.hostname:
            fix = "with no user or query" if self.server else "or give a policy to run with none"
            raise ValueError(f"server, or BRIDLE_SERVER, must be like https://bridle.example.com, {fix}")
        self.api_key = (os.environ.get("BRIDLE_API_KEY", "") if api_key is None else api_key).strip()
        if not re.fullmatch("[!-~]+", self.api_key):
            raise ValueError("api_key, or BRIDLE_API_KEY, must be from `bridle keys add`")
        self.tls = (tls or ssl.create_default_context()) if self.url.scheme == "https" else None
        self.address = self.url.hostname, self.url.port or (443 if self.tls else 80)
        self.name = f"server {self.server}"

    def exchange(
        self, path: str, body: bytes | None, headers: dict[str, str], limit: float, answers: Answers
    ) -> tuple[int, bytes]:
        deadline, cancelled = time.monotonic() + limit, cancellation()
        headers = headers | {"Authorization": f"Bearer {self.api_key}", "Content-Type": "application/json"}
        connection = (
            http.client.HTTPSConnection(*self.address, timeout=limit, context=self.tls)
            if self.tls
            else http.client.HTTPConnection(*self.address, timeout=limit)
        )
        try:
            with contextlib.ExitStack() as stack:
                stack.callback(connection.close)
                connection.connect()
                cancelled.hang_up = _hang_up(connection.sock)
                if cancelled.is_set():
                    raise ConnectionAbortedError("the request was cancelled")
                # A socket's own timeout starts again with every byte.
                timer = threading.Timer(deadline - time.monotonic(), cancelled.hang_up)
                stack.callback(timer.cancel)
                timer.start()
                connection.request("GET" if body is None else "POST", self.url.path + path, body, headers)
                response = stack.enter_context(connection.getresponse())
                content = response.read(MAX_ANSWER + 1)
                if len(content) > MAX_ANSWER or response.length or time.monotonic() >= deadline:
                    raise http.client.HTTPException("its answer was cut short, or is longer than the limit of 64 MiB")
                return response.status, content
        except (OSError, ValueError, http.client.HTTPException) as error:
            if time.monotonic() >= deadline:
                raise HarnessError("unavailable", f"{self.name} did not answer in time") from error
            raise AnswerLost("unavailable", f"{self.name}: {error}") from error


def _hang_up(sock: socket.socket) -> Callable[[], None]:
    def hang_up() -> None:
        with contextlib.suppress(OSError):
            socket.socket.shutdown(sock, socket.SHUT_RDWR)  # An SSLSocket's own would first turn TLS off.

    return hang_up


def _read_object(content: bytes) -> dict[str, Json]:
    """What is not a JSON object reads as an empty one."""
    try:
        value = parse_json(content.decode())
    except (ValueError, ArithmeticError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def encode(name: str, fields: dict[str, Json], **optional: Json) -> bytes:
    """Writes a request's body, without the optional fields that are None."""
    return dump(plain(name, fields, **optional))


def plain(name: str, fields: dict[str, Json], **optional: Json) -> dict[str, Json]:
    """The first half of encode: copies a body as plain JSON."""
    with _as_bad_input():
        return dict(flatten({k: v for k, v in optional.items() if v is not None} | fields, name)[0])


def dump(body: dict[str, Json]) -> bytes:
    """The second half of encode."""
    with _as_bad_input():
        return write(body).encode()


@contextlib.contextmanager
def _as_bad_input() -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        raise HarnessError("bad_input", str(error)) from error


def segment(name: str) -> str:
    """Escapes a name for a path. No escape keeps `.` or `..` from being read as a step."""
    if name in ("", ".", ".."):
        raise HarnessError("bad_input", 'a name or an id must not be empty, "." or ".."')
    return quote(name, safe="")
