"""The turns that are queued or running in this process, so that they can be watched and stopped."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from catagent.conversations.conversation import Conversation
from catagent.errors import HostError
from catagent.types.events import ContentDelta, Emit, Event, NewMessage, ThinkingDelta, ToolDelta, ToolUpdate
from catagent.types.messages import PendingQuestion, ToolCall
from catagent.util import new_id

REMEMBERED_SECONDS = 30
"""How long `attach()` still reports how a turn ended."""

Handlers = dict[str, Callable[[dict[str, Any]], Awaitable[str]]]
"""The tools that one page can run, by name."""


class ActiveTurn:
    """What other callers can see of a turn: its events so far, and what it is waiting for."""

    task: asyncio.Task[Any]

    def __init__(self, conversation: Conversation, label: str = "") -> None:
        self.id = new_id()
        self.conversation = conversation
        self.label = label
        """What a sub-agent is doing, for the popup."""
        self.started = False
        """False while it is queued behind another turn."""
        self.in_background = False
        self.awaits_handler = False
        self.question: PendingQuestion | None = None
        self.pages: list[Handlers] = []
        """The handlers of each page that is following the turn. The page that started it comes first."""
        self.outcome: asyncio.Future[object] = asyncio.Future()
        """The reply, or the HostError."""
        self._round: list[Event] = []
        self._readers: list[Emit] = []

    def emit(self, event: Event) -> None:
        if isinstance(event, NewMessage):
            self._round.clear()
        self._round.append(event)
        for reader in self._readers:
            reader(event)

    @contextmanager
    def following(self, reader: Emit, handlers: Handlers) -> Iterator[None]:
        """Pass the turn's events to `reader`, and let the turn call these tool handlers."""
        self._readers.append(reader)
        self.pages.append(handlers)
        try:
            yield
        finally:
            self._readers.remove(reader)
            self.pages.remove(handlers)

    @property
    def text(self) -> str:
        """What the model has written in the current round."""
        return "".join(event.content for event in self._round if isinstance(event, ContentDelta))

    @property
    def thinking(self) -> str:
        return "".join(event.content for event in self._round if isinstance(event, ThinkingDelta))

    @property
    def tool_calls(self) -> list[ToolCall]:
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
        return [replace(calls[index], arguments="".join(arguments[index])) for index in sorted(calls)]


class ActiveTurns:
    def __init__(self) -> None:
        self._turns: dict[Conversation, list[ActiveTurn]] = {}
        self._ended: WeakKeyDictionary[Conversation, tuple[str, float]] = WeakKeyDictionary()

    def all(self) -> list[ActiveTurn]:
        return [turn for turns in self._turns.values() for turn in turns]

    def of(self, conversation: Conversation) -> list[ActiveTurn]:
        return [*self._turns.get(conversation, ())]

    def running(self, conversation: Conversation) -> ActiveTurn | None:
        return next(
            (turn for turn in self.of(conversation) if turn.started and not turn.outcome.done()), None
        )

    def recent_status(self, conversation: Conversation) -> str | None:
        """Either "done" or "error", if a turn of the conversation has just ended."""
        status, ended_at = self._ended.get(conversation, (None, 0))
        return status if time.monotonic() - ended_at < REMEMBERED_SECONDS else None

    def add(self, turn: ActiveTurn, task: asyncio.Task[Any]) -> None:
        turn.task = task
        self._turns.setdefault(turn.conversation, []).append(turn)

    def remove(self, turn: ActiveTurn) -> None:
        if turn.outcome.done():
            status = "error" if isinstance(turn.outcome.result(), HostError) else "done"
            self._ended[turn.conversation] = (status, time.monotonic())
        self._turns[turn.conversation].remove(turn)
        if not self._turns[turn.conversation]:
            del self._turns[turn.conversation]

    def refuse_if_busy(self, conversation: Conversation) -> None:
        for turn in self._turns.get(conversation, ()):
            if turn.in_background and not turn.task.done():
                raise HostError(
                    "conversation_busy",
                    "This conversation is still running a background turn. Wait for it to end, or stop it.",
                )
            if turn.awaits_handler:  # Queueing would deadlock if the caller is that same handler.
                raise HostError(
                    "conversation_busy",
                    "This conversation is waiting for a tool handler. "
                    "Wait until its turn ends, or use another conversation inside the handler.",
                )
