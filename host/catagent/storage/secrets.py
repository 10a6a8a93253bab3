"""Stores secrets in the OS keyring. They are cached in memory, and never written anywhere else."""

import asyncio
import sys
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from catagent import limits
from catagent.errors import HostError
from catagent.storage.database import Database
from catagent.util import new_id
from catagent.util.aio import in_thread

if TYPE_CHECKING:
    from keyring.backend import KeyringBackend

T = TypeVar("T")

SERVICE = "catagent"
PIECE_CHARACTERS = 1200 if sys.platform == "win32" else sys.maxsize
"""Longer secrets are split. A Windows entry holds 1,280 characters, and OAuth tokens can be longer."""
NO_KEYRING = (
    "No OS keyring is available. On Linux, install and start one (on Debian, "
    "`sudo apt-get install gnome-keyring`), then try again."
)
LOCKED = "The OS keyring is locked. Unlock it, then try again."

_backend_lock = threading.Lock()


class Secrets:
    """Stores each secret under a new, random entry name.

    As a result, data folders never share an entry and a cached value is never stale. To change a secret, add
    the new one, store its entry name, and then discard the old one. Only the first step needs a working
    keyring.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._cache: dict[str, str] = {}
        # Concurrent reads of one entry share a task, so that the user sees only one unlock prompt.
        self._reading: dict[str, asyncio.Task[str | None]] = {}

    async def add(self, label: str, secret: str) -> str:
        """Store a secret and return the name of its entry."""
        pieces = [secret[at : at + PIECE_CHARACTERS] for at in range(0, len(secret) or 1, PIECE_CHARACTERS)]
        entry = f"{label} ({new_id()})" + "+" * (len(pieces) - 1)
        named = dict(zip(_piece_names(entry), pieces, strict=True))
        try:
            await _use_keyring(lambda keyring: [keyring.set_password(SERVICE, *p) for p in named.items()])
            # The null backend accepts a write and keeps nothing.
            if await self.get(entry) != secret:
                raise HostError("keyring_unavailable", NO_KEYRING)
        except BaseException as error:
            # A write that is waiting for an unlock prompt may still succeed later.
            if not (isinstance(error, HostError) and error.message == NO_KEYRING):
                self._mark_unused([entry])
            raise
        return entry

    @asynccontextmanager
    async def adding(self) -> AsyncIterator[Callable[[str, str], Awaitable[str]]]:
        """Yield a function that works like `add`. If the block fails, the secrets it added are discarded."""
        added: list[str] = []

        async def add(label: str, secret: str) -> str:
            added.append(await self.add(label, secret))
            return added[-1]

        try:
            yield add
        except BaseException:
            await self.discard(added)
            raise

    async def get(self, entry: str) -> str | None:
        if entry in self._cache:
            return self._cache[entry]
        if entry not in self._reading:
            self._reading[entry] = asyncio.create_task(self._read(entry))
        return await asyncio.shield(self._reading[entry])

    async def discard(self, entries: Iterable[str]) -> None:
        """Delete these entries now, or later if the keyring is unavailable. Empty names are skipped."""
        if named := [entry for entry in entries if entry]:
            self._mark_unused(named)
            with suppress(HostError):
                await self.delete_unused()

    def unused(self) -> list[str]:
        """Return the discarded entries that are still in the keyring."""
        return [entry for (entry,) in self._database.read("SELECT entry FROM unused_secrets")]

    async def delete_unused(self) -> None:
        """Delete the discarded entries. Raises an error if there are any and the keyring is unavailable."""
        for entry in self.unused():
            await _use_keyring(partial(_delete, entry))
            with self._database.write() as connection:
                connection.execute("DELETE FROM unused_secrets WHERE entry = ?", (entry,))

    def _mark_unused(self, entries: Iterable[str]) -> None:
        with self._database.write() as connection:
            for entry in entries:
                self._cache.pop(entry, None)
                connection.execute("INSERT OR IGNORE INTO unused_secrets VALUES (?)", (entry,))

    async def _read(self, entry: str) -> str | None:
        try:
            pieces = await _use_keyring(
                lambda keyring: [keyring.get_password(SERVICE, n) for n in _piece_names(entry)]
            )
            with suppress(HostError):  # The keyring is unlocked now, so this shows no unlock prompt.
                await self.delete_unused()
        finally:
            del self._reading[entry]
        if None in pieces:
            return None
        self._cache[entry] = "".join(filter(None, pieces))
        return self._cache[entry]


def _delete(entry: str, keyring: "KeyringBackend") -> None:
    for name in _piece_names(entry):
        if keyring.get_password(SERVICE, name) is not None:
            keyring.delete_password(SERVICE, name)


def _backend() -> "KeyringBackend":
    """Return the keyring, looking for one again if none was found.

    The library looks only once, but a keyring service may start after the host does.
    """
    import keyring.backends.fail

    with _backend_lock:
        if isinstance(keyring.get_keyring(), keyring.backends.fail.Keyring):
            with suppress(KeyError):  # Nothing is cached if the user's settings name a backend.
                keyring.backend.get_all_keyring.reset()
            keyring.core.init_backend()
        return keyring.get_keyring()


def _piece_names(entry: str) -> list[str]:
    """Return the keyring name of each piece of a secret. An entry ends in one "+" per extra piece."""
    first = entry.rstrip("+")
    return [entry[:end] for end in range(len(first), len(entry) + 1)]


async def _use_keyring(work: "Callable[[KeyringBackend], T]") -> T:
    def run() -> T:
        import keyring.errors

        try:
            return work(_backend())
        except keyring.errors.KeyringLocked as error:
            raise HostError("keyring_unavailable", LOCKED) from error
        except keyring.errors.NoKeyringError as error:
            raise HostError("keyring_unavailable", NO_KEYRING) from error
        except Exception as error:  # Backends raise their platform's own errors too.
            raise HostError(
                "keyring_unavailable",
                f"The OS keyring failed: {error}. Check that it is unlocked, then try again.",
            ) from error

    try:
        # A keyring call can wait forever on an unlock prompt.
        return await asyncio.wait_for(in_thread(run), limits.KEYRING_SECONDS)
    except TimeoutError:
        raise HostError("keyring_unavailable", LOCKED) from None
