"""Helpers for asyncio: blocking work on threads, groups of tasks, and timeouts that can be paused."""

import asyncio
import importlib
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar
from typing import Generic, TypeVar

from catagent.errors import HostError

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


class Lazy(Generic[T]):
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


async def all_or_none(work: Iterable[Awaitable[T]]) -> list[T]:
    """Like `asyncio.gather`, but the first failure also cancels the rest."""
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


class _Deadline:
    def __init__(self, timeout: asyncio.Timeout) -> None:
        self.running = True
        self._timeout = timeout
        self._pauses = 0
        self._left = 0.0

    def pause(self, change: int) -> None:
        self._pauses += change
        if not self.running or self._timeout.expired():
            return
        now, due = asyncio.get_running_loop().time(), self._timeout.when()
        if due is not None:
            self._left = due - now
        self._timeout.reschedule(None if self._pauses else now + self._left)


_enclosing: ContextVar[tuple[_Deadline, ...]] = ContextVar("deadlines", default=())


@asynccontextmanager
async def deadline(seconds: float) -> AsyncIterator[None]:
    """Like `asyncio.timeout`."""
    async with asyncio.timeout(seconds) as timeout:
        ours = _Deadline(timeout)
        token = _enclosing.set((*_enclosing.get(), ours))
        try:
            yield
        finally:
            ours.running = False
            _enclosing.reset(token)


@asynccontextmanager
async def tool_timeout(seconds: float, what: str) -> AsyncIterator[None]:
    """A `deadline` whose end is a tool's failure."""
    try:
        async with deadline(seconds):
            yield
    except TimeoutError:
        raise HostError("tool_timeout", f"{what} hit its timeout of {seconds:g} s.") from None


@contextmanager
def paused() -> Iterator[None]:
    """Stop the clock of every deadline around this task."""
    deadlines = _enclosing.get()
    for each in deadlines:
        each.pause(1)
    try:
        yield
    finally:
        for each in deadlines:
            each.pause(-1)
