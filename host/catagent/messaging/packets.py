"""Splits large packets into parts that each fit in a frame, and joins the parts that arrive."""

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
"""Small enough that a part stays under the browser's 1 MiB frame limit even if every byte is escaped."""
WINDOW = 3
"""How many parts may be unacknowledged. A small packet never waits behind more than this many."""
PARTS_PER_ACK = 4
"""The browser's parts are smaller, and an ack costs it as much as any message, so acks are batched."""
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
    """A piece of a payload that is text. Only the browser sends this."""
    method: str = ""
    parent: int = 0
    """If this call was made while handling a call from the other side, the id of that call."""
    more: bool = False
    """True if the content continues in the next packet with the same kind and id."""
    deflated: bool = False
    """Its body or data is compressed. Only the host does that: browsers are too slow at it."""


class WithPayload(NamedTuple):
    """A value plus binary data. The data travels beside the value's JSON, encoded one part at a time."""

    value: object
    payload: bytes


class Assembled(NamedTuple):
    """The complete content of a packet, after its parts have been joined."""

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
    """Sends packets, with flow control.

    A lane is the queue for one call. Packets in a lane keep their order, and lanes do not wait for each
    other.
    """

    def __init__(self, transmit: Callable[[Packet], None], quota: Quota) -> None:
        self.held = 0
        self._transmit = transmit
        self._quota = quota
        self._lanes: dict[int, deque[_Part]] = {}
        self._credit = WINDOW

    def send(self, lane: int, head: Packet, value: object) -> None:
        """Send a value, or queue it if it is large or its lane is busy.

        Raises `quota_exceeded` if too much is already queued, except for error and cancel packets.
        """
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
            if part.head.more:
                self._credit -= 1
            self.held -= part.size
            self._transmit(part.filled())
        if waiting:
            self._lanes[lane] = waiting  # Move the lane to the back, so that large transfers take turns.


def _split(head: Packet, body: bytes, payload: bytes) -> Iterator[_Part]:
    more, rest = replace(head, more=True), memoryview(body)
    for start in range(0, len(payload), PART_BYTES):
        yield _Part(more, memoryview(payload)[start : start + PART_BYTES], of_payload=True)
    while len(rest) > PART_BYTES:
        end = PART_BYTES
        while rest[end] & 0xC0 == 0x80:  # Do not split inside a UTF-8 character.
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
    """Joins the parts of incoming packets."""

    def __init__(self, quota: Quota) -> None:
        self.held = 0
        self._quota = quota
        self._transfers: dict[tuple[str, int], _Transfer] = {}

    def add(self, part: Packet) -> Assembled | None:
        """Add a part. Return the complete content if it was the last part, and otherwise None.

        Raises an error for the first part that exceeds a limit. The rest of that packet is then dropped.
        """
        key, content = (part.kind, part.id), Assembled(part.body.encode(), part.data or part.text.encode())
        if not part.more and key not in self._transfers:
            return content
        transfer = self._transfers.get(key) or self._begin(key)
        before = transfer.size
        try:
            if not transfer.refused:
                self._extend(transfer, content, len(part.body) + len(part.text) + len(part.data))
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

    def _extend(self, transfer: _Transfer, content: Assembled, length: int) -> None:
        try:
            transfer.length += length
            if transfer.length > limits.TRANSFER_CHARACTERS:
                raise invalid(f"The value is over the limit of {limits.TRANSFER_CHARACTERS:,} characters.")
            self._quota.admit(len(content.body) + len(content.payload) + limits.PACKET_BYTES)
        except HostError:
            transfer.body, transfer.payload, transfer.refused = bytearray(), bytearray(), True
            raise
        transfer.body += content.body
        transfer.payload += content.payload
