"""Stored conversations and their messages. Messages are appended, never rewritten."""

import sqlite3
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from catagent import limits
from catagent.storage.database import Database, decoder
from catagent.storage.vacuum import MARK_DUE
from catagent.types.messages import Message, Notes, Settings
from catagent.util import jsontext, now

_message = decoder(Message)
_notes = decoder(Notes)
_settings = decoder(Settings)


class StoredConversation(NamedTuple):
    key: int
    title: str
    settings: Settings
    length: int
    clears: int
    """How often it was cleared.

    With `length`, this tells a process whether its cached messages are current.
    """


class ConversationStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def find(self, owner: str, conversation_id: str) -> StoredConversation | None:
        for key, title, settings, length, clears in self._database.read(
            "SELECT key, title, settings, length, clears FROM conversations WHERE owner = ? AND id = ?",
            owner,
            conversation_id,
        ):
            return StoredConversation(key, title, _settings(settings), length, clears)
        return None

    def insert(
        self,
        owner: str,
        conversation_id: str,
        title: str,
        settings: Settings,
        messages: Sequence[Message],
        copies: Mapping[str, bytes],
    ) -> int | None:
        """Store a conversation and return its key, or None if the owner already uses that id."""
        with self._database.write() as connection:
            cursor = connection.execute(
                "INSERT INTO conversations (owner, id, title, settings, length, createtime, updatetime)"
                " VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
                (owner, conversation_id, title, jsontext.encode(settings), len(messages), now(), now()),
            )
            if not cursor.rowcount or cursor.lastrowid is None:
                return None
            _insert_messages(connection, cursor.lastrowid, 0, messages, copies)
            return cursor.lastrowid

    def set_settings(self, key: int, settings: Settings) -> None:
        with self._database.write() as connection:
            connection.execute(
                "UPDATE conversations SET settings = ? WHERE key = ?", (jsontext.encode(settings), key)
            )

    def rename(self, key: int, title: str) -> None:
        with self._database.write() as connection:
            connection.execute("UPDATE conversations SET title = ? WHERE key = ?", (title, key))

    def notes(self, key: int) -> Notes:
        rows = self._database.read("SELECT notes FROM conversations WHERE key = ?", key)
        return _notes(rows[0][0]) if rows else Notes()

    def set_notes(self, key: int, notes: Notes) -> None:
        with self._database.write() as connection:
            connection.execute(
                "UPDATE conversations SET notes = ? WHERE key = ?", (jsontext.encode(notes), key)
            )

    def add_link_hashes(self, key: int, hashes: Collection[int]) -> None:
        with self._database.write() as connection:
            connection.executemany(
                "INSERT OR IGNORE INTO known_links VALUES (?, ?)", ((key, each) for each in sorted(hashes))
            )

    def has_link_hash(self, key: int, link_hash: int) -> bool:
        return bool(
            self._database.read(
                "SELECT 1 FROM known_links WHERE conversation = ? AND hash = ?", key, link_hash
            )
        )

    def messages(self, key: int, start: int) -> list[Message]:
        rows = self._database.read(
            "SELECT body FROM messages WHERE conversation = ? AND position >= ? ORDER BY position", key, start
        )
        return [_message(body) for (body,) in rows]

    def copy(self, name: str) -> bytes:
        """Return the stored copy of a message's media, or no bytes if there is none."""
        rows = self._database.read("SELECT data FROM media WHERE name = ?", name)
        return rows[0][0] if rows else b""

    def append(
        self, key: int, start: int, messages: Sequence[Message], copies: Mapping[str, bytes], title: str
    ) -> None:
        with self._database.write() as connection:
            _insert_messages(connection, key, start, messages, copies)
            connection.execute(
                "UPDATE conversations SET length = ?, title = iif(length, title, ?), updatetime = ?"
                " WHERE key = ?",
                (start + len(messages), title, now(), key),
            )

    def erase(self, key: int, generated: Sequence[str], *, title: str | None) -> None:
        """Delete a conversation or, if `title` is given, empty it and give it that title.

        Its `generated` attachments are marked as expired, so that they are deleted even if this process is
        killed.
        """
        with self._database.write() as connection:
            owner, conversation_id = connection.execute(
                "SELECT owner, id FROM conversations WHERE key = ?", (key,)
            ).fetchone()
            connection.executemany(
                "INSERT OR REPLACE INTO loose_attachments VALUES (?, ?, 0)",
                [(each, owner) for each in generated],
            )
            connection.execute(  # The text of this permission quotes the title.
                "DELETE FROM answers WHERE owner = ? AND kind = 'files' AND subject = ?",
                (owner, conversation_id),
            )
            connection.execute(
                "DELETE FROM answers WHERE kind = 'conversation' AND subject LIKE"
                " (SELECT json_extract(notes, '$.permission_key') || ' %' FROM conversations WHERE key = ?)",
                (key,),
            )
            connection.execute("DELETE FROM messages WHERE conversation = ?", (key,))
            connection.execute("DELETE FROM media WHERE conversation = ?", (key,))
            connection.execute("DELETE FROM known_links WHERE conversation = ?", (key,))
            if title is None:
                connection.execute("DELETE FROM conversations WHERE key = ?", (key,))
            else:
                connection.execute(
                    "UPDATE conversations SET length = 0, clears = clears + 1, title = ?, updatetime = ?,"
                    " notes = '{}' WHERE key = ?",
                    (title, now(), key),
                )
            connection.execute(MARK_DUE)
        self._database.truncate_wal()

    def size(self, owner: str) -> int:
        """Return the size in bytes of an owner's conversations. This is slow, as it reads all of them."""
        rows = self._database.read(
            "SELECT total(?2 + length(settings) + length(notes)"
            " + (SELECT total(length(body)) FROM messages WHERE conversation = conversations.key)"
            " + (SELECT total(length(data)) FROM media WHERE conversation = conversations.key))"
            " FROM conversations WHERE owner = ?1",
            owner,
            limits.PACKET_BYTES,
        )
        return int(rows[0][0])

    def size_upper_bound(self) -> int:
        """Return a number that is at least any owner's `size`, and is quick to compute."""
        return self._database.used_bytes()


def _insert_messages(
    connection: sqlite3.Connection,
    key: int,
    start: int,
    messages: Sequence[Message],
    copies: Mapping[str, bytes],
) -> None:
    connection.executemany(
        "INSERT INTO messages (conversation, position, body) VALUES (?, ?, ?)",
        [(key, position, jsontext.encode(message)) for position, message in enumerate(messages, start)],
    )
    for media in (media for message in messages for media in message.private.media):
        if media.copy:
            connection.execute("INSERT INTO media VALUES (?, ?, ?)", (media.copy, key, copies[media.copy]))
        if media.generated:
            connection.execute("DELETE FROM loose_attachments WHERE id = ?", (media.attachment.id,))
