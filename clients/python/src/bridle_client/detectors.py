"""Bridle's detectors, with no policy and no store. They run in one child process, which the first use starts."""

import functools
from collections.abc import Sequence

from ._child import Child
from ._http import encode, read_answer
from ._values import HALF_A_PAIR
from .types import Finding, Json

__all__ = ["detect_injection", "detect_pii", "detect_secrets", "detect_source_code", "inspect", "redact"]

TIMEOUT = 60

_child = functools.cache(Child)


def _scan(text: str, **more: Json) -> Json:
    body = encode("request", {"text": HALF_A_PAIR.sub("\ufffd", text)}, **more)
    return read_answer(Child.name, "/scan", "findings", *_child().exchange("/scan", body, {}, TIMEOUT, {}))


def inspect(text: str) -> list[Finding]:
    """Returns every finding, in order. Unlike a decision's, its offsets are the string's own: `text[start:end]`."""
    return list(_scan(text)["findings"])


def redact(text: str, findings: Sequence[Finding] | None = None) -> str:
    """Masks secrets and personal data: all that are found, or those among `findings`. An injection is never masked."""
    return str(_scan(text, redact=True, findings=findings)["text"])


def detect_secrets(text: str) -> list[Finding]:
    return _only("secret", text)


def detect_pii(text: str) -> list[Finding]:
    return _only("pii", text)


def detect_source_code(text: str) -> list[Finding]:
    return _only("code", text)


def detect_injection(text: str) -> list[Finding]:
    return _only("injection", text)


def _only(category: str, text: str) -> list[Finding]:
    return [finding for finding in inspect(text) if finding["category"] == category]
