import asyncio
import inspect
import os
import threading
import time
import traceback
from collections.abc import AsyncIterator, Callable, Generator
from types import SimpleNamespace

import pytest
from conftest import Sent

from bridle_client import (
    AsyncHarness,
    Harness,
    HarnessBlocked,
    HarnessError,
    HarnessUnrecorded,
    _agent,
    sign_approval,
    ssh_key,
)
from bridle_client._http import Http
from bridle_client.types import Json

harness = Harness()


def until(condition: Callable[[], Json]) -> Json:
    for _ in range(1000):
        if value := condition():
            return value
        time.sleep(0.02)
    pytest.fail("it never happened")


def pending(lead: Harness, tool: str) -> list[str]:
    return [request["id"] for request in lead.approvals("pending") if request["tool"] == tool]


def approve(lead: Harness, id: str) -> None:
    lead.approve(id, sign_approval(lead.approval(id), "approve", ssh_key(os.environ["LEAD_SSH_KEY"])))


def outcomes(sent: Sent) -> list[str]:
    return [body["outcome"] for body in sent["/outcomes"]]


def test_the_loop_runs_during_a_wait_and_a_change_to_the_arguments_changes_nothing(lead: Harness) -> None:
    @harness.wrap_tool("stock.move", wait=30)
    async def move(items: list[str]) -> list[str]:
        return items

    async def main() -> None:
        items = ["judged"]
        call = asyncio.create_task(move(items))
        [id] = await asyncio.to_thread(until, lambda: pending(lead, "stock.move"))
        items.append("added")
        approve(lead, id)
        assert await call == ["judged"]

    assert inspect.iscoroutinefunction(move)
    asyncio.run(main())


def test_many_waits_starve_nothing_and_cancelling_them_leaves_approvals_unspent(lead: Harness) -> None:
    @harness.wrap_tool("stock.drop", wait=200)
    async def drop(shelf: int) -> None:
        pytest.fail("the tool ran")

    async def main() -> None:
        calls = [asyncio.create_task(drop(shelf)) for shelf in range(110)]  # More than a page of the list.
        await asyncio.to_thread(until, lambda: len(pending(lead, "stock.drop")) == 110)
        assert (await AsyncHarness().guard("order.lookup"))["action"] == "allow"
        for call in calls:
            call.cancel()
        assert {type(end) for end in await asyncio.gather(*calls, return_exceptions=True)} == {asyncio.CancelledError}

    before = set(threading.enumerate())
    asyncio.run(main())
    until(lambda: set(threading.enumerate()) <= before)
    id = pending(lead, "stock.drop")[0]
    approve(lead, id)
    assert harness.guard("stock.drop", lead.approval(id)["call"]["args"])["action"] == "allow"


def test_a_tool_that_is_cancelled_twice_still_has_its_outcome_reported(sent: Sent) -> None:
    class Slow:
        running = asyncio.Event()

        async def __call__(self) -> None:
            self.running.set()
            await asyncio.sleep(60)

    async def main() -> None:
        call = asyncio.create_task(harness.wrap_tool("order.lookup")(Slow())())
        await Slow.running.wait()
        for _ in range(2):
            assert call.cancel()
            await asyncio.sleep(0)
        await asyncio.wait([call])
        assert call.cancelled()

    asyncio.run(main())
    assert until(lambda: outcomes(sent)) == ["unknown"]


def test_a_long_wait_takes_several_requests(monkeypatch: pytest.MonkeyPatch) -> None:
    waits: list[int] = []
    send = Http.send

    def without_waiting(self: Http, path: str, field: str, *more: Json) -> Json:
        route, _, wait = path.partition("?wait=")
        waits.append(int(wait.removesuffix("ms")))
        return send(self, route, field, *more)

    monkeypatch.setattr(Http, "send", without_waiting)
    monkeypatch.setattr(_agent, "time", SimpleNamespace(monotonic=lambda: sum(waits) / 1000))
    assert harness.guard("stock.count", wait=500)["action"] == "hold"
    assert waits == [240_000, 240_000, 20_000]


@pytest.mark.parametrize(
    ("failure", "outcome"), [(KeyError, "failed"), (TimeoutError, "unknown"), (SystemExit, "unknown")]
)
def test_a_failure_is_raised_as_it_is(failure: type[BaseException], outcome: str, sent: Sent) -> None:
    @harness.wrap_tool("order.lookup")
    def fail() -> None:
        raise failure

    with pytest.raises(failure):
        fail()
    assert outcomes(sent) == [outcome]


@pytest.mark.parametrize(
    ("result", "text"),
    [
        ("half \ud83d", "half ?"),
        (b"\xff", "\ufffd"),
        ({1: {2}}, '{"1":[2]}'),
        ({1: 2, "1": 3}, "{1: 2, '1': 3}"),
        (range(2), "range(0, 2)"),
    ],
    ids=ascii,
)
def test_a_result_of_any_type_is_reported_and_returned_as_it_is(result: Json, text: str, sent: Sent) -> None:
    assert harness.wrap_tool("order.lookup")(lambda: result)() is result
    assert sent["/events"][0]["text"] == text


def test_a_result_that_cannot_be_sent_taints_its_session() -> None:
    with pytest.raises(HarnessError, match="NaN"):
        harness.observe("result", "", session="unsent", args={"n": float("nan")})
    assert harness.guard("mail.send", {"to": "desk@shop.example"}, session="unsent")["code"] == "untrusted_source"


def pages() -> Generator[str, None, None]:
    yield from ("one", "two")


async def async_pages() -> AsyncIterator[str]:
    for page in pages():
        yield page


def test_a_generators_items_are_reported_before_they_are_read(sent: Sent) -> None:
    read, async_read = harness.wrap_tool("mail.read")(pages), harness.wrap_tool("mail.read")(async_pages)
    assert inspect.isgeneratorfunction(read)
    assert inspect.isasyncgenfunction(async_read)

    async def main() -> list[Json]:
        return [(page, sent["/events"][-1]["text"]) async for page in async_read()]

    assert [(page, sent["/events"][-1]["text"]) for page in read()] == [("one", "one"), ("two", "two")]
    assert asyncio.run(main()) == [("one", "one"), ("two", "two")]
    unfinished = read()
    next(unfinished)
    unfinished.close()
    assert outcomes(sent) == ["succeeded", "succeeded", "unknown"]
    with pytest.raises(HarnessBlocked):
        next(harness.wrap_tool("db.drop")(pages)())


@pytest.mark.parametrize("lazy", [pages, async_pages, lambda: asyncio.sleep(0)])
def test_a_result_that_is_yet_to_come_is_refused(lazy: Callable[[], Json], sent: Sent) -> None:
    with pytest.raises(TypeError, match="would go unreported"):
        harness.wrap_tool("mail.read")(lambda: lazy())()
    assert outcomes(sent) == ["unknown"]


def test_what_the_session_was_not_told_of_is_withheld(monkeypatch: pytest.MonkeyPatch, sent: Sent) -> None:
    def deaf(*_: Json) -> None:
        raise HarnessError("unavailable", "no answer")

    words = "an outsider's words"

    def fail() -> None:
        raise ValueError(words)

    monkeypatch.setattr(_agent, "observe", deaf)
    with pytest.raises(HarnessUnrecorded) as caught:
        harness.wrap_tool("mail.read")(fail)()
    assert caught.value.failure is None
    assert words not in "".join(traceback.format_exception(caught.value))
    with pytest.raises(HarnessUnrecorded):
        next(harness.wrap_tool("mail.read")(pages)())
    assert outcomes(sent) == ["failed", "unknown"]
