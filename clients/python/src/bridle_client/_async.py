import functools
from collections.abc import Callable, Coroutine
from typing import Concatenate, ParamSpec, TypeVar, cast

from ._base import Base
from ._harness import Harness
from ._threads import in_thread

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
