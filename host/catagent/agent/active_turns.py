"""The turns that are running in this process, so that they can be watched and stopped."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from catagent.errors import HostError
from catagent.types.events import ContentDelta, Emit, Event, NewMessage, ThinkingDelta, ToolDelta, ToolUpdate
from catagent.types.messages import ToolCall
from catagent.util import new_id

if TYPE_CHECKING:
    from catagent.agent.conversation import Conversation

REMEMBERED_SECONDS = 30

Handle = Callable[[dict[str, Any]], Awaitable[str]]


class LiveTurn:
    def __init__(self) -> None:
        self.outcome: asyncio.Future[object] = asyncio.Future()
        """The reply, or the HostError."""
        self._round: list[Event] = []
        self._readers: list[Emit] = []
        self._ended_at = float("inf")

    @property
    def status(self) -> str:
        if not self.outcome.done():
            return "running"
        return "error" if isinstance(self.outcome.result(), HostError) else "done"

    @property
    def forgotten(self) -> bool:
        return time.monotonic() - self._ended_at > REMEMBERED_SECONDS

    def emit(self, event: Event) -> None:
        if isinstance(event, NewMessage):
            self._round.clear()
        self._round.append(event)
        for reader in self._readers:
            reader(event)

    def end(self, outcome: object) -> None:
        self._round, self._ended_at = [], time.monotonic()
        self.outcome.set_result(outcome)

    @contextmanager
    def reading(self, reader: Emit) -> Iterator[None]:
        self._readers.append(reader)
        try:
            yield
        finally:
            self._readers.remove(reader)

    def so_far(self) -> dict[str, object]:
        """The round under way."""
        calls: dict[int, ToolCall] = {}
        arguments: dict[int, list[str]] = {}
        for event in self._round:
            if isinstance(event, ToolDelta):
                calls[event.index] = ToolCall(event.id, event.name, "", status="pending")
                arguments.setdefault(event.index, []).append(event.content)
            elif isinstance(event, ToolUpdate) and event.index in calls:
                calls[event.index] = replace(
                    calls[event.index],
                    status=event.status,
                    result=event.result,
                    attachments=event.attachments,
                )
        thinking = "".join(event.content for event in self._round if isinstance(event, ThinkingDelta))
        return {
            "content": "".join(event.content for event in self._round if isinstance(event, ContentDelta)),
            "toolCalls": [
                replace(calls[index], arguments="".join(arguments[index])) for index in sorted(calls)
            ],
            **({"thinking": thinking} if thinking else {}),
        }


class ActiveTurn(NamedTuple):
    conversation: "Conversation"
    task: asyncio.Task[Any]


class ActiveTurns:
    def __init__(self) -> None:
        self.by_id: dict[str, ActiveTurn] = {}

    @contextmanager
    def track(self, conversation: "Conversation") -> Iterator[None]:
        turn_id, task = new_id(), asyncio.current_task()
        assert task
        self.by_id[turn_id] = ActiveTurn(conversation, task)
        try:
            yield
        finally:
            del self.by_id[turn_id]

    def stop(self, turn_id: str) -> None:
        if turn := self.by_id.get(turn_id):
            turn.task.cancel()
