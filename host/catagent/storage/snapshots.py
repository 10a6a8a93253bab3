"""Creates the database of a backup, and validates one before an import, since anyone may have written it."""

import re
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec

from catagent.errors import HostError, invalid
from catagent.storage import usage_merge
from catagent.storage.database import FILE_NAME, Database, decoder, failure
from catagent.storage.migrations import MIGRATIONS
from catagent.storage.models import Model
from catagent.storage.scripts import Script
from catagent.storage.servers import Server
from catagent.storage.skills import Skill
from catagent.storage.tasks import Creator, Task
from catagent.types.messages import Message, Notes, Settings
from catagent.util import jsontext

Rebuild = Callable[[Any, sqlite3.Connection], Any]
"""Validates a script, skill, model, server or task from a backup, and returns it as it should be stored."""

_ITEM_TABLES: dict[str, tuple[str, type[Any]]] = {
    "scripts": ("id", Script),
    "skills": ("name", Skill),
    "models": ("id", Model),
    "mcp_servers": ("id", Server),
    "tasks": ("id", Task),
}
_OTHER_JSON: list[tuple[str, str, type[Any]]] = [
    ("conversations", "settings", Settings),
    ("messages", "body", Message),
    ("tasks", "creator", Creator),
]
_TYPES = {"TEXT": str, "INTEGER": int, "REAL": float, "BLOB": bytes}
_SCRIPT_ID = re.compile(r"[0-9a-f]{1,64}")

_REMOVE_SECRETS = """
    PRAGMA journal_mode = DELETE;
    PRAGMA secure_delete = ON;
    UPDATE models
        SET body = json_remove(body, '$.key_entry', '$.headers_entry', '$.header_names', '$.answered');
    UPDATE skills SET body = json_remove(body, '$.secrets');
    UPDATE mcp_servers SET body = json_remove(body, '$.secret_entry', '$.secret_names', '$.signed_in');
    UPDATE preferences SET body = json_remove(body, '$.key_entry');
    DELETE FROM preferences WHERE name = 'imported from ScriptCat';  -- Its digests include API keys.
    DELETE FROM mcp_tokens;
    DELETE FROM unused_secrets;
"""


def snapshot(data: Path, copy: Path) -> None:
    """Copy the live database, leaving out secrets and the remains of deleted rows."""
    with closing(Database(data)) as live:
        live.read("VACUUM INTO ?", str(copy))
    try:
        with closing(sqlite3.connect(copy)) as connection:
            connection.executescript(_REMOVE_SECRETS)
    except sqlite3.Error as error:
        raise failure(error) from error


def validate(folder: Path, rebuild: Rebuild) -> int:
    """Validate a backup's whole database and migrate it. Returns the format version that it had before."""
    try:
        with closing(sqlite3.connect(folder / FILE_NAME)) as connection:
            version: int = connection.execute("PRAGMA user_version").fetchone()[0]
            if version <= len(MIGRATIONS):
                _check_structure(connection, version)
        if version <= len(MIGRATIONS):
            Database(folder).close()
            with closing(sqlite3.connect(folder / FILE_NAME)) as connection:
                _check_rows(connection)
                _rewrite_items(connection, rebuild)
                _drop_conversation_permissions(connection)
                # A backup must not refer to entries of this keyring.
                connection.executescript(_REMOVE_SECRETS)
            return version
    # These errors' own messages would give advice about the live database.
    except (HostError, msgspec.ValidationError) as error:
        raise _invalid_backup("has a damaged row") from error
    except (sqlite3.Error, ValueError) as error:
        raise _invalid_backup(f"is damaged: {str(error).partition(' with text ')[0]}") from error
    raise _invalid_backup("is from a newer catagent. Update catagent to import it")


def _invalid_backup(problem: str) -> HostError:
    return invalid(f"The backup's database {problem}. Nothing was changed.")


def _check_structure(connection: sqlite3.Connection, version: int) -> None:
    """Check that the schema is exactly ours.

    An added trigger or view could make the import differ from what the preview showed.
    """

    def schema(database: sqlite3.Connection) -> set[tuple[str, ...]]:
        rows = database.execute("SELECT type, name, sql FROM sqlite_master")
        return {(kind, name, "".join(str(sql).split())) for kind, name, sql in rows}

    with closing(sqlite3.connect(":memory:")) as expected:
        expected.executescript(";".join(each for migration in MIGRATIONS[:version] for each in migration))
        if version < 1 or schema(connection) != schema(expected):
            raise sqlite3.DatabaseError("its tables are not those that catagent writes")
    if (verdict := connection.execute("PRAGMA integrity_check").fetchone()[0]) != "ok":
        raise sqlite3.DatabaseError(verdict)


def _check_rows(connection: sqlite3.Connection) -> None:
    """Check the type of every value.

    SQLite allows any type in any column, and one bad row would break every listing of its table.
    """
    for (table,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
        allowed = [
            (_TYPES.get(kind, object), *([] if required or in_key else [type(None)]))
            for _, _, kind, required, _, in_key in connection.execute(f"PRAGMA table_info({table})")
        ]
        if not all(
            all(map(isinstance, row, allowed)) for row in connection.execute(f"SELECT * FROM {table}")
        ):
            raise sqlite3.DatabaseError(f"a row of {table} has a value of the wrong type")
    for table, column, shape in _OTHER_JSON:
        decode = decoder(shape)
        for (text,) in connection.execute(f"SELECT {column} FROM {table}"):
            decode(text)
    msgspec.convert(connection.execute("SELECT * FROM usage").fetchall(), list[usage_merge.Row])
    # A script whose id is "user" or "common" would own the user's conversations or the shared files.
    if not all(_SCRIPT_ID.fullmatch(name) for (name,) in connection.execute("SELECT id FROM scripts")):
        raise sqlite3.DatabaseError("a script has an invalid id")


def _drop_conversation_permissions(connection: sqlite3.Connection) -> None:
    """Remove the permissions given within single conversations.

    The preview does not show them, so the user must be asked again.
    """
    for key, text in connection.execute("SELECT key, notes FROM conversations").fetchall():
        notes = msgspec.structs.replace(decoder(Notes)(text), permission_key="", created=set())
        connection.execute("UPDATE conversations SET notes = ? WHERE key = ?", (jsontext.encode(notes), key))


def _rewrite_items(connection: sqlite3.Connection, rebuild: Rebuild) -> None:
    """Rebuild each item and encode it again.

    This also removes duplicate JSON keys, which SQLite and msgspec would read differently.
    """
    for table, (key, shape) in _ITEM_TABLES.items():
        for name, body in connection.execute(f"SELECT {key}, body FROM {table}").fetchall():
            item = decoder(shape)(body)
            if getattr(item, key) != name:
                raise sqlite3.DatabaseError(f"a row of {table} has two different ids")
            body = jsontext.encode(rebuild(item, connection))
            connection.execute(f"UPDATE {table} SET body = ? WHERE {key} = ?", (body, name))
