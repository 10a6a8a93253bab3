"""A backup's database: making it, and taking its rows into the live one."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from catagent.errors import HostError, invalid
from catagent.storage.database import FILE_NAME, Database, decoder, failure
from catagent.storage.models import Model
from catagent.storage.scripts import Script
from catagent.storage.servers import Server
from catagent.storage.skills import Skill
from catagent.storage.tasks import Task
from catagent.types.messages import Message, Settings

_SHAPES: dict[str, tuple[str, type[object]]] = {
    "conversations": ("settings", Settings),
    "messages": ("body", Message),
    "scripts": ("body", Script),
    "skills": ("body", Skill),
    "models": ("body", Model),
    "mcp_servers": ("body", Server),
    "tasks": ("body", Task),
}

_WITHOUT_SECRETS = """
    UPDATE models SET body = json_remove(body, '$.key_entry', '$.headers_entry');
    UPDATE skills SET body = json_remove(body, '$.secrets');
    UPDATE mcp_servers SET body = json_remove(body, '$.secret_entry', '$.secret_names', '$.signed_in');
    UPDATE preferences SET body = json_remove(body, '$.key_entry');
    DELETE FROM mcp_tokens;
"""

# What belongs to a thing goes in before it, while it is still plain that the thing is new. Without a WHERE,
# SQLite would copy such a table by a shortcut that leaves those references unsettled.
_MERGE = (
    "PRAGMA defer_foreign_keys = ON",
    "UPDATE revisions SET number = number + 1",
    "INSERT OR IGNORE INTO revisions SELECT topic, 1 FROM old.revisions",
    "INSERT INTO script_resources SELECT * FROM old.script_resources"
    " WHERE script NOT IN (SELECT id FROM main.scripts)",
    "INSERT OR IGNORE INTO answers SELECT * FROM old.answers"
    " WHERE owner IN (SELECT id FROM old.scripts EXCEPT SELECT id FROM main.scripts)",
    "INSERT OR IGNORE INTO scripts SELECT * FROM old.scripts WHERE true",
    "INSERT OR IGNORE INTO script_values SELECT owner, skill, key,"
    " (SELECT number FROM main.revisions WHERE topic = 'values ' || owner || ' ' || skill), '', value"
    " FROM old.script_values",
    "INSERT INTO skill_files SELECT * FROM old.skill_files WHERE skill NOT IN (SELECT name FROM main.skills)",
    "INSERT OR IGNORE INTO skills SELECT * FROM old.skills WHERE true",
    "INSERT OR IGNORE INTO models SELECT id, is_default * fresh, is_summary * fresh, body"
    " FROM old.models, (SELECT count(*) = 0 AS fresh FROM main.models)",
    "INSERT OR IGNORE INTO mcp_servers SELECT id, json_set(body, '$.enabled', json('false'))"
    " FROM old.mcp_servers",
    "INSERT INTO task_runs SELECT NULL, task, starttime, endtime, status, error, conversation, tokens"
    " FROM old.task_runs WHERE endtime AND task NOT IN (SELECT id FROM main.tasks) ORDER BY key",
    "INSERT OR IGNORE INTO tasks SELECT NULL, id, owner, NULL, fired,"
    " json_remove(json_set(body, '$.enabled', json('false')), '$.nextruntime'), creator FROM old.tasks",
    "INSERT OR IGNORE INTO usage SELECT * FROM old.usage",
    "INSERT OR IGNORE INTO preferences SELECT * FROM old.preferences",
    "CREATE TEMP TABLE missing AS SELECT key AS was, owner, id FROM old.conversations"
    " WHERE (owner, id) NOT IN (SELECT owner, id FROM main.conversations)",
    "INSERT INTO conversations SELECT NULL, owner, id, title, createtime, updatetime, length, clears,"
    " settings, notes FROM old.conversations WHERE key IN (SELECT was FROM missing)",
    "INSERT INTO messages SELECT NULL, now.key, position, body FROM missing"
    " JOIN main.conversations AS now USING (owner, id) JOIN old.messages ON conversation = was",
    "INSERT OR IGNORE INTO media SELECT name, now.key, data FROM missing"
    " JOIN main.conversations AS now USING (owner, id) JOIN old.media ON conversation = was",
)


def snapshot(data: Path, copy: Path) -> None:
    """Copy the live database, without its secrets and without what is left of deleted rows."""
    with closing(Database(data)) as live:
        live.read("VACUUM INTO ?", str(copy))
    try:
        with closing(sqlite3.connect(copy)) as connection:
            _drop_secrets(connection)
    except sqlite3.Error as error:
        raise failure(error) from error


def _drop_secrets(connection: sqlite3.Connection) -> None:
    connection.executescript(f"PRAGMA journal_mode = DELETE; PRAGMA secure_delete = ON; {_WITHOUT_SECRETS}")


def examine(folder: Path, check: Callable[[object], None]) -> dict[str, int]:
    """Bring a backup's database to this version, check all of it, and count what it holds."""
    try:
        Database(folder).close()
    except HostError as error:  # Its advice would be about the live one.
        raise _refusal("is damaged" if error.__cause__ else "is from a newer catagent") from error
    counts = {}
    try:
        with closing(sqlite3.connect(folder / FILE_NAME)) as connection:
            if (verdict := connection.execute("PRAGMA integrity_check").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(verdict)
            _drop_secrets(connection)  # It must not be able to name entries of this keyring.
            for table, (column, shape) in _SHAPES.items():
                rows = connection.execute(f"SELECT {column} FROM {table}")
                counts[name := table.replace("_", " ")] = 0
                for row in map(decoder(shape), (body for (body,) in rows)):
                    check(row)
                    counts[name] += 1
    except HostError as error:
        raise _refusal("has a damaged row") from error
    except (sqlite3.Error, ValueError) as error:
        raise _refusal(f"is damaged: {error}") from error
    return counts


def _refusal(problem: str) -> HostError:
    return invalid(f"The backup's database {problem}. Nothing was changed.")


def merge(data: Path, backup: Path) -> None:
    with closing(Database(data)) as database:
        database.read("ATTACH ? AS old", str(backup / FILE_NAME))
        with database.write() as connection:
            for statement in _MERGE:
                connection.execute(statement)
