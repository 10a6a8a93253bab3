"""Our own backup: a ZIP of the database and the workspaces. It names no secret, nor any keyring entry."""

import filecmp
import shutil
import sqlite3
import zipfile
from pathlib import Path
from typing import Any, BinaryIO

from msgspec.structs import replace

from catagent.app import App
from catagent.backup.own_preview import Files, Preview
from catagent.backup.plan import Plan, listed
from catagent.errors import HostError, invalid
from catagent.providers.profile import Profile
from catagent.skills.archives import escapes
from catagent.skills.package import rebuilt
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
        target.unlink()  # Part of a backup must not pass for one.
        raise


async def plan(app: App, archive: zipfile.ZipFile, scratch: Path) -> Plan:
    """Restoring adds what is missing, and never replaces what is there."""
    await in_thread(lambda: _unpack(archive, scratch))
    version = await in_thread(lambda: snapshots.examine(scratch, _rebuild))
    files = await in_thread(lambda: _sort_files(app.folder, scratch))
    clashing = [file.as_posix() for file in files.clashing]
    selection = await in_thread(lambda: restoring.select(app.folder, scratch, version, clashing))

    made, merged = Plan(), False

    async def merge() -> None:
        nonlocal merged
        await in_thread(lambda: restoring.merge(app.folder, scratch, selection))
        merged = True

    async def move_files() -> None:
        if not merged:  # The database says which files hold private data, so no file comes without it.
            raise HostError("cancelled", "They are imported only together with the rest.")
        await in_thread(lambda: _move_files(app.folder, scratch, files.new))

    preview = Preview(app, selection, files, made)
    made.add(preview.of_database(), merge)
    if files.new:
        made.add([preview.of_files()], move_files)
    return made


def _unpack(archive: zipfile.ZipFile, scratch: Path) -> None:
    entries = [entry for entry in archive.infolist() if not entry.is_dir()]
    for name in (entry.filename for entry in entries):
        if name != DATABASE and (escapes(name) or not name.startswith(f"{FOLDER_NAME}/")):
            raise invalid(f'The backup\'s entry "{name}" does not belong in one.')
    if 2 * sum(entry.file_size for entry in entries) > shutil.disk_usage(scratch).free:
        raise invalid("The disk has no room for this backup.")
    try:
        archive.extractall(scratch, entries)
    except OSError as error:
        raise invalid(f"The backup cannot be unpacked: {error.strerror}. Nothing was changed.") from error


def _rebuild(thing: Any, backup: sqlite3.Connection) -> Any:
    """A backup may be anybody's, so what follows from code is read from the code again."""
    if isinstance(thing, Script):
        (code,) = backup.execute("SELECT code FROM scripts WHERE id = ?", (thing.id,)).fetchone()
        return replace(with_header(thing, parse(code)), checktime=min(thing.checktime, now()))
    if isinstance(thing, Skill):
        rows = backup.execute("SELECT kind, name, text FROM skill_files WHERE skill = ?", (thing.name,))
        return rebuilt(thing, {(kind, name): text for kind, name, text in rows})
    if isinstance(thing, Model):
        Profile(thing)  # Raises if the provider is unknown.
        return thing
    if isinstance(thing, Server):
        return replace(thing, enabled=False, checktime=0)  # Its tools are listed again before their next use.
    return replace(thing, enabled=False, nextruntime=None)


def _sort_files(data: Path, scratch: Path) -> Files:
    files = Files([], [], 0)
    for saved in sorted(filter(Path.is_file, (scratch / FOLDER_NAME).glob("*/**/*"))):
        name = saved.relative_to(scratch)
        if _is_free(data, name):
            files.new.append(name)
        elif (data / name).is_file() and filecmp.cmp(saved, data / name, shallow=False):
            files.same += 1
        else:
            files.clashing.append(name)
    return files


def _is_free(data: Path, name: Path) -> bool:
    inside = [data / part for part in (name, *name.parents[:-2])]
    return not (data / name).exists() and not any(place.is_file() or place.is_symlink() for place in inside)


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
        raise HostError("storage_error", f"These could not be written: {listed(failed)}.")
