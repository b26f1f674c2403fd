"""For tests of tasks, and for people who read them."""

from ._tasks import Result
from .types import Json, Run

__all__ = ["render_trace"]


def render_trace(result: Result[Json] | Run) -> str:
    """Lays a run's trace out, an entry to a line, as `bridle run --trace` does."""
    lines = []
    for entry in (result.run if isinstance(result, Result) else result)["trace"]:
        line = "{sequence:4} {kind:7} {hook:17} {source}".format_map(entry)
        for key, form in (("band", " [{}]"), ("outcome", " -> {}"), ("reason", ": {}")):
            line += form.format(entry[key]) if key in entry else ""
        lines.append(line)
    return "\n".join(lines)
