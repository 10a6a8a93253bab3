"""Native-messaging frames: a 32-bit length in native byte order, then that much JSON."""

import os
import struct
import sys
from typing import BinaryIO

import msgspec

PROTOCOL = 1
"""Raised whenever an older extension could not talk to this host."""

MAX_INCOMING_BYTES = 64 * 2**20
_length = struct.Struct("=I")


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
        return cls(os.fdopen(source, "rb"), os.fdopen(sink, "wb"))

    def read(self) -> bytes | None:
        """Wait for the next frame. None means that no more can follow."""
        header = self._source.read(_length.size)
        if len(header) < _length.size:
            return None
        (size,) = _length.unpack(header)
        if size > MAX_INCOMING_BYTES:
            return None
        frame = self._source.read(size)
        return frame if len(frame) == size else None

    def write(self, value: object) -> None:
        frame = msgspec.json.encode(value)
        try:
            self._sink.write(_length.pack(len(frame)) + frame)
            self._sink.flush()
        except OSError:
            pass  # The browser has gone, which `read` is about to report.
