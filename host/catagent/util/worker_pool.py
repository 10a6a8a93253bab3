"""Child processes for work on strangers' input. A thread could not be stopped, and would stall streams."""

import asyncio
import contextlib
import logging
import sys
import time
from asyncio.subprocess import DEVNULL, PIPE, Process
from typing import Any

import msgspec

from catagent.errors import HostError

AT_ONCE = 4
IDLE_SECONDS = 120


class WorkerEndedError(Exception):
    """The work ran out of time or memory, or crashed. The message completes "It …"."""

    def __init__(self, message: str, *, timed_out: bool = False) -> None:
        super().__init__(message)
        self.timed_out = timed_out


class WorkerPool:
    def __init__(self) -> None:
        self._slots = asyncio.Semaphore(AT_ONCE)
        self._idle: dict[Process, asyncio.TimerHandle] = {}

    async def run(self, function: str, *arguments: object, seconds: float) -> Any:
        """Call "module:function" in a worker. A HostError that it raises is raised here."""
        request = msgspec.msgpack.encode([function, arguments, seconds])
        async with self._slots:
            worker = await self._take()
            assert worker.stdin
            assert worker.stdout
            started = time.monotonic()
            try:
                worker.stdin.write(len(request).to_bytes(4) + request)
                answer = await worker.stdout.readexactly(int.from_bytes(await worker.stdout.readexactly(4)))
            except asyncio.IncompleteReadError:
                if time.monotonic() - started >= seconds:
                    raise WorkerEndedError(f"hit its timeout of {seconds:g} s", timed_out=True) from None
                raise _crashed(function, f"exit status {await worker.wait()}") from None
            except asyncio.CancelledError:  # Its answer would go to the next caller.
                await _end(worker)
                raise
            self._idle[worker] = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._retire, worker)
        value, failure, crash = msgspec.msgpack.decode(answer)
        if crash:
            raise _crashed(function, *crash)
        if failure:
            raise HostError(*failure)
        return value

    async def close(self) -> None:
        while self._idle:
            worker, timer = self._idle.popitem()
            timer.cancel()
            await _end(worker)

    async def _take(self) -> Process:
        while self._idle:
            worker, timer = self._idle.popitem()
            timer.cancel()
            if worker.returncode is None:
                return worker
        command = (sys.executable, "-I", "-m", "catagent.util.worker_main")
        return await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)

    def _retire(self, worker: Process) -> None:
        del self._idle[worker]
        with contextlib.suppress(ProcessLookupError):
            worker.kill()


def _crashed(function: str, cause: str, traceback: str = "") -> WorkerEndedError:
    logging.getLogger("catagent").error("a worker crashed in %s: %s\n%s", function, cause, traceback)
    return WorkerEndedError(f"crashed ({cause}). The details are in host.log in catagent's data folder")


async def _end(worker: Process) -> None:
    with contextlib.suppress(ProcessLookupError):
        worker.kill()
    await worker.wait()
