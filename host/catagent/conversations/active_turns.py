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
        self._turns: dict[ActiveTurn, None] = {}
        """Oldest first. Thousands can be queued on one conversation, so a new turn must not scan these."""
        self._running: dict[Conversation, ActiveTurn] = {}
        self._in_background: dict[Conversation, ActiveTurn] = {}
        self._ended: WeakKeyDictionary[Conversation, tuple[str, float]] = WeakKeyDictionary()

    def all(self) -> list[ActiveTurn]:
        return [*self._turns]

    def of(self, conversation: Conversation) -> list[ActiveTurn]:
        return [turn for turn in self._turns if turn.conversation is conversation]

    def running(self, conversation: Conversation) -> ActiveTurn | None:
        return self._running.get(conversation)

    def recent_status(self, conversation: Conversation) -> str | None:
        """Either "done" or "error", if a turn of the conversation has just ended."""
        status, ended_at = self._ended.get(conversation, (None, 0))
        return status if time.monotonic() - ended_at < REMEMBERED_SECONDS else None

    def add(self, turn: ActiveTurn, task: asyncio.Task[Any], *, in_background: bool = False) -> None:
        turn.task = task
        self._turns[turn] = None
        if in_background:
            self._in_background[turn.conversation] = turn

    def start(self, turn: ActiveTurn) -> None:
        """The turn is no longer queued."""
        self._running[turn.conversation] = turn

    def end(self, turn: ActiveTurn, outcome: object) -> None:
        """Give a started turn's reply, or its HostError, to those who follow it."""
        del self._running[turn.conversation]
        self._ended[turn.conversation] = (
            "error" if isinstance(outcome, HostError) else "done",
            time.monotonic(),
        )
        turn.outcome.set_result(outcome)

    def remove(self, turn: ActiveTurn) -> None:
        del self._turns[turn]
        if self._in_background.get(turn.conversation) is turn:
            del self._in_background[turn.conversation]

    def refuse_if_busy(self, conversation: Conversation) -> None:
        if (turn := self._in_background.get(conversation)) and not turn.task.done():
            raise HostError(
                "conversation_busy",
                "This conversation is still running a background turn. Wait for it to end, or stop it.",
            )
        # Queueing would deadlock if the caller is that same handler.
        if (turn := self.running(conversation)) and turn.awaits_handler:
            raise HostError(
                "conversation_busy",
                "This conversation is waiting for a tool handler. "
                "Wait until its turn ends, or use another conversation inside the handler.",
            )
