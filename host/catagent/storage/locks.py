"""Numbered locks, shared between the processes that use one data folder.

Each lock is one byte of a shared file, so the operating system releases it if its holder dies.
"""

import asyncio
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

FILE_NAME = "catagent.lock"
POLL_SECONDS = 0.02

if sys.platform == "win32":
    import msvcrt

    _TAKEN = OSError  # Windows reports EACCES, but Wine gives no error number.

    def _set(file: int, byte: int, held: bool) -> None:
        os.lseek(file, byte, os.SEEK_SET)
        msvcrt.locking(file, msvcrt.LK_NBLCK if held else msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    _TAKEN = (BlockingIOError, PermissionError)

    def _set(file: int, byte: int, held: bool) -> None:
        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB if held else fcntl.LOCK_UN, 1, byte)


class Locks:
    def __init__(self, folder: Path) -> None:
        self._file = os.open(folder / FILE_NAME, os.O_RDWR | os.O_CREAT, 0o600)

    @asynccontextmanager
    async def hold(self, number: int) -> AsyncIterator[None]:
        """Wait for a lock and hold it. It excludes only other processes, not other tasks of this process."""
        while not self.take(number):  # noqa: ASYNC110
            await asyncio.sleep(POLL_SECONDS)
        try:
            yield
        finally:
            self.release(number)

    def take(self, number: int) -> bool:
        """Try to take a lock without waiting. Returns False if another process holds it."""
        try:
            _set(self._file, number, True)
        except _TAKEN:
            return False
        return True

    def release(self, number: int) -> None:
        _set(self._file, number, False)

    def close(self) -> None:
        os.close(self._file)
