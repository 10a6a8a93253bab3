"""Routes frames between the single pipe to the browser and the ports that share it."""

import asyncio
import threading
from collections.abc import Callable
from functools import partial
from typing import Literal

import msgspec

from catagent import limits
from catagent.log import logger
from catagent.messaging.frames import MAX_OUTGOING_BYTES, Frames
from catagent.messaging.packets import Packet
from catagent.messaging.port import Port, Serve
from catagent.permissions.actor import Window
from catagent.util import jsontext
from catagent.util.aio import in_thread
from catagent.util.quota import Quota

FRAMES_READ_AHEAD = 16
QUOTA_MESSAGE = "Running calls and unread results are over the limit of {}. Wait for some calls to finish."


class Caller(msgspec.Struct, frozen=True):
    """Who opened a port. The extension's background script states this once, and no request can change it."""

    kind: Literal["script", "sandbox", "page", "background"]
    id: str = ""
    tab: int | None = None
    origin: str = ""
    """The origin of the frame that the script runs in."""
    firefox: bool = False
    window: Window = Window()


class _Frame(msgspec.Struct):
    port: int
    open: Caller | None = None
    packets: list[msgspec.Raw] = []
    close: bool = False


_frame = msgspec.json.Decoder(_Frame)

Accept = Callable[[Caller, Port], Serve]
"""Returns the function that handles a new port's calls."""


class _FrameBatcher:
    """Combines the packets that a port sends in one event loop iteration into one frame.

    The browser's cost depends mostly on the number of frames, not on their size.
    """

    def __init__(self, frames: Frames, port: int) -> None:
        self._frames = frames
        self._port = port
        self._packets: list[bytes] = []
        self._size = 0

    def add(self, packet: Packet) -> None:
        if not self._packets:
            asyncio.get_running_loop().call_soon(self._flush)
        text = msgspec.json.encode(packet)
        if self._size + len(text) > MAX_OUTGOING_BYTES // 4:
            self._flush()
        self._packets.append(text)
        self._size += len(text) + 1

    def _flush(self) -> None:
        if self._packets:
            self._frames.write(b'{"port":%d,"packets":[%b]}' % (self._port, b",".join(self._packets)))
            self._packets, self._size = [], 0


class Router:
    def __init__(self, frames: Frames, accept: Accept) -> None:
        self._frames = frames
        self._accept = accept
        self._ports: dict[int, Port] = {}
        self._quotas: dict[str, Quota] = {}
        self._read_slots = threading.Semaphore(FRAMES_READ_AHEAD)

    async def run(self) -> None:
        """Serve until the browser closes the pipe."""
        loop = asyncio.get_running_loop()

        # Read on a thread, because on Windows the event loop cannot wait on an ordinary pipe.
        def read() -> None:
            while self._read_slots.acquire() and (data := self._frames.read()) is not None:
                loop.call_soon_threadsafe(self._receive, data)

        try:
            await in_thread(read)
        finally:
            for port in self._ports.values():
                port.close()

    def _receive(self, data: bytes) -> None:
        self._read_slots.release()
        try:
            frame = jsontext.decode(_frame, data)
        except ValueError:
            logger.warning("dropped an unreadable frame")
            return
        port = self._ports.get(frame.port)
        if port is None:
            if frame.open:
                self._open(frame.port, frame.open)
        elif frame.close:
            self._ports.pop(frame.port).close()
        else:
            for packet in frame.packets:
                port.receive(bytes(packet))

    def _open(self, number: int, caller: Caller) -> None:
        # A script has one quota for all its pages. All sandboxes share one, because they share a process.
        holder = caller.id if caller.kind == "script" else caller.kind

        def held() -> int:
            return sum(port.held for port in self._ports.values() if port.quota is quota)

        quota = self._quotas.setdefault(holder, Quota(limits.HELD_BYTES, held, QUOTA_MESSAGE, 0))
        self._ports[number] = Port(
            _FrameBatcher(self._frames, number).add, quota, partial(self._accept, caller)
        )
