"""Time limits that stand still while the user is being asked."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar

from catagent.errors import HostError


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
async def in_time(seconds: float, what: str) -> AsyncIterator[None]:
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
