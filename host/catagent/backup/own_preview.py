"""Builds the preview of a catagent backup: what will be imported, and what will be left out."""

import shlex
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from catagent import limits
from catagent.app import App
from catagent.backup.plan import Plan, PreviewEntry, counted, listed, on_or_off, section_lines
from catagent.errors import HostError
from catagent.permissions import questions
from catagent.permissions.actor import SKILL_PREFIX, USER
from catagent.permissions.budget import UNATTENDED_PREFERENCE, UnattendedBudget
from catagent.permissions.grants import describe_grants
from catagent.storage.database import decoder
from catagent.storage.models import Model
from catagent.storage.permissions import Permission
from catagent.storage.restoring import Selection
from catagent.storage.scripts import Script
from catagent.storage.servers import Server
from catagent.storage.skills import Skill
from catagent.storage.tasks import Task
from catagent.storage.workspace import COMMON, FOLDER_NAME
from catagent.userscripts.describe import describe
from catagent.userscripts.header import stored_header
from catagent.util import jsontext
from catagent.web.search import NO_ENGINE, Choice

NO_SECRETS = (
    "A backup contains no API keys, secret settings, MCP headers or MCP sign-ins. "
    "Enter them again after the import."
)
_ROLE_NAMES = {"default": "default model", "summary": "model for summaries"}


@dataclass(slots=True)
class WorkspaceFiles:
    """The backup's workspace files, by their path in the data folder, compared with the existing files."""

    new: list[Path]
    conflicting: list[Path]
    same: int


