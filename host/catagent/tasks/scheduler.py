"""Starts tasks when they are due. Every host runs a scheduler, and a lock decides which one gets a task."""

import asyncio
import contextlib
import contextvars
import functools
import time

from msgspec.structs import replace

from catagent.app import App
from catagent.errors import HostError
from catagent.log import explain, logger
from catagent.storage.tasks import TOPIC, StoredTask
from catagent.tasks.runner import Listeners, actor_of, run_task
from catagent.tasks.schedule import local_zone, next_time
from catagent.util import now

LONGEST_SLEEP_SECONDS = 15
"""Timers stand still while the machine sleeps, so the clock is read again this often."""
BUSY_SECONDS = 1
CLOCK_STEP_MILLISECONDS = 2000
"""If the clock falls back by more than this, it has been reset."""
FIRST_LOCK = 2**30
"""Lower numbers lock conversations."""


class Scheduler:
    def __init__(self, app: App) -> None:
        self.listeners = Listeners(app.tasks, app.changes)
        self._app = app
        self._store = app.tasks
        self._running: dict[str, asyncio.Task[None]] = {}
        self._zone = ""
        """The time zone for which the next run times were last calculated. Empty if that is not known."""
        self._last_tick = (now(), time.monotonic())

    async def serve(self) -> None:
        changed = asyncio.Event()
        try:
            with self._app.changes.listening(TOPIC, changed.set):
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

    def run_now(self, entry: StoredTask) -> None:
        self._app.supervisor.check(actor_of(entry))
        if not self._lock(entry):
            raise HostError("conversation_busy", f'Task "{entry.task.name}" is already running.')
        self._start(entry)

    def _tick(self) -> float:
        """Start the tasks that are due, and return how many seconds to sleep."""
        for task_id, run in self._running.items():
            if not self._store.find(task_id):
                run.cancel()
        self._follow_clock()
        began, waits = now(), [float(LONGEST_SLEEP_SECONDS)]
        for unfinished in self._store.open_runs():
            if unfinished.error and unfinished.task in self._running:
                self._running[unfinished.task].cancel(unfinished.error)
            # If an unfinished run holds no lock, its host crashed.
            if (entry := self._store.find(unfinished.task)) and self._lock(entry):
                self._store.end_run(unfinished.key, "The host stopped during this run.")
                self._unlock(entry)
            else:
                waits.append(BUSY_SECONDS)
        for entry in self._store.due():
            if not self._lock(entry):
                waits.append(BUSY_SECONDS)
                continue
            try:
                if (claimed := self._advance(entry, fires=True)) and self._app.supervisor.permits(
                    actor_of(claimed)
                ):
                    self._start(claimed)
            finally:
                if entry.task.id not in self._running:
                    self._unlock(entry)
        if due := self._store.next_time(began):
            waits.append((due - now()) / 1000)
        return min(waits)

    def _follow_clock(self) -> None:
        """Recalculate the next run times at the start, in a new time zone, and when the clock is set back."""
        last_time, last_monotonic = self._last_tick
        self._last_tick = (now(), time.monotonic())
        if now() < last_time + (time.monotonic() - last_monotonic) * 1000 - CLOCK_STEP_MILLISECONDS:
            self._zone = ""
        since = min(last_time, now())
        if self._store.next_time(since) is None or str(zone := local_zone()) == self._zone:
            return

        @functools.cache
        def next_run(crontab: str, after: int, fired: int) -> int:
            return next_time(crontab, after, fired, zone)

        def reschedule(known: StoredTask) -> StoredTask:
            task, fired = known.task, min(known.fired, now())
            if task.nextruntime is None or task.nextruntime <= since:  # A missed run is still made up for.
                return known
            after = max(since, min(max(task.updatetime, fired), now()))
            due = next_run(task.crontab, after, fired if "once" in task.crontab.lower() else 0)
            return known._replace(task=replace(task, nextruntime=due), fired=fired)

        for entry in self._store.all():
            if reschedule(entry) != entry:
                self._store.change(entry.task.id, reschedule)
        self._zone = str(zone)

    def _lock(self, entry: StoredTask) -> bool:
        return entry.task.id not in self._running and self._app.locks.take(FIRST_LOCK + entry.key)

    def _unlock(self, entry: StoredTask) -> None:
        self._app.locks.release(FIRST_LOCK + entry.key)

    def _advance(self, entry: StoredTask, *, fires: bool) -> StoredTask | None:
        """Move a due task on to its next time. All the occurrences that it missed count as one."""

        def edit(known: StoredTask) -> StoredTask | None:
            task, moment = known.task, now()
            if task.nextruntime is None or task.nextruntime > moment:
                return None
            fired = moment if fires else known.fired
            return known._replace(
                task=replace(task, nextruntime=next_time(task.crontab, moment, fired)), fired=fired
            )

        return self._store.change(entry.task.id, edit)

    def _start(self, entry: StoredTask) -> None:
        def on_end(run: asyncio.Task[None]) -> None:
            try:
                if run.cancelled():
                    self._store.end_run(key, "The run was stopped.")
                elif error := run.exception():
                    self._store.end_run(key, explain(error).message)
                self._advance(entry, fires=False)  # Skip the occurrences that came due during this run.
            finally:
                del self._running[entry.task.id]
                self._unlock(entry)

        try:
            key = self._store.start_run(entry.task.id)
        except HostError:
            self._unlock(entry)
            raise
        run = asyncio.create_task(run_task(self._app, entry, key), context=contextvars.Context())
        self._running[entry.task.id] = run
        run.add_done_callback(on_end)
