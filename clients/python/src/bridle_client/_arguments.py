"""A tool's arguments as its schema will parse them, so that what is judged is what it gets.

A schema is a Pydantic model, or else a JSON schema, of which just the defaults count.
"""

import contextlib
import copy
from collections.abc import Mapping

from ._errors import HarnessError
from ._values import flatten, loosen
from .types import Json

INVALID = "The arguments do not fit the tool: "


def parse(schema: Json, written: dict[str, Json]) -> dict[str, Json]:
    """Returns the arguments as the tool will get them. If they do not fit, that is a ValueError."""
    if not isinstance(written, dict):
        raise ValueError("they are not a JSON object")
    if not isinstance(schema, Mapping):
        return dict(_plain(schema.model_validate(copy.deepcopy(written)), written))
    fields = schema.get("properties", {}).items()
    return {
        name: field["default"] for name, field in fields if isinstance(field, dict) and "default" in field
    } | written


def unparse(schema: Json, written: dict[str, Json], released: dict[str, Json]) -> dict[str, Json]:
    """A tool parses its arguments again. This returns some that it will parse into those which were released."""
    parsed = parse(schema, written)
    args = written | {name: value for name, value in released.items() if value != parsed.get(name)}
    with contextlib.suppress(ValueError):
        if parse(schema, args) == released:
            return args
    raise HarnessError("cannot_redact", "blocked: the tool's schema refuses or changes the arguments as released")


def _plain(value: Json, written: Json) -> Json:
    """Returns a parsed value as JSON. What JSON cannot carry, such as a SecretStr, stays as it was written."""
    if getattr(value, "__pydantic_root_model__", False):
        return _plain(value.root, written)
    members = written if isinstance(written, dict) else {}
    if hasattr(value, "model_fields_set"):
        value = _fields(value, members)
    if isinstance(value, Mapping):
        return {str(loosen(key)): _plain(item, members.get(key)) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = dict(enumerate(written)) if isinstance(written, list) else {}
        return [_plain(item, items.get(i)) for i, item in enumerate(value)]
    try:
        return flatten(value, "")[0]
    except TypeError:
        return loosen(value) if written is None else written


def _fields(model: Json, written: dict[str, Json]) -> dict[str, Json]:
    """Leaves out what a `default_factory` made. It may differ each time, and then no approval would cover the call."""
    fields = dict(model.model_extra or {})
    for name, field in type(model).model_fields.items():
        if name in model.model_fields_set or field.default_factory is None:
            alias = field.validation_alias if isinstance(field.validation_alias, str) else name
            fields[name if name in written and alias not in written else alias] = getattr(model, name)
    return fields
