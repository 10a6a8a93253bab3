"""Answers that must fit a JSON Schema."""

import asyncio
import contextlib
import json
import re
import sys
from typing import Any

import msgspec

from catagent import jsontext, limits
from catagent.errors import HostError

_any = msgspec.json.Decoder()
_FENCED = re.compile(r"```(?:json)?(.*?)```", re.I | re.S)


class MisfitError(Exception):
    """An answer is not what the schema asks for. Its words are for the model to act on."""


def instruction(schema: dict[str, Any]) -> str:
    return f"Give your final answer as JSON alone, valid for this schema: {jsontext.encode(schema)}"


class Validator:
    """Validates in a child process: a few lines of schema can take years, and a thread cannot be stopped."""

    def __init__(self) -> None:
        self._worker: asyncio.subprocess.Process | None = None
        self._queue = asyncio.Lock()

    async def check(self, schema: dict[str, Any]) -> None:
        await self._problems(schema, None)

    async def read(self, schema: dict[str, Any], answer: str) -> object:
        value = _extract(answer)
        if problems := await self._problems(schema, value):
            raise MisfitError("; ".join(problems))
        return value

    async def close(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            with contextlib.suppress(ProcessLookupError):
                worker.kill()
            await worker.wait()

    async def _problems(self, schema: dict[str, Any], value: object) -> list[str]:
        async with self._queue:
            line = b""
            try:
                line = await self._exchange(msgspec.json.encode([schema, value]))
            finally:
                if not line:  # It gave up, or we were cancelled and its answer would go to the next caller.
                    await self.close()
        verdict = json.loads(line) if line else f"checking it takes over {limits.SCHEMA_SECONDS} s"
        if isinstance(verdict, str):
            raise HostError("invalid_argument", f"`schema` is not a usable JSON Schema: {verdict}")
        return list(verdict)

    async def _exchange(self, request: bytes) -> bytes:
        if self._worker is None or self._worker.returncode is not None:
            self._worker = await asyncio.create_subprocess_exec(
                *(sys.executable, "-I", "-m", "catagent.agent.schema_worker"),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.DEVNULL,
            )
        assert self._worker.stdin
        assert self._worker.stdout
        self._worker.stdin.write(request + b"\n")
        return await self._worker.stdout.readline()


def _extract(answer: str) -> object:
    """Models that were only asked in words like to wrap their JSON in a code fence or a sentence."""
    start = min((at for at in map(answer.find, "{[") if at >= 0), default=0)
    end = max(map(answer.rfind, "}]")) + 1
    for candidate in (answer, *_FENCED.findall(answer)[-1:], answer[start:end]):
        with contextlib.suppress(ValueError):
            return jsontext.decode(_any, candidate)
    raise MisfitError("it is not JSON")
