"""Tells who cares when a topic changes, in this process or in another."""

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
"""The host listens on no port, so it has to look for what other processes changed."""


class Changes:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._listeners: defaultdict[str, list[Callable[[], None]]] = defaultdict(list)
        self._announced: dict[str, int] = {}
        self._timer: asyncio.TimerHandle | None = None

    def revision(self, topic: str) -> int:
        rows = self._database.read("SELECT number FROM revisions WHERE topic = ?", topic)
        return rows[0][0] if rows else 0

    def cached(self, topic: str, load: Callable[[], T]) -> Callable[[], T]:
        """Gives the same object until `topic` changes. Not for use inside `writing`."""
        at_revision = lru_cache(1)(lambda _: load())
        return lambda: at_revision(self.revision(topic))

    @contextmanager
    def writing(self, topic: str) -> Iterator[sqlite3.Connection]:
        """A transaction that changes `topic`. Inside it, `revision` is already the new one."""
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
        """`listener` is called after each change of this process, and soon after those of others."""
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
        """Yields now, and after changes."""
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
        with suppress(HostError):  # The next call to the database reports it.
            if (version := self._database.read("PRAGMA data_version")) != seen:
                for topic in list(self._listeners):
                    self._announce(topic)
                seen = version
        loop = asyncio.get_running_loop()
        self._timer = loop.call_later(POLL_SECONDS, self._poll, seen) if self._listeners else None
