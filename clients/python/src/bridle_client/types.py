"""What the server takes and gives. Its /openapi.json describes each field; answers may gain more."""

from __future__ import annotations

from decimal import Decimal
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict

if TYPE_CHECKING:
    from typing_extensions import NotRequired

Json: TypeAlias = Any
"""A user's JSON value. A number that a float would round is a Decimal."""

Action: TypeAlias = Literal["allow", "redact", "hold", "block"]
Outcome: TypeAlias = Literal["succeeded", "failed", "unknown"]
Verdict: TypeAlias = Literal["approve", "reject"]
ApprovalStatus: TypeAlias = Literal["pending", "approved", "rejected", "spent", "expired"]
ChangeKind: TypeAlias = Literal["action_policy", "guard_policy", "connector", "person", "retention"]
ChangeStatus: TypeAlias = Literal["PENDING_APPROVAL", "APPROVED", "REJECTED"]


class CallFields(TypedDict, total=False):
    """What a call says beside its tool and arguments. Neither `user` nor `context` may come from the model."""

    id: str | None
    agent: str | None
    session: str | None
    user: str | None
    context: Json
    origin: Literal["user", "system", "untrusted_content"] | None
    destination: str | None
    reversible: bool | None
    cost: float | Decimal | None
    cwd: str | None
    idempotency_key: str | None
    target: str | None
    signals: Json
    host: Json


class CallOptions(CallFields, total=False):
    """A call's fields, and how many seconds to wait for people."""

    wait: float


class Requirement(TypedDict):
    role: NotRequired[str]
    quorum: int


class Factor(TypedDict):
    name: str
    points: int


class Risk(TypedDict):
    score: int
    factors: list[Factor]


class Finding(TypedDict):
    category: str
    kind: str
    field: NotRequired[str]
    start: int
    end: int


class Decision(TypedDict):
    id: NotRequired[str]
    action: Action
    wouldHave: NotRequired[Action]
    code: NotRequired[str]
    reasons: list[str]
    rules: NotRequired[list[str]]
    approver: NotRequired[str]
    requires: NotRequired[list[Requirement]]
    approvalId: NotRequired[str]
    firstRecord: NotRequired[int]
    outcome: NotRequired[Outcome]
    risk: Risk
    findings: list[Finding]
    args: NotRequired[dict[str, Json]]
    payload: NotRequired[str]
    error: NotRequired[str]
    explanation: NotRequired[list[str]]
    record: NotRequired[int]


class Observation(TypedDict):
    """`text` must take the result's place: it is the result with the findings in `masked` masked, or a note."""

    event: Literal["prompt", "result", "gap"]
    findings: list[Finding]
    text: NotRequired[str]
    withheld: NotRequired[bool]
    masked: NotRequired[list[Finding]]


class PolicyRef(TypedDict):
    name: str
    version: str


class PolicyInfo(PolicyRef):
    kind: ChangeKind
    description: str
    actions: list[str]
    signals: dict[str, Json]


class Executed(TypedDict):
    decision: Decision
    outcome: NotRequired[Outcome]
    status: NotRequired[int]
    response: NotRequired[Json]
    truncated: NotRequired[bool]


class Answer(TypedDict):
    by: str
    verdict: Verdict
    reason: NotRequired[str]
    note: NotRequired[str]
    record: int


class Approval(TypedDict):
    id: str
    status: ApprovalStatus
    agent: str
    tool: str
    run: NotRequired[str]
    record: int
    created: str
    expires: str
    reasons: list[str]
    requires: list[Requirement]
    risk: NotRequired[Risk]
    sources: NotRequired[list[dict[str, str]]]
    answers: list[Answer]
    released: NotRequired[int]
    outlook: NotRequired[dict[str, str]]
    call: NotRequired[dict[str, Json]]
    log: NotRequired[str]
    salt: NotRequired[str]


class Change(TypedDict):
    id: str
    pendingPolicyChangeId: NotRequired[str]
    kind: ChangeKind
    name: str
    version: str
    status: ChangeStatus
    hash: str
    evidenceHash: NotRequired[str]
    base: NotRequired[str]
    inEffect: bool
    stale: NotRequired[bool]
    proposedBy: str
    proposed: str
    record: int
    answeredBy: NotRequired[str]
    answerRecord: NotRequired[int]
    log: NotRequired[str]
    reason: NotRequired[str]
    proposedContent: NotRequired[Json]
    evidence: NotRequired[dict[str, Json]]


class Signed(TypedDict):
    statement: str
    signature: str
    correction: NotRequired[Json]
    note: NotRequired[str]


class Snapshot(TypedDict):
    store: str
    log: str
    records: int
    lastRecord: str
    decisions: int
    actions: dict[Action, int]
    frozen: list[str]
    mismatches: NotRequired[list[str]]
    checkpoint: str


class RunError(TypedDict):
    code: str
    message: str


class Usage(TypedDict):
    inputTokens: int
    outputTokens: int


class Run(TypedDict):
    runId: str
    task: str
    status: Literal["completed", "blocked", "escalated", "failed"]
    output: NotRequired[Json]
    error: NotRequired[RunError]
    approvalId: NotRequired[str]
    repairs: int
    usage: Usage
    costUsd: float
    trace: list[dict[str, Json]]


class Validation(TypedDict):
    valid: bool
    output: NotRequired[Json]
    problem: NotRequired[str]
    trace: list[dict[str, Json]]
