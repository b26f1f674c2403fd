"""Does the steps of ../../scenarios, one to a line. Given `async`, it uses AsyncHarness and an async tool."""

import asyncio
import inspect
import os
import sys
from collections.abc import Callable

import bridle_client as bridle
from bridle_client.types import Json

ASYNC = sys.argv[1:] == ["async"]


class ToolFailure(Exception):
    pass


def snake(fields: dict[str, Json]) -> dict[str, Json]:
    return {name.replace("Key", "_key").replace("Content", "_content"): value for name, value in fields.items()}


# A child for each working directory, since a harness keeps the one that it was made in.
children: dict[str, bridle.Harness | bridle.AsyncHarness] = {}


def connect(o: dict[str, Json]) -> bridle.Harness | bridle.AsyncHarness:
    kind = bridle.AsyncHarness if ASYNC else bridle.Harness
    if "child" not in o:
        return kind(o["server"], o["apiKey"], timeout=o.get("timeoutMs", 60_000) / 1000, retries=o.get("retries", 0))
    if os.getcwd() not in children:
        children[os.getcwd()] = kind(retries=0, **o["child"])
    return children[os.getcwd()]


def perform(o: dict[str, Json], ran: list[Json]) -> Json:
    os.chdir(o.get("from", "."))
    harness = connect(o)
    intent = snake(o.get("intent", {}))
    wait, explain = o.get("waitMs", 0) / 1000, o.get("explain", False)
    signer, reason = bridle.ssh_key(o["sshKey"]), o.get("reason", "")

    def tool(**args: Json) -> Json:
        ran.append(args)
        if "fails" in o:
            raise ToolFailure(o["fails"])
        return o.get("returns")

    async def async_tool(**args: Json) -> Json:
        return tool(**args)

    def call() -> Json:
        args = intent.pop("args")
        return harness.wrap_tool(**intent, wait=wait)(async_tool if ASYNC else tool)(**args)

    def answer() -> Json:
        signed = bridle.sign_approval(
            o["request"], o["verdict"], signer, reason=reason, correction=o.get("correction", ...)
        )
        return getattr(harness, o["verdict"])(o["request"]["id"], signed)

    def answer_change() -> Json:
        step_up = bridle.sign_policy_change_step_up(o["change"], o["verdict"], signer, reason=reason)
        return getattr(harness, o["verdict"] + "_policy_change")(o["change"]["id"], step_up)

    steps: dict[str, Callable[[], Json]] = {
        "call": call,
        "answer": answer,
        "answerChange": answer_change,
        "guard": lambda: harness.guard(**intent, wait=wait, explain=explain),
        "check": lambda: harness.check(**intent, explain=explain),
        "observe": lambda: harness.observe(**o["event"]),
        "report": lambda: harness.report(o["decision"], o["outcome"]),
        "execute": lambda: harness.execute(**snake(o["execution"])),
        "inEffect": lambda: harness.policies_in_effect(o["action"]),
        "approvals": lambda: harness.approvals(o["status"]),
        "approval": lambda: harness.approval(o["id"]),
        "propose": lambda: harness.propose_policy_change(**snake(o["proposal"])),
        "changes": lambda: harness.policy_changes(o["status"]),
        "freeze": lambda: harness.freeze(o["agent"], reason),
        "unfreeze": lambda: harness.unfreeze(o["agent"], reason),
        "snapshot": lambda: harness.snapshot(),
        "runTask": lambda: harness.run_task(o["task"], o["input"]),
        "getRun": lambda: harness.get_run(o["id"]),
        "validate": lambda: harness.validate(o["task"], o["output"], input=o["input"]),
    }
    within = o.get("within", {})
    with bridle.session(within.get("session"), user=within.get("user"), context=within.get("context")):
        value = steps[o["do"]]()
        assert inspect.iscoroutine(value) == ASYNC
        return asyncio.run(value) if ASYNC else value


for line in sys.stdin.buffer:
    result: dict[str, Json] = {"ran": []}
    try:
        result["value"] = perform(bridle.parse_json(line.decode()), result["ran"])
    except (ToolFailure, bridle.HarnessError) as error:
        name = type(error).__name__
        result["error"] = vars(error) | {"name": name, "failure": None, "message": str(error)}
    sys.stdout.buffer.write(bridle.dump_json(result).encode() + b"\n")
    sys.stdout.flush()
