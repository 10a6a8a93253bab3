"""Notifies listeners when a topic, such as "scripts", changes in this process or in another one."""

import asyncio
import sqlite3
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import TypeVar

from catagent.errors import HostError
from catagent.storage.database import Database

T = TypeVar("T")

POLL_SECONDS = 0.25
"""How often to check for changes by other processes. The host has no port on which they could notify it."""


class Changes:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._listeners: defaultdict[str, list[Callable[[], None]]] = defaultdict(list)
        self._announced: dict[str, int] = {}
        self._timer: asyncio.TimerHandle | None = None

    def revision(self, topic: str) -> int:
        """Return a number that grows with every change to the topic."""
        rows = self._database.read("SELECT number FROM revisions WHERE topic = ?", topic)
        return rows[0][0] if rows else 0

    def cached(self, topic: str, load: Callable[[], T]) -> Callable[[], T]:
        """Wrap `load` so that it returns the same object until `topic` changes.

        Do not call the result inside `writing`: it would cache data that may still be rolled back.
        """
        at_revision = lru_cache(1)(lambda _: load())
        return lambda: at_revision(self.revision(topic))

    @contextmanager
    def writing(self, topic: str) -> Iterator[sqlite3.Connection]:
        """Open a transaction that changes `topic`. Inside it, `revision` already returns the new number."""
        with self._database.write() as connection:
            connection.execute(
                "INSERT INTO revisions VALUES (?, 1) ON CONFLICT (topic) DO UPDATE SET number = number + 1",
                (topic,),
            )
            yield connection
        if topic in self._listeners:
            self._announce(topic)

    @contextmanager
    def listening(self, topic: str, listener: Callable[[], None]) -> Iterator[None]:
        """Call `listener` after each change: at once for this process, and at the next poll for others."""
        self._announced.setdefault(topic, self.revision(topic))
        self._listeners[topic].append(listener)
        self._timer = self._timer or asyncio.get_running_loop().call_later(POLL_SECONDS, self._poll, None)
        try:
            yield
        finally:
            self._listeners[topic].remove(listener)
            if not self._listeners[topic]:
                del self._listeners[topic], self._announced[topic]

    async def follow(self, topic: str) -> AsyncIterator[None]:
        """Yield once immediately, and again whenever the topic has changed."""
        changed = asyncio.Event()
        with self.listening(topic, changed.set):
            while True:
                yield
                await changed.wait()
                changed.clear()

    def _announce(self, topic: str) -> None:
        revision = self.revision(topic)
        if revision != self._announced[topic]:
            self._announced[topic] = revision
            for listener in list(self._listeners[topic]):
                listener()

    def _poll(self, seen: object) -> None:
        with suppress(HostError):  # The next real use of the database will report the error.
            if (version := self._database.read("PRAGMA data_version")) != seen:
                for topic in list(self._listeners):
                    self._announce(topic)
                seen = version
        loop = asyncio.get_running_loop()
        self._timer = loop.call_later(POLL_SECONDS, self._poll, seen) if self._listeners else None
