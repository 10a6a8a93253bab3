"""The models, MCP servers and tasks of a ScriptCat backup."""

import json
from collections.abc import Awaitable, Callable
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from catagent.app import App
from catagent.backup.plan import Plan
from catagent.errors import HostError
from catagent.mcp import config as server_form
from catagent.permissions.actor import USER, Actor
from catagent.providers import config as model_form
from catagent.providers.configure import put_model
from catagent.tasks.editing import create_task
from catagent.tasks.schedule import next_time

Step = tuple[str, Callable[[], Awaitable[object]]]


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


class _Task(_Named, extra="allow"):
    crontab: str
    mode: Literal["internal", "event"]
    enabled: bool = True
    sourceScriptUuid: str | None = None


def plan_config(app: App, data: bytes, owners: dict[str, str], plan: Plan) -> None:
    try:
        agent = _Config.model_validate(json.loads(data)).agent
    except (ValueError, RecursionError):
        plan.notes.append("scriptcat-config.json is damaged or not of version 1, and is skipped.")
        return
    kinds: list[tuple[str, list[Any], Callable[[Any], Step]]] = [
        ("Model", agent.models, lambda entry: _model(app, _Model.model_validate(entry), agent)),
        ("MCP server", agent.mcp, lambda entry: _server(app, _Server.model_validate(entry))),
        ("Task", agent.tasks, lambda entry: _task(app, _Task.model_validate(entry), owners)),
    ]
    for kind, entries, step in kinds:
        for number, entry in enumerate(entries, 1):
            try:
                line, run = step(entry)
                plan.steps.append((f"{kind} {line}", run))
            except HostError as error:
                plan.notes.append(f"{kind} {number} is skipped. {error.message}")
            except ValidationError as error:  # Its own text would quote the entry, with its key.
                field = "".join(map(str, error.errors()[0]["loc"][:1])) or "it"
                plan.notes.append(f"{kind} {number} is skipped: {field} is invalid.")
    if agent.tasks:
        plan.notes.append("Internal tasks come switched off, so that they do not run in both programs.")


def _model(app: App, entry: _Model, agent: _Agent) -> Step:
    abilities = {"vision": entry.supportsVision, "image-output": entry.supportsImageOutput}
    form = model_form.read_config(
        {
            **entry.model_dump(include={"id", "name", "provider", "model"}),
            "url": entry.apiBaseUrl or None,
            "key": entry.apiKey or None,
            "max_tokens": entry.maxTokens or None,
            "context_window": entry.contextWindow or None,
            "can": [name for name, able in abilities.items() if able],
            "cannot": [name for name, able in abilities.items() if able is False],
            "default": entry.id == agent.defaultModelId,
        }
    )

    async def add() -> None:
        await put_model(app.models, app.secrets, form, None)
        if entry.id == agent.summaryModelId:
            app.models.choose("summary", entry.id)

    return f'"{entry.name}" ({entry.model} at {form.url or entry.provider})', add


def _server(app: App, entry: _Server) -> Step:
    headers = (entry.headers or {}) | ({"Authorization": f"Bearer {entry.apiKey}"} if entry.apiKey else {})
    form = server_form.read_config(
        {"name": entry.name, "url": entry.url, "headers": headers, "disabled": not entry.enabled}
    )
    return f'"{entry.name}" at {entry.url.partition("?")[0]}', lambda: app.servers.save(
        form, server_id=entry.id
    )


def _task(app: App, entry: _Task, owners: dict[str, str]) -> Step:
    next_time(entry.crontab, 0)

    async def add() -> None:
        owner = (
            owners.get(entry.sourceScriptUuid) if entry.mode == "event" and entry.sourceScriptUuid else None
        )
        options = entry.model_dump(exclude={"conversationId"}) | {
            "enabled": entry.enabled and owner is not None
        }
        create_task(app, Actor(owner or USER), options, entry.id)

    return f'"{entry.name}"', add
