"""Installing a userscript from a file or a URL."""

import hashlib
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote_to_bytes, urljoin

from msgspec.structs import replace

from catagent import limits
from catagent.errors import error_prefix, invalid
from catagent.net.addresses import is_url
from catagent.storage.scripts import Resource, Script, ScriptStore
from catagent.userscripts.header import Header, parse
from catagent.util import filetypes, jsontext, new_id, now
from catagent.util.aio import in_thread
from catagent.util.javascript import syntax_error_line
from catagent.web.download import Web


class Candidate(NamedTuple):
    """A script that has been read and checked, and is not installed yet."""

    source: str
    code: str
    header: Header

    @property
    def name(self) -> str:
        return self.header.first("name")


def locate(source: str) -> str:
    """The one spelling of a source, which is part of the script's identity."""
    return source.partition("#")[0] if is_url(source) else str(Path(source).expanduser().resolve())


def read(source: str, data: bytes) -> Candidate:
    code = filetypes.read_text(data)
    header = parse(code)
    if header.needs_no_page:
        raise invalid("Scripts that run without a page (@background, @crontab) are not supported.")
    return Candidate(source, code, header)


class Installer:
    def __init__(self, scripts: ScriptStore, web: Web) -> None:
        self._scripts = scripts
        self._web = web

    async def load(self, source: str) -> Candidate:
        with error_prefix(source):
            if is_url(source):
                return read(source, (await self._web.download(source)).data)
            return read(source, filetypes.read_file(Path(source), limits.SCRIPT_BYTES))

    def installed(self, candidate: Candidate) -> Script | None:
        """The script with the same source, namespace and name, or that had them at first."""
        for script in self._scripts.all():
            same = script.id == _first_id(candidate) or _same_name(script, candidate)
            if same and script.source == candidate.source:
                return script
        return None

    def same_name(self, candidate: Candidate) -> list[Script]:
        return [s for s in self._scripts.all() if _same_name(s, candidate) and s.source != candidate.source]

    async def install(
        self,
        candidate: Candidate,
        replacing: Script | None = None,
        at_hand: Mapping[str, Resource] = {},
        **choices: object,
    ) -> Script:
        """Install or update a script and approve its grants. Fields of `Script` not in `choices` stay.

        It takes over the data of `replacing`. What is `at_hand` is not downloaded.
        """
        from catagent.web.libraries import fetch_all

        source, code, header = candidate
        known = replacing or self.installed(candidate)
        version = header.first("version")
        cached = {
            **(self._scripts.resources(known.id) if known and known.version == version else {}),
            **at_hand,
        }
        reused = {url: cached[url] for url in header.downloads if url in cached and is_url(url)}
        with error_prefix(f'"{candidate.name}"'):
            needed = (url for url in header.downloads if url not in reused)
            resources = reused | await fetch_all(needed, partial(self._fetch, source))
        line = await in_thread(lambda: syntax_error_line(code))

        # An id can be held by a script that was since replaced from another source.
        free_id = new_id() if self._scripts.find(_first_id(candidate)) else _first_id(candidate)
        fresh = Script(free_id, "", "", "", (), limits.DAILY_TOKENS, trusted=False, enabled=True, header="")
        script = replace(
            self._scripts.get(known.id) if known else fresh,
            name=candidate.name,
            namespace=header.first("namespace"),
            version=version,
            source=source,
            grants=header.grants,
            header=header.text,
            problem=f"It seems to have a syntax error in line {line}." if line else "",
            checktime=now(),
            **{"edited": False, **choices},
        )
        self._scripts.put(script, code, resources)
        return script

    async def _fetch(self, source: str, url: str) -> Resource:
        if url.lower().startswith("data:"):
            if encoded := filetypes.split_data_url(url):
                return Resource(encoded[0], filetypes.decode_base64(encoded[1]))
            mime_type, _, text = url[len("data:") :].partition(",")
            return Resource(mime_type.partition(";")[0], unquote_to_bytes(text))
        if is_url(url) or is_url(source):
            return await self._web.download(urljoin(source, url))
        # A script can read what it requires, so it must not name just any file of the user's.
        folder = Path(source).parent
        file = (folder / url).resolve()
        if not folder.is_absolute() or file.suffix not in (".js", ".css") or not file.is_relative_to(folder):
            raise invalid("Give an http or https URL, or a .js or .css file in the script's folder.")
        return Resource(filetypes.type_by_name(file.name), filetypes.read_file(file, limits.SCRIPT_BYTES))


def _first_id(candidate: Candidate) -> str:
    identity = jsontext.encode([candidate.source, candidate.header.first("namespace"), candidate.name])
    return hashlib.sha256(identity.encode()).hexdigest()[:16]


def _same_name(script: Script, candidate: Candidate) -> bool:
    return (script.namespace, script.name) == (candidate.header.first("namespace"), candidate.name)
