"""What the server takes and gives. Its /openapi.json describes each field; answers may gain more."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from decimal import Decimal
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict

if TYPE_CHECKING:
    from typing_extensions import NotRequired

    from ._middleware import Middleware

Json: TypeAlias = Any
"""A user's JSON value. A number that a float would round is a Decimal."""

Action: TypeAlias = Literal["allow", "redact", "hold", "block"]
Outcome: TypeAlias = Literal["succeeded", "failed", "unknown"]
Verdict: TypeAlias = Literal["approve", "reject"]
ApprovalStatus: TypeAlias = Literal["pending", "approved", "rejected", "spent", "expired"]
ChangeKind: TypeAlias = Literal["action_policy", "guard_policy", "connector", "task_spec", "person", "retention"]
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


class Verification(TypedDict):
    """`brokenAt` is the `seq` of the record at which the fault shows."""

    ok: bool
    brokenAt: int | None
    records: int
    reason: NotRequired[str]


class AuditRecord(TypedDict):
    """The log's record of a decision. The call itself lies beside the log."""

    seq: int
    time: str
    action: Action
    agent: NotRequired[str]
    tool: NotRequired[str]
    wouldHave: NotRequired[Action]
    code: NotRequired[str]
    reasons: NotRequired[list[str]]
    rules: NotRequired[list[str]]
    score: NotRequired[int]
    findings: NotRequired[list[str]]
    approvalId: NotRequired[str]
    approvals: NotRequired[list[int]]


WhenFunction: TypeAlias = Callable[[dict[str, Json]], bool]
"""Is given the call. If it raises or returns anything but a bool, it is unknown, which never grants."""

Approve: TypeAlias = (
    Callable[[dict[str, Json]], bool | Awaitable[bool]] | Callable[[dict[str, Json], Decision], bool | Awaitable[bool]]
)
"""Is given a held call, with its secrets concealed, and its decision if it takes that too. True releases it."""

Condition: TypeAlias = Mapping[str, Json] | str | WhenFunction
"""Comparisons of arguments, a CEL expression or a function."""

Texts: TypeAlias = str | Sequence[str]
Path: TypeAlias = str | PathLike[str]


class Rule(TypedDict, total=False):
    """Each key means what it does in a file. The last four are for hold rules."""

    id: str
    reason: str
    tool: Texts
    when: Condition | Sequence[Condition]
    origin: Texts
    sendsTo: Texts
    carrying: Texts
    escalatesTo: Texts
    runs: Texts
    does: Texts
    touches: Texts
    context: Json
    after: Json
    unless: Rule | Sequence[Rule]
    approver: str
    quorum: int
    expires: str
    sameSession: bool


class Policy(TypedDict, total=False):
    """A guard policy. Each key means what it does in a file."""

    edition: int
    name: str
    version: str
    description: str
    agent: str
    mode: Literal["enforce", "observe"]
    defaultAction: Literal["block", "hold", "allow"]
    holdAbove: int
    internal: Texts
    provenance: Literal["off", "balanced", "strict"]
    tools: Mapping[str, Mapping[str, Json]]
    remember: Mapping[str, Mapping[str, Json]]
    allow: Sequence[Rule]
    redact: Sequence[Rule]
    hold: Sequence[Rule]
    block: Sequence[Rule]
    budgets: Mapping[str, Mapping[str, Json]]
    results: Sequence[Mapping[str, Json]]
    detectors: Mapping[str, Mapping[str, Json]]
    waive: Sequence[Mapping[str, Json]]


class ChildSettings(TypedDict, total=False):
    """The settings of a harness with no server, apart from its spec."""

    policy: Policy | Path | None
    """A guard policy, or the path of one."""
    policies: Path | None
    """A folder of the action policies and connectors that it needs."""
    agent: str | None
    """The agent of calls that name none. Default: the policy's."""
    approve: Approve | None
    """Is asked about each hold that one person could approve. The log says that its approval was unsigned."""
    env: str | None
    """The spec's overlay. Default: BRIDLE_ENV, else HARNESSWEAVER_ENV."""
    types: Mapping[str, Json] | None
    """The types that the spec's tasks name as `input` and `output`. A name like `shop.models:Order` is imported."""
    middleware: Sequence[Middleware] | None
    """Checks of your own on the spec's runs."""
    data: Path | None
    """The store's folder. Default: BRIDLE_DATA, else this project's, or one within that for an `audit_secret`."""
    database: str | None
    """The URL of a PostgreSQL store, in place of `data`. Default: BRIDLE_DATABASE."""
    key_file: Path | None
    """The file of the secret that signs the log. Default: BRIDLE_KEY_FILE, else one made in the store's folder."""
    audit_secret: str | None
    """That secret itself, in place of `key_file`."""
    binary: Path | None
    """Default: BRIDLE_BINARY, else the one that was installed with this package, else `bridle` on the path."""


class LocalSettings(ChildSettings, total=False):
    """The settings of a harness with no server. It needs a `policy`, a `spec` or both."""

    spec: Path | None
    """The path of `harness.yaml`."""
