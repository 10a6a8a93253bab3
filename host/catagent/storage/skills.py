"""Installed skills. Their files are in a separate table, so that listing skills does not read them."""

from collections.abc import Callable, Mapping
from typing import Literal

from msgspec import Struct

from catagent.errors import HostError
from catagent.storage.changes import Changes
from catagent.storage.database import Database, decoder
from catagent.storage.tasks import switch_off_tasks_of
from catagent.util import jsontext

TOPIC = "skills"

SettingValue = str | int | float | bool
FileKind = Literal["prompt", "script", "reference", "library"]
Files = Mapping[tuple[FileKind, str], str]


class ConfigField(Struct, frozen=True, omit_defaults=True):
    title: str
    type: Literal["text", "number", "select", "switch"]
    secret: bool | None = None
    required: bool | None = None
    default: SettingValue | None = None
    values: list[str] | None = None


class Param(Struct, frozen=True, omit_defaults=True):
    name: str
    type: str
    required: bool = False
    description: str = ""
    enum: tuple[str, ...] = ()


class SkillScript(Struct, frozen=True):
    name: str
    file: str
    description: str
    params: tuple[Param, ...]
    grants: tuple[str, ...]
    requires: tuple[str, ...]
    seconds: float | None


class Skill(Struct, frozen=True):
    name: str
    description: str
    version: str
    config: dict[str, ConfigField]
    scripts: tuple[SkillScript, ...]
    references: tuple[str, ...]
    digest: str
    """A hash of the skill's metadata and files, not counting its libraries."""
    url: str = ""
    """The URL to check for updates."""
    enabled: bool = True
    installtime: int = 0
    updatetime: int = 0
    settings: dict[str, SettingValue] = {}
    secrets: dict[str, str] = {}
    """The keyring entry of each secret setting."""


_skill = decoder(Skill)


def skill_not_found(name: str) -> HostError:
    return HostError("not_found", f'Skill "{name}" not found.')


class SkillStore:
    def __init__(self, database: Database, changes: Changes) -> None:
        self._database = database
        self._changes = changes
        self.all = changes.cached(TOPIC, self._load)
        """Returns the skills by name, sorted. The result is cached until a skill changes."""

    def _load(self) -> Mapping[str, Skill]:
        rows = self._database.read("SELECT name, body FROM skills ORDER BY name")
        return {key: _skill(body) for key, body in rows}

    def get(self, name: str) -> Skill:
        if skill := self.all().get(name):
            return skill
        raise skill_not_found(name)

    def text(self, skill: str, kind: FileKind, name: str = "") -> str:
        for (text,) in self._database.read(
            "SELECT text FROM skill_files WHERE skill = ? AND kind = ? AND name = ?", skill, kind, name
        ):
            return str(text)
        raise HostError("not_found", f'Skill "{skill}" has just been changed or removed. Try again.')

    def change(
        self, name: str, edit: Callable[[Skill | None], Skill | None], files: Files | None = None
    ) -> tuple[Skill | None, Skill | None]:
        """Replace a skill, and its `files` if they are given, in one transaction.

        If `edit` returns None, the skill is removed. Returns the skill before and after the change.
        """
        with self._changes.writing(TOPIC) as connection:
            rows = connection.execute("SELECT body FROM skills WHERE name = ?", (name,)).fetchall()
            before = _skill(rows[0][0]) if rows else None
            after = edit(before)
            if after is None:
                connection.execute("DELETE FROM skills WHERE name = ?", (name,))
                connection.execute("DELETE FROM script_values WHERE skill = ?", (name,))
                connection.execute("DELETE FROM answers WHERE kind = 'skill' AND subject = ?", (name,))
                connection.execute("DELETE FROM answers WHERE owner = 'skill:' || ?", (name,))
                switch_off_tasks_of(connection, name)
                return before, None
            connection.execute(
                "INSERT INTO skills VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET body = excluded.body",
                (name, jsontext.encode(after)),
            )
            if files is not None:
                connection.execute("DELETE FROM skill_files WHERE skill = ?", (name,))
                connection.executemany(
                    "INSERT INTO skill_files VALUES (?, ?, ?, ?)",
                    [(name, *key, text) for key, text in files.items()],
                )
        return before, after
