"""The SQLite database, shared by all the hosts and commands that use one data folder."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from catagent.errors import DISK_ADVICE, HostError
from catagent.storage.migrations import MIGRATIONS

T = TypeVar("T")

FILE_NAME = "catagent.db"
BUSY_SECONDS = 10
_ERRORS = (sqlite3.Error, UnicodeDecodeError)
"""SQLite's message about a damaged schema quotes the damaged bytes, which may not be valid UTF-8."""


class Database:
    def __init__(self, folder: Path | None) -> None:
        """Without a folder, this is an empty database that exists only in memory."""
        try:
            file = folder / FILE_NAME if folder else ":memory:"
            self._connection = sqlite3.connect(file, timeout=BUSY_SECONDS, isolation_level=None)
            if not folder:
                self._connection.execute("PRAGMA temp_store = MEMORY")
        except _ERRORS as error:
            raise failure(error) from error
        try:
            self._prepare()
        except BaseException:
            self.close()  # Windows cannot move or delete a file that is still open.
            raise

    def _prepare(self) -> None:
        try:
            version = self._version()
            self._use_wal()
            # NORMAL survives a killed process. A power cut may lose the last commits, but not the file.
            self._connection.executescript(
                "PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON"
            )
        except _ERRORS as error:
            raise failure(error) from error
        if version < len(MIGRATIONS):
            self._migrate()

    def read(self, sql: str, *values: object) -> list[Any]:
        try:
            return self._connection.execute(sql, values).fetchall()
        except _ERRORS as error:
            raise failure(error) from error

    @contextmanager
    def write(self) -> Iterator[sqlite3.Connection]:
        """Open a write transaction. Other processes wait for it to end, so never await inside it."""
        try:
            with self._connection:
                # Take the write lock now. A transaction that starts by reading fails at once if another
                # process writes first.
                self._connection.execute("BEGIN IMMEDIATE")
                self._version()  # A newer catagent may have migrated the database since we opened it.
                yield self._connection
        except _ERRORS as error:
            raise failure(error) from error

    def used_bytes(self) -> int:
        pages = "pragma_page_count, pragma_freelist_count, pragma_page_size"
        return int(self.read(f"SELECT (page_count - freelist_count) * page_size FROM {pages}")[0][0])

    def truncate_wal(self) -> None:
        """Empty the write-ahead log, which would otherwise keep deleted text for a while."""
        self.read("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self._connection.close()

    def _version(self) -> int:
        version: int = self.read("PRAGMA user_version")[0][0]
        if version > len(MIGRATIONS):
            raise HostError(
                "storage_error",
                f"{FILE_NAME} was written by a newer catagent. Upgrade catagent, and restart the browser.",
            )
        return version

    def _use_wal(self) -> None:
        # Retry by hand: this pragma ignores the busy timeout, and two hosts may open a new database at once.
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                self._connection.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def _migrate(self) -> None:
        with self.write() as connection:
            for migration in MIGRATIONS[self._version() :]:
                for statement in migration:
                    connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


def decoder(shape: type[T]) -> Callable[[str], T]:
    """Return a function that decodes a JSON column and reports damage, which SQLite itself cannot detect."""
    decode = msgspec.json.Decoder(shape).decode

    def read(text: str) -> T:
        try:
            return decode(text)
        except (ValueError, TypeError, RecursionError) as error:
            raise damaged(shape.__name__.lower()) from error

    return read


def damaged(kind: str) -> HostError:
    return failure(f"a stored {kind} is damaged")


def failure(error: Exception | str) -> HostError:
    cause = str(error).partition(" with text ")[0]  # The rest of the message would quote a row's content.
    return HostError(
        "storage_error",
        f"Cannot use {FILE_NAME} in catagent's data folder: {cause}. "
        f"{DISK_ADVICE} If the file is damaged, move it away and import a backup.",
    )
