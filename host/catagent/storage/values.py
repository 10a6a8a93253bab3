"""What `GM_setValue` stores."""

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

TOO_MANY = "The script's values are at their limit of {}. Delete some, or keep large data in files."
_SIZE = f"length(CAST(key || value AS BLOB)) + {limits.PACKET_BYTES}"


class ValueScope(NamedTuple):
    """A script's own values, or those that a skill keeps for one owner."""

    owner: str
    skill: str = ""

    @property
    def topic(self) -> str:
        return f"values {self.owner} {self.skill}"


class ValueChange(NamedTuple):
    key: str
    value: str | None
    """JSON text, or None once deleted."""
    writer: str


class ValueStore:
    def __init__(self, database: Database, changes: Changes) -> None:
        self._database = database
        self._changes = changes
        self._quotas: dict[ValueScope, Quota] = {}

    def all(self, space: ValueScope) -> dict[str, str]:
        return dict(
            self._database.read(
                "SELECT key, value FROM script_values WHERE owner = ? AND skill = ? AND value NOT NULL"
                " ORDER BY rowid",
                *space,
            )
        )

    def put(
        self,
        space: ValueScope,
        key: str,
        value: str | None,
        writer: str = "",
        was: str | UnsetType | None = UNSET,
    ) -> None:
        """If `was` is given, the stored value must still be that one."""
        if (size := len(f"{key}{value or ''}".encode())) > limits.VALUE_BYTES:
            raise invalid(f"The value is over the limit of {limits.VALUE_BYTES // 2**20} MiB.")
        if space not in self._quotas:
            self._quotas[space] = Quota(
                limits.VALUES_BYTES, partial(self._count, space), TOO_MANY, self._size(space)
            )
        self._quotas[space].admit(size + limits.PACKET_BYTES - self._size(space, key))
        with self._changes.writing(space.topic) as connection:
            if was is not UNSET and self.all(space).get(key) not in (was, value):
                raise HostError(
                    "cancelled",
                    f'The value "{key}" was changed in the meantime, so it was left as it is. '
                    "Reload the page to see it.",
                )
            connection.execute(
                "INSERT INTO script_values VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (owner, skill, key)"
                " DO UPDATE SET"
                " revision = excluded.revision, writer = excluded.writer, value = excluded.value",
                (*space, key, self._changes.revision(space.topic), writer, value),
            )

    @contextmanager
    def watching(self, space: ValueScope, report: Callable[[list[ValueChange]], None]) -> Iterator[None]:
        """Report all values now, and then each change."""
        seen = 0

        def catch_up() -> None:
            nonlocal seen
            rows = self._database.read(
                "SELECT revision, key, value, writer FROM script_values"
                " WHERE owner = ? AND skill = ? AND revision > ? ORDER BY revision",
                *space,
                seen,
            )
            seen = rows[-1][0] if rows else seen
            report([ValueChange(*row[1:]) for row in rows])

        with self._changes.listening(space.topic, catch_up):
            catch_up()
            yield

    def _count(self, space: ValueScope) -> int:
        self.sweep()  # Deleted keys take room too.
        return self._size(space)

    def _size(self, space: ValueScope, *key: str) -> int:
        """Of one value, or of all."""
        sql = f"SELECT total({_SIZE}) FROM script_values WHERE owner = ? AND skill = ? AND value NOT NULL"
        return int(self._database.read(sql + " AND key = ?" * len(key), *space, *key)[0][0])

    def sweep(self) -> None:
        with self._database.write() as connection:
            connection.execute("DELETE FROM script_values WHERE value IS NULL")
