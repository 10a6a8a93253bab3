"""The conversations and attachments of private windows. They stay in memory until the last one closes."""

from pathlib import Path

from catagent import limits
from catagent.conversations.conversation import Stores
from catagent.conversations.quota import ConversationQuota
from catagent.conversations.registry import Conversations
from catagent.permissions.data_flow import DataFlow
from catagent.permissions.tracked_workspace import TrackedWorkspace
from catagent.storage.attachments import AttachmentStore, attachment_path
from catagent.storage.conversations import ConversationStore
from catagent.storage.database import Database
from catagent.storage.file_sources import FileSources
from catagent.storage.models import ModelStore
from catagent.storage.workspace import clean_path
from catagent.util import new_id
from catagent.util.quota import Quota

PRIVATE_SOURCE = "a private window"
FULL = (
    "The attachments of private windows are at their limit of {}. Clear a conversation, or close the windows."
)


class PrivateAttachments(AttachmentStore):
    """Generated attachments stay in memory. Those that a script wrote itself are read from its workspace."""

    def __init__(self, database: Database, data: Path) -> None:
        super().__init__(database, data)
        self.files: dict[tuple[str, str], bytes] = {}
        """By owner and path."""
        self._quota = Quota(limits.HELD_BYTES, lambda: sum(map(len, self.files.values())), FULL, 0)

    def read(self, owner: str, attachment_id: str) -> bytes:
        data = self.files.get((owner, attachment_path(attachment_id)))
        return super().read(owner, attachment_id) if data is None else data

    def generate(self, owner: str, data: bytes, extension: str) -> str:
        self._quota.admit(len(data))
        attachment_id = new_id() + extension
        with self._database.write() as connection:
            connection.execute("INSERT INTO loose_attachments VALUES (?, ?, 0)", (attachment_id, owner))
        self.files[owner, attachment_path(attachment_id)] = data
        return attachment_id

    def discard(self, owner: str, attachment_id: str) -> None:
        self.files.pop((owner, attachment_path(attachment_id)), None)


class PrivateSession:
    def __init__(self, data: Path, models: ModelStore) -> None:
        database = Database(None)
        store = ConversationStore(database)
        self.attachments = PrivateAttachments(database, data)
        self.file_sources = FileSources(database, data)
        self.conversations = Conversations(
            Stores(store, self.attachments, None, ConversationQuota(store)), models
        )


class PrivateWorkspace(TrackedWorkspace):
    """The owner's workspace, in which the generated attachments of private windows can also be read."""

    def __init__(
        self,
        session: PrivateSession,
        data: Path,
        owner: str,
        stored_sources: FileSources,
        flow: DataFlow | None,
        *,
        common: bool,
    ) -> None:
        super().__init__(data, owner, session.file_sources, flow, common=common)
        self._files, self._owner, self._stored_sources = session.attachments.files, owner, stored_sources

    def write(self, path: str, data: bytes | bytearray) -> None:
        if self._flow and self._flow.sources:  # The file is kept, but the names of the sites must not be.
            self._stored_sources.add(self.locate(path), [PRIVATE_SOURCE])
        super().write(path, data)
        self._files.pop((self._owner, clean_path(path)), None)

    def read(self, path: str) -> bytes:
        data = self._files.get((self._owner, clean_path(path)))
        if data is None:
            return super().read(path)
        self.mark_read(path)
        return data

    def delete(self, path: str) -> None:
        if self._files.pop((self._owner, clean_path(path)), None) is None:
            super().delete(path)

    def mark_read(self, path: str) -> None:
        if self._flow:
            known = self._sources.of(file := self.locate(path))
            self._flow.add_sources(
                known | self._stored_sources.of(file) - ({PRIVATE_SOURCE} if known else set())
            )
