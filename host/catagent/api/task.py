"""CAT.agent.task."""

import asyncio
from contextlib import suppress
from typing import Any

from msgspec import Struct

from catagent.api.session import Context
from catagent.errors import HostError
from catagent.permissions import questions
from catagent.storage.tasks import StoredTask, Task
from catagent.tasks.editing import create_task, missing, update_task


class Named(Struct):
    id: str


class Create(Struct):
    options: dict[str, Any]


class Update(Named):
    patch: dict[str, Any]


async def create(context: Context, params: Create) -> Task:
    _refuse_if_private(context)
    return create_task(context.app, context.actor, params.options)


async def list_tasks(context: Context, params: Struct) -> list[Task]:
    return [entry.task for entry in context.app.tasks.all(context.owner)]


async def get(context: Context, params: Named) -> Task | None:
    return entry.task if (entry := _find(context, params.id)) else None


async def update(context: Context, params: Update) -> Task:
    _refuse_if_private(context)
    return update_task(context.app, context.actor, _need(context, params.id).task.id, params.patch)


async def remove(context: Context, params: Named) -> bool:
    if entry := _find(context, params.id):
        context.app.tasks.remove(params.id)
    return entry is not None


async def run_now(context: Context, params: Named) -> None:
    _refuse_if_private(context)
    context.session.scheduler.run_now(_need(context, params.id))


async def listen(context: Context, params: Named) -> None:
    """Each event is one firing of the task. The call runs until it is cancelled."""
    guard, entry = context.app.guard, context.app.tasks.find(params.id)
    if entry is None:
        raise missing(params.id)
    question = None if entry.owner == context.owner else questions.others_task(params.id, entry.task.name)
    if question:
        await guard.require(context.actor, question)

    def on_trigger(trigger: object) -> None:
        with suppress(HostError):  # The script has just been switched off, which is about to end this call.
            if question is None or guard.verdict(context.actor, question):
                context.call.emit(trigger)

    with context.session.scheduler.listeners.listening(params.id, on_trigger):
        await asyncio.Future()


def _refuse_if_private(context: Context) -> None:
    if context.actor.window.private:
        raise HostError(
            "permission_denied",
            "Tasks are saved, and run with the cookies of normal windows. "
            "Use a normal window to create, change or run one.",
        )


def _find(context: Context, task_id: str) -> StoredTask | None:
    entry = context.app.tasks.find(task_id)
    return entry if entry and (entry.owner == context.owner or context.sees_all) else None


def _need(context: Context, task_id: str) -> StoredTask:
    if entry := _find(context, task_id):
        return entry
    raise missing(task_id)
