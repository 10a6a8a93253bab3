"""Scheduled tasks and their runs."""

import sqlite3
from collections.abc import Callable
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

from catagent import limits
from catagent.errors import invalid
from catagent.storage.changes import Changes
from catagent.storage.database import Database, decoder
from catagent.types.messages import Usage
from catagent.util import jsontext, now

TOPIC = "tasks"
KEPT_RUNS = 500

ShortText = Annotated[str, Meta(max_length=limits.ID_CHARACTERS)]


class TaskOptions(Struct, kw_only=True, omit_defaults=True):
    name: Annotated[str, Meta(min_length=1, max_length=limits.ID_CHARACTERS)]
    crontab: ShortText
    mode: Literal["internal", "event"]
    enabled: bool
    notify: bool
    prompt: Annotated[str, Meta(max_length=2**20)] | None = None
    modelId: ShortText | None = None
    skills: Literal["auto"] | Annotated[list[ShortText], Meta(max_length=1000)] | None = None
    maxIterations: Annotated[int, Meta(ge=0)] | None = None
    conversationId: ShortText | None = None


class Task(TaskOptions, kw_only=True):
    """A task, with the fields that scripts see."""

    id: str
    createtime: int
    updatetime: int
    nextruntime: int | None = None
    lastruntime: int | None = None
    lastRunStatus: Literal["success", "error"] | None = None
    lastRunError: str | None = None


class Creator(Struct, frozen=True, omit_defaults=True):
    """Records what influenced a task apart from its owner, so that its runs get the same restrictions."""

    skills: tuple[str, ...] = ()
    """The skills that created or changed the task."""
    sources: frozenset[str] = frozenset()
    """The sites that had been read by the model that called those skills."""
    cookie_store: str = ""
    """The Firefox container in which the task was created or last changed. The task runs in it too."""

    def including(self, other: "Creator") -> "Creator":
        skills = tuple(dict.fromkeys(other.skills + self.skills))
        return Creator(skills, self.sources | other.sources, other.cookie_store or self.cookie_store)


class StoredTask(NamedTuple):
    key: int
    owner: str
    task: Task
    fired: int
    """The last time that the schedule started the task."""
    creator: Creator


class TaskRun(Struct):
    key: int
    task: str
    starttime: int
    endtime: int | None
    status: Literal["running", "success", "error"]
    error: str
    conversation: str
    tokens: int


_task = decoder(Task)
_creator = decoder(Creator)


