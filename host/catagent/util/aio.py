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
    """Like `asyncio.to_thread`, but on a daemon thread, so that stuck work cannot keep the process alive."""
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
    """A value that is slow to create. It is created on a thread the first time that it is requested."""

    def __init__(self, factory: Callable[[], T]) -> None:
        self._factory = factory
        self._future: asyncio.Future[T] | None = None

    @property
    def wanted(self) -> bool:
        """Whether `get` has been called."""
        return self._future is not None

    async def get(self) -> T:
        self._future = self._future or in_thread(self._factory)
        return await asyncio.shield(self._future)


async def load(module: str) -> None:
    """Import a slow module on a thread, so that a later `import` does not block the event loop."""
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
        self._remaining = 0.0

    def pause(self, change: int) -> None:
        """Add 1 to pause or -1 to resume. The clock runs only while no pause is active."""
        self._pauses += change
        if not self.running or self._timeout.expired():
            return
        now, due = asyncio.get_running_loop().time(), self._timeout.when()
        if due is not None:
            self._remaining = due - now
        self._timeout.reschedule(None if self._pauses else now + self._remaining)


_active_deadlines: ContextVar[tuple[_Deadline, ...]] = ContextVar("deadlines", default=())


@asynccontextmanager
async def deadline(seconds: float) -> AsyncIterator[None]:
    """Like `asyncio.timeout`, but time spent inside `paused()` does not count."""
    async with asyncio.timeout(seconds) as timeout:
        current = _Deadline(timeout)
        token = _active_deadlines.set((*_active_deadlines.get(), current))
        try:
            yield
        finally:
            current.running = False
            _active_deadlines.reset(token)


@asynccontextmanager
async def tool_timeout(seconds: float, what: str) -> AsyncIterator[None]:
    """A `deadline` that raises a `tool_timeout` error. `what` names the operation in the message."""
    try:
        async with deadline(seconds):
            yield
    except TimeoutError:
        raise HostError("tool_timeout", f"{what} hit its timeout of {seconds:g} s.") from None


@contextmanager
def paused() -> Iterator[None]:
    """Pause every `deadline` that encloses this block, for example while waiting for the user."""
    deadlines = _active_deadlines.get()
    for each in deadlines:
        each.pause(1)
    try:
        yield
    finally:
        for each in deadlines:
            each.pause(-1)
