"""Exports and restores catagent's own backup: a ZIP of the database and the workspaces.

A backup contains no secrets and no names of keyring entries.
"""

import filecmp
import shutil
import sqlite3
import zipfile
from pathlib import Path
from typing import Any, BinaryIO

from msgspec.structs import replace

from catagent.app import App
from catagent.backup.own_preview import Preview, WorkspaceFiles
from catagent.backup.plan import Plan, listed
from catagent.errors import HostError, invalid
from catagent.providers.profile import Profile
from catagent.skills.archives import escapes
from catagent.skills.package import rebuild_skill
from catagent.storage import restoring, snapshots
from catagent.storage.database import FILE_NAME as DATABASE
from catagent.storage.folder import scratch_folder
from catagent.storage.models import Model
from catagent.storage.scripts import Script
from catagent.storage.servers import Server
from catagent.storage.skills import Skill
from catagent.storage.workspace import FOLDER_NAME
from catagent.userscripts.header import parse
from catagent.userscripts.install import with_header
from catagent.util import now
from catagent.util.aio import in_thread

__all__ = ["DATABASE", "export", "export_to", "plan"]


def export(data: Path, target: BinaryIO) -> None:
    with (
        scratch_folder(data) as scratch,
        zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive,
    ):
        copy = scratch / DATABASE
        snapshots.snapshot(data, copy)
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
        target.unlink()  # Do not leave a partial file that could be mistaken for a complete backup.
        raise


async def plan(app: App, archive: zipfile.ZipFile, scratch: Path) -> Plan:
    """Plan a restore. Restoring adds what is missing, and never replaces existing data."""
    await in_thread(lambda: _unpack(archive, scratch))
    version = await in_thread(lambda: snapshots.validate(scratch, _rebuild))
    files = await in_thread(lambda: _classify_files(app.folder, scratch))
    conflicting = [file.as_posix() for file in files.conflicting]
    selection = await in_thread(lambda: restoring.select(app.folder, scratch, version, conflicting))

    result, merged = Plan(), False

    async def merge() -> None:
        nonlocal merged
        await in_thread(lambda: restoring.merge(app.folder, scratch, selection))
        merged = True

    async def move_files() -> None:
        # The database records which files hold private data, so files are never imported without it.
        if not merged:
            raise HostError(
                "cancelled", "The files were not imported, because the rest of the import failed."
            )
        await in_thread(lambda: _move_files(app.folder, scratch, files.new))

    preview = Preview(app, selection, files, result)
    result.add(preview.database_entries(), merge)
    if files.new:
        result.add([preview.files_entry()], move_files)
    return result


def _unpack(archive: zipfile.ZipFile, scratch: Path) -> None:
    entries = [entry for entry in archive.infolist() if not entry.is_dir()]
    for name in (entry.filename for entry in entries):
        if name != DATABASE and (escapes(name) or not name.startswith(f"{FOLDER_NAME}/")):
            raise invalid(
                f'The backup\'s entry "{name}" does not belong in a catagent backup. Nothing was changed.'
            )
    if 2 * sum(entry.file_size for entry in entries) > shutil.disk_usage(scratch).free:
        raise invalid("The disk has no room for this backup. Free some space and try again.")
    try:
        archive.extractall(scratch, entries)
    except OSError as error:
        raise invalid(f"The backup cannot be unpacked: {error.strerror}. Nothing was changed.") from error


def _rebuild(item: Any, backup: sqlite3.Connection) -> Any:
    """Return an item of the backup as it should be stored.

    A backup may come from anyone, so grants and other derived fields are read from the code again. MCP
    servers and tasks are switched off.
    """
    if isinstance(item, Script):
        (code,) = backup.execute("SELECT code FROM scripts WHERE id = ?", (item.id,)).fetchone()
        return replace(with_header(item, parse(code)), checktime=min(item.checktime, now()))
    if isinstance(item, Skill):
        rows = backup.execute("SELECT kind, name, text FROM skill_files WHERE skill = ?", (item.name,))
        return rebuild_skill(item, {(kind, name): text for kind, name, text in rows})
    if isinstance(item, Model):
        Profile(item)  # Raises if the provider is unknown.
        return item
    if isinstance(item, Server):
        return replace(item, enabled=False, checktime=0)  # checktime=0 refreshes its tool list.
    return replace(item, enabled=False, nextruntime=None)


def _classify_files(data: Path, scratch: Path) -> WorkspaceFiles:
    files = WorkspaceFiles([], [], 0)
    for saved in sorted(filter(Path.is_file, (scratch / FOLDER_NAME).glob("*/**/*"))):
        name = saved.relative_to(scratch)
        if _is_free(data, name):
            files.new.append(name)
        elif (data / name).is_file() and filecmp.cmp(saved, data / name, shallow=False):
            files.same += 1
        else:
            files.conflicting.append(name)
    return files


def _is_free(data: Path, name: Path) -> bool:
    """Whether a file can be created: the path is unused, and no parent folder is a file or a link."""
    path_and_parents = [data / part for part in (name, *name.parents[:-2])]
    return not (data / name).exists() and not any(
        path.is_file() or path.is_symlink() for path in path_and_parents
    )


def _move_files(data: Path, scratch: Path, names: list[Path]) -> None:
    failed = []
    for name in names:
        try:
            if not _is_free(data, name):
                failed.append(f"{name.name} (its name is in use)")
                continue
            (data / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / name).replace(data / name)
        except OSError as error:
            failed.append(f"{name.name} ({error.strerror})")
    if failed:
        raise HostError("storage_error", f"These files could not be written: {listed(failed)}.")
