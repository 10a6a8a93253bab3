"""Lets host code call the browser without knowing about ports and frames."""

from typing import Protocol, TypeVar

import msgspec

from catagent.errors import HostError
from catagent.util import jsontext

T = TypeVar("T")


class Peer(Protocol):
    async def ask(self, method: str, params: object, *, scope: object = None) -> str:
        """Call a method in the browser, and return its result as JSON text."""


def no_browser() -> HostError:
    return HostError(
        "unsupported_browser", "This feature needs a browser, so it cannot be used from the command line."
    )


class Browser:
    """Calls the extension's background script. extension-stub/background/services.js lists the methods."""

    def __init__(self) -> None:
        self.peer: Peer | None = None
        self.has_tabs = False
        """False on the command line, where the terminal takes the browser's place."""

    async def do(self, method: str, scope: object = None, /, **params: object) -> str:
        """Call a method and return its result as JSON text.

        Calls that the browser makes back to the host while handling this one receive `scope`.
        """
        if self.peer is None:
            raise no_browser()
        return await self.peer.ask(method, params, scope=scope)

    async def get(self, shape: type[T], method: str, /, **params: object) -> T:
        """Call a method and decode its result as a `shape`."""
        return jsontext.decode(msgspec.json.Decoder(shape), await self.do(method, **params))
