"""Opens a catagent or ScriptCat backup and plans its import."""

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
async def plan_import(app: App, file: BinaryIO) -> AsyncIterator[Plan]:
    """Read and validate the whole backup, then yield the plan for importing it.

    The plan can be applied only inside the `with` block, while the unpacked files exist.
    """
    with scratch_folder(app.folder) as scratch:
        try:
            with zipfile.ZipFile(file) as archive:
                if any(
                    entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
                    or entry.flag_bits & 1
                    for entry in archive.infolist()
                ):
                    raise invalid(
                        "The backup is encrypted or uses an unsupported compression method. "
                        "Import the ZIP as it was exported."
                    )
                if "" in archive.namelist():
                    raise zipfile.BadZipFile("an entry has no name")
                if own.DATABASE in archive.namelist():
                    plan = await own.plan(app, archive, scratch)
                else:
                    plan = scriptcat.plan(app, await in_thread(lambda: scriptcat.unpack(archive)))
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError) as error:
            raise invalid(
                "The backup is damaged or is not a ZIP file. Nothing was changed. "
                "Export or copy the backup again."
            ) from error
        yield plan
