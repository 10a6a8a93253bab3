"""Imports the models, MCP servers and tasks of a ScriptCat backup."""

import json
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError

from catagent import limits
from catagent.app import App
from catagent.backup.plan import Plan, PreviewEntry, on_or_off
from catagent.backup.scriptcat_history import ImportHistory
from catagent.errors import HostError, invalid
from catagent.mcp import config as server_config
from catagent.permissions.actor import USER, Actor
from catagent.providers import config as model_config
from catagent.providers.configure import put_model
from catagent.storage.models import Role
from catagent.tasks.editing import create_task
from catagent.tasks.schedule import next_time

_ShortText = Annotated[str, Field(max_length=limits.ID_CHARACTERS)]


class _Agent(BaseModel):
    defaultModelId: str | None = None
    summaryModelId: str | None = None
    models: list[Any] = []
    mcp: list[Any] = []
    tasks: list[Any] = []


class _Config(BaseModel):
    version: Literal[1]
    agent: _Agent = _Agent()


class _Named(BaseModel):
    id: str
    name: str = ""


class _Model(_Named):
    provider: str
    model: str
    apiBaseUrl: str | None = None
    apiKey: str | None = None
    maxTokens: int | None = None
    contextWindow: int | None = None
    supportsVision: bool | None = None
    supportsImageOutput: bool | None = None


class _Server(_Named):
    url: str
    apiKey: str | None = None
    headers: dict[str, str] | None = None
    enabled: bool = True


class _Task(_Named):
    name: _ShortText = Field(min_length=1)
    crontab: _ShortText
    mode: Literal["internal", "event"]
    enabled: bool = True
    notify: bool | None = None
    prompt: Annotated[str, Field(max_length=2**20)] | None = None
    modelId: _ShortText | None = None
    skills: Literal["auto"] | Annotated[list[_ShortText], Field(max_length=1000)] | None = None
    maxIterations: Annotated[int, Field(ge=0)] | None = None
    sourceScriptUuid: str | None = None


