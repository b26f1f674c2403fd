"""Rules, sessions and middleware, with no server."""

import asyncio
import gc
import json
import subprocess
from os import environ
from pathlib import Path

import pytest
from pydantic import BaseModel, Field, field_validator

from bridle_client import Harness, HarnessError, Middleware, Objection, Step, ValidationFailed, load, session
from bridle_client.testing import render_trace
from bridle_client.types import Json


class Parcel(BaseModel):
    text: str


class Route(BaseModel):
    by: str
    weight: int = Field(alias="weightKg")
    insured: bool = False

    @field_validator("by")
    @classmethod
    def _lower(cls, by: str) -> str:
        return by.lower()


HEAVY, FINE = {"by": "AIR", "weightKg": 90}, {"by": "sea", "weightKg": 90}
PARCEL = Parcel(text="An anvil.")


@pytest.fixture
def spec(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    monkeypatch.setenv("BRIDLE_DATA", str(tmp_path / "data"))
    (tmp_path / "prompts").mkdir()
    (tmp_path / "prompts/route@1.md").write_text("Route {text}.")
    rules = [
        {"id": "light", "when": "output.by == 'air' && output.weightKg > 30", "message": "too heavy to fly"},
        {"id": "bare", "when": "output.insured", "message": "do not insure it"},
    ]
    content = {
        "apiVersion": "bridle/v1",
        "kind": "Harness",
        "metadata": {"name": "post"},
        "models": {"provider": "scripted", "replies": [{"output": HEAVY}, {"output": FINE}]},
        "tasks": {"route": {"prompt": "route@1", "input": f"{__name__}:Parcel", "output": f"{__name__}:Route"}},
        "budgets": {"per_run": {"max_model_calls": 3}},
        "validation": {"on_failure": "escalate", "rules": rules},
    }
    (tmp_path / "harness.json").write_text(json.dumps(content))
    return tmp_path / "harness.json"


def test_rules_judge_an_answer_with_its_types_defaults_and_conversions(spec: Path) -> None:
    result = Harness(spec=spec).run("route", PARCEL)
    assert (result.output, result.repairs) == (FINE, 1)
    assert "repair 1: too heavy to fly\n" in render_trace(result)


def test_a_session_has_one_budget_and_one_trace(spec: Path) -> None:
    async def main() -> None:
        async with load(spec).session("route", PARCEL) as s:
            gc.collect()
            assert (await s.generate(output=Route)).by == "sea"
            for wrong, reason in ((HEAVY, "too heavy to fly"), ({"by": "sea"}, "weightKg"), ("no JSON", "JSON")):
                with pytest.raises(ValidationFailed, match=reason):
                    await s.validate("output", wrong, output=Route)
            route = Route.model_validate(FINE)
            assert await s.validate("output", route) == await s.validate("output", json.dumps(FINE)) == route
        assert (s.result.ok, s.result.output, s.result.repairs) == (True, FINE, 1)
        with pytest.raises(HarnessError, match="inside its `with` block"):
            await s.generate()

        async with load(spec).session("another") as s:
            for _ in range(2):
                await s.generate("An anvil.", prompt="Route it.", output=Route)
            with pytest.raises(HarnessError, match="max_model_calls"):
                await s.generate("An anvil.", prompt="Route it.", output=Route)
        assert s.result.error
        assert s.result.error.code == s.result.error["code"] == "budget_exceeded"

    asyncio.run(main())


def test_a_session_ends_as_its_latest_step_did(spec: Path) -> None:
    with Harness(spec=spec) as harness:
        with pytest.raises(ValidationFailed), harness.session("route") as s:
            s.validate("output", HEAVY)
        assert s.result.status == "escalated"
        with pytest.raises(KeyError), harness.session("route") as s:
            raise KeyError(s.validate("output", FINE))
        assert (s.result.status, s.result.output) == ("failed", None)
        with pytest.raises(HarnessError, match="input does not fit"), harness.session("route") as s:
            s.generate()
        with pytest.raises(HarnessError, match="frozen"), harness.session("route") as s:
            harness.freeze("post")
    with pytest.raises(HarnessError, match="closed"):
        harness.snapshot()
    with pytest.raises(HarnessError, match="with a server, use run"):
        Harness().session("expense")


def test_middleware_repairs_and_anything_but_none_or_an_objection_blocks(spec: Path) -> None:
    def ends(hook: Json, check: Json) -> tuple[str, str]:
        result = asyncio.run(load(spec, middleware=[Middleware("own", hook, check)]).run("route", PARCEL))
        return result.status.value, result.error.message if result.error else ""

    async def landlocked(step: Step) -> Objection | None:
        assert (step.task, step.input) == ("route", {"text": "An anvil."})
        return Objection("repair", "there is no port") if step.output["by"] == "sea" else None

    assert ends("output.before", landlocked) == ("escalated", "there is no port")
    assert ends("model.before", lambda _: None) == ("completed", "")
    assert ends("run.end", lambda _: Objection("block", "closed")) == ("blocked", "closed")
    for check in (lambda _: True, lambda _: False, lambda step: step.output["by"]):
        assert ends("run.start", check) == ("blocked", "middleware own failed")
    with pytest.raises(HarnessError, match=r"middleware\[0\] needs"):
        ends("output.after", print)


def test_a_run_is_erased_with_its_user(spec: Path) -> None:
    harness = Harness(spec=spec)
    with session(user="ann"):
        runs = [harness.run_task("route", PARCEL), harness.run_task("route", PARCEL, user="bob")]
        with harness.session("route", PARCEL) as s:
            s.generate()
    erase = [environ["BRIDLE_BINARY"], "audit", "erase", "--user", "ann"]
    subprocess.run(erase, env={"BRIDLE_DATA": environ["BRIDLE_DATA"]}, check=True, capture_output=True)
    assert harness.get_run(runs[1]["runId"])
    for run in (runs[0], s.result.run):
        with pytest.raises(HarnessError, match="erased"):
            harness.get_run(run["runId"])
