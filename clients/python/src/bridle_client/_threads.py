"""Blocking requests in async code. Each has a thread of its own, so that waiting holds starve nothing."""

import asyncio
import contextvars
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")


class Cancellation(threading.Event):
    """Is set when nobody awaits a thread any more. `hang_up` ends the request that it is making."""

    def __init__(self, loop: asyncio.AbstractEventLoop | None = None) -> None:
        super().__init__()
        self.hang_up: Callable[[], object] = lambda: None
        self.loop = loop


_current = contextvars.ContextVar[Cancellation]("bridle_cancellation")


def cancellation() -> Cancellation:
    return _current.get(Cancellation())


def finish(work: Awaitable[T]) -> T:
    """Waits for async work in a blocking request: on the loop that awaits this thread, or else on a new one."""

    async def awaited() -> T:
        return await work

    cancelled = cancellation()
    if cancelled.loop is None:
        return asyncio.run(awaited())
    future = asyncio.run_coroutine_threadsafe(awaited(), cancelled.loop)
    cancelled.hang_up = future.cancel
    if cancelled.is_set():
        future.cancel()
    return future.result()


async def in_thread(work: Callable[[], T], *, owed: bool = False) -> T:
    """Awaits work. Cancelling hangs up, so that the server releases nothing to nobody; work that is owed goes on."""
    cancelled, context = Cancellation(asyncio.get_running_loop()), contextvars.copy_context()
    context.run(_current.set, cancelled)
    pool = ThreadPoolExecutor(1, "bridle")
    future = asyncio.get_running_loop().run_in_executor(pool, context.run, work)
    pool.shutdown(wait=False)
    if owed:
        return await asyncio.shield(future)
    try:
        return await future
    except asyncio.CancelledError:
        cancelled.set()
        cancelled.hang_up()
        raise
