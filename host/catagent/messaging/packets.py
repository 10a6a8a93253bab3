"""Packets of any size, carried in parts that each fit a frame."""

from base64 import b64encode
from collections import deque
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from catagent import limits
from catagent.errors import HostError, invalid
from catagent.util.quota import Quota

PART_BYTES = 300_000
"""Even with every character escaped, a part stays under the browser's limit of 1 MiB a frame."""
WINDOW = 3
"""Parts that may be unacknowledged, which is all that a small packet ever waits behind."""
PARTS_PER_ACK = 4
"""Of the browser's parts, which are smaller. An ack costs it as much as any message."""
DEFLATED_FROM_BYTES = 32_000
"""Chromium reads a host's output at a tenth of the speed at which we can compress it."""


class Packet(Struct, omit_defaults=True):
    kind: Literal["call", "result", "error", "event", "cancel", "ack"]
    id: int = 0
    body: str = ""
    """JSON text."""
    data: bytes = b""
    """A piece of the payload."""
    text: str = ""
    """The same, if it is text. Only browsers send that."""
    method: str = ""
    parent: int = 0
    """For a call made in the course of the other side's call: that call's id."""
    more: bool = False
    """It goes on in the next packet of this kind and id."""
    deflated: bool = False
    """Its body or data is compressed. Only the host does that: browsers are too slow at it."""


class WithPayload(NamedTuple):
    """A value with a payload: bytes that cross beside its JSON, and are encoded a part at a time."""

    value: object
    payload: bytes


class Assembled(NamedTuple):
    body: bytes | bytearray
    payload: bytes | bytearray


class _Part(NamedTuple):
    head: Packet
    piece: bytes | memoryview
    of_payload: bool = False

    @property
    def size(self) -> int:
        return len(self.piece) + limits.PACKET_BYTES

    def filled(self) -> Packet:
        piece, deflated = self.piece, False
        if len(piece) >= DEFLATED_FROM_BYTES:
            from isal import isal_zlib

            packed = isal_zlib.compress(piece, 1, -isal_zlib.MAX_WBITS)
            # JSON can go as it is, where base64 adds a third.
            if deflated := len(packed) < len(piece) * (0.9 if self.of_payload else 0.6):
                piece = packed
        if self.of_payload:
            return replace(self.head, data=bytes(piece), deflated=deflated)
        return replace(
            self.head, body=str(b64encode(piece) if deflated else piece, "utf-8"), deflated=deflated
        )


class Outbox:
    """Sends packets. Those of one lane keep their order; lanes do not wait for each other."""

    def __init__(self, transmit: Callable[[Packet], None], quota: Quota) -> None:
        self.held = 0
        self._transmit = transmit
        self._quota = quota
        self._lanes: dict[int, deque[_Part]] = {}
        self._credit = WINDOW

    def send(self, lane: int, head: Packet, value: object) -> None:
        """Raises if it would have to wait, and too much is waiting. A failure is never refused."""
        value, payload = value if isinstance(value, WithPayload) else (value, b"")
        body = msgspec.json.encode(value)
        if lane not in self._lanes and not payload and len(body) <= PART_BYTES:
            self._transmit(_Part(head, body).filled())
            return
        parts = [*_split(head, body, payload)]
        size = sum(part.size for part in parts)
        if head.kind not in ("error", "cancel"):
            self._quota.admit(size)
        self.held += size
        self._lanes.setdefault(lane, deque()).extend(parts)
        self._advance(lane)

    def acknowledge(self) -> None:
        self._credit = min(self._credit + 1, WINDOW)
        for lane in list(self._lanes):
            self._advance(lane)

    def _advance(self, lane: int) -> None:
        waiting = self._lanes[lane]
        if waiting[0].head.more and not self._credit:
            return
        del self._lanes[lane]
        while waiting and (self._credit or not waiting[0].head.more):
            part = waiting.popleft()
            self._credit -= part.head.more
            self.held -= part.size
            self._transmit(part.filled())
        if waiting:
            self._lanes[lane] = waiting  # Now last in line, so that large transfers take turns.


def _split(head: Packet, body: bytes, payload: bytes) -> Iterator[_Part]:
    more, rest = replace(head, more=True), memoryview(body)
    for start in range(0, len(payload), PART_BYTES):
        yield _Part(more, memoryview(payload)[start : start + PART_BYTES], of_payload=True)
    while len(rest) > PART_BYTES:
        end = PART_BYTES
        while rest[end] & 0xC0 == 0x80:  # Not inside a character.
            end -= 1
        yield _Part(more, rest[:end])
        rest = rest[end:]
    yield _Part(head, rest)


class _Transfer:
    def __init__(self) -> None:
        self.body = bytearray()
        self.payload = bytearray()
        self.length = 0
        self.refused = False

    @property
    def size(self) -> int:
        return len(self.body) + len(self.payload) + limits.PACKET_BYTES


class Inbox:
    """Joins parts."""

    def __init__(self, quota: Quota) -> None:
        self.held = 0
        self._quota = quota
        self._transfers: dict[tuple[str, int], _Transfer] = {}

    def add(self, part: Packet) -> Assembled | None:
        """Return the whole once its last part is here.

        This raises at the part that is too much, and drops those after it.
        """
        key, given = (part.kind, part.id), Assembled(part.body.encode(), part.data or part.text.encode())
        if not part.more and key not in self._transfers:
            return given
        transfer = self._transfers.get(key) or self._begin(key)
        before = transfer.size
        try:
            if not transfer.refused:
                self._extend(transfer, given, len(part.body) + len(part.text) + len(part.data))
        finally:
            self.held += (transfer.size if part.more else 0) - before
            if not part.more:
                del self._transfers[key]
        return None if part.more or transfer.refused else Assembled(transfer.body, transfer.payload)

    def _begin(self, key: tuple[str, int]) -> _Transfer:
        self._quota.admit(limits.PACKET_BYTES)
        transfer = self._transfers[key] = _Transfer()
        self.held += transfer.size
        return transfer

    def _extend(self, transfer: _Transfer, given: Assembled, length: int) -> None:
        try:
            transfer.length += length
            if transfer.length > limits.TRANSFER_CHARACTERS:
                raise invalid(f"The value is over the limit of {limits.TRANSFER_CHARACTERS:,} characters.")
            self._quota.admit(len(given.body) + len(given.payload) + limits.PACKET_BYTES)
        except HostError:
            transfer.body, transfer.payload, transfer.refused = bytearray(), bytearray(), True
            raise
        transfer.body += given.body
        transfer.payload += given.payload
