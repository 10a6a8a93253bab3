"""Creating and changing tasks."""

from collections.abc import Mapping

import msgspec
from msgspec.structs import asdict, replace

from catagent.errors import HostError, invalid
from catagent.storage.models import ModelStore
from catagent.storage.tasks import Options, Owned, Task, TaskStore
from catagent.tasks.schedule import next_time
from catagent.util import new_id, now


def missing(task_id: str) -> HostError:
    return HostError("not_found", f'Task "{task_id}" not found.')


class Tasks:
    def __init__(self, store: TaskStore, models: ModelStore) -> None:
        self.store = store
        self._models = models

    def create(self, owner: str, given: Mapping[str, object], task_id: str = "") -> Task:
        options = self._read(given, given)
        task = Task(**asdict(options), id=task_id or new_id(), createtime=(time := now()), updatetime=time)
        task = _scheduled(task, 0)
        self.store.put(owner, task)
        return task

    def update(self, task_id: str, patch: Mapping[str, object]) -> Task:
        """Fields that are not options are ignored, and null takes an option back to its default."""

        def edit(known: Owned) -> Owned:
            changed = {
                name: value for name, value in patch.items() if value != getattr(known.task, name, None)
            }
            options = self._read(asdict(known.task) | changed, changed)
            return known._replace(
                task=_scheduled(replace(known.task, **asdict(options), updatetime=now()), known.fired)
            )

        if updated := self.store.change(task_id, edit):
            return updated.task
        raise missing(task_id)

    def _read(self, given: Mapping[str, object], new: Mapping[str, object]) -> Options:
        try:
            stated = {name: value for name, value in given.items() if value is not None}
            options = msgspec.convert({"enabled": True, "notify": False, **stated}, Options)
        except msgspec.ValidationError as error:
            place = str(error).partition("`$.")[2].rstrip("`")
            raise invalid(f"Invalid task: {str(error).replace('`$.', '`')}.", field=place) from error
        if options.modelId and "modelId" in new:
            self._models.get(options.modelId)
        return options


def _scheduled(task: Task, fired: int) -> Task:
    due = next_time(task.crontab, now(), fired)  # Checked even while it is off.
    return replace(task, nextruntime=due if task.enabled else None)
