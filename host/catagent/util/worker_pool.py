"""Child processes for work on strangers' input. A thread could not be stopped, and would stall streams."""

import asyncio
import contextlib
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from typing import Any

import msgspec

from catagent.errors import HostError

AT_ONCE = 4
IDLE_SECONDS = 120


class WorkerEndedError(Exception):
    """The work ran out of time or memory, or crashed."""


class WorkerPool:
    def __init__(self) -> None:
        self._places = asyncio.Semaphore(AT_ONCE)
        self._idle: dict[Process, asyncio.TimerHandle] = {}

    async def run(self, function: str, *arguments: object, seconds: float) -> Any:
        """Call "module:function" in a worker. A HostError that it raises is raised here."""
        request = msgspec.msgpack.encode([function, arguments, seconds])
        async with self._places:
            worker = await self._take()
            assert worker.stdin
            assert worker.stdout
            try:
                worker.stdin.write(len(request).to_bytes(4) + request)
                answer = await worker.stdout.readexactly(int.from_bytes(await worker.stdout.readexactly(4)))
            except asyncio.IncompleteReadError:
                raise WorkerEndedError from None
            except asyncio.CancelledError:  # Its answer would go to the next caller.
                await _end(worker)
                raise
            self._idle[worker] = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._retire, worker)
        value, failure = msgspec.msgpack.decode(answer)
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


async def _end(worker: Process) -> None:
    with contextlib.suppress(ProcessLookupError):
        worker.kill()
    await worker.wait()
