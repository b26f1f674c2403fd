import asyncio
import threading
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from decimal import Decimal
from types import MappingProxyType
from typing import NamedTuple

import pydantic
import pytest
from conftest import Sent

from bridle_client import AsyncHarness, Harness, HarnessError, session
from bridle_client.types import Json

harness = Harness()
USERS = ["ann", "bob"]


def test_two_threads_that_share_a_tool_do_not_mix_their_users() -> None:
    both_running = threading.Barrier(2, timeout=30)

    @harness.wrap_tool("booking.lookup")
    def lookup(booking: str) -> Json:
        both_running.wait()
        return {"id": booking, "customer": booking}

    def talk(user: str) -> list[str]:
        with session("threads", user=user):
            lookup(user)
            return [harness.guard("booking.cancel", {"booking": booking})["action"] for booking in USERS]

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(talk, USERS)) == [["allow", "block"], ["block", "allow"]]


def test_two_tasks_that_share_a_tool_do_not_mix_their_users() -> None:
    harness = AsyncHarness()
    running = {user: asyncio.Event() for user in USERS}

    @harness.wrap_tool("booking.lookup")
    async def lookup(booking: str) -> Json:
        running[booking].set()
        for other in running.values():
            await other.wait()
        return {"id": booking, "customer": booking}

    async def talk(user: str) -> list[str]:
        with session("tasks", user=user):
            await lookup(user)
            return [(await harness.guard("booking.cancel", {"booking": booking}))["action"] for booking in USERS]

    async def both() -> list[list[str]]:
        return await asyncio.gather(*map(talk, USERS))

    assert asyncio.run(both()) == [["allow", "block"], ["block", "allow"]]


def test_an_inner_block_keeps_what_it_does_not_give(sent: Sent) -> None:
    context = {"plan": "gold"}
    with session("outer", user="ann", context=context):
        context["plan"] = "changed"
        with session("inner"):
            harness.check("order.lookup")
        with session(user="bob", context={}):
            harness.check("order.lookup")
        harness.check("order.lookup")
    harness.check("order.lookup")
    assert [(body.get("session"), body.get("user"), body.get("context")) for body in sent["/check"]] == [
        ("inner", "ann", {"plan": "gold"}),
        ("outer", "bob", {}),
        ("outer", "ann", {"plan": "gold"}),
        (None, None, None),
    ]


@pytest.mark.parametrize("user", ["ann", None])
def test_a_generators_items_stay_with_the_user_that_it_was_judged_for(user: str | None, sent: Sent) -> None:
    @harness.wrap_tool("order.lookup")
    def pages() -> Json:
        yield from "ab"

    reading = pages()
    with session(user=user):
        next(reading)
    with session(user="bob"):
        list(reading)
    assert [body.get("user") for body in sent["/guard"] + sent["/events"]] == [user] * 3


@dataclass
class Data:
    id: str
    total: Decimal
    handle: object


class Model(pydantic.BaseModel):
    id: str
    total: Decimal
    _cache: int = 0


class Row(NamedTuple):
    id: str
    total: int


@pytest.mark.parametrize(
    "result",
    [
        Data("B-1", Decimal(80), object()),
        Model(id="B-1", total=Decimal(80)),
        Row("B-1", 80),
        OrderedDict(id="B-1", total=80),
        MappingProxyType({"id": "B-1", "total": 80}),
        {"id": "B-1", "total": 80, "tags": {"late"}, "rate": float("nan"), "seats": {1: b"\xff"}, "note": "\ud83d"},
    ],
    ids=lambda result: type(result).__name__,
)
def test_a_result_that_is_not_plain_json_is_remembered(result: Json) -> None:
    with session(type(result).__name__, user="ann"):
        harness.wrap_tool("booking.lookup")(lambda: result)()
        actions = [harness.check("booking.refund", {"booking": "B-1", "amount": n})["action"] for n in (80, 81)]
    assert actions == ["allow", "block"]


def test_a_result_that_contains_itself_is_reported_as_it_prints(sent: Sent) -> None:
    cycle: list[Json] = []
    cycle += [cycle, cycle]
    harness.wrap_tool("order.lookup")(lambda: cycle)()
    assert sent["/events"][0]["text"] == "[[...], [...]]"


def test_a_result_that_cannot_be_sent_counts_against_its_users_session() -> None:
    refund = {"booking": "B-1", "amount": 80}
    with session("unsent", user="ann"):
        harness.observe("result", '{"id":"B-1","total":80}', tool="booking.lookup")
        assert harness.check("booking.refund", refund)["action"] == "allow"
        with pytest.raises(HarnessError, match="NaN"):
            harness.observe("result", "", tool="booking.lookup", data={"total": float("nan")})
        assert harness.check("booking.refund", refund)["action"] == "block"


def test_a_conversation_can_be_resumed_after_a_gap() -> None:
    with session("resumed"):
        assert harness.observe("gap", "")["event"] == "gap"
        assert harness.observe("prompt", "Hello.", earlier=True)["event"] == "prompt"
