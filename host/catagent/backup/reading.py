"""Opens a backup of either kind."""

import zipfile
import zlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import BinaryIO

from catagent.app import App
from catagent.backup import own, scriptcat
from catagent.backup.plan import Plan
from catagent.errors import invalid
from catagent.storage.folder import scratch_folder
from catagent.util.aio import in_thread


@asynccontextmanager
async def planned(app: App, file: BinaryIO) -> AsyncIterator[Plan]:
    """All of the file has been read and checked by the time this yields."""
    with scratch_folder(app.folder) as scratch:
        try:
            with zipfile.ZipFile(file) as archive:
                if any(
                    entry.compress_type not in (0, 8) or entry.flag_bits & 1 for entry in archive.infolist()
                ):
                    raise invalid("The backup is encrypted, or packed by an unusual method.")
                if "" in archive.namelist():
                    raise zipfile.BadZipFile("an entry has no name")
                if own.DATABASE in archive.namelist():
                    plan = await own.plan(app, archive, scratch)
                else:
                    plan = scriptcat.plan(app, await in_thread(lambda: scriptcat.unpack(archive)))
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError) as error:
            raise invalid(
                f"The backup is damaged, or not a ZIP file: {error}. Nothing was changed."
            ) from error
        yield plan
