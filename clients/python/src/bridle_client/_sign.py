import hashlib
import hmac
import os
import re
import subprocess
import tempfile
from collections.abc import Callable
from datetime import datetime, timezone
from pathlib import Path
from typing import TypeAlias

from ._errors import HarnessError
from ._json import canonical
from ._values import flatten
from .types import Approval, Change, Json, Signed, Verdict

Signer: TypeAlias = Callable[[str, str], str]
"""Given a namespace and a statement, signs as `ssh-keygen -Y sign` does."""


def ssh_key(path: str | os.PathLike[str]) -> Signer:
    """Signs with `ssh-keygen`, given a private key's file or the `.pub` file of a key in ssh-agent.

    A passphrase is asked by `ssh-keygen` itself, and never passes through this process.
    """
    key = Path(path).expanduser().absolute()  # An absolute path cannot be taken for an option.

    def sign(namespace: str, statement: str) -> str:
        # With the statement on its standard input, ssh-keygen might not ask on the terminal.
        with tempfile.TemporaryDirectory(prefix="bridle-") as folder:
            file = Path(folder, "statement")
            file.write_bytes(statement.encode())
            try:
                subprocess.run(
                    ["ssh-keygen", "-q", "-Y", "sign", "-n", namespace, "-f", key, file],
                    stdin=None if os.isatty(0) else subprocess.DEVNULL,
                    capture_output=True,
                    check=True,
                )
            except (OSError, subprocess.CalledProcessError) as error:
                why = error if isinstance(error, OSError) else error.stderr.decode(errors="replace").strip()
                raise HarnessError("not_signed", f"OpenSSH's ssh-keygen did not sign: {why}") from error
            return file.with_suffix(".sig").read_text("ascii")

    return sign


def sign_policy_change_step_up(shown: Change, verdict: Verdict, signer: Signer, *, reason: str = "") -> Signed:
    """Signs a verdict on a change, good for 120 seconds.

    The hashes are computed from `proposedContent` and `evidence`, and not taken from the server, so show the
    person those.
    """
    if "proposedContent" not in shown:
        raise HarnessError("bad_input", "the change does not hold its content; fetch it by its id")

    def hash_of(value: Json) -> str:
        return hashlib.sha256(canonical(value).encode()).hexdigest()

    return _sign(
        signer,
        "bridle-change",
        change=shown["id"],
        evidence=hash_of(shown["evidence"]) if "evidence" in shown else "",
        hash=hash_of(shown["proposedContent"]),
        issued=datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
        log=shown.get("log", ""),
        reason=reason,
        verdict=verdict,
    )


def sign_approval(
    shown: Approval, verdict: Verdict, signer: Signer, *, reason: str = "", correction: Json = ...
) -> Signed:
    """Signs a verdict on a request from `approval`. The digest is computed from `call`, so show the person that.

    A `correction` is the output to give an escalated run. The `reason` is signed and kept for good, and the model
    is shown that of a rejection. For what people alone should see, add a `note` to the result.
    """
    call, salt = shown.get("call", {}), shown.get("salt", "")
    about = call.get("agent") == shown["agent"] and call.get("tool") == shown["tool"]
    if not about or not re.fullmatch("([0-9a-f]{2})+", salt):
        raise HarnessError("bad_input", "the request does not hold the call that it is about; fetch it by its id")

    def digest_of(value: Json) -> str:
        return hmac.new(bytes.fromhex(salt), canonical(value).encode(), "sha256").hexdigest()

    if correction is not ...:
        correction, _ = flatten(correction, "correction")
    signed = _sign(
        signer,
        "bridle-approval",
        approval=shown["id"],
        correction="" if correction is ... else digest_of(correction),
        digest=digest_of(_subject(call)),
        expires=shown["expires"],
        log=shown.get("log", ""),
        reason=reason,
        verdict=verdict,
    )
    return signed if correction is ... else {**signed, "correction": correction}


def _subject(call: dict[str, Json]) -> dict[str, Json]:
    """What is approved of a call: all but its labels, and the arguments that it lists as ignored.

    Its session is a label unless it is marked `sameSession`.
    """
    labels = ["id", "idempotencyKey"] + ([] if "sameSession" in call else ["session"])
    rest = {name: value for name, value in call.items() if name not in labels}
    if ignored := call.get("ignored"):
        rest["args"] = {name: value for name, value in call.get("args", {}).items() if name not in ignored}
    return rest


def _sign(signer: Signer, namespace: str, **terms: str) -> Signed:
    statement = canonical({"v": 1, **{name: value for name, value in terms.items() if value}})
    return {"statement": statement, "signature": signer(namespace, statement)}
