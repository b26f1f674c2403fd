"""The requests on which a release rests."""

import contextlib
import math
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from typing import Literal
from urllib.parse import urlencode

from ._errors import HarnessError, refusal, unjudged
from ._http import Http, UntriedMask, dump, encode, plain
from ._values import HALF_A_PAIR, flatten
from .types import CallOptions, Decision, Executed, Json, Observation, Outcome

LONGEST_WAIT = 240
LONGEST_CONNECTOR = 60
# A call has one mask if its session is trusted and another if it is not, and its policy may change meanwhile.
MOST_MASKS = 4

_session = ContextVar[str | None]("bridle_session", default=None)
_user = ContextVar[str | None]("bridle_user", default=None)
_context = ContextVar[Json]("bridle_context", default=None)


@contextlib.contextmanager
def session(name: str | None = None, *, user: str | None = None, context: Json = None) -> Iterator[None]:
    """Gives a session, a user and a context to the calls and events within it that have none, in this thread or task.

    What is not given stays as an enclosing block has it. Take `user` and `context` from your own sign-in, never from
    the model. The context is copied, and one that JSON cannot carry is a TypeError.
    """
    given = [(_session, name), (_user, user), (_context, flatten(context, "context")[0])]
    with contextlib.ExitStack() as undo:
        for variable, value in given:
            if value is not None:
                undo.callback(variable.reset, variable.set(value))
        yield


def conversation(own: Mapping[str, Json]) -> CallOptions:
    """Returns the session, user and context of a call or an event: its own, or else the current ones."""
    context = own.get("context")
    return {
        "session": own.get("session") or _session.get(),
        "user": own.get("user") or _user.get(),
        "context": _context.get() if context is None else context,
    }


def released(decision: Decision) -> bool:
    return decision["action"] in ("allow", "redact")


def decide(
    http: Http,
    route: Literal["/guard", "/check"],
    tool: str,
    args: Json,
    payload: str | None,
    options: Mapping[str, Json],
    fits: Callable[[Json], bool] | None = None,
    explain: bool = False,
) -> Decision:
    """`fits` says whether the tool could take masked arguments. With it, the server asks before it releases any."""
    fields: dict[str, Json] = dict(options)
    wait = fields.pop("wait", 0)
    deadline = time.monotonic() + wait
    tried: dict[str, str] = {}

    def ask(_: bool) -> Decision:
        while True:
            asked = time.monotonic()
            extra = min(max(deadline - asked, 0), LONGEST_WAIT)
            query = {"wait": f"{math.ceil(extra * 1000)}ms"} if route == "/guard" else {}
            if explain:
                query["explain"] = "true"
            path = f"{route}?{urlencode(query)}"
            masks = {"Bridle-Masks": urlencode(tried) or "none"} if fits else {}
            try:
                decision: Decision = http.send(path, "action", body, extra, headers | masks)
            except UntriedMask as mask:
                if not fits or mask.id in tried or len(tried) >= MOST_MASKS:
                    raise
                tried[mask.id] = "fits" if fits(mask.masked) else "no"
                continue
            if not _understood(decision, args, payload, recorded=route == "/guard"):
                raise HarnessError("unavailable", "the server's answer is not a decision")
            # A server that answers a hold early is full or stopping, and is not asked again.
            if decision["action"] != "hold" or extra < LONGEST_WAIT or time.monotonic() - asked < extra:
                return decision

    try:
        if not wait >= 0:
            raise HarnessError("bad_input", "wait must be at least 0")
        call = plain("intent", {"tool": tool}, args=args, payload=payload, **_labelled(fields))
        added, headers = http.machine.describe(call)
        body = dump(call | added)
        return http.retrying(ask)
    except HarnessError as error:
        raise unjudged(error) from error


def _labelled(fields: dict[str, Json]) -> dict[str, Json]:
    """With a key, no retry can be released a second time."""
    key = fields.pop("idempotency_key", None) or fields.get("idempotencyKey") or str(uuid.uuid4())
    return {**fields, **conversation(fields), "idempotencyKey": key}


def _understood(decision: Json, args: Json = None, payload: str | None = None, recorded: bool = True) -> bool:
    """A release must have its record, unless it answers a check."""
    match decision:
        case {"reasons": list(reasons)} if not all(isinstance(reason, str) for reason in reasons):
            return False
        case {"action": "hold" | "block", "reasons": list()}:
            return True
        case {"action": "allow" | "redact" as action, "reasons": list()}:
            record = decision.get("record")
            if recorded and not (isinstance(record, int) and record > 0):
                return False
            has_args, has_payload = isinstance(decision.get("args"), dict), isinstance(decision.get("payload"), str)
            return action == "allow" or ((args is None or has_args) and (not payload or has_payload))
    return False


def observe(http: Http, event: str, text: str, whose: CallOptions, **fields: Json) -> Observation:
    session, user = whose["session"], whose["user"]

    def send(body: bytes) -> Observation:
        seen: Observation = http.retrying(lambda _: http.send("/events", "event", body))
        return seen

    try:
        text = HALF_A_PAIR.sub("?", text) if isinstance(text, str) else text
        body = encode("event", {"event": event}, session=session, user=user, **fields, text=text)
    except HarnessError as error:
        if event != "prompt":  # The server counts a result that is bad input against its session, and so is sent one.
            try:
                send(encode("event", {"event": "result"}, session=session, user=user, args="unread"))
            except HarnessError as expected:
                if expected.code != "bad_input":
                    raise
                error.note = expected.note
        raise
    return send(body)


def report(http: Http, decision: Decision, outcome: Outcome) -> None:
    body = encode("report", {"record": decision.get("record", 0), "outcome": outcome})

    def tell(again: bool) -> None:
        try:
            http.send("/outcomes", "ok", body)
        except HarnessError as error:
            if not (again and error.code == "conflict"):  # Else the attempt that seemed lost got through.
                raise

    http.retrying(tell)


def execute(http: Http, fields: dict[str, Json]) -> Executed:
    body = encode("execution", {}, **_labelled(fields))
    lost = False

    def send(again: bool) -> Json:
        nonlocal lost
        lost = again
        return http.send("/execute", "outcome", body, LONGEST_CONNECTOR)

    try:
        done: Executed = http.retrying(send)
        if done["outcome"] == "succeeded" and _understood(done.get("decision")) and released(done["decision"]):
            return done
        raise HarnessError("unavailable", "the server's answer is not an execution")
    except HarnessError as error:
        decision = error.execution.get("decision") if error.execution else None
        # A refusal says that nothing ran, which is not so if the attempt that was lost got through.
        if decision and _understood(decision) and not released(decision):
            if lost and "firstRecord" in decision:
                message = f"the action was released, and the answer lost; its outcome is {decision.get('outcome')}"
                raise HarnessError("replayed", message, execution=error.execution) from None
            raise refusal(decision) from None
        if decision or error.code != "unavailable":
            raise
        raise HarnessError("outcome_unknown", f"the action may have been sent: {error}") from error
