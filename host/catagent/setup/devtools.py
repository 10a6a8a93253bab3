"""Runs JavaScript in a browser's internal pages over the DevTools pipe, which needs no port. POSIX only."""

import asyncio
import itertools
import json
import math
import socket
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

EXIT_SECONDS = 20
POLL_SECONDS = 0.05


class DevTools:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer
        self._ids = itertools.count(1)

    async def send(self, method: str, session: str | None = None, **params: object) -> dict[str, Any]:
        """Return a command's result, or {} if it was refused. Raises EOFError if the browser has exited."""
        number = next(self._ids)
        command = {"id": number, "method": method, "params": params} | (
            {"sessionId": session} if session else {}
        )
        self._writer.write(json.dumps(command).encode() + b"\0")
        try:
            while (response := json.loads((await self._reader.readuntil(b"\0"))[:-1])).get("id") != number:
                pass
        except ConnectionError as error:
            raise EOFError from error
        return dict(response.get("result", {}))

    async def open(self, url: str) -> str:
        """Open a tab and return its session."""
        target = await self.send("Target.createTarget", url=url)
        return str((await self.send("Target.attachToTarget", **target, flatten=True))["sessionId"])

    async def wait_until(self, session: str, code: str, seconds: float = math.inf) -> bool:
        """Evaluate `code` repeatedly until it is true or `seconds` pass. An exception counts as false."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            response = await self.send("Runtime.evaluate", session, expression=code, awaitPromise=True)
            if response.get("result", {}).get("value"):
                return True
            await asyncio.sleep(POLL_SECONDS)
        return False


@asynccontextmanager
async def start_browser(command: Sequence[str], output: int) -> AsyncIterator[DevTools]:
    """Start a browser, and close it cleanly afterwards so that it saves its settings."""
    ours, theirs = socket.socketpair()
    with theirs:
        # The browser reads commands from descriptor 3 and replies on 4. Python's subprocess cannot assign
        # those numbers, so a shell does.
        browser = await asyncio.create_subprocess_exec(
            *("/bin/sh", "-c", 'exec "$@" 3<&0 4<&0 </dev/null', "sh", *command, "--remote-debugging-pipe"),
            stdin=theirs.fileno(),
            stdout=output,
            stderr=output,
        )
    reader, writer = await asyncio.open_connection(sock=ours, limit=2**24)
    devtools = DevTools(reader, writer)
    try:
        yield devtools
    finally:
        with suppress(EOFError, TimeoutError):
            await asyncio.wait_for(devtools.send("Browser.close"), EXIT_SECONDS)
        writer.close()
        await wait_or_kill(browser)


async def wait_or_kill(browser: asyncio.subprocess.Process) -> None:
    """Wait for a browser that was told to close, and kill it if it takes too long."""
    try:
        await asyncio.wait_for(browser.wait(), EXIT_SECONDS)
    except TimeoutError:
        browser.kill()
