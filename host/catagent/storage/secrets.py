"""Secrets, which live in the OS keyring and in memory only."""

import asyncio
import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from catagent import limits
from catagent.errors import HostError
from catagent.util import new_id
from catagent.util.aio import in_thread

if TYPE_CHECKING:
    from keyring.backend import KeyringBackend

T = TypeVar("T")

SERVICE = "catagent"
PIECE_CHARACTERS = 1200 if sys.platform == "win32" else sys.maxsize
"""Windows holds 1,280 characters in an entry, and OAuth tokens are longer."""
NO_KEYRING = (
    "No OS keyring is available. On Linux, install and start one (Debian: `sudo apt-get install "
    "gnome-keyring`). Without a desktop, keep the key in an environment variable and name it with "
    "`catagent model add --key-env VARIABLE`."
)
LOCKED = "The OS keyring is locked. Unlock it, then try again."


class Secrets:
    """Each secret gets a new, random entry name.

    So data folders never share an entry, and a cached value is never stale.
    """

    def __init__(self) -> None:
        self._known: dict[str, str] = {}
        # Turns that start together must not each raise an unlock prompt.
        self._reading: dict[str, asyncio.Task[str | None]] = {}

    async def add(self, label: str, secret: str) -> str:
        """Store a secret and return the name of its entry."""
        pieces = [secret[at : at + PIECE_CHARACTERS] for at in range(0, len(secret) or 1, PIECE_CHARACTERS)]
        entry = f"{label} ({new_id()})" + "+" * (len(pieces) - 1)
        named = dict(zip(_names(entry), pieces, strict=True))
        await _use_keyring(lambda keyring: [keyring.set_password(SERVICE, *piece) for piece in named.items()])
        # The null backend accepts a write and keeps nothing.
        if await self.get(entry) != secret:
            raise HostError("keyring_unavailable", NO_KEYRING)
        return entry

    async def get(self, entry: str) -> str | None:
        if entry in self._known:
            return self._known[entry]
        if entry not in self._reading:
            self._reading[entry] = asyncio.create_task(self._read(entry))
        return await asyncio.shield(self._reading[entry])

    async def remove(self, entry: str) -> None:
        if await self.get(entry) is not None:
            await _use_keyring(
                lambda keyring: [*map(partial(keyring.delete_password, SERVICE), _names(entry))]
            )
            self._known.pop(entry, None)

    async def _read(self, entry: str) -> str | None:
        try:
            pieces = await _use_keyring(
                lambda keyring: [keyring.get_password(SERVICE, n) for n in _names(entry)]
            )
            secret = None if None in pieces else "".join(filter(None, pieces))
        finally:
            del self._reading[entry]
        if secret is not None:
            self._known[entry] = secret
        return secret


def _names(entry: str) -> list[str]:
    """An entry's name ends in a + for each further piece."""
    first = entry.rstrip("+")
    return [entry[:end] for end in range(len(first), len(entry) + 1)]


async def _use_keyring(work: "Callable[[KeyringBackend], T]") -> T:
    def run() -> T:
        import keyring.errors

        try:
            return work(keyring.get_keyring())
        except keyring.errors.KeyringLocked as error:
            raise HostError("keyring_unavailable", LOCKED) from error
        except keyring.errors.NoKeyringError as error:
            raise HostError("keyring_unavailable", NO_KEYRING) from error
        except Exception as error:  # Backends raise their platform's own errors too.
            raise HostError(
                "keyring_unavailable", f"The OS keyring failed: {error}. Is it unlocked?"
            ) from error

    try:
        # A call may wait for ever on an unlock prompt.
        return await asyncio.wait_for(in_thread(run), limits.KEYRING_SECONDS)
    except TimeoutError:
        raise HostError("keyring_unavailable", LOCKED) from None
