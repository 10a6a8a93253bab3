"""The files of a folder or a ZIP, by their path in it. Nothing is extracted to disk."""

import io
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from catagent import limits
from catagent.errors import invalid

_CLUTTER = re.compile(r"(^|/)(\.[^/]*|__MACOSX|__pycache__|node_modules|Thumbs\.db|desktop\.ini)(/|$)", re.I)
_UTF8_FLAG = 0x800


class File(NamedTuple):
    size: int
    read: Callable[[], bytes]
    legacy_name: bytes = b""
    """Its name as stored, if that is in a code page which the ZIP does not state."""


def escapes(path: str) -> bool:
    return ".." in re.split(r"[/\\]", path) or bool(re.match(r"[/\\]|[a-z][a-z\d+.-]*:", path, re.I))


def of_folder(root: Path) -> dict[str, File]:
    files: dict[str, File] = {}
    folders = [root]
    while folders:
        for path in folders.pop().iterdir():
            name = _normal(path.relative_to(root).as_posix())
            if _CLUTTER.search(name):
                continue
            # A stranger's link could make a reference of any file that the user can read.
            if path.is_symlink() and not (path.is_file() and path.resolve().is_relative_to(root)):
                raise invalid(f"{name} is a link to a folder, or to a file outside the skill.")
            if path.is_dir():
                folders.append(path)
            elif path.is_file():
                files[name] = File(path.stat().st_size, path.read_bytes)
        if len(files) > limits.PACKAGE_FILES:
            break
    return files


def of_zip(data: bytes) -> dict[str, File]:
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
    except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
        raise invalid(f"It is not a ZIP file, or it is damaged: {error}.") from error
    files: dict[str, File] = {}
    for entry in archive.infolist():
        name, legacy = entry.filename, b""
        if not entry.flag_bits & _UTF8_FLAG and name == entry.orig_filename:
            try:  # macOS writes UTF-8 without saying so.
                name = name.encode("cp437").decode()
            except UnicodeDecodeError:
                legacy = name.encode("cp437")
        if escapes(name):
            raise invalid(f'Its entry "{name}" would lie outside its folder.')
        name = _normal(name)
        if name and not name.endswith("/") and not _CLUTTER.search(name):
            files[name] = File(entry.file_size, partial(_unpack, archive, entry), legacy)
    return files


def _unpack(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    # Only for these does the library bound what one read unpacks.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or entry.flag_bits & 1:
        raise invalid("It is encrypted, or packed by an unusual method. Make an ordinary ZIP.")
    try:
        with archive.open(entry) as file:
            return file.read(entry.file_size + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError) as error:
        raise invalid(f"The ZIP is damaged: {error}.") from error


def _normal(name: str) -> str:
    name = name.encode(errors="replace").decode()
    return unicodedata.normalize("NFC", name.replace("\\", "/")).removeprefix("./")
