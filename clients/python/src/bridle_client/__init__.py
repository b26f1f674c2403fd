"""Judges an AI agent's tool calls and checks a model's typed answers, with or without a server."""

from ._agent import session
from ._async import AsyncHarness, load
from ._errors import HarnessBlocked, HarnessError, HarnessHeld, HarnessRefused, HarnessUnrecorded, HarnessWithheld
from ._harness import Harness
from ._json import dump_json, parse_json
from ._policy import define_policy
from ._sign import Signer, sign_approval, sign_policy_change_step_up, ssh_key
from ._tasks import Result, Status

__all__ = [
    "AsyncHarness",
    "Harness",
    "HarnessBlocked",
    "HarnessError",
    "HarnessHeld",
    "HarnessRefused",
    "HarnessUnrecorded",
    "HarnessWithheld",
    "Result",
    "Signer",
    "Status",
    "define_policy",
    "dump_json",
    "load",
    "parse_json",
    "session",
    "sign_approval",
    "sign_policy_change_step_up",
    "ssh_key",
]
