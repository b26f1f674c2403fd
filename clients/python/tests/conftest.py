"""../../scenarios starts a server for these tests, and names it in the environment."""

import os
from collections import defaultdict
from typing import TypeAlias

import pytest

from bridle_client import Harness, parse_json
from bridle_client._http import Http
from bridle_client.types import Json

Sent: TypeAlias = dict[str, list[Json]]


@pytest.fixture
def lead() -> Harness:
    return Harness(api_key=os.environ["LEAD_API_KEY"])


@pytest.fixture
def sent(monkeypatch: pytest.MonkeyPatch) -> Sent:
    """The bodies that the server has taken, by path."""
    bodies: Sent = defaultdict(list)
    send = Http.send

    def noting(self: Http, path: str, field: str, body: bytes | None = None, *more: Json) -> Json:
        answer = send(self, path, field, body, *more)
        bodies[path.partition("?")[0]].append(parse_json(body.decode()) if body else None)
        return answer

    monkeypatch.setattr(Http, "send", noting)
    return bodies
