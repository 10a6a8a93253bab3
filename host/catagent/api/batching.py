"""Sends a turn's events in batches, so that a fast model costs few frames."""

import asyncio
from collections.abc import Callable

from msgspec.structs import replace

from catagent.types.events import ContentDelta, Event, ThinkingDelta, ToolDelta

INTERVAL_SECONDS = 0.004

Delta = ContentDelta | ThinkingDelta | ToolDelta


class Batcher:
    """A delta after a quiet spell leaves at once. Those close behind it wait briefly, and are joined."""

    def __init__(self, send: Callable[[list[Event]], None]) -> None:
        self._send = send
        self._loop = asyncio.get_running_loop()
        self._held: list[tuple[Delta, list[str]]] = []
        self._timer: asyncio.TimerHandle | None = None

    def add(self, event: Event) -> None:
        if not isinstance(event, Delta):
            self.flush(event)
        elif self._timer is None:
            self._send([event])
            self._timer = self._loop.call_later(INTERVAL_SECONDS, self._tick)
        elif self._held and _continues(self._held[-1][0], event):
            self._held[-1][1].append(event.content)
        else:
            self._held.append((event, [event.content]))

    def flush(self, *then: Event) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        events = [*(replace(delta, content="".join(pieces)) for delta, pieces in self._held), *then]
        self._held = []
        if events:
            self._send(events)

    def _tick(self) -> None:
        flowing = bool(self._held)
        self.flush()
        if flowing:
            self._timer = self._loop.call_later(INTERVAL_SECONDS, self._tick)


def _continues(held: Delta, delta: Delta) -> bool:
    if isinstance(held, ToolDelta) and isinstance(delta, ToolDelta):
        return (held.index, held.id) == (delta.index, delta.id)
    return type(held) is type(delta)