class ConfigImporter:
    def __init__(self, app: App, owners: dict[str, str], plan: Plan, history: ImportHistory) -> None:
        self._app = app
        self._owners = owners
        self._plan = plan
        self._history = history
        self._agent = _Agent()

    def read(self, data: bytes) -> None:
        """Add the entries of scriptcat-config.json to the plan."""
        try:
            agent = self._agent = _Config.model_validate(json.loads(data)).agent
        except (ValueError, RecursionError):
            self._plan.left_out.append(
                "scriptcat-config.json is skipped, because it is damaged or its version is not 1."
            )
            return
        kinds: list[tuple[str, list[Any], type[_Named], Callable[[Any], None]]] = [
            ("Model", agent.models, _Model, self._model),
            ("MCP server", agent.mcp, _Server, self._server),
            ("Task", agent.tasks, _Task, self._task),
        ]
        for kind, entries, shape, plan_one in kinds:
            ids = set()
            for number, given in enumerate(entries, 1):
                try:
                    if (entry := shape.model_validate(given)).id in ids:
                        raise invalid("An earlier entry in the backup has the same id.")
                    ids.add(entry.id)
                    plan_one(entry)
                except HostError as error:
                    self._plan.left_out.append(f"{kind} {number} is skipped. {error.message}")
                # Pydantic's message would quote the entry, including its API key.
                except ValidationError as error:
                    field = "".join(map(str, error.errors()[0]["loc"][:1])) or "the entry"
                    self._plan.left_out.append(f"{kind} {number} is skipped: {field} is invalid.")

    def _add(
        self, source: _Named, entry: PreviewEntry, replaces: str | None, save: Callable[[], Awaitable[object]]
    ) -> None:
        """Add one entry to the plan, unless it is unchanged since the last import.

        `replaces` names the existing item that has the same id. The preview warns about replacing it, so
        `save` does not ask for confirmation again.
        """
        # The key is stored, so renaming _Model, _Server or _Task would lose the history.
        key, content = f"{type(source).__name__} {source.id}", json.dumps(source.model_dump())
        if replaces and self._history.is_unchanged(key, content):
            self._history.unchanged.append(entry.title.rpartition('"')[0] + '"')
            return

        async def run() -> None:
            await save()
            self._history.record({key: content})

        more = "" if isinstance(source, _Task) else " If its address differs, its saved secrets are deleted."
        warnings = (
            [f"It replaces {replaces}, with any changes that you made.{more}"]
            if replaces
            else self._history.removal_warnings(key)
        )
        self._plan.add([PreviewEntry(entry.title, entry.details, [*entry.warnings, *warnings])], run)

    def _model(self, source: _Model) -> None:
        app = self._app
        abilities = {"vision": source.supportsVision, "image-output": source.supportsImageOutput}
        config = model_config.read_config(
            {
                **source.model_dump(include={"id", "name", "provider", "model"}),
                "url": source.apiBaseUrl or None,
                "key": source.apiKey or None,
                "max_tokens": source.maxTokens or None,
                "context_window": source.contextWindow or None,
                "can": [name for name, able in abilities.items() if able],
                "cannot": [name for name, able in abilities.items() if able is False],
            }
        )
        wanted: dict[Role, str | None] = {
            "default": self._agent.defaultModelId,
            "summary": self._agent.summaryModelId,
        }
        details, roles = [f"{source.model} at {config.url or source.provider}"], []
        for role in (role for role, model_id in wanted.items() if model_id == source.id):
            if (chosen := app.models.chosen(role)) not in ("", source.id):
                details.append(f'It was the {role} model in ScriptCat. Yours remains "{chosen}".')
            elif not chosen:
                roles.append(role)

        async def save() -> None:
            await put_model(app.models, app.secrets, config, None, accepted=None)
            for role in roles:
                app.models.choose(role, source.id)

        existing = app.models.find(source.id)
        entry = PreviewEntry(
            f'Model "{source.name or source.id}"',
            details,
            [f"It becomes your {role} model." for role in roles],
        )
        self._add(
            source,
            entry,
            f'your model "{existing.id}" at {existing.url or existing.folder}' if existing else None,
            save,
        )

    def _server(self, source: _Server) -> None:
        servers = self._app.servers
        existing = servers.store.named(source.id) or servers.store.named(source.name)
        if existing and existing.id != source.id:
            raise invalid(f'You already have another MCP server named "{existing.name}", and yours is kept.')
        enabled = source.enabled and (not existing or existing.enabled)
        key = {"Authorization": f"Bearer {source.apiKey}"} if source.apiKey else {}
        config = server_config.read_config(
            {
                "name": source.name,
                "url": source.url,
                "headers": (source.headers or {}) | key,
                "disabled": not enabled,
            }
        )
        entry = PreviewEntry(
            f'MCP server "{source.name}", {on_or_off(enabled)}', [f"At {source.url.partition('?')[0]}"]
        )
        replaces = f'your MCP server "{existing.name}"' if existing else None
        self._add(source, entry, replaces, lambda: servers.save(config, server_id=source.id, accepted=None))

    def _task(self, source: _Task) -> None:
        app, uuid = self._app, source.sourceScriptUuid if source.mode == "event" else None
        next_time(source.crontab, 0)
        existing = app.tasks.find(source.id)
        has_script = bool(uuid and uuid in self._owners)
        enabled = source.enabled and has_script and (not existing or existing.task.enabled)

        async def save() -> None:
            script = app.scripts.find(self._owners.get(uuid, "")) if uuid else None
            if has_script and not script:
                raise invalid("Its script was not imported.")
            options = source.model_dump() | {"enabled": enabled}
            create_task(app, Actor(script.id if script else USER), options, source.id)

        details = [f"For {'its script' if has_script else 'you'}, at {source.crontab}"]
        if source.mode == "internal":
            details += [
                f"Prompt: {(source.prompt or '')[:500]}",
                "The task is switched off so that it does not run in both programs.",
            ]
        entry = PreviewEntry(f'Task "{source.name}", {on_or_off(enabled)}', details)
        self._add(source, entry, existing and f'your task "{existing.task.name}"', save)