class Preview:
    """Describes a selection of rows to the user.

    It also removes from the selection any model role or preference that the preview does not show, and
    rewrites the text of each permission, so that the import matches the preview.
    """

    def __init__(self, app: App, selection: Selection, files: WorkspaceFiles, plan: Plan) -> None:
        self._app = app
        self._selection = selection
        self._files = files
        self._left_out = plan.left_out
        self._notes = plan.notes
        self._new_scripts = {script.id: script for script in selection.scripts.new}

    def database_entries(self) -> list[PreviewEntry]:
        selection = self._selection
        selection.permissions = [
            replace(permission, text=self._describe_permission(permission))
            for permission in selection.permissions
        ]
        self._report_left_out()
        owners = [*selection.conversations, *(owner for owner, _, _ in selection.values)]
        owners += [permission.owner for permission in selection.permissions if permission.owner == USER]
        usage = [PreviewEntry(f"Usage history of {counted(selection.added_tokens, 'token')}")]
        return [
            *map(self._script, selection.scripts.new),
            *(
                _skill(skill, self._permission_warnings(SKILL_PREFIX + skill.name))
                for skill in selection.skills.new
            ),
            *map(_model, selection.models.new),
            *self._roles(),
            *map(_server, selection.servers.new),
            *map(self._task, selection.tasks.new),
            *self._preferences(),
            *(self._data(owner) for owner in dict.fromkeys(owners) if owner not in self._new_scripts),
            *(usage if selection.added_tokens > 0 else []),
        ]

    def files_entry(self) -> PreviewEntry:
        names = defaultdict(list)
        for file in self._files.new:
            names[file.parts[1]].append("/".join(file.parts[2:]))
        details = [f"For {self._owner_name(owner)}: {listed(paths)}" for owner, paths in names.items()]
        return PreviewEntry(counted(len(self._files.new), "file"), details)

    def _script(self, script: Script) -> PreviewEntry:
        details = [f"From {script.source}", *section_lines(describe(stored_header(script.header)))]
        warnings = []
        if script.trusted:
            warnings.append("It is trusted: it can use every site, tab and tool without asking.")
        if script.budget != limits.DAILY_TOKENS:
            (warnings if _is_above_default(script.budget) else details).append(
                _describe_budget(script.budget)
            )
        if script.common_files:
            warnings.append("It uses the common workspace, where it can read other scripts' files.")
        if (
            script.id in self._selection.owners_with_data
            or (self._app.folder / FOLDER_NAME / script.id).exists()
        ):
            warnings.append("It gets the conversations, values and files that a removed script left here.")
        for installed in self._app.scripts.all():
            if installed.name == script.name:
                warnings.append(
                    f"A script of this name, from {installed.source}, is already installed and will be kept."
                )
        title = f'Script "{script.name}" {script.version}'.rstrip()
        return PreviewEntry(
            f"{title}, {on_or_off(script.enabled)}",
            [*details, *self._owner_data(script.id)],
            [*warnings, *self._permission_warnings(script.id)],
        )

    def _data(self, owner: str) -> PreviewEntry:
        removed = owner != USER and not self._app.scripts.find(owner)
        warnings = ["The script gets this data if you install it again."] if removed else []
        return PreviewEntry(
            f"Data for {self._owner_name(owner)}",
            self._owner_data(owner),
            warnings + self._permission_warnings(owner),
        )

    def _owner_data(self, owner: str) -> list[str]:
        count = self._selection.conversations.get(owner)
        keys = [
            f'{key} (of the skill "{skill}")' if skill else key
            for holder, skill, key in self._selection.values
            if holder == owner
        ]
        return [
            *([counted(count, "conversation")] if count else []),
            *([f"{counted(len(keys), 'value')}: {listed(keys)}"] if keys else []),
        ]

    def _permission_warnings(self, owner: str) -> list[str]:
        return [
            f"Remembered answer: always {'allow' if permission.allowed else 'deny'} it to {permission.text}."
            for permission in self._selection.permissions
            if permission.owner == owner
        ]

    def _describe_permission(self, permission: Permission) -> str:
        """Describe a permission from its kind and subject.

        The text stored with it cannot be trusted, because a crafted backup could make it say anything.
        """
        kind, subject = permission.kind, permission.subject
        first, _, rest = subject.partition(" ")
        servers = (*self._app.servers.store.all().values(), *self._selection.servers.new)
        server = next((server.name for server in servers if server.id == first), first)
        level = questions.Level(min(max(permission.level, 1), max(questions.Level)))
        candidates = [
            questions.connect(subject),
            questions.private_address(subject),
            questions.skill_secrets(subject),
            questions.transfer(*subject.partition(" -> ")[::2], ""),
            questions.mcp_tool(first, server, rest, ""),
            questions.TAB_LIST,
            questions.EMPTY_TAB,
            questions.SEARCH,
        ]
        if permission.level < 1:
            candidates.insert(0, questions.mcp_reading(first, server))
        with suppress(ValueError):  # The subject may not be a URL.
            candidates.append(
                questions.site("https://a.example" if subject == questions.ALL_SITES else subject, level)
            )
        for question in (*candidates, *(question.wider for question in candidates if question.wider)):
            if (question.kind, question.subject) == (kind, subject):
                return question.action
        facts = f" ({kind}: {subject})"
        return permission.text.removesuffix(facts) + facts

    def _task(self, task: Task) -> PreviewEntry:
        details = [f"For {self._owner_name(self._selection.task_owners[task.id])}, at {task.crontab}"]
        return PreviewEntry(
            f'Task "{task.name}", switched off',
            details + ([f"Prompt: {task.prompt[:500]}"] if task.prompt else []),
        )

    def _roles(self) -> Iterator[PreviewEntry]:
        store, selection = self._app.models, self._selection
        models = {model.id: model for model in (*store.all(), *selection.models.new)}
        for role, model_id in list(selection.roles.items()):
            if not (chosen := store.chosen(role)):
                title = f'"{model_id}" becomes your {_ROLE_NAMES[role]}'
                yield PreviewEntry(
                    title, warnings=[f"Your conversations will be sent to {_address(models[model_id])}."]
                )
                continue
            del selection.roles[role]
            if chosen != model_id:
                self._left_out.append(
                    f'The choice of "{model_id}" as {_ROLE_NAMES[role]}: you chose "{chosen}".'
                )
        if selection.models.new and not store.all() and "default" not in selection.roles:
            self._notes.append(
                f'"{selection.models.new[0].id}" will be your default model, '
                "because it is the first in the list."
            )

    def _preferences(self) -> Iterator[PreviewEntry]:
        saved, self._selection.preferences = self._selection.preferences, {}
        kinds: dict[str, tuple[str, type[Any], Callable[[Any], PreviewEntry]]] = {
            "search": ("The search engine", Choice, _search),
            UNATTENDED_PREFERENCE: ("The budget of your own tasks and skills", UnattendedBudget, _budget),
        }
        for name, (label, shape, entry) in kinds.items():
            if name not in saved:
                continue
            try:
                value = decoder(shape)(saved[name])
            except HostError:
                self._left_out.append(f"{label}: the setting in the backup is damaged.")
                continue
            if isinstance(value, Choice):
                value = replace(value, key_entry="")
            if name not in self._selection.existing_preferences:
                self._selection.preferences[name] = jsontext.encode(value)
                yield entry(value)
            elif entry(self._app.preferences.get(name, value)) != entry(value):
                self._left_out.append(f"{label}: your current setting is kept.")
        if saved.get("extension ids", "[]") != "[]":
            self._left_out.append(
                "The ids of other extensions that may use catagent. These are never imported from a backup."
            )

    def _owner_name(self, owner: str) -> str:
        if owner in (USER, COMMON):
            return "you" if owner == USER else "the common workspace"
        if script := self._new_scripts.get(owner):
            return f'the script "{script.name}"'
        installed = self._app.scripts.find(owner)
        return f'your installed script "{installed.name}"' if installed else f"a removed script ({owner})"

    def _report_left_out(self) -> None:
        selection, files = self._selection, self._files
        conflicts = [
            *(f'Script "{each.name}"' for each in selection.scripts.different),
            *(f'Skill "{each.name}"' for each in selection.skills.different),
            *(f'Model "{each.id}"' for each in selection.models.different),
            *(f'MCP server "{each.name}"' for each in selection.servers.different),
            *(f'Task "{each.name}"' for each in selection.tasks.different),
            *(f'Conversation "{title}"' for title in selection.conflicting_titles),
            *(
                f'File "{"/".join(file.parts[2:])}" for {self._owner_name(file.parts[1])}'
                for file in files.conflicting
            ),
        ]
        self._left_out += [
            f"{name}: you already have a different one, and yours is kept." for name in conflicts
        ]
        if count := selection.conflicting_values:
            self._left_out.append(
                f"{counted(count, 'stored value')} that you already have with different content. "
                "Yours are kept."
            )
        if count := selection.dropped_permissions:
            self._left_out.append(
                f"{counted(count, 'remembered answer')} that you gave differently here, or whose script, "
                "skill or server is not part of this import."
            )
        same = {
            "script": selection.scripts.same,
            "skill": selection.skills.same,
            "model": selection.models.same,
            "MCP server": selection.servers.same,
            "task": selection.tasks.same,
            "file": files.same,
        }
        if names := [counted(count, noun) for noun, count in same.items() if count]:
            self._notes.append(f"Already here, and kept with your current settings: {', '.join(names)}.")
        self._notes.append(NO_SECRETS)


