"""Attachments: the files under uploads/ in an owner's workspace."""

import contextlib
from pathlib import Path

from catagent.errors import HostError
from catagent.storage.database import Database
from catagent.storage.workspace import Workspace
from catagent.util import new_id, now

TEMPORARY_MILLISECONDS = 24 * 3600 * 1000


def attachment_path(attachment_id: str) -> str:
    if "/" in attachment_id or attachment_id in ("", "."):
        raise HostError(
            "invalid_argument", "An attachment id must be the name of a file in uploads/, without a slash."
        )
    return f"uploads/{attachment_id}"


class AttachmentStore:
    def __init__(self, database: Database, data: Path) -> None:
        self._database = database
        self._data = data

    def read(self, owner: str, attachment_id: str) -> bytes:
        return Workspace(self._data, owner).read(attachment_path(attachment_id))

    def generate(self, owner: str, data: bytes, extension: str) -> str:
        """Write a new attachment and return its id.

        It is deleted after a day, unless a stored message refers to it by then.
        """
        self.sweep()
        attachment_id = new_id() + extension
        with self._database.write() as connection:
            connection.execute(
                "INSERT INTO loose_attachments VALUES (?, ?, ?)", (attachment_id, owner, now())
            )
        Workspace(self._data, owner).write(attachment_path(attachment_id), data)
        return attachment_id

    def is_temporary(self, owner: str, attachment_id: str) -> bool:
        """Whether this is a generated attachment that no stored message refers to yet."""
        return bool(
            self._database.read(
                "SELECT 1 FROM loose_attachments WHERE id = ? AND owner = ?", attachment_id, owner
            )
        )

    def discard(self, owner: str, attachment_id: str) -> None:
        with contextlib.suppress(HostError):  # The script may have deleted it already.
            Workspace(self._data, owner).delete(attachment_path(attachment_id))

    def sweep(self) -> None:
        """Delete the temporary attachments that have expired."""
        for attachment_id, owner in self._database.read(
            "SELECT id, owner FROM loose_attachments WHERE createtime < ?", now() - TEMPORARY_MILLISECONDS
        ):
            self.discard(owner, attachment_id)
            with self._database.write() as connection:
                connection.execute("DELETE FROM loose_attachments WHERE id = ?", (attachment_id,))
