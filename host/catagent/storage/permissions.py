"""The answers that the user asked to have remembered."""

from msgspec import Struct

from catagent.storage.database import Database


class Permission(Struct, frozen=True):
    owner: str
    kind: str
    subject: str
    allowed: bool
    level: int
    """A yes also covers lower levels, and a no higher ones."""
    text: str
    """What it is about, in the words of the question."""


class PermissionStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def verdict(self, owner: str, kind: str, subject: str, level: int) -> bool | None:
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
            Permission(owner, kind, subject, bool(yes), *rest) for owner, kind, subject, yes, *rest in rows
        ]

    def put(self, answer: Permission) -> None:
        with self._database.write() as connection:
            connection.execute(
                "INSERT OR REPLACE INTO answers VALUES (?, ?, ?, ?, ?, ?)",
                (answer.owner, answer.kind, answer.subject, answer.allowed, answer.level, answer.text),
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
