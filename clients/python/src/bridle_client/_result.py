"""A tool's result as the text that is reported, and back again with the server's masks."""

import asyncio
import contextlib
import copy
import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass

from ._errors import HarnessWithheld
from ._json import parse_json, write
from ._values import loosen, members_of
from .types import Json, Outcome

PROSE = "# Prose\n"  # What a failed call says is no data to rely on.
CANNOT_MASK = "[Bridle withheld this result: it carries what the policy masks, and its type cannot hold the mask.]"


@dataclass(frozen=True)
class Shown:
    """What a tool returned, yielded or raised. Unless it is fresh, it holds nothing that is the tool's to report."""

    result: Json = None
    failure: BaseException | None = None
    fresh: bool = True

    @property
    def outcome(self) -> Outcome:
        if self.failure is None:
            return "succeeded"
        cut_off = not self.fresh or isinstance(self.failure, TimeoutError | asyncio.TimeoutError)
        return "failed" if isinstance(self.failure, Exception) and not cut_off else "unknown"

    def text(self) -> str:
        if self.failure is not None:
            return f"{PROSE}{type(self.failure).__name__}: {self.failure}"
        if isinstance(self.result, bytes | bytearray):
            return self.result.decode(errors="replace")
        with contextlib.suppress(ValueError):
            plain = loosen(self.result)
            return plain if isinstance(plain, str) else write(plain)
        return str(self.result)

    def unwrap(self) -> Json:
        if self.failure is not None:
            raise self.failure
        return self.result

    def screened(self, text: str | None, withheld: bool) -> "Shown":
        """Returns what the model may see, given the server's answer."""
        if withheld:
            return Shown(failure=HarnessWithheld(("" if self.failure is None else "the tool failed. ") + str(text)))
        if not text:
            return self
        if self.failure is not None:
            return Shown(failure=_error_like(self.failure, text.removeprefix(PROSE)))
        try:
            return Shown(_from_text(text, self.result))
        except Exception:  # The result's own code may have raised it, and quoted what is masked.
            return Shown(failure=HarnessWithheld(CANNOT_MASK))


def _error_like(original: BaseException, text: str) -> BaseException:
    """It is of the nearest class that prints the mask, and has no attribute or cause of the original."""
    message = text.removeprefix(f"{type(original).__name__}: ")
    for kind in type(original).__mro__:
        with contextlib.suppress(Exception):
            if issubclass(kind, Exception):
                made = kind.__new__(kind)
                made.args = (message,)
                if str(made) == message:
                    return made
    return Exception(message)


def _from_text(text: str, original: Json) -> Json:
    if isinstance(original, bytes | bytearray):
        return type(original)(text.encode())
    try:
        printed = isinstance(loosen(original), str)
    except ValueError:
        printed = True
    return text if printed else _restore(parse_json(text), original)


def _restore(masked: Json, original: Json) -> Json:
    """Gives masked JSON the original's containers, and its other parts where they have no mask."""
    kind = type(original)
    if isinstance(masked, str):
        return original if masked == loosen(original) else masked
    if isinstance(masked, list):
        items = [_restore(item, part) for item, part in zip(masked, original, strict=True)]
        return next(base for base in (list, tuple, set, frozenset) if isinstance(original, base))(items)
    if not isinstance(masked, dict):
        return original  # A mask is a string.
    fields = members_of(original)
    new = {
        key if name == str(loosen(key)) else name: _restore(item, part)
        for (name, item), (key, part) in zip(masked.items(), fields.items(), strict=True)
    }
    if isinstance(original, Mapping) or new.keys() != fields.keys():
        return new
    if dataclasses.is_dataclass(kind):
        made = copy.copy(original)
        for name, item in new.items():
            object.__setattr__(made, name, item)
        return made
    if isinstance(original, tuple):
        return kind._make(new.values())
    return original.model_copy(update={name: item for name, item in new.items() if item is not fields[name]})
