"""Creating and changing tasks."""

import re
from collections.abc import Mapping

import msgspec
from msgspec.structs import asdict, replace

from catagent.app import App
from catagent.errors import HostError, invalid
from catagent.permissions.actor import Actor
from catagent.storage.tasks import Creator, StoredTask, Task, TaskOptions
from catagent.tasks.schedule import next_time
from catagent.util import new_id, now

_FIELD_RULES = {
    "name": "A task needs a name of at most 512 characters.",
    "crontab": "A task needs a schedule (crontab), such as 15 7 * * 1-5.",
    "mode": 'A task\'s mode must be "internal" or "event".',
    "prompt": "A task's prompt must be text of at most 1,048,576 characters.",
    "skills": 'A task\'s skills must be "auto" or a list of names.',
    "maxIterations": "A task's maxIterations must be a whole number, 0 or more.",
}


def missing(task_id: str) -> HostError:
    return HostError("not_found", f'Task "{task_id}" not found.')


def create_task(app: App, actor: Actor, given: Mapping[str, object], task_id: str = "") -> Task:
    options = _validate(app, given, given)
    task = Task(**asdict(options), id=task_id or new_id(), createtime=(time := now()), updatetime=time)
    task = _scheduled(task, 0)
    app.tasks.put(actor.owner, task, _creator(actor))
    return task


def update_task(app: App, actor: Actor, task_id: str, patch: Mapping[str, object]) -> Task:
    """Fields that are not options are ignored, and null resets an option to its default."""
    editor = _creator(actor)

    def edit(known: StoredTask) -> StoredTask:
        changed = {name: value for name, value in patch.items() if value != getattr(known.task, name, None)}
        options = _validate(app, asdict(known.task) | changed, changed)
        task = _scheduled(replace(known.task, **asdict(options), updatetime=now()), known.fired)
        return known._replace(task=task, creator=known.creator.including(editor))

    if updated := app.tasks.change(task_id, edit):
        if actor.is_user and patch.get("enabled") is False:
            app.tasks.ask_to_stop(task_id, "The run was stopped, because you switched the task off.")
        return updated.task
    raise missing(task_id)


def _validate(app: App, given: Mapping[str, object], changed: Mapping[str, object]) -> TaskOptions:
    try:
        stated = {name: value for name, value in given.items() if value is not None}
        options = msgspec.convert({"enabled": True, "notify": False, **stated}, TaskOptions)
    except msgspec.ValidationError as error:
        field = "".join(re.findall(r"(?:missing required field `|`\$\.)(\w+)", str(error))[:1])
        raise invalid(
            _FIELD_RULES.get(field, f"The task's {field} has the wrong type or is too long."), field=field
        ) from error
    if options.modelId and "modelId" in changed:
        app.models.get(options.modelId)
    return options


def _creator(actor: Actor) -> Creator:
    return Creator(
        actor.skills, frozenset(actor.flow.sources if actor.flow else ()), actor.window.cookie_store
    )


def _scheduled(task: Task, fired: int) -> Task:
    due = next_time(task.crontab, now(), fired)  # This validates the schedule, even of a disabled task.
    return replace(task, nextruntime=due if task.enabled else None)
