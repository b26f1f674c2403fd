"""A harness with no server."""

import asyncio
import contextvars
import gc
import json
import os
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import pytest
from pydantic import BaseModel, Field, field_validator

from bridle_client import (
    AsyncHarness,
    Harness,
    HarnessBlocked,
    HarnessError,
    HarnessHeld,
    define_policy,
    detectors,
    load,
)
from bridle_client.testing import render_trace
from bridle_client.types import Decision, Json

SHOP = define_policy({"agent": "shop", "allow": [{"tool": "*"}], "hold": [{"tool": "refund", "approver": "finance"}]})


@pytest.fixture(autouse=True)
def _own_store(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("BRIDLE_DATA", str(tmp_path / "data"))


@pytest.fixture
def traced(tmp_path: Path) -> Path:
    """A binary that notes its process id and then becomes Bridle."""
    binary = tmp_path / "bridle"
    binary.write_text('#!/bin/sh\necho $$ >"$0.pid"\nexec "$BRIDLE_BINARY" "$@"\n')
    binary.chmod(0o700)
    return binary


def pid_of(traced: Path) -> int:
    return int(traced.with_suffix(".pid").read_text())


def test_approve_runs_in_the_callers_thread_and_true_alone_releases() -> None:
    def approve(intent: dict[str, Json], decision: Decision) -> Json:
        assert (threading.current_thread(), decision["approver"]) == (threading.main_thread(), "finance")
        return intent["args"]["answers"][0]

    harness = Harness(policy=SHOP, approve=approve)
    refund: Json = harness.wrap_tool("refund")(lambda answers: "paid")
    assert refund([True]) == "paid"
    for answer in (False, 1, None):
        with pytest.raises(HarnessHeld):
            refund([answer])
    with pytest.raises(HarnessBlocked, match="asking for its approval failed"):
        refund([])
    [released] = harness.audit.replay(lambda record: record["action"] == "allow")
    assert len(released["approvals"]) == 1


def test_an_async_approve_runs_on_the_callers_loop_and_is_cancelled_with_it() -> None:
    mood = contextvars.ContextVar[str]("mood")

    async def main() -> None:
        asked, dropped = asyncio.Event(), asyncio.Event()

        async def approve(intent: dict[str, Json], decision: Decision) -> bool:
            if mood.get() == "slow":
                asked.set()
                try:
                    await asyncio.Event().wait()
                finally:
                    dropped.set()
            return True

        harness = AsyncHarness(policy=SHOP, approve=approve)
        mood.set("slow")
        waiting = asyncio.create_task(harness.guard("refund", {"n": 1}))
        await asked.wait()
        mood.set("quick")
        assert (await harness.guard("refund", {"n": 2}))["action"] == "allow"
        waiting.cancel()
        await dropped.wait()
        assert [record["action"] for record in await harness.audit.replay()] == ["hold", "hold", "allow"]
        await harness.close()

    asyncio.run(main())


def test_a_when_function_decides_and_one_that_fails_never_grants() -> None:
    def answers(intent: dict[str, Json]) -> Json:
        return intent["args"]["answer"]

    harness = Harness(
        policy={
            "allow": [{"tool": "granted", "when": answers}, {"tool": "barred"}],
            "block": [{"tool": "barred", "when": [answers]}],
        }
    )

    def actions(args: Json) -> list[str]:
        return [harness.guard(tool, args)["action"] for tool in ("granted", "barred")]

    assert actions({"answer": True}) == ["allow", "block"]
    assert actions({"answer": False}) == ["block", "allow"]
    with pytest.warns(UserWarning, match="when function returned int"):
        assert actions({"answer": 1}) == ["block", "block"]
    with pytest.warns(UserWarning, match="when function raised KeyError"):
        assert actions(None) == ["block", "block"]


@pytest.mark.parametrize("when", [None, 0, asyncio.sleep, {"when": bool}])
def test_no_condition_is_dropped_silently(when: Json) -> None:
    with pytest.raises(TypeError, match=r"policy.allow\[0\].when"):
        define_policy({"allow": [{"tool": "a", "when": when}]})


def test_faults_are_raised_at_the_start() -> None:
    faulty: Json = {"alow": [], "hold": [{"tool": "a", "when": {"n": {"gtt": 1}}}]}
    with pytest.raises(HarnessError, match=r'"alow".*"allow".*\n.*hold\[0\].*"gtt"'):
        Harness(policy=faulty)
    with pytest.raises(TypeError, match="needs a policy or a spec"):  # BRIDLE_SERVER is no stand-in.
        Harness(policy=None)
    with pytest.raises(TypeError, match="leave out policy"):
        Harness("https://bridle.example.com", policy=SHOP)


def test_verify_finds_a_changed_record(tmp_path: Path) -> None:
    harness = Harness(policy=SHOP, audit_secret=os.urandom(16).hex())
    changed = harness.guard("read")["record"]
    harness.guard("read")
    assert harness.audit.verify()["ok"]
    with closing(sqlite3.connect(tmp_path / "data/bridle.db")) as store, store:
        store.execute("UPDATE records SET tool = 'other' WHERE seq = ?", [changed])
    assert harness.audit.verify()["brokenAt"] == changed


def test_a_missing_binary_a_stranger_and_a_dead_child_refuse_every_call(traced: Path) -> None:
    dead = Harness(policy=SHOP, binary=traced)
    os.kill(pid_of(traced), signal.SIGKILL)
    for harness, message in (
        (dead, r"has ended \(status -9\)"),
        (Harness(policy=SHOP, binary="/absent/bridle"), "could not be started.*BRIDLE_BINARY"),
        (Harness(policy=SHOP, binary="echo"), "does not answer as Bridle does"),
    ):
        for _ in range(2):
            with pytest.raises(HarnessBlocked, match=message):
                harness.wrap_tool("read")(lambda: pytest.fail("it ran"))()


def test_a_child_ends_once_nothing_uses_its_harness() -> None:
    before = set(threading.enumerate())
    read: Json = Harness(policy=SHOP).wrap_tool("read")(lambda: "read")
    its_threads = set(threading.enumerate()) - before
    gc.collect()
    assert read() == "read"
    del read
    gc.collect()
    for thread in its_threads:
        thread.join(60)
    assert [thread.is_alive() for thread in its_threads] == [False, False]


PROGRAM = """
import atexit, os, signal, sys, time
from bridle_client import Harness

atexit.register(lambda: print("at exit", harness.guard("read")["action"]))
harness = Harness(policy={"defaultAction": "allow"}, binary=sys.argv[1])
try:
    print("ready", flush=True)
    time.sleep(600)
except KeyboardInterrupt:
    pass
"""


@pytest.mark.parametrize(("sent", "said"), [(signal.SIGINT, "at exit allow\n"), (signal.SIGKILL, "")])
def test_the_child_outlives_ctrl_c_and_ends_with_its_parent(traced: Path, sent: int, said: str) -> None:
    handling = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"  # A background job ignores it.
    command = [sys.executable, "-c", handling + PROGRAM, str(traced)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as parent:
        assert parent.stdout
        assert parent.stdout.readline() == "ready\n"
        os.killpg(parent.pid, sent)
        assert parent.communicate(timeout=60) == (said, "")  # This waits for the child, which has the same stderr.


FORKING = """
import os
from bridle_client import Harness

budget = {"calls": {"limit": 30, "per": "day"}}
own = {"tool": "*", "when": lambda call: call["id"] == str(os.getpid())}
harness = Harness(policy={"allow": [own], "budgets": budget})
(told, tell), (released, release) = os.pipe(), os.pipe()
forked = os.fork() == 0
allowed = sum(harness.guard("read", id=str(os.getpid()))["action"] == "allow" for _ in range(20))
if forked:
    os.write(tell, bytes([allowed]))
    os.close(release)
    os.read(released, 1)
else:
    allowed += os.read(told, 1)[0]
    harness.close()  # The forked process lives, and must not keep this child's input open.
    print(allowed)
"""


def test_a_forked_process_has_its_own_child_on_the_same_store() -> None:
    assert subprocess.run([sys.executable, "-c", FORKING], capture_output=True, timeout=60).stdout == b"30\n"


def test_the_detectors_count_as_strings_do() -> None:
    text = "😀 é 4242 4242 4242 4242, ann@shop.example"
    found = detectors.detect_pii(text)
    assert [text[f["start"] : f["end"]] for f in found] == ["4242 4242 4242 4242", "ann@shop.example"]
    assert detectors.redact(text) == "😀 é [REDACTED:card], [REDACTED:email]"
    assert detectors.redact(text, found[1:]) == "😀 é 4242 4242 4242 4242, [REDACTED:email]"
    assert detectors.detect_secrets(text) == []


class Order(BaseModel):
    placed: datetime = Field(alias="placedAt")


class Price(BaseModel):
    amount: Decimal

    @field_validator("amount")
    @classmethod
    def _has_cents(cls, amount: Decimal) -> Decimal:
        if amount % 1 == 0:
            raise ValueError("give the cents")
        return amount


def test_a_tasks_types_are_pydantic_models_whose_validators_lead_to_a_repair(tmp_path: Path) -> None:
    (tmp_path / "prompts").mkdir()
    (tmp_path / "prompts/ask@1.md").write_text("Answer.")
    spec = tmp_path / "harness.json"
    models = {"provider": "scripted", "replies": [{"output": {"amount": 77}}, {"output": {"amount": "12.50"}}]}
    tasks = {
        "named": {"prompt": "ask@1", "input": "Order", "output": f"{__name__}:Price"},
        "untyped": {"prompt": "ask@1"},
    }
    head = {"apiVersion": "bridle/v1", "kind": "Harness", "metadata": {"name": "prices"}}
    spec.write_text(json.dumps(head | {"models": models, "tasks": tasks}))

    result = asyncio.run(load(spec, types={"Order": Order}).run("named", Order(placedAt=datetime(2026, 3, 1))))
    assert (result.ok, result.status.value, result.output) == (True, "completed", {"amount": "12.50"})
    assert result.value == Price(amount=Decimal("12.50"))
    assert "harness.validation (repair): repair 1: amount: Value error, give the cents\n" in render_trace(result)
    assert "77" not in render_trace(result)

    harness = Harness(spec=spec, types={"Order": Order})
    assert harness.run("untyped", "text", output=Price).value.amount == Decimal("12.50")
    with pytest.raises(HarnessError, match="placedAt: Field required"):
        harness.run("named", {})
    never = harness.run("untyped", "text", output=Order)
    assert (never.ok, never.output) == (False, None)
    with pytest.raises(HarnessError, match="placedAt"):
        _ = never.value
    with pytest.raises(HarnessError, match="no schema for Order"):
        Harness(spec=spec)
