"""Reads and writes native-messaging frames: a 32-bit length in native byte order, followed by JSON."""

import os
import struct
import sys
from contextlib import suppress
from typing import BinaryIO

PROTOCOL = 3
"""The protocol version. Increase it whenever an older extension could no longer talk to this host."""
MAX_INCOMING_BYTES = 8 * 2**20
"""Several times the largest frame that the extension sends. A script that bypasses its API may send more."""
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
        devnull = os.open(os.devnull, os.O_RDWR)
        os.dup2(devnull, 0)
        os.dup2(devnull, 1)
        if sys.platform == "win32":
            import msvcrt

            msvcrt.setmode(source, os.O_BINARY)
            msvcrt.setmode(sink, os.O_BINARY)
        elif sys.platform == "linux":
            import fcntl

            # Enlarge the pipes to hold all unacknowledged parts, so that neither side blocks on a write.
            for pipe in (source, sink):
                with suppress(OSError):
                    fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 2**20)
        return cls(os.fdopen(source, "rb"), os.fdopen(sink, "wb"))

    def read(self) -> bytes | None:
        """Wait for the next frame. Return b"" for a frame that is too large, and None at the end of input."""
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
        with suppress(OSError):  # The browser has closed the pipe. `read` will report that.
            self._sink.write(framed(text))
            self._sink.flush()
