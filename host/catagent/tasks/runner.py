"""What a task does when it fires: it runs a turn, or calls the listeners in open pages."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

from msgspec import Struct

from catagent.agent.context import RunContext
from catagent.agent.turn import Prompt, Turn
from catagent.app import App
from catagent.errors import HostError
from catagent.permissions.actor import Actor, Window
from catagent.permissions.data_flow import DataFlow
from catagent.storage.changes import Changes
from catagent.storage.tasks import TOPIC, StoredTask, TaskStore
from catagent.tools.toolset import build_toolset
from catagent.types.messages import text_of

DEFAULT_ITERATIONS = 10
LISTENER_SECONDS = 3
"""How long an event waits for a page that is still loading, or for another browser."""
NOTIFICATION_CHARACTERS = 200


class TaskTrigger(Struct):
    """What a listener is given when its task fires."""

    taskId: str
    name: str
    crontab: str
    triggeredAt: int


class Listeners:
    """An event is stored as an unfinished run. The first host with listeners ends the run and calls them."""

    def __init__(self, store: TaskStore, changes: Changes) -> None:
        self._store = store
        self._changes = changes
        self._by_task: defaultdict[str, list[Callable[[TaskTrigger], None]]] = defaultdict(list)

    @contextlib.contextmanager
    def listening(self, task_id: str, listener: Callable[[TaskTrigger], None]) -> Iterator[None]:
        self._by_task[task_id].append(listener)
        try:
            with self._changes.listening(TOPIC, lambda: self._deliver(task_id)):
                self._deliver(task_id)
                yield
        finally:
            self._by_task[task_id].remove(listener)
            if not self._by_task[task_id]:
                del self._by_task[task_id]

    def _deliver(self, task_id: str) -> None:
        for run in self._store.open_runs():
            entry = self._store.find(task_id) if run.task == task_id else None
            if entry and entry.task.mode == "event" and self._store.end_run(run.key):
                trigger = TaskTrigger(task_id, entry.task.name, entry.task.crontab, run.starttime)
                for listener in self._by_task[task_id]:
                    listener(trigger)


def actor_of(entry: StoredTask) -> Actor:
    """A task that a skill created or changed has no more rights than that skill."""
    return Actor(
        entry.owner,
        window=Window(entry.creator.cookie_store),
        skills=entry.creator.skills,
        task=entry.task.name,
    )


async def run_task(app: App, entry: StoredTask, run_key: int) -> None:
    """Carry out one run and record how it ended. If this raises, the caller records that."""
    with app.supervisor.watch(actor_of(entry)):
        outcome = await (_run_turn if entry.task.mode == "internal" else _fire_event)(app, entry, run_key)
    if entry.task.notify and app.supervisor.permits(actor_of(entry)):
        with contextlib.suppress(HostError):
            text = outcome[:NOTIFICATION_CHARACTERS]
            await app.browser.do(
                "notification.post", title=entry.task.name, text=text, source="Scheduled task"
            )


async def _fire_event(app: App, entry: StoredTask, run_key: int) -> str:
    for _ in range(LISTENER_SECONDS * 20):
        if all(run.key != run_key for run in app.tasks.open_runs()):
            break
        await asyncio.sleep(0.05)
    error = "No page was listening for this task."
    return error if app.tasks.end_run(run_key, error) else "The task has fired."


async def _run_turn(app: App, entry: StoredTask, run_key: int) -> str:
    task, owner = entry.task, entry.owner
    resumed = task.conversationId and app.conversations.get(owner, task.conversationId)
    rounds = DEFAULT_ITERATIONS if task.maxIterations is None and not resumed else task.maxIterations
    settings = {"model": task.modelId, "skills": task.skills, "maxIterations": rounds}
    context = None
    try:
        actor = replace(actor_of(entry), flow=_creators_flow(app, entry))
        await app.budgets.check(actor)  # Without tokens, a frequent task would only pile up conversations.
        conversation = app.conversations.create(owner, task.conversationId, settings, title=task.name)
        context = RunContext(app, actor, conversation)
        reply = await Turn(context, Prompt(content=task.prompt or task.name), build_toolset(context)).run()
        error, outcome = "", text_of(reply.content)
    except HostError as failure:
        error = outcome = failure.message
    app.tasks.end_run(
        run_key, error, context.conversation.id if context else "", context.usage if context else None
    )
    return outcome


def _creators_flow(app: App, entry: StoredTask) -> DataFlow | None:
    """If a model wrote the task, its prompt may hold data from the sites that this model had read."""
    if not entry.creator.sources:
        return None
    flow = DataFlow(app.conversations.create(entry.owner, None, {}, ephemeral=True))
    flow.add_sources(entry.creator.sources)
    return flow
