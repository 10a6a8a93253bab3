"""The values that scripts store with `GM_setValue`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from msgspec import UNSET, UnsetType

from catagent import limits
from catagent.errors import HostError, invalid
from catagent.storage.changes import Changes
from catagent.storage.database import Database
from catagent.util.quota import Quota

QUOTA_MESSAGE = "The script's values are at their limit of {}. Delete some, or keep large data in files."
_SIZE = f"length(CAST(key || value AS BLOB)) + {limits.PACKET_BYTES}"


class ValueScope(NamedTuple):
    """A set of values: a script's own, or those that a skill keeps for one owner."""

    owner: str
    skill: str = ""

    @property
    def topic(self) -> str:
        return f"values {self.owner} {self.skill}"


class ValueChange(NamedTuple):
    key: str
    value: str | None
    """The value as JSON text, or None if it was deleted."""
    writer: str


class ValueStore:
    def __init__(self, database: Database, changes: Changes) -> None:
        self._database = database
        self._changes = changes
        self._quotas: dict[ValueScope, Quota] = {}

    def all(self, scope: ValueScope) -> dict[str, str]:
        return dict(
            self._database.read(
                "SELECT key, value FROM script_values WHERE owner = ? AND skill = ? AND value NOT NULL"
                " ORDER BY rowid",
                *scope,
            )
        )

    def put(
        self,
        scope: ValueScope,
        key: str,
        value: str | None,
        writer: str = "",
        was: str | UnsetType | None = UNSET,
    ) -> None:
        """Store a value, or delete it if `value` is None.

        If `was` is given and the stored value is no longer equal to it, nothing is stored.
        """
        if (size := len(f"{key}{value or ''}".encode())) > limits.VALUE_BYTES:
            raise invalid(f"The value is over the limit of {limits.VALUE_BYTES // 2**20} MiB.")
        if scope not in self._quotas:
            self._quotas[scope] = Quota(
                limits.VALUES_BYTES, partial(self._recount, scope), QUOTA_MESSAGE, self._size(scope)
            )
        self._quotas[scope].admit(size + limits.PACKET_BYTES - self._size(scope, key))
        with self._changes.writing(scope.topic) as connection:
            if was is not UNSET and self.all(scope).get(key) not in (was, value):
                raise HostError(
                    "cancelled",
                    f'The value "{key}" was changed in the meantime, so it was left as it is. '
                    "Reload the page to see its current value.",
                )
            connection.execute(
                "INSERT INTO script_values VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (owner, skill, key)"
                " DO UPDATE SET"
                " revision = excluded.revision, writer = excluded.writer, value = excluded.value",
                (*scope, key, self._changes.revision(scope.topic), writer, value),
            )

    @contextmanager
    def watching(self, scope: ValueScope, report: Callable[[list[ValueChange]], None]) -> Iterator[None]:
        """Call `report` with all the values now, and then with each change."""
        seen = 0

        def catch_up() -> None:
            nonlocal seen
            rows = self._database.read(
                "SELECT revision, key, value, writer FROM script_values"
                " WHERE owner = ? AND skill = ? AND revision > ? ORDER BY revision",
                *scope,
                seen,
            )
            seen = rows[-1][0] if rows else seen
            report([ValueChange(*row[1:]) for row in rows])

        with self._changes.listening(scope.topic, catch_up):
            catch_up()
            yield

    def _recount(self, scope: ValueScope) -> int:
        self.sweep()  # Deleted keys take up space too.
        return self._size(scope)

    def _size(self, scope: ValueScope, key: str | None = None) -> int:
        """Return the size in bytes of one value, or of all values if no key is given."""
        sql = f"SELECT total({_SIZE}) FROM script_values WHERE owner = ? AND skill = ? AND value NOT NULL"
        if key is None:
            return int(self._database.read(sql, *scope)[0][0])
        return int(self._database.read(f"{sql} AND key = ?", *scope, key)[0][0])

    def sweep(self) -> None:
        """Remove the rows that deleted values leave behind."""
        with self._database.write() as connection:
            connection.execute("DELETE FROM script_values WHERE value IS NULL")
