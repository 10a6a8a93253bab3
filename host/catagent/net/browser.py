"""The browser, as features see it: something to call."""

from typing import Protocol, TypeVar

import msgspec

from catagent.errors import HostError
from catagent.util import jsontext

T = TypeVar("T")


class Peer(Protocol):
    async def ask(self, method: str, params: object, *, scope: object = None) -> str:
        """Call it, and return its result as JSON text."""


def no_browser() -> HostError:
    return HostError("unsupported_browser", "This needs a browser, and the command line has none.")


class Browser:
    """extension-stub/background/services.js lists what it serves."""

    def __init__(self) -> None:
        self.peer: Peer | None = None
        self.has_tabs = False
        """False where the terminal stands in."""

    async def do(self, method: str, scope: object = None, /, **params: object) -> str:
        """The calls that the browser makes in the course of this one are given `scope`."""
        if self.peer is None:
            raise no_browser()
        return await self.peer.ask(method, params, scope=scope)

    async def get(self, shape: type[T], method: str, /, **params: object) -> T:
        return jsontext.decode(msgspec.json.Decoder(shape), await self.do(method, **params))
