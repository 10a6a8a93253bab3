"""A workspace: the folder of files that belongs to one script or to the user."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from msgspec import Struct

from catagent import limits
from catagent.errors import HostError, disk_failure
from catagent.storage.folder import scratch_folder
from catagent.util.quota import Quota

FOLDER_NAME = "catagent-files"
COMMON = "common"
UPLOADS = "uploads"
NAME_BYTES = 255
BLOCK_BYTES = 4096
"""How much each file or folder counts towards the quota, in addition to its content."""

# Names that Windows rejects or reinterprets are escaped on every system, so that a data folder can be moved
# between systems.
_NOT_PORTABLE = re.compile(r'[%<>:"|?*\x00-\x1f]|[. ]$|^(?=(con|prn|aux|nul|com\d|lpt\d) *(\.|$)).', re.I)


class DirectoryEntry(Struct, omit_defaults=True):
    name: str
    type: Literal["file", "directory"]
    size: int | None = None


def clean_path(path: str, *, root_allowed: bool = False) -> str:
    names = [name for name in path.split("/") if name not in ("", ".")]
    if len(path) > limits.PATH_CHARACTERS or any(len(_escape(name).encode()) > NAME_BYTES for name in names):
        raise HostError("invalid_argument", "The path, or a name in it, is too long.")
    if ".." in names or "\\" in path or "\0" in path or re.match(r"/*[A-Za-z]:", path):
        raise HostError(
            "invalid_argument", f'The path "{path}" could leave the workspace. Write it like "notes/a.txt".'
        )
    if not names and not root_allowed:
        raise HostError("invalid_argument", "The path is empty.")
    return "/".join(names)


class Workspace:
    def __init__(self, data: Path, owner: str, *, common: bool = False) -> None:
        """With `common`, everything except uploads/ is shared with the other owners that set it too."""
        # The id may come from a backup or the options page, and becomes part of a path.
        if not owner.isalnum():
            raise HostError("not_found", "Script not found.")
        self._data = data
        self._own = data / FOLDER_NAME / owner
        self._root = data / FOLDER_NAME / COMMON if common else self._own

    def write(self, path: str, data: bytes | bytearray) -> None:
        _check_size(path, len(data))
        with self._resolved(path) as file, scratch_folder(self._data) as scratch:
            root = self._own if file.is_relative_to(self._own) else self._root
            new_names = len(file.relative_to(root).parts)
            _quota(root).admit(
                len(data) + (-file.stat().st_size if file.is_file() else new_names * BLOCK_BYTES)
            )
            if file.is_dir():  # Windows would report this as a lack of permission.
                raise IsADirectoryError
            (scratch / "draft").write_bytes(data)
            file.parent.mkdir(parents=True, exist_ok=True)
            (scratch / "draft").replace(file)

    def read(self, path: str) -> bytes:
        with self._resolved(path) as file:
            if file.is_dir():
                raise IsADirectoryError
            _check_size(path, file.stat().st_size)
            return file.read_bytes()

    def list(self, path: str) -> list[DirectoryEntry]:
        with self._resolved(path, root_allowed=True) as folder:
            entries = []
            if folder == self._root != self._own and (self._own / UPLOADS).is_dir():
                entries.append(DirectoryEntry(UPLOADS, "directory"))
            if folder != self._root or folder.exists():
                with os.scandir(folder) as found:
                    entries += [_entry(entry) for entry in found if not entry.is_symlink()]
        return sorted(entries, key=lambda entry: entry.name)

    def files_under(self, path: str) -> Sequence[str]:
        """List the files below a folder. A file gives just itself, and a missing path gives nothing."""
        with self._resolved(path, root_allowed=True) as location:
            inside = (
                unquote(file.relative_to(location).as_posix())
                for file in location.rglob("*")
                if file.is_file()
            )
            return [path] if location.is_file() else sorted(clean_path(f"{path}/{name}") for name in inside)

    def delete(self, path: str) -> None:
        with self._resolved(path) as location:
            if location.is_dir():
                shutil.rmtree(location)
            else:
                location.unlink()

    def locate(self, path: str) -> Path:
        with self._resolved(path) as location:
            return location

    @contextmanager
    def _resolved(self, path: str, *, root_allowed: bool = False) -> Iterator[Path]:
        """Yield the location of a workspace path on disk, and translate the block's OS errors."""
        path = clean_path(path, root_allowed=root_allowed)
        location = self._own if path.partition("/")[0].lower() == UPLOADS else self._root
        try:
            for name in filter(None, path.split("/")):
                location /= _escape(name)
                if location.is_symlink():
                    raise HostError("invalid_argument", f'The path "{path}" goes through a link.')
            yield location
        except FileNotFoundError as error:
            raise HostError("not_found", f'"{path}" not found in the workspace.') from error
        except IsADirectoryError as error:
            raise HostError("invalid_argument", f'"{path}" is a folder, not a file.') from error
        except (NotADirectoryError, FileExistsError) as error:
            file = next(filter(Path.is_file, (location, *location.parents)), location)
            raise HostError("invalid_argument", f'"{unquote(file.name)}" is a file, not a folder.') from error
        except OSError as error:
            raise disk_failure(f'"{path}"', error) from error


@cache
def _quota(root: Path) -> Quota:
    def count() -> int:
        return sum(
            BLOCK_BYTES + (location.lstat().st_size if location.is_file() else 0)
            for location in root.rglob("*")
        )

    return Quota(limits.STORED_BYTES, count, "The workspace is at its limit of {}. Delete some of its files.")


def _escape(name: str) -> str:
    return _NOT_PORTABLE.sub(lambda found: f"%{ord(found[0]):02X}", name)


def _entry(entry: os.DirEntry[str]) -> DirectoryEntry:
    name = unquote(entry.name)
    return (
        DirectoryEntry(name, "directory")
        if entry.is_dir()
        else DirectoryEntry(name, "file", entry.stat().st_size)
    )


def _check_size(path: str, size: int) -> None:
    if size > limits.FILE_BYTES:
        raise HostError(
            "invalid_argument", f'"{path}" is over the limit of {limits.FILE_BYTES // 2**20} MiB.'
        )
