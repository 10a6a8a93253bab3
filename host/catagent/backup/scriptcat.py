"""Imports the scripts of a ScriptCat backup, with their stored values and cached libraries."""

import json
import re
import zipfile
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from catagent import limits
from catagent.app import App
from catagent.backup.plan import Plan, PreviewEntry, counted, listed, on_or_off, section_lines
from catagent.backup.scriptcat_config import ConfigImporter
from catagent.backup.scriptcat_history import ImportHistory
from catagent.errors import HostError, error_prefix, invalid
from catagent.net.addresses import is_url
from catagent.storage.scripts import Resource, Script
from catagent.storage.values import ValueScope
from catagent.userscripts.describe import added_access, describe
from catagent.userscripts.header import parse, stored_header
from catagent.userscripts.install import Candidate
from catagent.userscripts.updates import EDITS_LOST
from catagent.util import filetypes
from catagent.util.javascript import header_block

M = TypeVar("M", bound=BaseModel)

CONFIG = "scriptcat-config.json"
NOT_IN_A_BACKUP = (
    "ScriptCat's backups contain no skills, skill settings, conversations, attachments, workspace files, "
    "task history, search settings or permission answers. Install your skills again from a URL or a ZIP."
)
_CACHED_RESOURCE_NAME = re.compile(r"(.*\.user\.js-.*?)\.(requires|resources|requires\.css)\.json")


class _ScriptSettings(BaseModel):
    enabled: bool = True
    position: float = 0


class _Meta(BaseModel):
    uuid: str | None = None
    sc_uuid: str | None = None
    file_url: str | None = None


class _Options(BaseModel):
    settings: _ScriptSettings = _ScriptSettings()
    meta: _Meta = _Meta()
    selfMeta: dict[str, list[str] | None] | None = None


class _Storage(BaseModel):
    data: dict[str, str] = {}


class _CachedResource(BaseModel):
    url: str
    mimetype: str | None = None


def unpack(archive: zipfile.ZipFile) -> dict[str, bytes]:
    if sum(entry.file_size for entry in archive.infolist()) > limits.BACKUP_BYTES:
        raise invalid(f"The unpacked backup is over the limit of {limits.BACKUP_BYTES // 2**20} MiB.")
    files = {}
    for entry in archive.infolist():  # Ignore folders: the backup may have been unpacked and zipped again.
        name = re.split(r"[/\\]", entry.filename)[-1]
        if name and not name.startswith("._"):
            with archive.open(entry) as file:
                files[name] = file.read(entry.file_size + 1)
    if not any(name == CONFIG or name.endswith(".user.js") for name in files):
        raise invalid(
            "The file is not a backup from catagent or ScriptCat: it contains no scripts and no settings."
        )
    return files


def plan(app: App, files: dict[str, bytes]) -> Plan:
    result, history = Plan(), ImportHistory(app.preferences)
    result.left_out += [
        f"{name}: subscriptions are not supported." for name in files if name.endswith(".user.sub.js")
    ]
    scripts_importer = _ScriptImporter(app, files, result, history)
    scripts_importer.plan_scripts()
    if CONFIG in files:
        ConfigImporter(app, scripts_importer.owners, result, history).read(files[CONFIG])
    if history.unchanged:
        result.notes.append(f"Already imported, and left as they are now: {listed(history.unchanged)}.")
    result.notes.append(NOT_IN_A_BACKUP)
    return result


