"""Native-messaging frames: a 32-bit length in native byte order, then that much JSON."""

import os
import struct
import sys
from contextlib import suppress
from typing import BinaryIO

PROTOCOL = 2
"""Raised whenever an older extension could not talk to this host."""
MAX_INCOMING_BYTES = 8 * 2**20
"""Several times what the extension sends. A script that goes around it may send more."""
MAX_OUTGOING_BYTES = 2**20

LENGTH = struct.Struct("=I")


def framed(text: bytes) -> bytes:
    return LENGTH.pack(len(text)) + text


class Frames:
    def __init__(self, source: BinaryIO, sink: BinaryIO) -> None:
        self._source = source
        self._sink = sink

    @classmethod
    def on_stdio(cls) -> "Frames":
        """Take over stdin and stdout, so that a stray `print` cannot be read as a frame."""
        source, sink = os.dup(0), os.dup(1)
        nowhere = os.open(os.devnull, os.O_RDWR)
        os.dup2(nowhere, 0)
        os.dup2(nowhere, 1)
        if sys.platform == "win32":
            import msvcrt

            msvcrt.setmode(source, os.O_BINARY)
            msvcrt.setmode(sink, os.O_BINARY)
        elif sys.platform == "linux":
            import fcntl

            for pipe in (source, sink):  # With room for a whole window of parts, neither side has to wait.
                with suppress(OSError):
                    fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 2**20)
        return cls(os.fdopen(source, "rb"), os.fdopen(sink, "wb"))

    def read(self) -> bytes | None:
        """Wait for the next frame. One that is too large comes empty. None means that no more can follow."""
        header = self._source.read(LENGTH.size)
        if len(header) < LENGTH.size:
            return None
        (size,) = LENGTH.unpack(header)
        if size <= MAX_INCOMING_BYTES:
            frame = self._source.read(size)
            return frame if len(frame) == size else None
        while size and (skipped := self._source.read(min(size, MAX_INCOMING_BYTES))):
            size -= len(skipped)
        return None if size else b""

    def write(self, text: bytes) -> None:
        with suppress(OSError):  # The browser has gone, which `read` is about to report.
            self._sink.write(framed(text))
            self._sink.flush()
