"""Wrappers for the four kinds of function. Each is of its tool's kind, for frameworks that look.

They report after an `except` has ended, so that a failure which is withheld is not in a traceback either.
"""

import contextlib
import functools
import inspect
from collections.abc import AsyncIterator, Callable, Iterator
from typing import TypeAlias, TypeVar, cast

from ._call import Call, Tool
from ._errors import HarnessUnrecorded, HarnessWithheld
from ._result import Shown
from ._threads import in_thread
from .types import Json

Function: TypeAlias = Callable[..., Json]
Begin: TypeAlias = Callable[[tuple[Json, ...], dict[str, Json]], Call]
F = TypeVar("F", bound=Function)


def wrap(tool: Tool, fn: F) -> F:
    if isinstance(fn, staticmethod | classmethod):
        raise TypeError("put wrap_tool below @staticmethod or @classmethod")
    signature = inspect.signature(fn)
    if unknown := set(tool.unjudged) - signature.parameters.keys():
        raise TypeError(f"unjudged must list parameters of the tool, which has no {min(unknown)!r}")
    owner = getattr(fn, "__qualname__", "").rpartition(".")[0].rpartition(".")[2]
    first = next(iter(signature.parameters), "")

    def begin(args: tuple[Json, ...], kwargs: dict[str, Json]) -> Call:
        bound = signature.bind(*args, **kwargs)
        # The name alone is not enough: a `cls` may well be the model's to choose.
        receiver = first in ("self", "cls") and bool(args) and owner in _class_names(args[0])
        return Call(tool, bound, [*tool.unjudged, first] if receiver else tool.unjudged)

    wrapper = _plain
    for is_kind, make in (
        (inspect.iscoroutinefunction, _coroutine),
        (inspect.isgeneratorfunction, _generator),
        (inspect.isasyncgenfunction, _async_generator),
    ):
        if is_kind(fn) or is_kind(type(fn).__call__):
            wrapper = make
    return cast(F, functools.wraps(fn)(wrapper(fn, begin)))


def _class_names(value: object) -> list[str]:
    return [kind.__name__ for kind in (value if isinstance(value, type) else type(value)).__mro__]


def _returned(result: Json) -> Shown:
    if inspect.iscoroutine(result):
        result.close()
    if inspect.isawaitable(result) or isinstance(result, Iterator | AsyncIterator):
        why = "the tool returned an iterator or an awaitable, which would go unreported; yield from it, or await it"
        return Shown(failure=TypeError(why), fresh=False)
    return Shown(result)


def _plain(fn: Function, begin: Begin) -> Function:
    def wrapper(*args: Json, **kwargs: Json) -> Json:
        call = begin(args, kwargs)
        bound = call.admit()
        try:
            shown = _returned(fn(*bound.args, **bound.kwargs))
        except BaseException as failure:
            shown = Shown(failure=failure)
        return call.end(shown).unwrap()

    return wrapper


def _coroutine(fn: Function, begin: Begin) -> Function:
    async def wrapper(*args: Json, **kwargs: Json) -> Json:
        call = begin(args, kwargs)
        bound = await in_thread(call.admit)
        try:
            shown = _returned(await fn(*bound.args, **bound.kwargs))
        except BaseException as failure:
            shown = Shown(failure=failure)
        return (await in_thread(lambda: call.end(shown), owed=True)).unwrap()

    return wrapper


def _generator(fn: Function, begin: Begin) -> Function:
    def wrapper(*args: Json, **kwargs: Json) -> Iterator[Json]:
        call = begin(args, kwargs)
        bound = call.admit()
        try:
            with contextlib.closing(fn(*bound.args, **bound.kwargs)) as items:
                for item in items:
                    yield call.show(Shown(item)).unwrap()
            shown = Shown(fresh=False)
        except BaseException as failure:
            shown = Shown(failure=failure, fresh=not isinstance(failure, HarnessUnrecorded | HarnessWithheld))
        call.end(shown).unwrap()

    return wrapper


def _async_generator(fn: Function, begin: Begin) -> Function:
    async def wrapper(*args: Json, **kwargs: Json) -> AsyncIterator[Json]:
        call = begin(args, kwargs)
        bound = await in_thread(call.admit)
        try:
            async with contextlib.aclosing(fn(*bound.args, **bound.kwargs)) as items:
                async for item in items:
                    yield (await in_thread(functools.partial(call.show, Shown(item)))).unwrap()
            shown = Shown(fresh=False)
        except BaseException as failure:
            shown = Shown(failure=failure, fresh=not isinstance(failure, HarnessUnrecorded | HarnessWithheld))
        (await in_thread(lambda: call.end(shown), owed=True)).unwrap()

    return wrapper
