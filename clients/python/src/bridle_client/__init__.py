"""A client of a Bridle server, which judges an AI agent's tool calls."""

from ._agent import session
from ._async import AsyncHarness
from ._errors import HarnessBlocked, HarnessError, HarnessHeld, HarnessRefused, HarnessUnrecorded, HarnessWithheld
from ._harness import Harness
from ._json import dump_json, parse_json
from ._sign import Signer, sign_approval, sign_policy_change_step_up, ssh_key

__all__ = [
    "AsyncHarness",
    "Harness",
    "HarnessBlocked",
    "HarnessError",
    "HarnessHeld",
    "HarnessRefused",
    "HarnessUnrecorded",
    "HarnessWithheld",
    "Signer",
    "dump_json",
    "parse_json",
    "session",
    "sign_approval",
    "sign_policy_change_step_up",
    "ssh_key",
]
