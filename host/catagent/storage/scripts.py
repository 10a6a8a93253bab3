"""Installed userscripts, with the libraries and resources that they name."""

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
    header: str
    """The metadata block, so that nobody need load the code to read it."""
    namespace: str = ""
    common_files: bool = False
    """The user has put it on the common workspace."""
    edited: bool = False
    """The user has changed it, so no update replaces it unasked."""
    problem: str = ""
    """Why it probably cannot run."""
    checktime: int = 0
    """When an update was last looked for."""
    declined: str = ""
    """The version whose update the user turned down."""


class Resource(NamedTuple):
    mime_type: str
    data: bytes


_script = decoder(Script)


def revision_of(code: str) -> str:
    """Identifies a script's code, so that a form or an install screen can tell that it is out of date."""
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
        """Empty if the script is not installed."""
        return revision_of(self.code(script_id))

    def resources(self, script_id: str) -> dict[str, Resource]:
        rows = self._database.read(
            "SELECT url, mime_type, data FROM script_resources WHERE script = ?", script_id
        )
        return {url: Resource(mime_type, data) for url, mime_type, data in rows}

    def put(self, build: Callable[[], Script], code: str, resources: Mapping[str, Resource]) -> Script:
        """`build` runs inside the transaction, so what it reads cannot change before the write."""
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
        """Set fields of `Script`, and leave the others as they are by now."""
        with self._changes.writing(TOPIC) as connection:
            script = msgspec.structs.replace(self.get(script_id), **fields)
            connection.execute(
                "UPDATE scripts SET body = ? WHERE id = ?", (jsontext.encode(script), script_id)
            )

    def remove(self, script_id: str) -> None:
        """Its data stays, for when it comes back. What it was allowed does not."""
        with self._changes.writing(TOPIC) as connection:
            connection.execute("DELETE FROM scripts WHERE id = ?", (script_id,))
            connection.execute("DELETE FROM answers WHERE owner = ?", (script_id,))
