"""Attachments: the files under uploads/ in an owner's workspace."""

import contextlib
from pathlib import Path

from catagent.errors import HostError
from catagent.storage.database import Database
from catagent.storage.workspace import Workspace
from catagent.util import new_id, now

LOOSE_MILLISECONDS = 24 * 3600 * 1000


def attachment_path(attachment_id: str) -> str:
    if "/" in attachment_id or attachment_id in ("", "."):
        raise HostError("invalid_argument", "An attachment's id is a name in uploads/, without any slash.")
    return f"uploads/{attachment_id}"


class AttachmentStore:
    def __init__(self, database: Database, data: Path) -> None:
        self._database = database
        self._data = data

    def read(self, owner: str, attachment_id: str) -> bytes:
        return Workspace(self._data, owner).read(attachment_path(attachment_id))

    def generate(self, owner: str, data: bytes, extension: str) -> str:
        """Write a new attachment and return its id. It lasts a day, unless a stored message claims it."""
        self.sweep()
        attachment_id = new_id() + extension
        with self._database.write() as connection:
            connection.execute(
                "INSERT INTO loose_attachments VALUES (?, ?, ?)", (attachment_id, owner, now())
            )
        Workspace(self._data, owner).write(attachment_path(attachment_id), data)
        return attachment_id

    def is_temporary(self, owner: str, attachment_id: str) -> bool:
        return bool(
            self._database.read(
                "SELECT 1 FROM loose_attachments WHERE id = ? AND owner = ?", attachment_id, owner
            )
        )

    def discard(self, owner: str, attachment_id: str) -> None:
        with contextlib.suppress(HostError):  # The script may have deleted it already.
            Workspace(self._data, owner).delete(attachment_path(attachment_id))

    def sweep(self) -> None:
        for attachment_id, owner in self._database.read(
            "SELECT id, owner FROM loose_attachments WHERE createtime < ?", now() - LOOSE_MILLISECONDS
        ):
            self.discard(owner, attachment_id)
            with self._database.write() as connection:
                connection.execute("DELETE FROM loose_attachments WHERE id = ?", (attachment_id,))
