"""Blocking work, off the event loop."""

import asyncio
import importlib
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, TypeVar

T = TypeVar("T")

_loaded: set[str] = set()


def in_thread(work: Callable[[], T]) -> asyncio.Future[T]:
    """Like `asyncio.to_thread`, but work that never returns does not keep the process alive."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(outcome)


class Later(Generic[T]):
    """Something slow to load, made on a thread when it is first wanted."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._made: asyncio.Future[T] | None = None

    @property
    def wanted(self) -> bool:
        return self._made is not None

    async def get(self) -> T:
        self._made = self._made or in_thread(self._make)
        return await asyncio.shield(self._made)


async def load(module: str) -> None:
    """Import a heavy module, so that an `import` of it on the event loop is instant."""
    if module not in _loaded:
        await in_thread(lambda: importlib.import_module(module))
        _loaded.add(module)
