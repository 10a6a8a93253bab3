"""CAT.agent.task."""

import asyncio
from typing import Any

from msgspec import Struct

from catagent.api.session import Context
from catagent.permissions import questions
from catagent.storage.tasks import Owned, Task
from catagent.tasks.tasks import missing


class Named(Struct):
    id: str


class Create(Struct):
    options: dict[str, Any]


class Update(Named):
    patch: dict[str, Any]


async def create(context: Context, params: Create) -> Task:
    return context.app.tasks.create(context.owner, params.options)


async def list_tasks(context: Context, params: Struct) -> list[Task]:
    return [entry.task for entry in context.app.tasks.store.all(context.owner)]


async def get(context: Context, params: Named) -> Task | None:
    return entry.task if (entry := _find(context, params.id)) else None


async def update(context: Context, params: Update) -> Task:
    return context.app.tasks.update(_need(context, params.id).task.id, params.patch)


async def remove(context: Context, params: Named) -> bool:
    if entry := _find(context, params.id):
        context.app.tasks.store.remove(params.id)
    return entry is not None


async def run_now(context: Context, params: Named) -> None:
    context.app.scheduler.run_now(_need(context, params.id))


async def listen(context: Context, params: Named) -> None:
    """Each event is a trigger. It never ends."""
    entry = context.app.tasks.store.find(params.id)
    if entry and entry.owner != context.owner:
        await context.app.guard.require(context.actor, questions.others_task(params.id, entry.task.name))
    if entry is None:
        raise missing(params.id)
    with context.app.listeners.listening(params.id, context.call.emit):
        await asyncio.Future()


def _find(context: Context, task_id: str) -> Owned | None:
    entry = context.app.tasks.store.find(task_id)
    return entry if entry and (entry.owner == context.owner or context.sees_all) else None


def _need(context: Context, task_id: str) -> Owned:
    if entry := _find(context, task_id):
        return entry
    raise missing(task_id)
