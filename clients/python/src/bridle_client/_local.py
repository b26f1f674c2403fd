"""A harness with no server: its settings as a child takes them."""

import functools
import os

from . import _policy
from ._child import Child
from ._http import encode
from ._tasks import TaskTypes
from .types import Json, LocalSettings

# From the keyword to the field that carries it.
PASSED_ON = {name: name for name in ("policies", "agent", "spec", "env", "data", "database")}
PASSED_ON |= {"key_file": "keyFile", "audit_secret": "auditSecret"}


def local_child(local: LocalSettings, types: TaskTypes) -> Child:
    if unknown := local.keys() - LocalSettings.__optional_keys__:
        raise TypeError(f"{min(unknown)} is not a setting; see bridle_client.types.LocalSettings")
    policy, approve, binary = local.get("policy"), local.get("approve"), local.get("binary")
    if policy in (None, "") and not local.get("spec"):
        raise TypeError("a harness with no server needs a policy or a spec")
    if local.get("key_file") and local.get("audit_secret"):
        raise TypeError("give one of key_file and audit_secret")
    fields: dict[str, Json] = {field: local.get(name) for name, field in PASSED_ON.items()}
    answers = types.answers()
    if isinstance(policy, str | os.PathLike):
        fields["policyFile"] = os.fspath(policy)
    elif policy is not None:
        packed, functions = _policy.pack(policy)
        fields |= {"policy": packed, "functions": len(functions)}
        answers["when"] = functools.partial(_policy.evaluate, functions)
    if approve is not None:
        answers["approve"] = functools.partial(_policy.ask, approve)
    settings = encode("settings", {"approve": approve is not None}, **fields)
    return Child(os.fspath(binary) if binary else None, settings, answers)
