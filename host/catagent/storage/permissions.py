"""The user's "Always allow" and "Always deny" answers to permission prompts."""

from msgspec import Struct

from catagent.storage.database import Database


class Permission(Struct, frozen=True):
    owner: str
    kind: str
    subject: str
    allowed: bool
    level: int
    """An allow also covers the lower levels, and a deny also covers the higher levels."""
    text: str
    """The action that was allowed or denied, in the words of the prompt."""


class PermissionStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def verdict(self, owner: str, kind: str, subject: str, level: int) -> bool | None:
        """Return True if allowed, False if denied, or None if no answer is stored. A deny wins."""
        for (allowed,) in self._database.read(
            "SELECT allowed FROM answers WHERE owner = ? AND kind = ? AND subject = ?"
            " AND iif(allowed, level >= ?4, level <= ?4) ORDER BY allowed",
            owner,
            kind,
            subject,
            level,
        ):
            return bool(allowed)
        return None

    def all(self) -> list[Permission]:
        rows = self._database.read("SELECT owner, kind, subject, allowed, level, text FROM answers")
        return [
            Permission(owner, kind, subject, bool(allowed), *rest)
            for owner, kind, subject, allowed, *rest in rows
        ]

    def put(self, permission: Permission) -> None:
        with self._database.write() as connection:
            connection.execute(
                "INSERT OR REPLACE INTO answers VALUES (?, ?, ?, ?, ?, ?)",
                (
                    permission.owner,
                    permission.kind,
                    permission.subject,
                    permission.allowed,
                    permission.level,
                    permission.text,
                ),
            )

    def forget(
        self, owner: str, kind: str | None = None, subject: str | None = None, allowed: bool | None = None
    ) -> int:
        """Delete the answers that match every given argument, and return how many there were."""
        with self._database.write() as connection:
            return connection.execute(
                "DELETE FROM answers WHERE owner = ? AND kind = ifnull(?, kind)"
                " AND subject = ifnull(?, subject) AND allowed = ifnull(?, allowed)",
                (owner, kind, subject, allowed),
            ).rowcount
