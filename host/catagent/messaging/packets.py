"""Packets of any size, carried in parts that each fit a frame."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from catagent import limits

PART_CHARACTERS = 200_000
"""At up to 4 bytes a character, a part stays under the browser's limit of 1 MiB a frame."""

WINDOW = 4
"""Parts that may be unacknowledged, which is all that a small packet ever waits behind."""


class Packet(Struct, omit_defaults=True):
    kind: Literal["call", "result", "error", "event", "cancel", "ack"]
    id: int = 0
    body: str = ""
    """JSON text."""
    method: str = ""
    parent: int = 0
    """For a call made in the course of the other side's call: that call's id."""
    more: bool = False
    """The body goes on in the next packet of this kind and id."""


class TooLargeError(Exception):
    pass


class Outbox:
    """Sends packets. Those of one lane keep their order; lanes do not wait for each other."""

    def __init__(self, transmit: Callable[[Packet], None]) -> None:
        self._transmit = transmit
        self._lanes: dict[int, deque[Packet]] = {}
        self._credit = WINDOW

    def send(self, lane: int, packet: Packet) -> None:
        if lane not in self._lanes and len(packet.body) <= PART_CHARACTERS:
            self._transmit(packet)
        else:
            self._lanes.setdefault(lane, deque()).extend(_split(packet))
            self._advance(lane)

    def acknowledge(self) -> None:
        self._credit += 1
        for lane in list(self._lanes):
            self._advance(lane)

    def _advance(self, lane: int) -> None:
        waiting = self._lanes[lane]
        if waiting[0].more and not self._credit:
            return
        del self._lanes[lane]
        while waiting and (self._credit or not waiting[0].more):
            self._credit -= waiting[0].more
            self._transmit(waiting.popleft())
        if waiting:
            self._lanes[lane] = waiting  # Now last in line, so that large transfers take turns.


def _split(packet: Packet) -> Iterator[Packet]:
    for start in range(0, len(packet.body) or 1, PART_CHARACTERS):
        end = start + PART_CHARACTERS
        yield replace(packet, body=packet.body[start:end], more=end < len(packet.body))


class _Transfer:
    def __init__(self) -> None:
        self.parts: list[str] = []
        self.size = 0


class Inbox:
    """Joins parts into packets."""

    def __init__(self) -> None:
        self._transfers: dict[tuple[str, int], _Transfer] = {}

    def add(self, packet: Packet) -> Packet | None:
        """Return the whole packet once its last part is here."""
        key = (packet.kind, packet.id)
        if not packet.more and key not in self._transfers:
            return packet
        transfer = self._transfers.setdefault(key, _Transfer())
        transfer.parts.append(packet.body)
        transfer.size += len(packet.body)
        too_large = transfer.size > limits.TRANSFER_CHARACTERS
        if too_large:
            transfer.parts.clear()
        if packet.more:
            return None
        del self._transfers[key]
        if too_large:
            raise TooLargeError(f"It is over the limit of {limits.TRANSFER_CHARACTERS:,} characters")
        return replace(packet, body="".join(transfer.parts))
