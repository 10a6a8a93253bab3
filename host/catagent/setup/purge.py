"""Deletes everything that catagent has stored."""

import contextlib
import shutil
from pathlib import Path

from catagent import log
from catagent.app import App
from catagent.errors import error_prefix
from catagent.providers.configure import remove_model
from catagent.setup.launch import PROFILE_NAME
from catagent.setup.packages import XPI_NAME
from catagent.storage import database, locks, workspace
from catagent.storage.folder import SCRATCH_NAME


async def purge(data: Path) -> list[str]:
    """Delete all keys and data, and return a description of each thing that was deleted."""
    app = App(data)
    try:
        models = app.models.all()
        for model in models:
            await remove_model(app.models, app.secrets, model)
        for name in app.skills.all():
            await app.library.remove(name)
        for server in app.servers.store.all().values():
            await app.servers.remove(server)
        await app.search.choose("duckduckgo")
        # Only the database knows which keyring entries are ours, so it must stay until they are all deleted.
        with error_prefix("Your keys could not be deleted, so the purge is not complete"):
            await app.secrets.delete_unused()
    finally:
        await app.close()
    return [f'the key of "{model.id}"' for model in models if model.entries] + _delete_files(data)


def _delete_files(data: Path) -> list[str]:
    """Delete only catagent's own files, because the user may keep other things in the same folder."""
    removed = []
    names = [
        database.FILE_NAME,
        f"{database.FILE_NAME}-???",
        locks.FILE_NAME,
        XPI_NAME,
        log.FILE_NAME,
        f"{log.FILE_NAME}.?",
    ]
    for file in [file for name in names for file in data.glob(name)]:
        file.unlink()
        removed.append(str(file))
    for folder in filter(
        Path.exists, (data / PROFILE_NAME, data / workspace.FOLDER_NAME, data / SCRATCH_NAME)
    ):
        shutil.rmtree(folder)
        removed.append(str(folder))
    with contextlib.suppress(OSError):
        data.rmdir()
    return removed