class TaskStore:
    def __init__(self, database: Database, changes: Changes) -> None:
        self._database = database
        self._changes = changes

    def all(self, owner: str | None = None) -> list[StoredTask]:
        return self._select("owner = ifnull(?, owner) ORDER BY key", owner)

    def find(self, task_id: str) -> StoredTask | None:
        return next(iter(self._select("id = ?", task_id)), None)

    def due(self) -> list[StoredTask]:
        return self._select("next <= ? ORDER BY next", now())

    def next_time(self, after: int) -> int | None:
        found: int | None = self._database.read("SELECT min(next) FROM tasks WHERE next > ?", after)[0][0]
        return found

    def put(self, owner: str, task: Task, creator: Creator) -> None:
        with self._changes.writing(TOPIC) as connection:
            others = connection.execute(
                "SELECT count(*) FROM tasks WHERE owner = ? AND id != ?", (owner, task.id)
            )
            if others.fetchone()[0] >= limits.TASKS:
                raise invalid(
                    f"You and each script may have at most {limits.TASKS:,} tasks. "
                    "Remove one before adding another."
                )
            connection.execute(
                "INSERT INTO tasks (id, owner, next, body, creator) VALUES (?, ?, ?, ?, ?)"
                " ON CONFLICT (id)"
                " DO UPDATE SET owner = excluded.owner, next = excluded.next, body = excluded.body",
                (task.id, owner, task.nextruntime, jsontext.encode(task), jsontext.encode(creator)),
            )

    def change(self, task_id: str, edit: Callable[[StoredTask], StoredTask | None]) -> StoredTask | None:
        """Edit a task in one transaction. Returns None if the task is gone or `edit` returns None."""
        with self._changes.writing(TOPIC) as connection:
            current = self.find(task_id)
            if changed := current and edit(current):
                connection.execute(
                    "UPDATE tasks SET next = ?, fired = ?, body = ?, creator = ? WHERE id = ?",
                    (
                        changed.task.nextruntime,
                        changed.fired,
                        jsontext.encode(changed.task),
                        jsontext.encode(changed.creator),
                        task_id,
                    ),
                )
        return changed or None

    def remove(self, task_id: str) -> None:
        with self._changes.writing(TOPIC) as connection:
            connection.execute("DELETE FROM tasks WHERE id = ?", (task_id,))
            connection.execute("DELETE FROM answers WHERE kind = 'task' AND subject = ?", (task_id,))

    def runs(self, task_id: str) -> list[TaskRun]:
        """Return a task's runs, newest first."""
        return self._runs("task = ? ORDER BY key DESC", task_id)

    def open_runs(self) -> list[TaskRun]:
        return self._runs("endtime IS NULL")

    def start_run(self, task_id: str) -> int:
        with self._changes.writing(TOPIC) as connection:
            connection.execute(
                "DELETE FROM task_runs WHERE key IN"
                " (SELECT key FROM task_runs WHERE task = ? ORDER BY key DESC LIMIT -1 OFFSET ?)",
                (task_id, KEPT_RUNS - 1),
            )
            return (
                connection.execute(
                    "INSERT INTO task_runs (task, starttime) VALUES (?, ?)", (task_id, now())
                ).lastrowid
                or 0
            )

    def ask_to_stop(self, task_id: str, reason: str) -> None:
        """Give the task's unfinished run an error, which makes the host that runs it cancel it."""
        with self._changes.writing(TOPIC) as connection:
            connection.execute(
                "UPDATE task_runs SET error = ? WHERE task = ? AND endtime IS NULL", (reason, task_id)
            )

    def end_run(self, key: int, error: str = "", conversation: str = "", usage: Usage | None = None) -> bool:
        """Record the outcome of a run. Returns False if another process has already ended it."""
        tokens = usage.inputTokens + usage.outputTokens if usage else 0
        with self._changes.writing(TOPIC) as connection:
            for run in self._runs("key = ? AND endtime IS NULL", key):
                status = "error" if error else "success"
                connection.execute(
                    "UPDATE task_runs SET endtime = ?, status = ?, error = ?, conversation = ?,"
                    " tokens = ? WHERE key = ?",
                    (now(), status, error, conversation, tokens, key),
                )
                outcome = {
                    "lastruntime": run.starttime,
                    "lastRunStatus": status,
                    "lastRunError": error or None,
                }
                connection.execute(
                    "UPDATE tasks SET body = json_patch(body, ?) WHERE id = ?",
                    (jsontext.encode(outcome), run.task),
                )
                return True
        return False

    def _select(self, where: str, *values: object) -> list[StoredTask]:
        rows = self._database.read(
            f"SELECT key, owner, body, fired, creator FROM tasks WHERE {where}", *values
        )
        return [
            StoredTask(key, owner, _task(body), fired, _creator(creator))
            for key, owner, body, fired, creator in rows
        ]

    def _runs(self, where: str, *values: object) -> list[TaskRun]:
        return [
            TaskRun(*row) for row in self._database.read(f"SELECT * FROM task_runs WHERE {where}", *values)
        ]


def switch_off_tasks_of(connection: sqlite3.Connection, skill: str) -> None:
    """Switch off the tasks of a skill that is being removed.

    They are kept, so the user can take them over.
    """
    for task_id, text in connection.execute("SELECT id, creator FROM tasks WHERE creator != '{}'").fetchall():
        if skill in (creator := _creator(text)).skills:
            skills = tuple(name for name in creator.skills if name != skill)
            others = Creator(skills, creator.sources, creator.cookie_store)
            connection.execute(
                "UPDATE tasks SET next = NULL, creator = ?, body = json_patch(body, ?) WHERE id = ?",
                (jsontext.encode(others), '{"enabled": false, "nextruntime": null}', task_id),
            )
            connection.execute("UPDATE revisions SET number = number + 1 WHERE topic = ?", (TOPIC,))
