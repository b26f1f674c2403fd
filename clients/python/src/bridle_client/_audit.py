from collections.abc import Callable
from typing import TypeAlias

from ._base import Base
from ._child import LONGEST_JOB
from ._errors import HarnessError
from ._threads import in_thread
from .types import AuditRecord, Verification

Keep: TypeAlias = Callable[[AuditRecord], object]


class Audit:
    """The log of a harness with no server, read and verified by the child."""

    def __init__(self, harness: Base) -> None:
        self._harness = harness

    def verify(self) -> Verification:
        """Checks the whole store against its key. A broken log is no error, but an answer that is not `ok`."""
        if not self._harness._child:
            raise HarnessError("bad_input", "a server's log is verified with `bridle audit verify --server URL`")
        report: Verification = self._harness._http.send("/verify", "ok", b"{}", LONGEST_JOB)
        return report

    def replay(self, keep: Keep = lambda _: True) -> list[AuditRecord]:
        """Returns the records of decisions, oldest first: all, or those that `keep` takes."""
        return list(filter(keep, self._harness._pages("/audit/records", "records", type="decision", limit="1000")))


class AsyncAudit:
    """Audit for asyncio."""

    def __init__(self, harness: Base) -> None:
        self._audit = Audit(harness)

    async def verify(self) -> Verification:
        return await in_thread(self._audit.verify)

    async def replay(self, keep: Keep = lambda _: True) -> list[AuditRecord]:
        return await in_thread(lambda: self._audit.replay(keep))
