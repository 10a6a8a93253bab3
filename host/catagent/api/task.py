"""CAT.agent.task."""

import asyncio
from contextlib import suppress
from typing import Any

from msgspec import Struct

from catagent.api.session import Context, IdParams
from catagent.errors import HostError
from catagent.permissions import questions
from catagent.storage.tasks import StoredTask, Task
from catagent.tasks.editing import create_task, missing, update_task
from catagent.tasks.runner import TaskTrigger


class CreateTaskParams(Struct):
    options: dict[str, Any]


class UpdateTaskParams(IdParams):
    patch: dict[str, Any]


async def create(context: Context, params: CreateTaskParams) -> Task:
    _refuse_if_private(context)
    return create_task(context.app, context.actor, params.options)


async def list_tasks(context: Context, params: Struct) -> list[Task]:
    return [entry.task for entry in context.app.tasks.all(context.owner)]


async def get(context: Context, params: IdParams) -> Task | None:
    return entry.task if (entry := _find(context, params.id)) else None


async def update(context: Context, params: UpdateTaskParams) -> Task:
    _refuse_if_private(context)
    return update_task(context.app, context.actor, _require(context, params.id).task.id, params.patch)


async def remove(context: Context, params: IdParams) -> bool:
    if entry := _find(context, params.id):
        context.app.tasks.remove(params.id)
    return entry is not None


async def run_now(context: Context, params: IdParams) -> None:
    _refuse_if_private(context)
    context.session.scheduler.run_now(_require(context, params.id))


async def listen(context: Context, params: IdParams) -> None:
    """Send an event each time the task fires, until the call is cancelled."""
    guard, entry = context.app.guard, context.app.tasks.find(params.id)
    if entry is None:
        raise missing(params.id)
    question = None if entry.owner == context.owner else questions.others_task(params.id, entry.task.name)
    if question:
        await guard.require(context.actor, question)

    def on_trigger(trigger: TaskTrigger) -> None:
        with suppress(HostError):  # The script was just disabled, so this call is about to be cancelled.
            if question is None or guard.verdict(context.actor, question):
                context.call.emit(trigger)

    with context.session.scheduler.listeners.listening(params.id, on_trigger):
        await asyncio.Future()


def _refuse_if_private(context: Context) -> None:
    if context.actor.window.private:
        raise HostError(
            "permission_denied",
            "Tasks cannot be created, changed or run from a private window, because they are saved on disk "
            "and use the cookies of normal windows. Use a normal window.",
        )


def _find(context: Context, task_id: str) -> StoredTask | None:
    entry = context.app.tasks.find(task_id)
    return entry if entry and (entry.owner == context.owner or context.is_extension) else None


def _require(context: Context, task_id: str) -> StoredTask:
    if entry := _find(context, task_id):
        return entry
    raise missing(task_id)
