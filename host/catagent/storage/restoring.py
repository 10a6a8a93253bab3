"""Takes the rows of a checked backup into the live database.

`select` deletes from the backup's copy everything that will not be imported, and `merge` copies what is
left. The preview is written from that same remainder, so it shows exactly what comes in.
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
# delete the rest of what is already here, and rows that refer to nothing.
_DROP = (
    "DELETE FROM old.conversations WHERE (owner, id) IN (SELECT owner, id FROM main.conversations)",
    "DELETE FROM old.script_values WHERE value IS NULL OR (owner, skill, key) IN"
    " (SELECT owner, skill, key FROM main.script_values WHERE value NOT NULL)",
    "DELETE FROM old.script_resources WHERE script NOT IN (SELECT id FROM old.scripts)",
    "DELETE FROM old.skill_files WHERE skill NOT IN (SELECT name FROM old.skills)",
    "DELETE FROM old.task_runs WHERE endtime IS NULL OR task NOT IN (SELECT id FROM old.tasks)",
    # Permission to exceed a budget is for one day's work only.
    "DELETE FROM old.answers WHERE kind = 'budget'"
    " OR owner NOT IN (SELECT id FROM old.scripts) AND (owner, kind, subject, allowed, level) IN"
    " (SELECT owner, kind, subject, allowed, level FROM main.answers)",
)

# An answer is about the code that asked. It is not taken for other code that has the same id.
_UNWANTED_ANSWERS = """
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
class Sorted(Generic[T]):
    """The backup's things of one kind."""

    new: list[T]
    different: list[T]
    """Those whose id or name is in use here, by something that is not the same."""
    same: int


@dataclass(slots=True)
class Selection:
    """What an import adds. `merge` stores `answers`, `roles` and `preferences` as they are by then."""

    scripts: Sorted[Script]
    skills: Sorted[Skill]
    models: Sorted[Model]
    servers: Sorted[Server]
    tasks: Sorted[Task]
    task_owners: dict[str, str]
    conversations: dict[str, int]
    """How many each owner gets."""
    clashing_titles: list[str]
    """Of conversations whose id is in use here by one that lacks their messages."""
    values: list[tuple[str, str, str]]
    """Each as its owner, skill and key."""
    clashing_values: int
    owners_with_data: set[str]
    """The owners that have conversations, values or tasks here."""
    answers: list[Permission]
    dropped_answers: int
    roles: dict[Role, str]
    preferences: dict[str, str]
    preferences_here: set[str]
    usage: list[usage_merge.Row]
    added_tokens: int


