"""Starts tasks when they are due. Every host runs one, and a lock decides which of them gets a task."""

import asyncio
import contextlib
import contextvars
from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from catagent.errors import HostError
from catagent.log import explain, logger
from catagent.storage.changes import Changes
from catagent.storage.locks import Locks
from catagent.storage.tasks import TOPIC, Owned, TaskStore
from catagent.tasks.schedule import next_time
from catagent.util import now

LONGEST_SLEEP_SECONDS = 15
"""Timers stand still while the machine sleeps, so the clock is read again this often."""
BUSY_SECONDS = 1
FIRST_LOCK = 2**30
"""Lower numbers lock conversations."""

Perform = Callable[[Owned, int], Awaitable[None]]
"""Takes a task and its run's key, and ends the run unless it raises."""


class Scheduler:
    def __init__(
        self,
        store: TaskStore,
        changes: Changes,
        locks: Locks,
        perform: Perform,
        may_run: Callable[[str], bool],
    ) -> None:
        self._store = store
        self._changes = changes
        self._locks = locks
        self._perform = perform
        self._may_run = may_run
        self._running: dict[str, asyncio.Task[None]] = {}

    async def serve(self) -> None:
        changed = asyncio.Event()
        try:
            with self._changes.listening(TOPIC, changed.set):
                while True:
                    try:
                        seconds = self._tick()
                    except Exception as error:
                        logger.warning("the scheduler failed: %s", explain(error).code)
                        seconds = LONGEST_SLEEP_SECONDS
                    changed.clear()
                    with contextlib.suppress(TimeoutError):
                        async with asyncio.timeout(seconds):
                            await changed.wait()
        finally:
            for run in self._running.values():
                run.cancel()

    def run_now(self, entry: Owned) -> None:
        if not self._take(entry):
            raise HostError("conversation_busy", f'Task "{entry.task.name}" is running already.')
        self._start(entry)

    def _tick(self) -> float:
        """Returns how long it may sleep."""
        for task_id, run in self._running.items():
            if not self._store.find(task_id):
                run.cancel()
        began, waits = now(), [float(LONGEST_SLEEP_SECONDS)]
        for orphan in self._store.open_runs():
            if (entry := self._store.find(orphan.task)) and self._take(entry):
                self._store.end_run(orphan.key, "The host stopped during this run.")
                self._locks.release(FIRST_LOCK + entry.key)
            else:
                waits.append(BUSY_SECONDS)
        for entry in self._store.due():
            if not self._take(entry):
                waits.append(BUSY_SECONDS)
                continue
            try:
                if (claimed := self._advance(entry, fires=True)) and self._may_run(entry.owner):
                    self._start(claimed)
            finally:
                if entry.task.id not in self._running:
                    self._locks.release(FIRST_LOCK + entry.key)
        if due := self._store.next_time(began):
            waits.append((due - now()) / 1000)
        return min(waits)

    def _take(self, entry: Owned) -> bool:
        return entry.task.id not in self._running and self._locks.take(FIRST_LOCK + entry.key)

    def _advance(self, entry: Owned, *, fires: bool) -> Owned | None:
        """Move a due task on to its next time. All the times that it missed count as one."""

        def edit(known: Owned) -> Owned | None:
            task, time = known.task, now()
            if task.nextruntime is None or task.nextruntime > time:
                return None
            fired = time if fires else known.fired
            return known._replace(
                task=replace(task, nextruntime=next_time(task.crontab, time, fired)), fired=fired
            )

        return self._store.change(entry.task.id, edit)

    def _start(self, entry: Owned) -> None:
        def ended(run: asyncio.Task[None]) -> None:
            try:
                if run.cancelled():
                    self._store.end_run(key, "The run was stopped.")
                elif error := run.exception():
                    self._store.end_run(key, explain(error).message)
                self._advance(entry, fires=False)  # It never overlaps itself, nor makes up for that.
            finally:
                del self._running[entry.task.id]
                self._locks.release(FIRST_LOCK + entry.key)

        async def perform() -> None:
            await self._perform(entry, key)

        try:
            key = self._store.start_run(entry.task.id)
        except HostError:
            self._locks.release(FIRST_LOCK + entry.key)
            raise
        run = self._running[entry.task.id] = asyncio.create_task(perform(), context=contextvars.Context())
        run.add_done_callback(ended)
