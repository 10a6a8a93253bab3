"""Copies the rows of a validated backup into the live database.

`select` deletes everything that will not be imported from the backup's temporary copy, and `merge` copies the
remaining rows. The preview is built from those same rows, so it shows exactly what will be imported.
"""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar, get_args

from catagent.storage import usage_merge
from catagent.storage.database import FILE_NAME, Database, decoder
from catagent.storage.models import Model, Role
from catagent.storage.permissions import Permission
from catagent.storage.scripts import Script
from catagent.storage.servers import Server
from catagent.storage.skills import Skill
from catagent.storage.tasks import Task
from catagent.util import now

T = TypeVar("T")

_SAME_CONVERSATION = "main.conversations AS here JOIN old.conversations AS saved USING (owner, id)"

# Deleting a script, skill, task or conversation also deletes the rows that refer to it. These statements
# delete the other rows that the live database already has, and rows whose parent is missing.
_DELETE_UNWANTED = (
    "DELETE FROM old.conversations WHERE (owner, id) IN (SELECT owner, id FROM main.conversations)",
    "DELETE FROM old.script_values WHERE value IS NULL OR (owner, skill, key) IN"
    " (SELECT owner, skill, key FROM main.script_values WHERE value NOT NULL)",
    "DELETE FROM old.script_resources WHERE script NOT IN (SELECT id FROM old.scripts)",
    "DELETE FROM old.skill_files WHERE skill NOT IN (SELECT name FROM old.skills)",
    "DELETE FROM old.task_runs WHERE endtime IS NULL OR task NOT IN (SELECT id FROM old.tasks)",
    # Permissions for a single day or a single conversation are never imported.
    "DELETE FROM old.answers WHERE kind IN ('budget', 'conversation')"
    " OR owner NOT IN (SELECT id FROM old.scripts) AND (owner, kind, subject, allowed, level) IN"
    " (SELECT owner, kind, subject, allowed, level FROM main.answers)",
)

# A permission belongs to the code that asked for it. It is imported only together with that code, and never
# applied to an installed script or skill that has the same id.
_UNWANTED_PERMISSIONS = """
    FROM old.answers WHERE owner NOT IN
        (SELECT id FROM old.scripts UNION SELECT 'skill:' || name FROM old.skills UNION SELECT 'user')
    OR owner = 'user' AND (owner, kind, subject) IN (SELECT owner, kind, subject FROM main.answers)
    OR kind = 'skill' AND subject NOT IN (SELECT name FROM old.skills UNION SELECT name FROM main.skills)
    OR kind IN ('mcp', 'mcp_tool') AND NOT EXISTS (
        SELECT 1 FROM (SELECT id FROM old.mcp_servers UNION SELECT id FROM main.mcp_servers)
        WHERE instr(subject || ' ', id || ' ') = 1
    )
"""

_NEW_CONVERSATIONS = f"{_SAME_CONVERSATION} JOIN old.{{}} ON conversation = saved.key"

_MERGE = (
    "INSERT OR IGNORE INTO revisions VALUES ('scripts', 0), ('skills', 0), ('mcp', 0), ('tasks', 0)",
    "INSERT OR IGNORE INTO revisions SELECT 'values ' || owner || ' ' || skill, 0 FROM old.script_values",
    "UPDATE revisions SET number = number + 1",
    "DELETE FROM main.answers WHERE owner IN (SELECT id FROM old.scripts)",
    "INSERT INTO scripts SELECT * FROM old.scripts ORDER BY rowid",
    "INSERT INTO script_resources SELECT * FROM old.script_resources",
    "INSERT OR REPLACE INTO script_values SELECT owner, skill, key,"
    " (SELECT number FROM main.revisions WHERE topic = 'values ' || owner || ' ' || skill), '', value"
    " FROM old.script_values ORDER BY rowid",
    "INSERT INTO skills SELECT * FROM old.skills",
    "INSERT INTO skill_files SELECT * FROM old.skill_files",
    "INSERT INTO models SELECT id, 0, 0, body FROM old.models ORDER BY rowid",
    "INSERT INTO mcp_servers SELECT * FROM old.mcp_servers ORDER BY rowid",
    "INSERT INTO tasks SELECT NULL, id, owner, NULL, fired, body, creator FROM old.tasks ORDER BY key",
    "INSERT INTO task_runs SELECT NULL, task, starttime, endtime, status, error, conversation, tokens"
    " FROM old.task_runs ORDER BY key",
    "INSERT INTO conversations SELECT NULL, owner, id, title, createtime, updatetime, length, clears,"
    " settings, notes FROM old.conversations ORDER BY key",
    "INSERT INTO messages SELECT NULL, here.key, position, body FROM "
    + _NEW_CONVERSATIONS.format("messages"),
    "INSERT OR IGNORE INTO media SELECT name, here.key, data FROM " + _NEW_CONVERSATIONS.format("media"),
    "INSERT INTO known_links SELECT here.key, hash FROM " + _NEW_CONVERSATIONS.format("known_links"),
    "INSERT OR IGNORE INTO file_sources SELECT * FROM old.file_sources",
)


