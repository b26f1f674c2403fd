from __future__ import annotations

import ssl
from collections.abc import Callable, Collection, Iterator
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from . import types as t
from ._call import Tool
from ._errors import HarnessError
from ._http import Http, Server, encode, segment
from ._local import local_child
from ._tasks import TaskTypes
from ._wrap import F, wrap

if TYPE_CHECKING:
    from typing_extensions import Unpack

LONGEST_RUN = 30 * 60


class Base:
    """What Harness and AsyncHarness share."""

    def __init__(
        self,
        server: str | None = None,
        api_key: str | None = None,
        *,
        timeout: float = 60,
        retries: int = 2,
        tls: ssl.SSLContext | None = None,
        **local: Unpack[t.LocalSettings],
    ) -> None:
        """With a `policy` or a `spec`, starts Bridle as a child process, and raises any fault in them.

        Otherwise it makes no request. `server` and `api_key` default to BRIDLE_SERVER and BRIDLE_API_KEY.
        `timeout` is the seconds that one request may take, beyond any wait that it asks for. `retries` is how often
        one that is safe to repeat is sent again. `tls` replaces the default, such as to trust a private authority.
        """
        if local and (server or api_key or tls):
            raise TypeError(f"a server has its own policy, spec and store; leave out {min(local)}, or the server")
        self._types = TaskTypes(local.get("types") or {})
        self._child = local_child(local, self._types) if local else None
        self._http = Http(self._child or Server(server, api_key, tls), timeout, retries)
        if self._child:
            self._child.process()

    def wrap_tool(
        self,
        tool: str,
        *,
        unjudged: Collection[str] = (),
        per_call: Callable[[dict[str, t.Json]], t.CallOptions] | None = None,
        **options: Unpack[t.CallOptions],
    ) -> Callable[[F], F]:
        """Returns a decorator that puts a function, coroutine or generator behind the guard.

        A refused call raises HarnessBlocked or HarnessHeld. A released one runs on a copy of the arguments that were
        judged, masked if so decided, and its result and outcome are reported. The parameters that `unjudged` names
        are passed on as they are, so none may come from the model. `per_call` is given the arguments by name.
        """
        if not isinstance(tool, str):
            raise TypeError('wrap_tool takes the tool\'s name, as in @harness.wrap_tool("order.refund")')
        return lambda fn: wrap(Tool(self._http, tool, options, per_call, unjudged), fn)

    def _post(self, path: str, field: str, fields: dict[str, t.Json], **optional: t.Json) -> t.Json:
        return self._http.send(path, field, encode("request", fields, **optional))

    def _get(self, path: str, field: str) -> t.Json:
        return self._http.retrying(lambda _: self._http.send(path, field))

    def _one(self, path: str, id: str) -> t.Json:
        found = self._get(f"{path}/{segment(id)}", "id")
        if found["id"] != id:
            raise HarnessError("unavailable", "the server answered about another id")
        return found

    def _run(self, task: str, input: t.Json, output: t.Json = None) -> t.Run:
        body = encode("request", {"task": task, "input": self._types.input(task, input)})
        run: t.Run = self._http.send("/runs", "runId", body, LONGEST_RUN, {}, self._types.answers(output))
        return run

    def _list(self, path: str, field: str, **query: str) -> list[t.Json]:
        return list(self._pages(path, field, **query))

    def _pages(self, path: str, field: str, **query: str) -> Iterator[t.Json]:
        while True:
            page = self._get(f"{path}?{urlencode(query)}", field)
            after = page.get("next")
            advances = after is None or (isinstance(after, int) and after > int(query.get("after", 0)))
            if not isinstance(page[field], list) or not advances:
                raise HarnessError("unavailable", "the server's answer is not a page of a list")
            yield from page[field]
            if after is None:
                return
            query["after"] = str(after)
