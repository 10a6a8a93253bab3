"""Lists the files of a folder or a ZIP by their relative path. Nothing is extracted to disk."""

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

_IGNORED = re.compile(r"(^|/)(\.[^/]*|__MACOSX|__pycache__|node_modules|Thumbs\.db|desktop\.ini)(/|$)", re.I)
_UTF8_FLAG = 0x800


class PackageFile(NamedTuple):
    size: int
    read: Callable[[], bytes]
    legacy_name: bytes = b""
    """The raw bytes of the file's name, if the ZIP stores it in a code page without saying which one."""


def escapes(path: str) -> bool:
    """Whether a path could point outside its folder: it has "..", is absolute, or is a URL."""
    return ".." in re.split(r"[/\\]", path) or bool(re.match(r"[/\\]|[a-z][a-z\d+.-]*:", path, re.I))


def list_folder(root: Path) -> dict[str, PackageFile]:
    files: dict[str, PackageFile] = {}
    folders = [root]
    while folders:
        for path in folders.pop().iterdir():
            name = _normalize(path.relative_to(root).as_posix())
            if _IGNORED.search(name):
                continue
            # A link in someone else's skill could otherwise pull in any file that the user can read.
            if path.is_symlink() and not (path.is_file() and path.resolve().is_relative_to(root)):
                raise invalid(
                    f"{name} is a link to a folder, or to a file outside the skill. "
                    "Replace the link with a copy."
                )
            if path.is_dir():
                folders.append(path)
            elif path.is_file():
                files[name] = PackageFile(path.stat().st_size, path.read_bytes)
        if len(files) > limits.PACKAGE_FILES:
            break
    return files


def list_zip(data: bytes) -> dict[str, PackageFile]:
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
    except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
        raise invalid("The file is damaged or is not a ZIP. Download or create it again.") from error
    files: dict[str, PackageFile] = {}
    for entry in archive.infolist():
        name, legacy = entry.filename, b""
        if not entry.flag_bits & _UTF8_FLAG and name == entry.orig_filename:
            try:  # macOS writes UTF-8 names without setting the UTF-8 flag.
                name = name.encode("cp437").decode()
            except UnicodeDecodeError:
                legacy = name.encode("cp437")
        if escapes(name):
            raise invalid(
                f'The ZIP has an entry "{name}" that points outside its folder, which is not allowed.'
            )
        name = _normalize(name)
        if name and not name.endswith("/") and not _IGNORED.search(name):
            files[name] = PackageFile(entry.file_size, partial(_unpack, archive, entry), legacy)
    return files


def _unpack(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    # zipfile limits how much a single read decompresses only for these two methods.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or entry.flag_bits & 1:
        raise invalid(
            "The ZIP is encrypted or uses an unsupported compression method. "
            "Create it again with the default settings and no password."
        )
    try:
        with archive.open(entry) as file:
            return file.read(entry.file_size + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError) as error:
        raise invalid("The ZIP is damaged. Download or create it again.") from error


def _normalize(name: str) -> str:
    name = name.encode(errors="replace").decode()
    return unicodedata.normalize("NFC", name.replace("\\", "/")).removeprefix("./")
