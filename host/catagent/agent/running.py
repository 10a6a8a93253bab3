"""The turns that are running in this process, so that the user can see and stop them."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from catagent.agent.conversation import Conversation
from catagent.messages import new_id


class Running(NamedTuple):
    conversation: Conversation
    task: asyncio.Task[Any]


class RunningTurns:
    def __init__(self) -> None:
        self.by_id: dict[str, Running] = {}

    @contextmanager
    def track(self, conversation: Conversation) -> Iterator[None]:
        turn_id, task = new_id(), asyncio.current_task()
        assert task
        self.by_id[turn_id] = Running(conversation, task)
        try:
            yield
        finally:
            del self.by_id[turn_id]

    def stop(self, turn_id: str) -> None:
        if turn := self.by_id.get(turn_id):
            turn.task.cancel()
