from __future__ import annotations

from typing import TYPE_CHECKING, Literal, TypeVar, cast, overload

from . import _agent
from . import types as t
from ._audit import Audit
from ._base import Base
from ._http import segment
from ._session import Session
from ._tasks import Result, completed

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

T = TypeVar("T")


class Harness(Base):
    """Guards tools and runs tasks, through a child process or a server. It is safe to share between threads."""

    @property
    def audit(self) -> Audit:
        return Audit(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends the child, which refuses what is in progress and all that comes later. An exit does so by itself."""
        if self._child:
            self._child.close()

    def guard(
        self,
        tool: str,
        args: t.Json = None,
        *,
        payload: str | None = None,
        explain: bool = False,
        **options: Unpack[t.CallOptions],
    ) -> t.Decision:
        """Asks for a decision, and returns it whatever it is. If none can be had, it raises HarnessBlocked.

        `explain` asks for its `explanation`, which has the values that were read. Keep that from the model.
        """
        return _agent.decide(self._http, "/guard", tool, args, payload, options, explain=explain)

    def check(
        self,
        tool: str,
        args: t.Json = None,
        *,
        payload: str | None = None,
        explain: bool = False,
        **fields: Unpack[t.CallFields],
    ) -> t.Decision:
        """Answers what `guard` would, and waits for nobody. A hold is queued and a block recorded as usual.

        A release is no permit to run, since nothing is spent, charged or recorded for it.
        """
        return _agent.decide(self._http, "/check", tool, args, payload, fields, explain=explain)

    def observe(
        self,
        event: Literal["prompt", "result", "gap"],
        text: str,
        *,
        session: str | None = None,
        user: str | None = None,
        tool: str | None = None,
        args: t.Json = None,
        data: t.Json = None,
        earlier: bool = False,
        id: str | None = None,
    ) -> t.Observation:
        """Reports what the agent is about to see. After an error, keep the text from the model.

        `data` is an object that `remember` reads as the result, where `text` is not the result's JSON.
        A gap, whose `text` is empty, says that some of the session went unreported. `earlier` marks a prompt
        from a history, which vouches for targets and lifts no alarm. So does one whose `id` and `text` are a repeat.
        """
        whose = _agent.conversation({"session": session, "user": user})
        fields = {"id": id, "tool": tool, "args": args, "data": data, "earlier": earlier or None}
        return _agent.observe(self._http, event, text, whose, **fields)

    def report(self, decision: t.Decision, outcome: t.Outcome) -> None:
        """Records how a released call ended."""
        _agent.report(self._http, decision, outcome)

    def execute(
        self,
        action: str,
        parameters: t.Json = None,
        *,
        policy: t.PolicyRef,
        target: str | None = None,
        signals: t.Json = None,
        idempotency_key: str | None = None,
        session: str | None = None,
        user: str | None = None,
        context: t.Json = None,
    ) -> t.Executed:
        """Has the server decide an action and send it to its connector. It raises unless that succeeds."""
        call = {"action": action, "parameters": parameters, "target": target, "signals": signals}
        whose = {"session": session, "user": user, "context": context}
        named = {"name": policy["name"], "version": policy["version"]}
        return _agent.execute(self._http, {**call, **whose, "policy": named, "idempotency_key": idempotency_key})

    def policies_in_effect(self, action: str = "") -> list[t.PolicyInfo]:
        """Lists the policies in effect, or those bound to an action."""
        return self._list("/policies/in-effect", "policies", action=action)

    def approvals(self, status: t.ApprovalStatus | None = None) -> list[t.Approval]:
        """Lists requests, oldest first, without their calls."""
        return self._list("/approvals", "approvals", status=status or "")

    def approval(self, id: str) -> t.Approval:
        """Returns a request with its call, to show to a person and give to `sign_approval`."""
        return cast(t.Approval, self._one("/approvals", id))

    def approve(self, id: str, signed: t.Signed) -> t.Approval:
        return cast(t.Approval, self._post(f"/approvals/{segment(id)}/approve", "status", dict(signed)))

    def reject(self, id: str, signed: t.Signed) -> t.Approval:
        return cast(t.Approval, self._post(f"/approvals/{segment(id)}/reject", "status", dict(signed)))

    def propose_policy_change(
        self, proposed_content: t.Json, *, reason: str, kind: t.ChangeKind = "action_policy", tests: t.Json = None
    ) -> t.Change:
        """Proposes a change, which takes effect when another admin signs it."""
        proposal = {"kind": kind, "reason": reason, "proposedContent": proposed_content}
        change: t.Change = self._post("/changes", "id", proposal, tests=tests)
        return {**change, "pendingPolicyChangeId": change["id"]}

    def policy_changes(self, status: t.ChangeStatus | None = None) -> list[t.Change]:
        """Lists changes of every kind, oldest first."""
        return self._list("/changes", "changes", status=status or "", limit="10")  # Each content may be large.

    def policy_change(self, id: str) -> t.Change:
        return cast(t.Change, self._one("/changes", id))

    def approve_policy_change(self, id: str, step_up: t.Signed) -> t.Change:
        """Puts a change in effect, with a step-up from `sign_policy_change_step_up`."""
        return cast(t.Change, self._post(f"/changes/{segment(id)}/approve", "status", dict(step_up)))

    def reject_policy_change(self, id: str, step_up: t.Signed) -> t.Change:
        return cast(t.Change, self._post(f"/changes/{segment(id)}/reject", "status", dict(step_up)))

    def freeze(self, agent: str, reason: str = "") -> None:
        """Blocks every later call of the agents that a glob matches."""
        self._post(f"/agents/{segment(agent)}/freeze", "ok", {"reason": reason})

    def unfreeze(self, agent: str, reason: str = "") -> None:
        self._post(f"/agents/{segment(agent)}/unfreeze", "ok", {"reason": reason})

    def snapshot(self) -> t.Snapshot:
        """Returns the freezes, the count of decisions and the head of the log."""
        return cast(t.Snapshot, self._get("/status", "checkpoint"))

    @overload
    def run(self, task: str, input: t.Json, *, user: str | None = None, output: type[T]) -> Result[T]: ...
    @overload
    def run(self, task: str, input: t.Json, *, user: str | None = None) -> Result[t.Json]: ...
    def run(self, task: str, input: t.Json, *, user: str | None = None, output: t.Json = None) -> Result[t.Json]:
        """Runs a task of the spec, and returns the result however it ends.

        `output` is the type of its `value`. With no server, an answer that the type refuses is sent back for repair.
        `user` is the person for whom it runs, with whom it is erased. It defaults to the current one.
        """
        return self._types.result(self._run(task, input, user, output), output)

    def session(self, task: str, input: t.Json = None, *, user: str | None = None) -> Session:
        """Returns a run whose steps are yours, for a `with` block. Rules see it as the task of this name.

        It has the prompt, types, model and budget of the spec's task of that name, if any, and else the defaults.
        """
        return Session(self, task, input, user)

    def run_task(self, task: str, input: t.Json, *, user: str | None = None) -> t.Run:
        """`run` with the output as JSON. Unless the run completes, this raises an error that has the `run`."""
        return completed(self._run(task, input, user))

    def get_run(self, id: str) -> t.Run:
        """Returns a run as a person has since answered it, and raises as `run_task` does."""
        return completed(self._get(f"/runs/{segment(id)}", "runId"))

    def validate(self, task: str, output: t.Json, *, input: t.Json = None) -> t.Validation:
        """Checks an answer that was produced elsewhere. One that is not valid is no error: see `valid`."""
        input = None if input is None else self._types.input(task, input)
        return cast(t.Validation, self._post("/validate", "valid", {"task": task, "output": output}, input=input))
