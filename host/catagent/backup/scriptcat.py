"""The scripts of a ScriptCat backup, with their values and cached libraries."""

import json
import re
import zipfile
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from catagent import limits
from catagent.app import App
from catagent.backup.plan import Plan
from catagent.backup.scriptcat_config import plan_config
from catagent.errors import HostError, invalid
from catagent.net.addresses import is_url
from catagent.storage.scripts import Resource
from catagent.storage.values import Space
from catagent.userscripts.header import parse
from catagent.userscripts.install import Candidate
from catagent.util import filetypes
from catagent.util.javascript import header_block

M = TypeVar("M", bound=BaseModel)

CONFIG = "scriptcat-config.json"
NOT_IN_A_BACKUP = (
    "ScriptCat's backups hold no skills or their settings, conversations, attachments, workspace files, task "
    "history, search settings or permission answers. Install your skills again, by URL or ZIP."
)
_CACHED = re.compile(r"(.*\.user\.js-.*?)\.(requires|resources|requires\.css)\.json")


class _Settings(BaseModel):
    enabled: bool = True
    position: float = 0


class _Meta(BaseModel):
    uuid: str | None = None
    sc_uuid: str | None = None
    file_url: str | None = None


class _Options(BaseModel):
    settings: _Settings = _Settings()
    meta: _Meta = _Meta()
    selfMeta: dict[str, list[str] | None] | None = None


class _Storage(BaseModel):
    data: dict[str, str] = {}


class _Cached(BaseModel):
    url: str
    mimetype: str | None = None


def plan(app: App, archive: zipfile.ZipFile) -> Plan:
    if sum(entry.file_size for entry in archive.infolist()) > limits.BACKUP_BYTES:
        raise invalid(f"Unpacked, the backup is over the limit of {limits.BACKUP_BYTES // 2**20} MiB.")
    files = {}
    for entry in archive.infolist():  # It may have been unpacked and packed again, in a folder.
        name = re.split(r"[/\\]", entry.filename)[-1]
        if name and not name.startswith("._"):
            with archive.open(entry) as file:
                files[name] = file.read(entry.file_size + 1)
    if not any(name == CONFIG or name.endswith(".user.js") for name in files):
        raise invalid("It is not a backup of catagent or ScriptCat: it holds no scripts and no settings.")

    made = Plan(
        notes=[f"{name}: subscriptions are not supported." for name in files if name.endswith(".user.sub.js")]
    )
    reader = _Reader(app, files, made.notes)
    found = [reader.script(name.removesuffix(".user.js")) for name in files if name.endswith(".user.js")]
    made.steps += [step for _, step in sorted(filter(None, found), key=lambda placed: placed[0])]
    if CONFIG in files:
        plan_config(app, files[CONFIG], reader.owners, made)
    made.notes.append(NOT_IN_A_BACKUP)
    return made


class _Reader:
    def __init__(self, app: App, files: dict[str, bytes], notes: list[str]) -> None:
        self.owners: dict[str, str] = {}
        """Our ids by ScriptCat's. It fills as scripts are installed."""
        self._app = app
        self._files = files
        self._notes = notes
        self._cached = {}
        for name in files:
            if (
                (found := _CACHED.fullmatch(name))
                and found[1] in files
                and (about := self._json(name, _Cached))
            ):
                self._cached[about.url] = Resource(about.mimetype or "", files[found[1]])

    def script(self, stem: str) -> tuple[float, tuple[str, Callable[[], Awaitable[object]]]] | None:
        """Its place in the list, and the step that installs it."""
        options = self._json(f"{stem}.options.json", _Options)
        # Without its options we would not know whether the user had switched it off.
        enabled = options.settings.enabled if options else f"{stem}.options.json" not in self._files
        options = options or _Options()
        try:
            code = _overridden(filetypes.read_text(self._files[f"{stem}.user.js"]), options.selfMeta or {})
            header = parse(code)
        except HostError as error:
            self._notes.append(f"{stem}.user.js is skipped. {error.message}")
            return None
        name, meta = header.first("name"), options.meta
        if header.needs_no_page:
            enabled = False
            self._notes.append(
                f'"{name}" runs without a page, which is not supported. It comes switched off.'
            )
        if header.first("storagename"):
            self._notes.append(f'"{name}" shared its values through @storageName. It gets a copy of its own.')
        source = meta.file_url if meta.file_url and is_url(meta.file_url) else "a ScriptCat backup"
        values = (self._json(f"{stem}.storage.json", _Storage) or _Storage()).data
        line = f'Script "{name}"' + f" with {len(values):,} values" * bool(values) + " (off)" * (not enabled)
        return options.settings.position, (
            line,
            partial(self._install, Candidate(source, code, header), options, values, enabled),
        )

    async def _install(
        self, candidate: Candidate, options: _Options, values: dict[str, str], enabled: bool
    ) -> None:
        edited = bool(options.selfMeta)
        script = await self._app.installer.install(
            candidate, at_hand=self._cached, enabled=enabled, edited=edited
        )
        self.owners[options.meta.sc_uuid or options.meta.uuid or ""] = script.id
        for key, text in values.items():
            self._app.values.put(Space(script.id), key, _value(text))

    def _json(self, name: str, shape: type[M]) -> M | None:
        if name not in self._files:
            return None
        try:  # Python's parser takes the half emoji that JavaScript may have stored.
            return shape.model_validate(json.loads(self._files[name]))
        except (ValueError, RecursionError, ValidationError):
            self._notes.append(f"{name} is damaged, and is skipped.")
            return None


def _overridden(code: str, overrides: dict[str, list[str] | None]) -> str:
    """With the header keys that the user had replaced."""
    block = header_block(code, "UserScript")
    *lines, last = block[0].split("\n")
    for key, values in overrides.items():
        if values is not None:
            lines = [line for line in lines if not re.match(rf"\s*//\s*@{re.escape(key)}(\s|$)", line, re.I)]
            lines += [" ".join(f"// @{key} {value}".split()) for value in values]
    return code[: block.start()] + "\n".join([*lines, last]) + code[block.end() :]


def _value(stored: str) -> str | None:
    """A letter for the type and then the payload, as JSON text."""
    letter, payload = stored[:1], stored[1:]
    if letter in ("n", "b", "o"):
        try:
            return json.dumps(json.loads(payload), allow_nan=False)
        except (ValueError, RecursionError):
            pass
    return json.dumps(payload if letter == "s" else stored) if stored else None
