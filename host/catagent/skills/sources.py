"""Reading a skill from a folder, a ZIP or a URL."""

import asyncio
import re
from pathlib import Path
from urllib.parse import quote, urljoin, urlsplit

from msgspec.structs import replace

from catagent import limits
from catagent.errors import HostError, error_prefix, invalid
from catagent.net.addresses import is_url
from catagent.skills import archives, frontmatter, header
from catagent.skills.archives import File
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
    """A ZIP, or an entry file by itself."""
    if data.startswith(b"PK"):
        return from_zip(data)
    entry = filetypes.read_text(data)
    front, _ = frontmatter.parse(entry)
    if listed := [*front.scripts, *front.references]:
        raise invalid(
            f"This file lists other files ({', '.join(listed)}), which a single file cannot bring along. "
            "Pack the skill's folder as a ZIP and install that, or install the skill from its address."
        )
    return assemble(entry, [], [])


def from_zip(data: bytes) -> Package:
    return _from_files(archives.of_zip(data))


def _from_path(path: Path) -> Package:
    try:
        if path.is_dir() or (path.is_file() and _ENTRY.fullmatch(path.name)):
            return _from_files(archives.of_folder(path if path.is_dir() else path.parent))
        return from_zip(filetypes.read_file(path, limits.PACKAGE_BYTES))
    except OSError as error:
        raise HostError("not_found", f"Cannot read it: {error.strerror}.") from error


def _from_files(files: dict[str, File]) -> Package:
    check_size(len(files), sum(file.size for file in files.values()))
    entry = _find_entry(files)
    root, plain = entry[1] or "", not entry[2]
    with error_prefix(entry[0]):
        text = filetypes.read_text(files.pop(entry[0]).read())
    scripts, references, warnings = [], [], []
    for path, file in files.items():
        if not path.startswith(root) or _ENTRY.fullmatch(path):
            continue
        path = _legacy_name(file, root.count("/"), text) if file.legacy_name else path.removeprefix(root)
        script, reference = _SCRIPT.fullmatch(path), _REFERENCE.fullmatch(path)
        if not (plain or script or reference):
            continue
        with error_prefix(path):
            data = file.read()
            if not script and filetypes.is_binary(data):
                warnings.append(f"{path} is not text, and is left out.")
            elif script and (not plain or header.has_header(filetypes.read_text(data))):
                scripts.append((script[1], filetypes.read_text(data)))
            else:
                references.append(
                    (reference[1] if reference and not plain else path, filetypes.read_text(data))
                )
    package = assemble(text, scripts, references, entry[0])
    package.warnings += warnings
    return package


def _find_entry(files: dict[str, File]) -> re.Match[str]:
    found = sorted(filter(None, map(_ENTRY.fullmatch, files)), key=lambda each: (bool(each[1]), not each[2]))
    if not found:
        raise invalid(f"It has no {ENTRY} or SKILL.md, at its top or in one folder there.")
    if found[0][1] and len(folders := {each[1] for each in found}) > 1:
        raise invalid(f"It holds several skills ({', '.join(sorted(folders))}). Add one at a time.")
    return found[0]


def _legacy_name(file: File, depth: int, entry: str) -> str:
    """Windows stores names in its own code page. The right one gives the name that the prompt uses."""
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
    entry_name = urlsplit(url).path.rpartition("/")[2] or ENTRY
    front, _ = await in_thread(lambda: frontmatter.parse(entry))
    size = 0
    few_at_once = asyncio.Semaphore(6)

    async def fetch(folder: str, name: str) -> tuple[str, str]:
        nonlocal size
        with error_prefix(f"{folder}/{name}"):
            if archives.escapes(name):
                raise invalid("List a file's name here, without .., a leading slash or a URL.")
            async with few_at_once:
                check_size(len(front.scripts) + len(front.references), size)
                data = (await web.download(urljoin(url, f"{folder}/{quote(name)}"))).data
            size += len(data)
            return name, filetypes.read_text(data)

    scripts = await all_or_none(fetch("scripts", name) for name in front.scripts)
    references = await all_or_none(fetch("references", name) for name in front.references)
    return await in_thread(lambda: assemble(entry, scripts, references, entry_name))