@dataclass(slots=True)
class Comparison(Generic[T]):
    """The backup's items of one kind, compared with those in the live database."""

    new: list[T]
    different: list[T]
    """The items whose id or name is already used by a different item."""
    same: int


@dataclass(slots=True)
class Selection:
    """What an import will add.

    The caller may edit `permissions`, `roles` and `preferences` before passing it to `merge`.
    """

    scripts: Comparison[Script]
    skills: Comparison[Skill]
    models: Comparison[Model]
    servers: Comparison[Server]
    tasks: Comparison[Task]
    task_owners: dict[str, str]
    conversations: dict[str, int]
    """The number of new conversations for each owner."""
    conflicting_titles: list[str]
    """The titles of conversations whose id is used by an existing one that lacks their messages."""
    values: list[tuple[str, str, str]]
    """The owner, skill and key of each new stored value."""
    conflicting_values: int
    owners_with_data: set[str]
    """The owners that already have conversations, values or tasks in the live database."""
    permissions: list[Permission]
    dropped_permissions: int
    roles: dict[Role, str]
    preferences: dict[str, str]
    existing_preferences: set[str]
    usage: list[usage_merge.Row]
    added_tokens: int


def select(data: Path, backup: Path, version: int, conflicting_files: Iterable[str]) -> Selection:
    """Decide what to import. Only the backup's temporary copy is changed."""
    with closing(_open_with_backup(data, backup)) as database:
        read = database.read
        if version < 3:
            read("UPDATE old.usage SET origin = ?", usage_merge.unknown_origin(_folder_if_foreign(database)))
        usage, existing_usage = _usage(database, "old"), _usage(database, "main")
        roles: dict[Role, str] = {
            role: name
            for role in get_args(Role)
            for (name,) in read(f"SELECT id FROM old.models WHERE is_{role}")
        }
        titles = read(
            f"SELECT saved.title FROM {_SAME_CONVERSATION} WHERE saved.length AND (saved.length > here.length"
            " OR (saved.createtime, saved.clears) != (here.createtime, here.clears))"
        )
        conflicting_values = read(
            "SELECT count(*) FROM main.script_values AS here JOIN old.script_values AS saved"
            " USING (owner, skill, key) WHERE here.value != saved.value"
        )[0][0]
        scripts = _compare(database, "scripts", Script, "here.id = saved.id", "here.code = saved.code")
        skills = _compare(database, "skills", Skill, "here.name = saved.name", _equal("digest", "settings"))
        models = _compare(database, "models", Model, "here.id = saved.id", _equal("provider", "model", "url"))
        same_server = "here.id = saved.id OR " + _equal("name") + " COLLATE NOCASE"
        servers = _compare(database, "mcp_servers", Server, same_server, _equal("url", "command"))
        tasks = _compare(database, "tasks", Task, "here.id = saved.id", _equal("name", "crontab", "prompt"))
        for statement in _DELETE_UNWANTED:
            read(statement)
        read("UPDATE old.tasks SET fired = min(fired, ?)", now())
        for file in conflicting_files:
            read("DELETE FROM old.file_sources WHERE file = ?", file)
        dropped_permissions = read(f"SELECT count(*) {_UNWANTED_PERMISSIONS}")[0][0]
        read(f"DELETE {_UNWANTED_PERMISSIONS}")
        owners = (f"SELECT owner FROM main.{table}" for table in ("conversations", "script_values", "tasks"))
        return Selection(
            scripts=scripts,
            skills=skills,
            models=models,
            servers=servers,
            tasks=tasks,
            task_owners=dict(read("SELECT id, owner FROM old.tasks")),
            conversations=dict(read("SELECT owner, count(*) FROM old.conversations GROUP BY owner")),
            conflicting_titles=[title for (title,) in titles],
            values=read("SELECT owner, skill, key FROM old.script_values ORDER BY rowid"),
            conflicting_values=conflicting_values,
            owners_with_data={owner for (owner,) in read(" UNION ".join(owners))},
            permissions=[
                Permission(owner, kind, subject, bool(allowed), level, text)
                for owner, kind, subject, allowed, level, text in read("SELECT * FROM old.answers")
            ],
            dropped_permissions=dropped_permissions,
            roles=roles,
            preferences=dict(read("SELECT name, body FROM old.preferences")),
            existing_preferences={name for (name,) in read("SELECT name FROM main.preferences")},
            usage=usage,
            added_tokens=sum(row.tokens for row in usage_merge.merged(existing_usage, usage))
            - sum(row.tokens for row in existing_usage),
        )


