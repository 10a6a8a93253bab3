"""Reads a skill package from a folder, a ZIP or a URL."""

import asyncio
import re
from pathlib import Path
from urllib.parse import quote, urljoin, urlsplit

from msgspec.structs import replace

from catagent import limits
from catagent.errors import HostError, error_prefix, invalid
from catagent.net.addresses import is_url
from catagent.skills import archives, frontmatter, header
from catagent.skills.archives import PackageFile
from catagent.skills.package import ENTRY, Package, assemble, check_size
from catagent.util import filetypes
from catagent.util.aio import all_or_none, in_thread
from catagent.web.download import Web

_ENTRY = re.compile(r"([^/]+/)?SKILL(\.cat)?\.md", re.I)
_SCRIPT = re.compile(r"scripts/([^/]+\.js)", re.I)
_REFERENCE = re.compile(r"references/(.+)", re.I)
_CODE_PAGES = ("cp437", "cp850", "cp852", "cp866", "gbk", "cp950", "cp932", "cp949")


async def load(source: str, web: Web) -> Package:
    with error_prefix(source):
        if is_url(source):
            return await _from_url(source, web)
        return await in_thread(lambda: _from_path(Path(source).expanduser().resolve()))


def from_upload(data: bytes) -> Package:
    """Read an uploaded ZIP, or an uploaded entry file (SKILL.cat.md or SKILL.md) on its own."""
    if data.startswith(b"PK"):
        return from_zip(data)
    entry = filetypes.read_text(data)
    metadata, _ = frontmatter.parse(entry)
    if listed := [*metadata.scripts, *metadata.references]:
        raise invalid(
            f"This file lists other files ({', '.join(listed)}), which were not uploaded with it. "
            "Pack the skill's folder as a ZIP and install that, or install the skill from its URL."
        )
    return assemble(entry, [], [])


def from_zip(data: bytes) -> Package:
    return _from_files(archives.list_zip(data))


def _from_path(path: Path) -> Package:
    try:
        if path.is_dir() or (path.is_file() and _ENTRY.fullmatch(path.name)):
            return _from_files(archives.list_folder(path if path.is_dir() else path.parent))
        return from_zip(filetypes.read_file(path, limits.PACKAGE_BYTES))
    except OSError as error:
        raise HostError("not_found", f"Cannot read the skill: {error.strerror}.") from error


def _from_files(files: dict[str, PackageFile]) -> Package:
    """Sort a package's files into scripts and references.

    A plain skill (SKILL.md) may have been written for another agent. Its scripts run only if they have a
    SkillScript header, and all of its other text files become references.
    """
    check_size(len(files), sum(file.size for file in files.values()))
    entry = _find_entry(files)
    root, is_plain_skill = entry[1] or "", not entry[2]
    with error_prefix(entry[0]):
        text = filetypes.read_text(files.pop(entry[0]).read())
    scripts, references, warnings = [], [], []
    for path, file in files.items():
        if not path.startswith(root) or _ENTRY.fullmatch(path):
            continue
        path = _legacy_name(file, root.count("/"), text) if file.legacy_name else path.removeprefix(root)
        script, reference = _SCRIPT.fullmatch(path), _REFERENCE.fullmatch(path)
        if not (is_plain_skill or script or reference):
            continue
        with error_prefix(path):
            data = file.read()
            if not script and filetypes.is_binary(data):
                warnings.append(f"{path} is not text, and is left out.")
            elif script and (not is_plain_skill or header.has_header(filetypes.read_text(data))):
                scripts.append((script[1], filetypes.read_text(data)))
            else:
                references.append(
                    (reference[1] if reference and not is_plain_skill else path, filetypes.read_text(data))
                )
    package = assemble(text, scripts, references, entry[0])
    package.warnings += warnings
    return package


def _find_entry(files: dict[str, PackageFile]) -> re.Match[str]:
    found = sorted(filter(None, map(_ENTRY.fullmatch, files)), key=lambda each: (bool(each[1]), not each[2]))
    if not found:
        raise invalid(
            f"The package has no {ENTRY} or SKILL.md. "
            "Put one at the top level, or in a folder directly below it."
        )
    if found[0][1] and len(folders := {each[1] for each in found}) > 1:
        raise invalid(
            f"The package contains several skills ({', '.join(sorted(folders))}). Add one at a time."
        )
    return found[0]


def _legacy_name(file: PackageFile, depth: int, entry: str) -> str:
    """Decode a file name that Windows stored in its local code page.

    Several code pages are tried, and the first that gives a name mentioned in the entry file is used.
    """
    names = [
        file.legacy_name.decode(page, "replace").replace("\\", "/").split("/")[depth:] for page in _CODE_PAGES
    ]
    return "/".join(next((name for name in names if name and name[-1] in entry), names[0]))


async def _from_url(url: str, web: Web) -> Package:
    data = (await web.download(url, limits.PACKAGE_BYTES)).data
    if data.startswith(b"PK"):
        package = await in_thread(lambda: from_zip(data))
    else:
        package = await _from_entry(url, filetypes.read_text(data), web)
    package.skill = replace(package.skill, url=url)
    return package


async def _from_entry(url: str, entry: str, web: Web) -> Package:
    """Download the scripts and references that an entry file lists, relative to the file's URL."""
    entry_name = urlsplit(url).path.rpartition("/")[2] or ENTRY
    metadata, _ = await in_thread(lambda: frontmatter.parse(entry))
    size = 0
    download_slots = asyncio.Semaphore(6)

    async def fetch(folder: str, name: str) -> tuple[str, str]:
        nonlocal size
        with error_prefix(f"{folder}/{name}"):
            if archives.escapes(name):
                raise invalid(
                    'The frontmatter must list a plain file name, without "..", a leading slash or a URL.'
                )
            async with download_slots:
                check_size(len(metadata.scripts) + len(metadata.references), size)
                data = (await web.download(urljoin(url, f"{folder}/{quote(name)}"))).data
            size += len(data)
            return name, filetypes.read_text(data)

    scripts = await all_or_none(fetch("scripts", name) for name in metadata.scripts)
    references = await all_or_none(fetch("references", name) for name in metadata.references)
    return await in_thread(lambda: assemble(entry, scripts, references, entry_name))
