"""Our own backup: a ZIP of the database and the workspaces. It names no secret, nor any keyring entry."""

import shutil
import zipfile
from pathlib import Path
from typing import BinaryIO

from catagent.app import App
from catagent.backup.plan import Plan
from catagent.errors import invalid
from catagent.providers.profile import Profile
from catagent.skills.archives import escapes
from catagent.storage import restoring
from catagent.storage.database import FILE_NAME as DATABASE
from catagent.storage.folder import scratch_folder
from catagent.storage.models import Model
from catagent.storage.scripts import Script
from catagent.storage.workspace import FOLDER_NAME
from catagent.userscripts.header import stored_header
from catagent.util.aio import in_thread

__all__ = ["DATABASE", "export", "export_to", "plan"]


def export(data: Path, target: BinaryIO) -> None:
    with (
        scratch_folder(data) as scratch,
        zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        copy = scratch / DATABASE
        restoring.snapshot(data, copy)
        archive.write(copy, DATABASE)
        for file in (data / FOLDER_NAME).glob("*/**/*"):
            if file.is_file() and not file.is_symlink():
                archive.write(file, file.relative_to(data))


def export_to(data: Path, target: Path) -> None:
    file = target.open("xb")
    try:
        with file:
            export(data, file)
    except BaseException:
        target.unlink()  # Part of a backup must not pass for one.
        raise


def _check(row: object) -> None:
    """One such row would spoil every list of its kind."""
    if isinstance(row, Script):
        stored_header(row.header)
    elif isinstance(row, Model):
        Profile(row)


async def plan(app: App, archive: zipfile.ZipFile, scratch: Path) -> Plan:
    """Restoring adds what is missing, and never replaces what is there."""
    entries = [entry for entry in archive.infolist() if not entry.is_dir()]
    for name in (entry.filename for entry in entries):
        if name != DATABASE and (escapes(name) or not name.startswith(f"{FOLDER_NAME}/")):
            raise invalid(f'The backup\'s entry "{name}" does not belong in one.')
    if 2 * sum(entry.file_size for entry in entries) > shutil.disk_usage(scratch).free:
        raise invalid("The disk has no room for this backup.")
    await in_thread(lambda: archive.extractall(scratch))
    counts = await in_thread(lambda: restoring.examine(scratch, _check))
    files = [file for file in (scratch / FOLDER_NAME).glob("*/**/*") if file.is_file()]

    def copy_files() -> None:
        for file in files:
            place = app.folder / file.relative_to(scratch)
            if not place.exists() and not any(map(Path.is_file, place.parents)):
                place.parent.mkdir(parents=True, exist_ok=True)
                file.replace(place)

    summary = ", ".join(f"{name}: {count:,}" for name, count in counts.items())
    steps = [
        (summary.capitalize(), lambda: in_thread(lambda: restoring.merge(app.folder, scratch))),
        (f"Files: {len(files):,}", lambda: in_thread(copy_files)),
    ]
    notes = [
        "What you already have stays as it is.",
        "A backup holds no API keys, secret settings or MCP headers and sign-ins. Enter them again.",
        "Tasks and MCP servers come switched off, so that nothing runs before you have seen it.",
    ]
    return Plan([*steps], notes)