def merge(data: Path, backup: Path, selection: Selection) -> None:
    """Copy the selected rows into the live database, in one transaction."""
    with closing(_open_with_backup(data, backup)) as database, database.write() as connection:
        for statement in _MERGE:
            connection.execute(statement)
        connection.executemany(
            "INSERT OR IGNORE INTO answers VALUES (?, ?, ?, ?, ?, ?)",
            [(a.owner, a.kind, a.subject, a.allowed, a.level, a.text) for a in selection.permissions],
        )
        connection.executemany(
            "INSERT OR IGNORE INTO preferences VALUES (?, ?)", selection.preferences.items()
        )
        for role, model_id in selection.roles.items():
            connection.execute(f"UPDATE models SET is_{role} = (id = ?)", (model_id,))
        usage = usage_merge.merged(_usage(database, "main"), selection.usage)
        connection.execute("DELETE FROM main.usage")
        connection.executemany("INSERT INTO usage VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", usage)


def _open_with_backup(data: Path, backup: Path) -> Database:
    """Open the live database as the schema `main`, with the backup attached as `old`."""
    database = Database(data)
    database.read("ATTACH ? AS old", str(backup / FILE_NAME))
    database.read("PRAGMA old.synchronous = OFF")
    return database


def _compare(database: Database, table: str, shape: type[Any], conflict: str, same: str) -> Comparison[Any]:
    """Compare a table of the backup with the live one, and delete the backup's rows that conflict.

    `conflict` is the SQL condition for two rows having the same identity, and `same` for the same content.
    """
    # NULL if no live row conflicts, 1 if an identical one does, and 0 otherwise.
    verdict = f"(SELECT max({same}) FROM main.{table} AS here WHERE {conflict})"
    rows = database.read(f"SELECT body, {verdict} FROM old.{table} AS saved ORDER BY rowid")
    database.read(f"DELETE FROM old.{table} AS saved WHERE {verdict} NOT NULL")
    decode = decoder(shape)
    return Comparison(
        [decode(body) for body, is_same in rows if is_same is None],
        [decode(body) for body, is_same in rows if is_same == 0],
        sum(is_same == 1 for _, is_same in rows),
    )


def _equal(*fields: str) -> str:
    return " AND ".join(
        f"json_extract(here.body, '$.{name}') IS json_extract(saved.body, '$.{name}')" for name in fields
    )


def _usage(database: Database, schema: str) -> list[usage_merge.Row]:
    return [usage_merge.Row(*row) for row in database.read(f"SELECT * FROM {schema}.usage")]


def _folder_if_foreign(database: Database) -> str:
    """Return this data folder's id if the backup must have come from another folder, or else "".

    A folder never reuses a conversation's key. So a backup that shares no conversation with this folder is
    foreign if one of its keys is in use here, or has not been assigned here yet.
    """
    rows = database.read(
        "SELECT id FROM main.folder WHERE NOT EXISTS"
        f" (SELECT 1 FROM {_SAME_CONVERSATION} WHERE here.createtime = saved.createtime)"
        " AND EXISTS (SELECT 1 FROM old.conversations WHERE key IN (SELECT key FROM main.conversations)"
        " OR key > (SELECT total(seq) FROM main.sqlite_sequence WHERE name = 'conversations'))"
    )
    return rows[0][0] if rows else ""
