"""Python values as JSON, and back again as the types that they were."""

import dataclasses
import inspect
import re
from collections.abc import Callable, Mapping
from datetime import date, time
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import TypeAlias
from uuid import UUID

from .types import Json

MAX_DEPTH = 200
HALF_A_PAIR = re.compile("[\ud800-\udfff]")
MISFIT = "a mask falls in an argument that is not a str, and cannot hold it"

Rebuild: TypeAlias = Callable[[Json], Json]


def flatten(value: Json, place: str, depth: int = 0) -> tuple[Json, Rebuild]:
    """Copies a value as plain JSON. What JSON would alter is a TypeError that names its place.

    The function that comes with it makes a new value of the same types, from that JSON or a masked
    form of it, which shares nothing mutable with the original. It raises a TypeError if a mask does not fit.
    """
    kind = type(value)
    if depth > MAX_DEPTH:
        raise TypeError(f"{place:.120} contains itself, or is nested more than {MAX_DEPTH} deep")
    if kind in (list, tuple):
        items = [flatten(item, f"{place}[{i}]", depth + 1) for i, item in enumerate(value)]

        def sequence(new: Json) -> Json:
            _fits(isinstance(new, list) and len(new) == len(items))
            return kind(rebuild(item) for (_, rebuild), item in zip(items, new, strict=True))

        return [plain for plain, _ in items], sequence
    if taken := _take_apart(value, place):
        fields, assemble = taken
        if any(type(key) is not str or HALF_A_PAIR.search(key) for key in fields):
            raise TypeError(f"{place:.120} has a key that is not a str, or is broken text")
        members = {key: flatten(item, f"{place}.{key}", depth + 1) for key, item in fields.items()}

        def mapping(new: Json) -> Json:
            _fits(isinstance(new, dict) and (kind is dict or new.keys() == members.keys()))
            return assemble({key: members[key][1](item) if key in members else item for key, item in new.items()})

        return {key: plain for key, (plain, _) in members.items()}, mapping
    plain = _scalar(value, place)

    def scalar(new: Json) -> Json:
        if kind is str and type(new) is str:
            return new
        _fits(new is plain or _exact(new) == _exact(plain))
        return value

    return plain, scalar


def loosen(value: Json, depth: int = 0) -> Json:
    """Copies a result as plain JSON, in which a part that JSON cannot carry is the text that it prints as.

    So one odd field does not hide the others from `remember`. What contains itself is a ValueError.
    """
    if depth > MAX_DEPTH:
        raise ValueError("it contains itself, or is nested too deep")
    value = members_of(value)
    if isinstance(value, Mapping):
        members = {str(loosen(key, depth + 1)): loosen(item, depth + 1) for key, item in value.items()}
        if len(members) < len(value):
            raise ValueError("two keys print alike")
        return members
    if isinstance(value, list | tuple | set | frozenset):
        return [loosen(item, depth + 1) for item in value]
    try:
        return _scalar(value, "")
    except TypeError:
        return str(value)


def members_of(value: Json) -> Json:
    """Returns the fields of a model, a dataclass or a named tuple as a dict, and any other value as it is."""
    kind = type(value)
    if hasattr(kind, "model_construct"):  # pydantic
        return vars(value) | (value.model_extra or {})
    if dataclasses.is_dataclass(kind):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(kind)}
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return value._asdict()
    return value


def _take_apart(value: Json, place: str) -> tuple[dict[Json, Json], Rebuild] | None:
    """Returns the members of an object, and how to make another. No validator runs again, to change what was judged."""
    kind = type(value)
    if kind is dict:
        return dict(value), dict
    if hasattr(kind, "model_construct"):  # pydantic
        model = value.model_copy()
        extra = model.model_extra or {}
        fields = vars(model) | extra  # Its __iter__ may yield anything.
        others = model.__pydantic_private__ or vars(model).keys() & extra.keys()

        def assemble(new: Json) -> Json:
            made = model.model_copy(update=new)  # which replaces every field
            made.model_fields_set.intersection_update(model.model_fields_set)
            return made

    elif dataclasses.is_dataclass(kind):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(kind)}
        others = getattr(value, "__dict__", {}).keys() - fields.keys() - {"__orig_class__"}
        for name in fields:
            held_by = inspect.getattr_static(kind, name, None)
            if inspect.isdatadescriptor(held_by) and not inspect.ismemberdescriptor(held_by):
                raise TypeError(f"{place:.120}.{name} has a setter, which could change it after it is judged")

        def assemble(new: Json) -> Json:
            made = object.__new__(kind)
            for name, item in new.items():
                object.__setattr__(made, name, item)
            return made

    else:
        return None
    if others:
        raise TypeError(f"{place:.120} has attributes that are not fields, and could not be judged")
    return fields, assemble


def _scalar(value: Json, place: str) -> Json:
    if isinstance(value, Enum):
        value = value.value
    elif isinstance(value, date | time):
        value = value.isoformat()
    elif isinstance(value, UUID | PurePath):
        value = str(value)
    kind = type(value)
    if kind is str and HALF_A_PAIR.search(value):
        raise TypeError(f"{place:.120} holds half a surrogate pair, which is not text")
    if kind in (float, Decimal) and not Decimal(str(value)).is_finite():
        raise TypeError(f"{place:.120} is NaN or infinite, which JSON cannot carry")
    if value is not None and kind not in (str, bool, int, float, Decimal):
        raise TypeError(
            f"{place:.120} is of type {kind.__name__}, which JSON cannot carry; pass dicts, lists, text and numbers"
        )
    return value


def _exact(value: Json) -> Json:
    return Decimal(str(value)) if type(value) in (int, float, Decimal) else (type(value), value)


def _fits(ok: bool) -> None:
    if not ok:
        raise TypeError(MISFIT)