def _is_above_default(budget: int | None) -> bool:
    return budget is None or budget > limits.DAILY_TOKENS


def _describe_budget(budget: int | None) -> str:
    return "It has no daily token budget." if budget is None else f"Its budget is {budget:,} tokens a day."


def _budget(budget: UnattendedBudget) -> PreviewEntry:
    title, words = "Unattended work by your own tasks and skills", [_describe_budget(budget.tokens)]
    return (
        PreviewEntry(title, warnings=words)
        if _is_above_default(budget.tokens)
        else PreviewEntry(title, words)
    )


def _search(choice: Choice) -> PreviewEntry:
    details = [NO_ENGINE] if choice.engine == "none" else []
    warnings = [f"Your searches will be sent to {choice.url}."] if choice.url else []
    return PreviewEntry(f"Search engine: {choice.engine}", details, warnings)


def _skill(skill: Skill, permissions: list[str]) -> PreviewEntry:
    lists = {
        "Updates from": [skill.url] if skill.url else [],
        "Scripts": [script.name for script in skill.scripts],
        "Its scripts may": describe_grants(grant for script in skill.scripts for grant in script.grants),
        "Libraries": [*dict.fromkeys(url for script in skill.scripts for url in script.requires)],
        "Settings": [f"{key} = {str(value)[:200]}" for key, value in skill.settings.items()],
    }
    details = [f"{heading}: {'; '.join(items)}" for heading, items in lists.items() if items]
    return PreviewEntry(f'Skill "{skill.name}", {on_or_off(skill.enabled)}', details, permissions)


def _address(model: Model) -> str:
    if model.provider == "local":
        return f"the model in the folder {model.folder}"
    return model.url


def _model(model: Model) -> PreviewEntry:
    details = [f"{model.model} at {_address(model)}"]
    if model.extra_body:
        details.append(f"Adds to each request: {jsontext.encode(model.extra_body)}")
    warning = f"The environment variable {model.key_variable} is sent to that address as the API key."
    return PreviewEntry(f'Model "{model.id}"', details, [warning] if model.key_variable else [])


def _server(server: Server) -> PreviewEntry:
    details = [f"At {server.url}"] if server.url else []
    if server.command:
        details.append(f"Once you switch it on, it runs this program: {shlex.join(server.command)}")
        details += [f"It starts in the folder {server.cwd}"] if server.cwd else []
        details += [f"It looks for the program in: {server.path}"] if server.path else []
    return PreviewEntry(f'MCP server "{server.name}", switched off', details)
