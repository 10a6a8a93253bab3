"""Shares the one pipe to the browser between its ports."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Literal

import msgspec

from catagent import jsontext
from catagent.log import logger
from catagent.messaging.frames import Frames
from catagent.messaging.packets import Packet
from catagent.messaging.port import Port, Serve
from catagent.threads import in_thread


class Caller(msgspec.Struct, frozen=True):
    """Who is behind a port. The extension's background says so, once; no request can."""

    kind: Literal["script", "sandbox", "page", "background"]
    id: str = ""
    tab: int | None = None
    origin: str = ""
    """Of the frame that a script runs in."""
    firefox: bool = False


class _Frame(msgspec.Struct):
    port: int
    open: Caller | None = None
    packet: msgspec.Raw = msgspec.Raw()
    close: bool = False


_frame = msgspec.json.Decoder(_Frame)

Accept = Callable[[Caller, Port], Serve]
"""Gives the function that serves a new port's calls."""


class Router:
    def __init__(self, frames: Frames, accept: Accept) -> None:
        self._frames = frames
        self._accept = accept
        self._ports: dict[int, Port] = {}

    async def run(self) -> None:
        """Serve until the browser closes the pipe."""
        loop = asyncio.get_running_loop()

        # A thread, because no event loop can wait on a plain pipe on Windows.
        def read() -> None:
            while (data := self._frames.read()) is not None:
                loop.call_soon_threadsafe(self._receive, data)

        await in_thread(read)
        for port in self._ports.values():
            port.close()

    def _receive(self, data: bytes) -> None:
        try:
            self._route(jsontext.decode(_frame, data))
        except ValueError:
            logger.warning("dropped an unreadable frame of %d bytes", len(data))

    def _route(self, frame: _Frame) -> None:
        number = frame.port
        port = self._ports.get(number)
        if port is None:
            if frame.open:

                def transmit(packet: Packet) -> None:
                    self._frames.write({"port": number, "packet": packet})

                self._ports[number] = Port(transmit, partial(self._accept, frame.open))
        elif frame.close:
            self._ports.pop(number).close()
        else:
            port.receive(bytes(frame.packet))