def select(data: Path, backup: Path, version: int, clashing_files: Iterable[str]) -> Selection:
    """This changes only the backup's copy."""
    with closing(_attached(data, backup)) as database:
        read = database.read
        if version < 3:
            read("UPDATE old.usage SET origin = ?", usage_merge.unknown_origin(_folder_if_foreign(database)))
        usage, usage_here = _usage(database, "old"), _usage(database, "main")
        roles: dict[Role, str] = {
            role: name
            for role in get_args(Role)
            for (name,) in read(f"SELECT id FROM old.models WHERE is_{role}")
        }
        titles = read(
            f"SELECT saved.title FROM {_SAME_CONVERSATION} WHERE saved.length AND (saved.length > here.length"
            " OR (saved.createtime, saved.clears) != (here.createtime, here.clears))"
        )
        clashing_values = read(
            "SELECT count(*) FROM main.script_values AS here JOIN old.script_values AS saved"
            " USING (owner, skill, key) WHERE here.value != saved.value"
        )[0][0]
        scripts = _sort(database, "scripts", Script, "here.id = saved.id", "here.code = saved.code")
        skills = _sort(database, "skills", Skill, "here.name = saved.name", _equal("digest", "settings"))
        models = _sort(database, "models", Model, "here.id = saved.id", _equal("provider", "model", "url"))
        same_server = "here.id = saved.id OR " + _equal("name") + " COLLATE NOCASE"
        servers = _sort(database, "mcp_servers", Server, same_server, _equal("url", "command"))
        tasks = _sort(database, "tasks", Task, "here.id = saved.id", _equal("name", "crontab", "prompt"))
        for statement in _DROP:
            read(statement)
        read("UPDATE old.tasks SET fired = min(fired, ?)", now())
        for file in clashing_files:
            read("DELETE FROM old.file_sources WHERE file = ?", file)
        dropped_answers = read(f"SELECT count(*) {_UNWANTED_ANSWERS}")[0][0]
        read(f"DELETE {_UNWANTED_ANSWERS}")
        owners = (f"SELECT owner FROM main.{table}" for table in ("conversations", "script_values", "tasks"))
        return Selection(
            scripts=scripts,
            skills=skills,
            models=models,
            servers=servers,
            tasks=tasks,
            task_owners=dict(read("SELECT id, owner FROM old.tasks")),
            conversations=dict(read("SELECT owner, count(*) FROM old.conversations GROUP BY owner")),
            clashing_titles=[title for (title,) in titles],
            values=read("SELECT owner, skill, key FROM old.script_values ORDER BY rowid"),
            clashing_values=clashing_values,
            owners_with_data={owner for (owner,) in read(" UNION ".join(owners))},
            answers=[
                Permission(owner, kind, subject, bool(allowed), level, text)
                for owner, kind, subject, allowed, level, text in read("SELECT * FROM old.answers")
            ],
            dropped_answers=dropped_answers,
            roles=roles,
            preferences=dict(read("SELECT name, body FROM old.preferences")),
            preferences_here={name for (name,) in read("SELECT name FROM main.preferences")},
            usage=usage,
            added_tokens=sum(row.tokens for row in usage_merge.merged(usage_here, usage))
            - sum(row.tokens for row in usage_here),
        )


def merge(data: Path, backup: Path, selection: Selection) -> None:
    """In one transaction."""
    with closing(_attached(data, backup)) as database, database.write() as connection:
        for statement in _MERGE:
            connection.execute(statement)
        connection.executemany(
            "INSERT OR IGNORE INTO answers VALUES (?, ?, ?, ?, ?, ?)",
            [(a.owner, a.kind, a.subject, a.allowed, a.level, a.text) for a in selection.answers],
        )
        connection.executemany(
            "INSERT OR IGNORE INTO preferences VALUES (?, ?)", selection.preferences.items()
        )
        for role, model_id in selection.roles.items():
            connection.execute(f"UPDATE models SET is_{role} = (id = ?)", (model_id,))
        usage = usage_merge.merged(_usage(database, "main"), selection.usage)
        connection.execute("DELETE FROM main.usage")
        connection.executemany("INSERT INTO usage VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", usage)


def _attached(data: Path, backup: Path) -> Database:
    database = Database(data)
    database.read("ATTACH ? AS old", str(backup / FILE_NAME))
    database.read("PRAGMA old.synchronous = OFF")
    return database


def _sort(database: Database, table: str, shape: type[Any], clash: str, same: str) -> Sorted[Any]:
    """Delete the backup's rows that `clash` with one that is here, and tell what became of each row."""
    # The result is NULL if there is no such row.
    verdict = f"(SELECT max({same}) FROM main.{table} AS here WHERE {clash})"
    rows = database.read(f"SELECT body, {verdict} FROM old.{table} AS saved ORDER BY rowid")
    database.read(f"DELETE FROM old.{table} AS saved WHERE {verdict} NOT NULL")
    decode = decoder(shape)
    return Sorted(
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
    """This folder's id, if the backup cannot be from it. A folder never reuses a conversation's key."""
    rows = database.read(
        "SELECT id FROM main.folder WHERE NOT EXISTS"
        f" (SELECT 1 FROM {_SAME_CONVERSATION} WHERE here.createtime = saved.createtime)"
        " AND EXISTS (SELECT 1 FROM old.conversations WHERE key IN (SELECT key FROM main.conversations)"
        " OR key > (SELECT total(seq) FROM main.sqlite_sequence WHERE name = 'conversations'))"
    )
    return rows[0][0] if rows else ""
