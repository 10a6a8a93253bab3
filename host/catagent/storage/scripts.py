"""Installed userscripts."""

import msgspec

from catagent import jsontext
from catagent.messages import now
from catagent.storage.database import Database


class Script(msgspec.Struct, frozen=True):
    id: str
    """Also the owner of the script's conversations."""
    name: str
    version: str
    source: str
    """The file or URL that it was installed from."""
    grants: tuple[str, ...]
    """The grants that the user approved."""
    budget: int | None
    """Tokens a day, or None for no limit."""
    trusted: bool
    enabled: bool


_script = msgspec.json.Decoder(Script)


class ScriptStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Script]:
        return [
            _script.decode(body) for (body,) in self._database.read("SELECT body FROM scripts ORDER BY rowid")
        ]

    def find(self, script_id: str) -> Script | None:
        rows = self._database.read("SELECT body FROM scripts WHERE id = ?", script_id)
        return _script.decode(rows[0][0]) if rows else None

    def with_code(self) -> list[tuple[Script, str]]:
        rows = self._database.read("SELECT body, code FROM scripts ORDER BY rowid")
        return [(_script.decode(body), code) for body, code in rows]

    def revision(self) -> object:
        """A value that changes whenever any process changes a script."""
        return self._database.read("SELECT id, updatetime FROM scripts")

    def put(self, script: Script, code: str) -> None:
        with self._database.write() as connection:
            connection.execute(
                "INSERT INTO scripts (id, updatetime, body, code) VALUES (?, ?, ?, ?) ON CONFLICT (id)"
                " DO UPDATE SET updatetime = excluded.updatetime, body = excluded.body, code = excluded.code",
                (script.id, now(), jsontext.encode(script), code),
            )

    def update(self, script: Script) -> None:
        with self._database.write() as connection:
            connection.execute(
                "UPDATE scripts SET updatetime = ?, body = ? WHERE id = ?",
                (now(), jsontext.encode(script), script.id),
            )

    def remove(self, script_id: str) -> None:
        with self._database.write() as connection:
            connection.execute("DELETE FROM scripts WHERE id = ?", (script_id,))