class _ScriptImporter:
    def __init__(self, app: App, files: dict[str, bytes], plan: Plan, history: ImportHistory) -> None:
        self.owners: dict[str, str] = {}
        """Maps ScriptCat's script ids to ours."""
        self._app = app
        self._files = files
        self._plan = plan
        self._history = history
        self._identities: set[tuple[str, ...]] = set()
        self._cached = {}
        for name in files:
            if (
                (found := _CACHED_RESOURCE_NAME.fullmatch(name))
                and found[1] in files
                and (metadata := self._json(name, _CachedResource))
            ):
                self._cached[metadata.url] = Resource(metadata.mimetype or "", files[found[1]])

    def plan_scripts(self) -> None:
        stems = (name.removesuffix(".user.js") for name in self._files if name.endswith(".user.js"))
        found = {}
        for stem in stems:
            # If the options file is damaged, import the script switched off: the user may have disabled it.
            fallback = _Options(settings=_ScriptSettings(enabled=f"{stem}.options.json" not in self._files))
            found[stem] = self._json(f"{stem}.options.json", _Options) or fallback
        for stem, options in sorted(found.items(), key=lambda item: item[1].settings.position):
            try:
                self._plan_script(stem, self._candidate(stem, options), options)
            except HostError as error:
                self._plan.left_out.append(f"{stem}.user.js is skipped. {error.message}")

    def _candidate(self, stem: str, options: _Options) -> Candidate:
        code = _apply_overrides(filetypes.read_text(self._files[f"{stem}.user.js"]), options.selfMeta or {})
        url = options.meta.file_url
        candidate = Candidate(url if url and is_url(url) else "a ScriptCat backup", code, parse(code))
        identity = (candidate.source, candidate.header.first("namespace"), candidate.name)
        if identity in self._identities:
            raise invalid("Another script in the backup has the same name and source.")
        self._identities.add(identity)
        return candidate

    def _plan_script(self, stem: str, candidate: Candidate, options: _Options) -> None:
        app, history, header = self._app, self._history, candidate.header
        existing = app.installer.installed(candidate)
        script_id = existing.id if existing else app.installer.free_id(candidate)
        revision = app.scripts.revision(script_id)
        uuid = options.meta.sc_uuid or options.meta.uuid or ""
        self.owners[uuid] = script_id
        name, key = f'Script "{candidate.name}"', f"script {script_id}"

        is_current = app.scripts.code(script_id) == candidate.code or history.is_unchanged(
            key, candidate.code
        )
        install = not (existing and is_current)
        stored = app.values.all(ValueScope(script_id))
        saved = (self._json(f"{stem}.storage.json", _Storage) or _Storage()).data
        values = {
            value_key: value
            for value_key, text in saved.items()
            if (value := _decode_value(text)) not in (None, stored.get(value_key))
            and not (existing and history.is_unchanged(f"{key} {value_key}", text))
        }
        if not install and not values:
            history.unchanged.append(name)
            return

        enabled = (existing.enabled if existing else options.settings.enabled) and not header.needs_no_page
        details, warnings = [], []
        if install:
            details += [f"From {candidate.source}", *section_lines(describe(header))]
            warnings += (
                _replacement_warnings(existing, candidate) if existing else history.removal_warnings(key)
            )
            if header.needs_no_page:
                details.append("It runs without a page, which is not supported.")
            if header.first("storagename"):
                details.append(
                    "In ScriptCat it shared its values through @storageName. Here it gets its own copy."
                )
        if values:
            details.append(f"{counted(len(values), 'value')}: {listed([*values])}")
        if replaced := [value_key for value_key in values if value_key in stored]:
            warnings.append(f"It replaces the values that you have for {listed(replaced)}.")

        async def run() -> None:
            owner = script_id
            if install:
                overrides = {"enabled": enabled, "trusted": False, "edited": bool(options.selfMeta)}
                script = await app.installer.install(candidate, existing, self._cached, revision, **overrides)
                owner = self.owners[uuid] = script.id
            for value_key, value in values.items():
                with error_prefix(
                    f'The script is installed, but the value "{value_key}" and those after it were not saved'
                ):
                    app.values.put(ValueScope(owner), value_key, value)
            history.record(
                {f"script {owner}": candidate.code}
                | {f"script {owner} {value_key}": text for value_key, text in saved.items()}
            )

        title = (
            f"{name}, {on_or_off(enabled)}"
            if install
            else f'Values for your installed script "{candidate.name}"'
        )
        self._plan.add([PreviewEntry(title, details, warnings)], run)

    def _json(self, name: str, shape: type[M]) -> M | None:
        if name not in self._files:
            return None
        try:  # Unlike pydantic's parser, json.loads accepts the lone surrogates that JavaScript may store.
            return shape.model_validate(json.loads(self._files[name]))
        except (ValueError, RecursionError, ValidationError):
            self._plan.left_out.append(f"{name} is damaged, and is skipped.")
            return None


def _replacement_warnings(existing: Script, candidate: Candidate) -> list[str]:
    version = f" (version {existing.version})" if existing.version else ""
    more = added_access(stored_header(existing.header), candidate.header)
    return [
        f"It replaces the code of your installed script{version}, and gets its data and permissions.",
        *([EDITS_LOST] if existing.edited else []),
        *(["The script will no longer be trusted."] if existing.trusted else []),
        *([f"It asks for more: {'; '.join(more)}."] if more else []),
    ]


def _apply_overrides(code: str, overrides: dict[str, list[str] | None]) -> str:
    """Return the code with the header keys that the user had overridden in ScriptCat replaced."""
    block = header_block(code, "UserScript")
    *lines, last = block[0].split("\n")
    for key, values in overrides.items():
        if values is not None:
            lines = [line for line in lines if not re.match(rf"\s*//\s*@{re.escape(key)}(\s|$)", line, re.I)]
            lines += [" ".join(f"// @{key} {value}".split()) for value in values]
    return code[: block.start()] + "\n".join([*lines, last]) + code[block.end() :]


def _decode_value(stored: str) -> str | None:
    """Convert a value that ScriptCat stored to JSON text. Its first letter gives the type of the rest."""
    letter, payload = stored[:1], stored[1:]
    if letter in ("n", "b", "o"):
        try:
            return json.dumps(json.loads(payload), allow_nan=False)
        except (ValueError, RecursionError):
            pass
    return json.dumps(payload if letter == "s" else stored) if stored else None
