"""Runs work on untrusted input in child processes.

A thread could not be stopped after a timeout, and would slow down streaming answers.
"""

import asyncio
import contextlib
import logging
import sys
import time
from asyncio.subprocess import DEVNULL, PIPE, Process
from typing import Any

import msgspec

from catagent.errors import HostError

MAX_WORKERS = 4
IDLE_SECONDS = 120


class WorkerEndedError(Exception):
    """The worker timed out, ran out of memory or crashed.

    The message has no subject, so that callers can add one: f"The search {error}."
    """

    def __init__(self, message: str, *, timed_out: bool = False) -> None:
        super().__init__(message)
        self.timed_out = timed_out


class WorkerPool:
    def __init__(self) -> None:
        self._slots = asyncio.Semaphore(MAX_WORKERS)
        self._idle: dict[Process, asyncio.TimerHandle] = {}

    async def run(self, function: str, *arguments: object, seconds: float) -> Any:
        """Call "module:function" in a worker. A HostError that it raises is raised here."""
        request = msgspec.msgpack.encode([function, arguments, seconds])
        async with self._slots:
            worker = await self._get_worker()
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
            # Kill the worker, or the next caller would read this call's answer.
            except asyncio.CancelledError:
                await _kill(worker)
                raise
            self._idle[worker] = asyncio.get_running_loop().call_later(
                IDLE_SECONDS, self._stop_idle_worker, worker
            )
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
            await _kill(worker)

    async def _get_worker(self) -> Process:
        while self._idle:
            worker, timer = self._idle.popitem()
            timer.cancel()
            if worker.returncode is None:
                return worker
        command = (sys.executable, "-I", "-m", "catagent.util.worker_main")
        return await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)

    def _stop_idle_worker(self, worker: Process) -> None:
        del self._idle[worker]
        with contextlib.suppress(ProcessLookupError):
            worker.kill()


def _crashed(function: str, cause: str, traceback: str = "") -> WorkerEndedError:
    logging.getLogger("catagent").error("a worker crashed in %s: %s\n%s", function, cause, traceback)
    return WorkerEndedError(f"crashed ({cause}). The details are in host.log in catagent's data folder")


async def _kill(worker: Process) -> None:
    with contextlib.suppress(ProcessLookupError):
        worker.kill()
    await worker.wait()
