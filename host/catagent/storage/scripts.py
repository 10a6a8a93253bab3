"""Installed userscripts, with their downloaded libraries and resources."""

import hashlib
from collections.abc import Callable, Mapping
from typing import NamedTuple

import msgspec

from catagent.errors import HostError
from catagent.storage.changes import Changes
from catagent.storage.database import Database, decoder
from catagent.util import jsontext, now

TOPIC = "scripts"


class Script(msgspec.Struct, frozen=True):
    id: str
    """The script's id, which is also the owner id of its conversations, values and files."""
    name: str
    version: str
    source: str
    """The file or URL that the script was installed from."""
    grants: tuple[str, ...]
    """The grants that the user approved."""
    budget: int | None
    """The number of tokens that the script may use per day, or None for no limit."""
    trusted: bool
    enabled: bool
    header: str
    """A copy of the metadata block, so that it can be read without loading the code."""
    namespace: str = ""
    common_files: bool = False
    """Whether the user has switched the script to the common workspace."""
    edited: bool = False
    """Whether the user has edited the code. If so, an update asks before replacing it."""
    problem: str = ""
    """A reason why the script probably cannot run, such as a syntax error."""
    checktime: int = 0
    """The time of the last check for an update."""
    declined: str = ""
    """The last version that the user declined to update to."""


class Resource(NamedTuple):
    mime_type: str
    data: bytes


_script = decoder(Script)


def revision_of(code: str) -> str:
    """Hash a script's code, so that a form or an install screen can tell that it is out of date."""
    return hashlib.sha256(code.encode()).hexdigest() if code else ""


class ScriptStore:
    def __init__(self, database: Database, changes: Changes) -> None:
        self._database = database
        self._changes = changes

    def all(self) -> list[Script]:
        return [_script(body) for (body,) in self._database.read("SELECT body FROM scripts ORDER BY rowid")]

    def find(self, script_id: str) -> Script | None:
        rows = self._database.read("SELECT body FROM scripts WHERE id = ?", script_id)
        return _script(rows[0][0]) if rows else None

    def get(self, script_id: str) -> Script:
        if script := self.find(script_id):
            return script
        raise HostError("not_found", "Script not found. It may have been removed.")

    def code(self, script_id: str) -> str:
        return "".join(
            code for (code,) in self._database.read("SELECT code FROM scripts WHERE id = ?", script_id)
        )

    def revision(self, script_id: str) -> str:
        """Return the hash of the installed code, or "" if the script is not installed."""
        return revision_of(self.code(script_id))

    def resources(self, script_id: str) -> dict[str, Resource]:
        rows = self._database.read(
            "SELECT url, mime_type, data FROM script_resources WHERE script = ?", script_id
        )
        return {url: Resource(mime_type, data) for url, mime_type, data in rows}

    def put(self, build: Callable[[], Script], code: str, resources: Mapping[str, Resource]) -> Script:
        """Store a script. `build` runs inside the transaction, so what it reads cannot change meanwhile."""
        with self._changes.writing(TOPIC) as connection:
            script = build()
            connection.execute(
                "INSERT INTO scripts (id, updatetime, body, code) VALUES (?, ?, ?, ?) ON CONFLICT (id)"
                " DO UPDATE SET updatetime = excluded.updatetime, body = excluded.body, code = excluded.code",
                (script.id, now(), jsontext.encode(script), code),
            )
            connection.execute("DELETE FROM script_resources WHERE script = ?", (script.id,))
            connection.executemany(
                "INSERT INTO script_resources VALUES (?, ?, ?, ?)",
                [(script.id, url, *resource) for url, resource in resources.items()],
            )
        return script

    def change(self, script_id: str, **fields: object) -> None:
        """Set the given fields of a script, keeping the current value of the others."""
        with self._changes.writing(TOPIC) as connection:
            script = msgspec.structs.replace(self.get(script_id), **fields)
            connection.execute(
                "UPDATE scripts SET body = ? WHERE id = ?", (jsontext.encode(script), script_id)
            )

    def remove(self, script_id: str) -> None:
        """Remove a script and its permissions. Its data is kept in case it is installed again."""
        with self._changes.writing(TOPIC) as connection:
            connection.execute("DELETE FROM scripts WHERE id = ?", (script_id,))
            connection.execute("DELETE FROM answers WHERE owner = ?", (script_id,))
