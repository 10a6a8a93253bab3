"""Splits a stream into server-sent events.

This works on bytes, because `str.splitlines` also splits at U+2028, which may occur inside JSON.
"""

import codecs


class EventSplitter:
    def __init__(self) -> None:
        self._partial: list[bytes] = []
        self._data: list[bytes] = []
        self._after_cr = False

    def feed(self, chunk: bytes) -> list[bytes]:
        """Return the data of each event that `chunk` completes."""
        if self._after_cr:
            chunk = chunk.removeprefix(b"\n")
        self._after_cr = chunk.endswith(b"\r")
        end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r")) + 1
        if not end:
            self._partial.append(chunk)
            return []
        lines = b"".join([*self._partial, chunk[:end]]).removeprefix(codecs.BOM_UTF8).splitlines()
        self._partial = [chunk[end:]]
        events = []
        for line in lines:
            if line.startswith(b"data:"):
                self._data.append(line[5:])
            elif not line and self._data:
                events.append(b"\n".join(self._data).strip())
                self._data = []
        return events

    def finish(self) -> list[bytes]:
        """Return the last event, if the stream ended without a blank line after it."""
        return self.feed(b"\r\r")
