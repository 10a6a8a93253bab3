"""What a task does when it fires."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterator

from catagent.agent.conversation import Conversation
from catagent.agent.conversations import Conversations
from catagent.agent.exchange import Means, Prompt
from catagent.agent.turn import Turn
from catagent.errors import HostError
from catagent.net.browser import Browser
from catagent.permissions.actor import USER, Actor
from catagent.storage.changes import Changes
from catagent.storage.scripts import ScriptStore
from catagent.storage.tasks import TOPIC, Owned, TaskStore
from catagent.types.messages import text_of

ITERATIONS = 10
LISTENER_SECONDS = 3
"""How long an event waits for a page that is still loading, or for another browser."""
NOTICE_CHARACTERS = 200


class Listeners:
    """An event is an open run. The first host that has listeners for it ends the run, and calls them."""

    def __init__(self, store: TaskStore, changes: Changes) -> None:
        self._store = store
        self._changes = changes
        self._by_task: defaultdict[str, list[Callable[[object], None]]] = defaultdict(list)

    @contextlib.contextmanager
    def listening(self, task_id: str, listener: Callable[[object], None]) -> Iterator[None]:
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
                trigger = {"taskId": task_id, "name": entry.task.name, "crontab": entry.task.crontab}
                for listener in self._by_task[task_id]:
                    listener({**trigger, "triggeredAt": run.starttime})


class TaskRunner:
    def __init__(
        self,
        store: TaskStore,
        scripts: ScriptStore,
        conversations: Conversations,
        means: Callable[[Actor, Conversation], Means],
        browser: Browser,
    ) -> None:
        self._store = store
        self._scripts = scripts
        self._conversations = conversations
        self._means = means
        self._browser = browser

    def may_run(self, owner: str) -> bool:
        """A script that is off or removed runs no tasks."""
        return owner == USER or bool((script := self._scripts.find(owner)) and script.enabled)

    async def perform(self, entry: Owned, key: int) -> None:
        notice = await (self._turn if entry.task.mode == "internal" else self._event)(entry, key)
        if entry.task.notify:
            with contextlib.suppress(HostError):
                text = notice[:NOTICE_CHARACTERS]
                await self._browser.do(
                    "notification.post", title=entry.task.name, text=text, source="Scheduled task"
                )

    async def _event(self, entry: Owned, key: int) -> str:
        for _ in range(LISTENER_SECONDS * 20):
            if all(run.key != key for run in self._store.open_runs()):
                break
            await asyncio.sleep(0.05)
        error = "No page was listening for this task."
        return error if self._store.end_run(key, error) else "It has fired."

    async def _turn(self, entry: Owned, key: int) -> str:
        task, owner = entry.task, entry.owner
        actor = Actor(None if owner == USER else self._scripts.get(owner))
        resumed = task.conversationId and self._conversations.get(owner, task.conversationId)
        rounds = ITERATIONS if task.maxIterations is None and not resumed else task.maxIterations
        settings = {"model": task.modelId, "skills": task.skills, "maxIterations": rounds}
        conversation_id, means = "", None
        try:
            conversation = self._conversations.create(owner, task.conversationId, settings, title=task.name)
            conversation_id, means = conversation.id, self._means(actor, conversation)
            reply = await Turn(conversation, Prompt(content=task.prompt or task.name), means).run()
            error, notice = "", text_of(reply.content)
        except HostError as failure:
            error = notice = failure.message
        self._store.end_run(key, error, conversation_id, means.account.usage if means else None)
        return notice
