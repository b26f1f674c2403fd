from .types import Decision, Executed, Run


class HarnessError(Exception):
    """The base of the client's errors.

    `code` is the server's, or `unavailable` if it gave no answer that could be understood.
    `execution` is how far a failed `execute` got, and `run` a run that did not complete.
    `note` must take the place of a result that `observe` could not read, if a rule on results might apply.
    """

    def __init__(
        self,
        code: str,
        message: str,
        *,
        execution: Executed | None = None,
        run: Run | None = None,
        note: str | None = None,
    ) -> None:
        # `args` is left as the constructor's own, so that every subclass can be pickled.
        self.code, self.message, self.execution, self.run = code, message, execution, run
        self.note = note

    def __str__(self) -> str:
        return self.message


class HarnessRefused(HarnessError):
    """The call was not released, and so did not run. The message is fit to show to the model."""

    def __init__(self, decision: Decision) -> None:
        verdict = "held for approval" if decision["action"] == "hold" else "blocked"
        super().__init__(decision.get("code", decision["action"]), f"{verdict}: {'; '.join(decision['reasons'])}")
        self.decision = decision


class HarnessBlocked(HarnessRefused):
    """The call was blocked, or could not be judged."""


class HarnessHeld(HarnessRefused):
    """The call waits for a person. Repeat it once `decision["approvalId"]` is approved."""


class HarnessWithheld(HarnessError):
    """The tool ran, and the policy keeps what it returned or raised from the model. The message is the note to show."""

    def __init__(self, note: str) -> None:
        super().__init__("withheld", note)


class HarnessUnrecorded(HarnessError):
    """The tool ran, and the server could not be told. Do not run it again.

    `result` and `failure` are what it returned or raised, with its masks. Both are withheld if the session was not
    told of them.
    """

    def __init__(self, why: str, *, result: object = None, failure: BaseException | None = None) -> None:
        super().__init__("unrecorded", f"the tool ran, but that was not recorded: {why}")
        self.result, self.failure = result, failure


class ValidationFailed(HarnessError):
    """A session's answer is not valid. The message says why, and has no value from the answer."""

    @property
    def reason(self) -> str:
        return self.message


def refusal(decision: Decision) -> HarnessRefused:
    return HarnessHeld(decision) if decision["action"] == "hold" else HarnessBlocked(decision)


def unjudged(cause: Exception) -> HarnessBlocked:
    """The block that stands in for a decision which could not be had."""
    code = cause.code if isinstance(cause, HarnessError) and cause.code != "too_large" else "bad_input"
    return HarnessBlocked(
        {
            "action": "block",
            "code": code,
            "error": str(cause),
            "reasons": [str(cause)],
            "risk": {"score": 0, "factors": []},
            "findings": [],
        }
    )
