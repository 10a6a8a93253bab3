"""The schedule follows the clock and the time zone."""

import asyncio
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from catagent.app import App
from catagent.permissions.actor import Actor
from catagent.tasks.editing import create_task
from catagent.tasks.scheduler import Scheduler

HOUR = 3600
NOON = datetime(2027, 3, 1, 12, 0, 30, tzinfo=ZoneInfo("UTC")).timestamp()


class Machine:
    def __init__(self, folder, monkeypatch):
        self.time, self.zone = NOON, "UTC"
        monkeypatch.setattr(time, "time_ns", lambda: int(self.time * 1e9))
        monkeypatch.setattr("tzlocal.reload_localzone", lambda: ZoneInfo(self.zone))
        self.app = App(folder)
        self.scheduler = Scheduler(self.app)

    def add(self, crontab):
        self.task = create_task(self.app, Actor(), {"name": "t", "crontab": crontab, "mode": "internal"}).id
        self.tick()

    def tick(self):
        """Let the scheduler look at the clock, and return the task's next time in UTC."""

        async def run():
            self.scheduler._tick()
            await asyncio.gather(*self.scheduler._running.values())

        asyncio.run(run())
        due = self.app.tasks.find(self.task).task.nextruntime / 1000
        return f"{datetime.fromtimestamp(due, ZoneInfo('UTC')):%d %H:%M}"


@pytest.fixture
def machine(tmp_path, monkeypatch):
    return Machine(tmp_path, monkeypatch)


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize(("crontab", "due"), [("* * * * *", "01 12:01"), ("* once * * *", "01 13:00")])
def test_a_clock_that_was_ahead_for_a_moment_does_not_stop_a_task(machine, crontab, due, restart):
    machine.add(crontab)
    machine.time += 8 * HOUR
    assert machine.tick() > "01 20:00"
    machine.time = NOON
    if restart:
        machine.scheduler = Scheduler(machine.app)
    assert machine.tick() == due


@pytest.mark.parametrize("restart", [False, True])
def test_a_task_keeps_its_local_time_in_a_new_zone(machine, restart):
    machine.add("0 13 * * *")
    machine.zone = "America/New_York"
    if restart:
        machine.scheduler = Scheduler(machine.app)
    else:
        machine.time += HOUR  # The scheduler wakes at the old time.
    assert (machine.tick(), machine.app.tasks.runs(machine.task)) == ("01 18:00", [])


def test_a_new_zone_does_not_lose_a_run_that_was_missed(machine):
    machine.add("0 13 * * *")
    machine.time, machine.zone = NOON + 9 * HOUR, "Asia/Tokyo"
    machine.scheduler = Scheduler(machine.app)
    assert (machine.tick(), len(machine.app.tasks.runs(machine.task))) == ("02 04:00", 1)
