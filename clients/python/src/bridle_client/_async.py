from __future__ import annotations

import functools
import os
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeVar, cast, overload

from . import types as t
from ._audit import AsyncAudit
from ._base import Base
from ._harness import Harness
from ._tasks import Result
from ._threads import in_thread

if TYPE_CHECKING:
    from typing_extensions import Unpack

P = ParamSpec("P")
R = TypeVar("R")


def _awaited(
    method: Callable[Concatenate[Harness, P], R],
) -> Callable[Concatenate[Base, P], Coroutine[object, object, R]]:
    @functools.wraps(method)
    async def awaited(self: Base, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await in_thread(lambda: method(cast(Harness, self), *args, **kwargs))  # Each needs just Base.

    return awaited


class AsyncHarness(Base):
    """Harness for asyncio. No method blocks the loop, and cancelling one ends its request."""

    @property
    def audit(self) -> AsyncAudit:
        return AsyncAudit(self)

    @overload
    async def run(self, task: str, input: t.Json, *, output: type[R]) -> Result[R]: ...
    @overload
    async def run(self, task: str, input: t.Json) -> Result[t.Json]: ...
    async def run(self, task: str, input: t.Json, *, output: t.Json = None) -> Result[t.Json]:
        """As Harness.run."""
        return await in_thread(lambda: self._types.result(self._run(task, input, output), output))

    close = _awaited(Harness.close)
    guard = _awaited(Harness.guard)
    check = _awaited(Harness.check)
    observe = _awaited(Harness.observe)
    report = _awaited(Harness.report)
    execute = _awaited(Harness.execute)
    policies_in_effect = _awaited(Harness.policies_in_effect)
    approvals = _awaited(Harness.approvals)
    approval = _awaited(Harness.approval)
    approve = _awaited(Harness.approve)
    reject = _awaited(Harness.reject)
    propose_policy_change = _awaited(Harness.propose_policy_change)
    policy_changes = _awaited(Harness.policy_changes)
    policy_change = _awaited(Harness.policy_change)
    approve_policy_change = _awaited(Harness.approve_policy_change)
    reject_policy_change = _awaited(Harness.reject_policy_change)
    freeze = _awaited(Harness.freeze)
    unfreeze = _awaited(Harness.unfreeze)
    snapshot = _awaited(Harness.snapshot)
    run_task = _awaited(Harness.run_task)
    get_run = _awaited(Harness.get_run)
    validate = _awaited(Harness.validate)


def load(spec: str | os.PathLike[str], **settings: Unpack[t.ChildSettings]) -> AsyncHarness:
    """Returns a harness for the tasks of a `harness.yaml`, with no server. It is AsyncHarness(spec=spec)."""
    return AsyncHarness(spec=spec, **settings)
