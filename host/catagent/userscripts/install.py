"""Installs a userscript from a file or a URL."""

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

EDITOR_SOURCE = "the options page"
"""The source of every script that was written in the editor. It does not identify a single script."""


class Candidate(NamedTuple):
    """A script that has been read and validated, but is not installed yet."""

    source: str
    code: str
    header: Header

    @property
    def name(self) -> str:
        return self.header.first("name")


def locate(source: str) -> str:
    """Normalize a path or URL. The source is part of a script's identity, so it needs a single spelling."""
    return source.partition("#")[0] if is_url(source) else str(Path(source).expanduser().resolve())


def read(source: str, data: bytes) -> Candidate:
    code = filetypes.read_text(data)
    header = parse(code)
    if header.needs_no_page:
        raise invalid("Scripts that run without a page (@background, @crontab) are not supported.")
    return Candidate(source, code, header)


def with_header(script: Script, header: Header) -> Script:
    """Return the script with the fields that are derived from its header filled in."""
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
        """Find the installed script with the same source, namespace and name.

        A script that has been renamed since it was installed also matches its original name.
        """
        if candidate.source == EDITOR_SOURCE:
            return None
        for script in self._scripts.all():
            same = script.id == _derived_id(candidate) or _same_name(script, candidate)
            if same and script.source == candidate.source:
                return script
        return None

    def same_name(self, candidate: Candidate) -> list[Script]:
        """Find the installed scripts that have the same namespace and name, but another source."""
        return [s for s in self._scripts.all() if _same_name(s, candidate) and s.source != candidate.source]

    def free_id(self, candidate: Candidate) -> str:
        """Choose the id for a new script.

        The id is derived from the script's identity where possible, so that a reinstalled script gets its
        earlier data back.
        """
        # The derived id may belong to a script that has since been replaced from another source.
        if candidate.source == EDITOR_SOURCE or self._scripts.find(_derived_id(candidate)):
            return new_id()
        return _derived_id(candidate)

    async def install(
        self,
        candidate: Candidate,
        replacing: Script | None = None,
        downloaded: Mapping[str, Resource] = {},
        revision: str | None = None,
        **overrides: object,
    ) -> Script:
        """Install or update a script and approve its grants. `overrides` sets fields of `Script`; the user's
        other choices are kept. The script takes over the data of `replacing`. Resources in `downloaded` are
        not fetched again.

        `revision` identifies the installed code as the user last saw it. If that code has changed since then,
        nothing is installed.
        """
        from catagent.web.libraries import fetch_all

        source, code, header = candidate
        existing = replacing or self.installed(candidate)
        if revision is None:
            revision = self._scripts.revision(existing.id) if existing else ""
        version = header.first("version")
        # Reuse stored libraries only when an author saves the same version again. Any other install downloads
        # them, because the stored copies may have come from someone else's backup.
        is_save = existing and existing.version == version and (overrides.get("edited") or not is_url(source))
        cached = {**(self._scripts.resources(existing.id) if existing and is_save else {}), **downloaded}
        reused = {url: cached[url] for url in header.downloads if url in cached and is_url(url)}
        with error_prefix(f'"{candidate.name}"'):
            needed = (url for url in header.downloads if url not in reused)
            resources = reused | await fetch_all(needed, partial(self._fetch, source))
        line = await in_thread(lambda: syntax_error_line(code))

        def build() -> Script:
            current = self._scripts.get(existing.id) if existing else self.installed(candidate)
            if current and self._scripts.revision(current.id) not in (revision, revision_of(code)):
                raise HostError(
                    "cancelled",
                    f'"{current.name}" was changed somewhere else in the meantime, so this version was not '
                    "saved. Copy any text that you want to keep, then open the script again.",
                )
            new_script = Script(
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
                with_header(current or new_script, header),
                source=source,
                problem=f"The script seems to have a syntax error in line {line}." if line else "",
                checktime=now(),
                **{"edited": False, **overrides},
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
        # A script can read whatever it requires, so it must not be able to name any file on the disk.
        folder = Path(source).parent
        file = (folder / url).resolve()
        if not folder.is_absolute() or file.suffix not in (".js", ".css") or not file.is_relative_to(folder):
            raise invalid("Give an http or https URL, or a .js or .css file in the script's folder.")
        return Resource(filetypes.type_by_name(file.name), filetypes.read_file(file, limits.SCRIPT_BYTES))


def _derived_id(candidate: Candidate) -> str:
    """Derive an id from the script's source, namespace and name."""
    identity = jsontext.encode([candidate.source, candidate.header.first("namespace"), candidate.name])
    return hashlib.sha256(identity.encode()).hexdigest()[:16]


def _same_name(script: Script, candidate: Candidate) -> bool:
    return (script.namespace, script.name) == (candidate.header.first("namespace"), candidate.name)
