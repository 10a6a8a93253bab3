"""Runs one local model in a child process.

The engine holds Python's interpreter lock while it loads a model, and gives its memory back only on exit.
"""

import asyncio
import contextlib
import itertools
import os
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Callable
from typing import Any

import msgspec

from catagent import limits
from catagent.errors import HostError
from catagent.providers.errors import RejectionError, context_overflow
from catagent.providers.local.process_main import LOADING, Chunk, Command

IDLE_SECONDS = float(os.environ.get("CATAGENT_MODEL_IDLE_TIMEOUT", 300))

_decode_chunk = msgspec.json.Decoder(Chunk).decode


class ModelProcess:
    def __init__(self, folder: str) -> None:
        self.ended = False
        self._ids = itertools.count(LOADING + 1)
        self._calls: dict[int, asyncio.Queue[Chunk | HostError]] = {}
        self._commands: asyncio.Queue[bytes] = asyncio.Queue()
        self._idle_timer: asyncio.TimerHandle | None = None
        self.task = asyncio.create_task(self._run(folder))

    async def generate(self, options: dict[str, Any], on_chunk: Callable[[Chunk], None]) -> None:
        call_id = next(self._ids)
        self._send(Command(call_id, options))
        chunks = self._calls[call_id] = asyncio.Queue()
        if self._idle_timer:
            self._idle_timer.cancel()
        answering = False
        try:
            while True:
                chunk = await chunks.get()
                answering = True
                if isinstance(chunk, HostError):
                    raise chunk
                if "sequence length" in chunk.error:
                    raise context_overflow()
                if chunk.error:
                    raise RejectionError("api_error", f"The local model failed: {chunk.error}")
                if chunk.last:
                    return
                on_chunk(chunk)
        finally:
            del self._calls[call_id]
            self._send(Command(call_id))
            if not (self._calls or answering):
                self.stop()  # The engine cannot be interrupted while it loads a model or reads a prompt.
            elif not self._calls:
                self._idle_timer = asyncio.get_running_loop().call_later(IDLE_SECONDS, self.stop)

    def stop(self) -> None:
        if not self.ended:
            self.ended = True
            self.task.cancel()

    def _send(self, command: Command) -> None:
        self._commands.put_nowait(msgspec.json.encode(command) + b"\n")

    async def _run(self, folder: str) -> None:
        command = (sys.executable, "-I", "-m", "catagent.providers.local.process_main", folder)
        try:
            process = await asyncio.create_subprocess_exec(
                *command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, limit=limits.RESPONSE_BYTES
            )
        except OSError as error:
            self._fail(f"The local model's process could not be started: {error.strerror}.")
            return
        writing = asyncio.create_task(self._write_commands(process))
        try:
            await self._read_chunks(process)
        finally:
            self._fail("The local model was stopped, because catagent is closing.")
            writing.cancel()
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.wait()

    async def _write_commands(self, process: Process) -> None:
        assert process.stdin
        while (line := await self._commands.get()) and not process.stdin.is_closing():
            process.stdin.write(line)

    async def _read_chunks(self, process: Process) -> None:
        assert process.stdout
        while (line := await process.stdout.readline()).endswith(b"\n"):
            chunk = _decode_chunk(line)
            if chunk.id == LOADING and chunk.error:
                self._fail(
                    f"Cannot load the local model. Try a different one. The engine reported: {chunk.error}"
                )
                return
            if chunk.id in self._calls:
                self._calls[chunk.id].put_nowait(chunk)
        self.ended = True
        self._fail(
            f"The local model's process ended unexpectedly (exit status {await process.wait()}). "
            "It may have run out of memory. Try again, or choose a smaller model."
        )

    def _fail(self, message: str) -> None:
        """Fail the calls that are under way. The next call starts a new process."""
        self.ended = True
        for chunks in self._calls.values():
            chunks.put_nowait(HostError("api_error", message))
