"""Sends a turn's events in batches, so that a fast model does not cause a flood of frames."""

import asyncio
from collections.abc import Callable

from msgspec.structs import replace

from catagent.types.events import ContentDelta, Event, ThinkingDelta, ToolDelta

INTERVAL_SECONDS = 0.004

Delta = ContentDelta | ThinkingDelta | ToolDelta


class Batcher:
    """Sends the first delta after a pause at once. Deltas that follow closely are merged and sent later."""

    def __init__(self, send: Callable[[list[Event]], None]) -> None:
        self._send = send
        self._loop = asyncio.get_running_loop()
        self._pending: list[tuple[Delta, list[str]]] = []
        self._timer: asyncio.TimerHandle | None = None

    def add(self, event: Event) -> None:
        if not isinstance(event, Delta):
            self.flush(event)
        elif self._timer is None:
            self._send([event])
            self._timer = self._loop.call_later(INTERVAL_SECONDS, self._tick)
        elif self._pending and _continues(self._pending[-1][0], event):
            self._pending[-1][1].append(event.content)
        else:
            self._pending.append((event, [event.content]))

    def flush(self, *then: Event) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        events = [*(replace(delta, content="".join(pieces)) for delta, pieces in self._pending), *then]
        self._pending = []
        if events:
            self._send(events)

    def _tick(self) -> None:
        had_deltas = bool(self._pending)
        self.flush()
        if had_deltas:
            self._timer = self._loop.call_later(INTERVAL_SECONDS, self._tick)


def _continues(pending: Delta, delta: Delta) -> bool:
    if isinstance(pending, ToolDelta) and isinstance(delta, ToolDelta):
        return (pending.index, pending.id) == (delta.index, delta.id)
    return type(pending) is type(delta)
