"""Installing a userscript from a file or a URL."""

import hashlib
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote_to_bytes, urljoin

from msgspec.structs import replace

from catagent import limits
from catagent.errors import HostError, error_prefix, invalid
from catagent.net.addresses import is_url
from catagent.storage.scripts import Resource, Script, ScriptStore, revision_of
from catagent.userscripts.header import Header, parse
from catagent.util import filetypes, jsontext, new_id, now
from catagent.util.aio import in_thread
from catagent.util.javascript import syntax_error_line
from catagent.web.download import Web

WRITTEN_HERE = "the options page"
"""The source of scripts that the user wrote. They share it, so it does not identify any of them."""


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


def with_header(script: Script, header: Header) -> Script:
    """The script with every field that follows from its header."""
    return replace(
        script,
        name=header.first("name"),
        namespace=header.first("namespace"),
        version=header.first("version"),
        grants=header.grants,
        header=header.text,
    )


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
        if candidate.source == WRITTEN_HERE:
            return None
        for script in self._scripts.all():
            same = script.id == _first_id(candidate) or _same_name(script, candidate)
            if same and script.source == candidate.source:
                return script
        return None

    def same_name(self, candidate: Candidate) -> list[Script]:
        return [s for s in self._scripts.all() if _same_name(s, candidate) and s.source != candidate.source]

    def free_id(self, candidate: Candidate) -> str:
        """The id for a script that is not installed. It leads to the data of an earlier installation."""
        # The first id can be held by a script that was since replaced from another source.
        if candidate.source == WRITTEN_HERE or self._scripts.find(_first_id(candidate)):
            return new_id()
        return _first_id(candidate)

    async def install(
        self,
        candidate: Candidate,
        replacing: Script | None = None,
        at_hand: Mapping[str, Resource] = {},
        revision: str | None = None,
        **choices: object,
    ) -> Script:
        """Install or update a script and approve its grants. Fields of `Script` not in `choices` stay.

        It takes over the data of `replacing`. What is `at_hand` is not downloaded. `revision` is that
        of the installed code when the user last saw it. If the code has changed since, nothing is installed.
        """
        from catagent.web.libraries import fetch_all

        source, code, header = candidate
        known = replacing or self.installed(candidate)
        if revision is None:
            revision = self._scripts.revision(known.id) if known else ""
        version = header.first("version")
        # Only an author's saves reuse the stored libraries. Those may have come from anybody's backup.
        is_save = known and known.version == version and (choices.get("edited") or not is_url(source))
        cached = {**(self._scripts.resources(known.id) if known and is_save else {}), **at_hand}
        reused = {url: cached[url] for url in header.downloads if url in cached and is_url(url)}
        with error_prefix(f'"{candidate.name}"'):
            needed = (url for url in header.downloads if url not in reused)
            resources = reused | await fetch_all(needed, partial(self._fetch, source))
        line = await in_thread(lambda: syntax_error_line(code))

        def build() -> Script:
            current = self._scripts.get(known.id) if known else self.installed(candidate)
            if current and self._scripts.revision(current.id) not in (revision, revision_of(code)):
                raise HostError(
                    "cancelled",
                    f'"{current.name}" was changed somewhere else in the meantime, so this version was not '
                    "saved. Copy any text that you want to keep, then open the script again.",
                )
            fresh = Script(
                self.free_id(candidate),
                "",
                "",
                "",
                (),
                limits.DAILY_TOKENS,
                trusted=False,
                enabled=True,
                header="",
            )
            return replace(
                with_header(current or fresh, header),
                source=source,
                problem=f"It seems to have a syntax error in line {line}." if line else "",
                checktime=now(),
                **{"edited": False, **choices},
            )

        return self._scripts.put(build, code, resources)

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
