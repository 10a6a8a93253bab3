"""One conversation: its settings and history, kept in step with the database."""

import asyncio
from collections.abc import AsyncIterator, Collection, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, nullcontext
from typing import NamedTuple

from catagent import limits
from catagent.conversations.quota import ConversationQuota
from catagent.errors import HostError
from catagent.storage.attachments import AttachmentStore
from catagent.storage.conversations import ConversationStore, StoredConversation
from catagent.storage.locks import Locks
from catagent.types.history import History, size_of
from catagent.types.messages import Message, Notes, Settings, text_of

UNTITLED = "New Chat"
TITLE_CHARACTERS = 30


class Stores(NamedTuple):
    conversations: ConversationStore
    attachments: AttachmentStore
    locks: Locks | None
    """None for the stores of private windows, which are in memory and which no other process shares."""
    quota: ConversationQuota


class Conversation:
    """A conversation is ephemeral until `store` writes it to the database or `adopt` loads it from there."""

    def __init__(self, stores: Stores, owner: str, conversation_id: str, settings: Settings) -> None:
        self.owner = owner
        self.id = conversation_id
        self.settings = settings
        self.title = UNTITLED
        self.history = History()
        self._notes = Notes()
        self._link_hashes: set[int] = set()
        """These two are used only while the conversation is ephemeral."""
        self._store, self._attachments, self._locks, self._quota = stores
        self._copies: dict[str, bytes] = {}
        """The attachments of an ephemeral conversation, by the name in `Media.copy`."""
        self._key: int | None = None
        self._clears = 0
        self._queue = asyncio.Lock()

    @property
    def ephemeral(self) -> bool:
        return self._key is None

    @property
    def private(self) -> bool:
        """Whether it was started in a private window."""
        return self._locks is None

    @property
    def in_background(self) -> bool:
        return self.settings.background and not self.ephemeral

    @property
    def size(self) -> int:
        """Roughly how many bytes the conversation takes in memory."""
        copies = sum(map(len, self._copies.values()))
        return limits.CALL_BYTES + _size(self.settings) + self.history.size + copies

    def store(self) -> bool:
        """Make the conversation persistent. Return False if the owner already uses its id."""
        self._quota.store(self.owner, self.size)
        self._key = self._store.insert(
            self.owner, self.id, self.title, self.settings, self.history.messages, self._copies
        )
        if self._key is not None:
            if self._notes != Notes():
                self._store.set_notes(self._key, self._notes)
            self.add_link_hashes(self._link_hashes)
            self._copies, self._link_hashes = {}, set()
        return self._key is not None

    def adopt(self, record: StoredConversation) -> None:
        """Update from the stored record, which another process may have changed. Messages load lazily."""
        if (record.key, record.clears) != (self._key, self._clears):
            self.history = History()
        self._key, self.title, self.settings, _, self._clears = record

    def configure(self, settings: Settings) -> None:
        if self._key is not None and settings != self.settings:
            self._quota.grow(self, _size(settings))
            self._store.set_settings(self._key, settings)
        self.settings = settings

    def messages(self) -> list[Message]:
        self._load_messages()
        return self.history.public()

    def notes(self) -> Notes:
        return self._notes if self._key is None else self._store.notes(self._key)

    @contextmanager
    def editing_notes(self) -> Iterator[Notes]:
        """Yield the notes, and save them afterwards. Never await inside this block."""
        yield (notes := self.notes())
        if self._key is not None:
            self._store.set_notes(self._key, notes)

    def add_link_hashes(self, hashes: Collection[int]) -> None:
        if self._key is None:
            self._link_hashes.update(hashes)
        elif hashes:
            self._store.add_link_hashes(self._key, hashes)

    def has_link_hash(self, link_hash: int) -> bool:
        if self._key is None:
            return link_hash in self._link_hashes
        return self._store.has_link_hash(self._key, link_hash)

    def user_texts(self) -> Iterator[str]:
        """What the user or the script wrote. That leaves out summaries, which are the model's work."""
        yield self.settings.system
        for message in reversed(self.history.messages):
            if message.role == "user" and message.private.keeps is None and not message.private.generated:
                yield text_of(message.content)

    def read_copy(self, name: str) -> bytes:
        return self._copies[name] if self.ephemeral else self._store.copy(name)

    @asynccontextmanager
    async def exclusive(self) -> AsyncIterator[None]:
        """Wait for earlier turns in any process, then lock the conversation. Appending needs this lock."""
        lock = self._locks.hold(self._key) if self._locks and self._key is not None else nullcontext()
        async with self._queue, lock:
            self._load_messages()
            yield

    def append(self, *messages: Message, copies: Mapping[str, bytes] = {}, limited: bool = True) -> None:
        """Add messages in one transaction, with their attachments. `limited=False` skips the quota."""
        if limited:
            self._quota.grow(self, sum(map(size_of, messages)))
        known = self.history.messages
        title = self.title if known or self.title != UNTITLED else _title(messages[0])
        parent = known[-1].id if known else None
        for message in messages:
            message.conversationId, message.parentId, parent = self.id, parent, message.id
        if self._key is None:
            self._copies.update(copies)
        else:
            self._store.append(self._key, len(known), messages, copies, title)
        self.history.extend(messages)
        self.title = title

    def rename(self, title: str) -> None:
        if self._key is not None:
            self._store.rename(self._key, title)
        self.title = title

    async def clear(self, *, delete: bool = False) -> None:
        """Remove the history, the notes and the generated attachments, or the whole conversation."""
        async with self.exclusive():
            media = (media for message in self.history.messages for media in message.private.media)
            generated = [each.attachment.id for each in media if each.generated]
            if self._key is not None:
                self._store.erase(self._key, generated, title=None if delete else UNTITLED)
            for attachment_id in generated:
                self._attachments.discard(self.owner, attachment_id)
            self.history, self._copies, self.title = History(), {}, UNTITLED
            self._notes, self._link_hashes = Notes(), set()

    def _load_messages(self) -> None:
        if self.ephemeral:
            return
        record = self._store.find(self.owner, self.id)
        if record is None:
            raise missing(self.id)
        self.adopt(record)
        if record.length > (known := len(self.history.messages)):
            self.history.extend(self._store.messages(record.key, known))


def missing(conversation_id: str) -> HostError:
    return HostError("not_found", f'Conversation "{conversation_id}" not found. Start it with `create`.')


def _size(settings: Settings) -> int:
    lists = (names for names in (settings.skills, settings.builtinTools) if isinstance(names, list))
    return len(settings.system) + sum(len(name) + 64 for names in lists for name in names)


def _title(first: Message) -> str:
    text = text_of(first.content) or first.private.media[0].attachment.name
    return text[:TITLE_CHARACTERS] + ("..." if len(text) > TITLE_CHARACTERS else "")
