"""Reads the MCP servers in the settings of other programs, such as VS Code, Cursor, Claude and Windsurf."""

# This module uses os.path, because an imported path can be any text. pathlib would drop a leading "./", and
# raise an error for a name that is too long.
# ruff: noqa: PTH110, PTH112, PTH117, PTH120

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jsonc
from pydantic import BaseModel, ConfigDict

from catagent.errors import HostError, invalid
from catagent.mcp.config import ServerConfig, expand_home, read_config
from catagent.mcp.variables import Resolver, fill_in
from catagent.util.forms import read_form

# The names that other programs use for each of our fields, in lower case and without "_" or "-".
_ALIASES = {
    "url": ("url", "serverurl", "httpurl", "baseurl"),
    "command": ("command",),
    "args": ("args",),
    "cwd": ("cwd", "workingdirectory", "workingdir", "workdir"),
    "env": ("env", "environment"),
    "headers": ("headers", "httpheaders"),
    "type": ("type", "transport", "transporttype"),
    "disabled": ("disabled",),
    "enabled": ("enabled", "enable", "active", "isactive"),
    "only_tools": ("includetools", "enabledtools", "allowedtools", "tools"),
    "tools_off": ("excludetools", "excludedtools", "disabledtools", "blockedtools", "deniedtools"),
}
_FIELD_BY_ALIAS = {name: field for field, names in _ALIASES.items() for name in names}
# Labels, timeouts and pre-approved permissions. They are safe to ignore, because a server never gets more
# access without them.
_IGNORED_SETTINGS = re.compile(
    r"id|name|title|description|icons?|version|dev|gallery|source|notes?|remarks?|comments?"
    r"|autoapprove|alwaysallow|trust|.*timeout.*|[$/].*"
)
_FENCED_BLOCK = re.compile(r"^[ \t]*(`{3,}|~{3,})[^\n]*\n(.*?)(?:\1|\Z)", re.M | re.S)
_SERVER_SECTIONS = ("mcpServers", "servers", "mcp.servers")
# VS Code's settings.json has its servers under "mcp". Its workspace and dev container files nest deeper.
_OUTER_SECTIONS = ("mcp", "settings", "customizations", "vscode")
_DOTTED_PATH = re.compile(r"\.\.?([/\\].*)?")
_FILE_NAME = re.compile(r"[^@:\s]+\.(py|[cm]?js|ts|sh|rb|php|jar|dll|json|ya?ml|toml|env|db|sqlite3?)", re.I)


@dataclass
class Imported:
    configs: list[ServerConfig]
    skipped: list[str]
    """The name of each entry that cannot be imported, with the reason."""


class _Entry(BaseModel):
    """An entry's settings, before their placeholders are resolved."""

    model_config = ConfigDict(str_strip_whitespace=True, coerce_numbers_to_str=True)

    url: str = ""
    command: str = ""
    args: list[str] = []
    cwd: str = ""
    headers: dict[str, str] = {}
    env: dict[str, str] = {}
    type: str = ""
    disabled: bool = False
    enabled: bool = True
    only_tools: list[str] | None = None
    tools_off: list[str] = []


def project_folder(file: Path) -> Path | None:
    """Return the folder that relative paths in a settings file are relative to.

    Return None for a program's global settings file, whose paths depend on whichever project is open.
    """
    folder = file.resolve().parent
    if folder.name.startswith("."):  # Such as .vscode/mcp.json or .cursor/mcp.json.
        folder = folder.parent
    home = Path.home().resolve()
    is_global = any(
        folder.is_relative_to(home / name) for name in (".config", ".codeium", "Library", "AppData")
    )
    return None if is_global or folder == home else folder


def read_settings(text: str, project: Path | None = None) -> Imported:
    """Parse the MCP servers in another program's JSON settings.

    A server with an unsupported setting gets a `problem`, and is therefore saved switched off.
    """
    document = _parse(text)
    # Claude Code keeps the settings of each project in its global file.
    projects = document.get("projects")
    parts = [(document, project)] + [
        (settings, Path(folder))
        for folder, settings in (projects.items() if isinstance(projects, dict) else ())
        if isinstance(settings, dict)
    ]
    entries = [(*named, part, folder) for part, folder in parts for named in _find_entries(part)]
    if not entries and _is_server_list(document):
        entries = [(name, entry, {}, project) for name, entry in document.items()]

    imported, names = Imported([], []), set()
    for name, entry, part, folder in entries:
        if name.startswith(("//", "$")) and not isinstance(entry, dict):
            continue  # A comment, or "$schema".
        try:
            if name.strip().casefold() in names:
                raise invalid("An earlier server in the JSON has the same name. Rename one of them.")
            config = _read_entry(name, entry, folder)
        except HostError as error:
            imported.skipped.append(f"{name}: {error.message}")
            continue
        config.disabled |= _is_excluded(name, part)
        imported.configs.append(config)
        names.add(config.name.casefold())
    if not (imported.configs or imported.skipped):
        raise invalid(
            'The JSON lists no servers. It should look like {"mcpServers": {"NAME": {"command": "…"}}}.'
        )
    return imported


def _parse(text: str) -> dict[str, Any]:
    text = text.removeprefix("\ufeff").replace("\xa0", " ").replace("\r\n", "\n").replace("\r", "\n")
    blocks = list(_FENCED_BLOCK.finditer(text))
    if block := next((each for each in blocks if '":' in each[2]), None):
        text = "\n" * text.count("\n", 0, block.start(2)) + block[2]
    if not text.strip():
        raise invalid("The text is empty, so it lists no servers.")
    # People often copy an entry without the braces around it.
    needs_braces = re.match(r'(?:\s|//.*\n|/\*[\s\S]*?\*/)*+"', text)
    try:
        document = jsonc.loads(f"{{{text}\n}}" if needs_braces else text.rstrip().rstrip(","))
    except json.JSONDecodeError as error:
        # The library removes comments before it parses, so the line may be further down in the original.
        start = error.doc.split("\n")[error.lineno - 1][: error.colno].strip()
        lines = enumerate(text.split("\n"), 1)
        number = next((n for n, line in lines if n >= error.lineno and start in line), error.lineno)
        advice = " Write each backslash twice." if "escape" in error.msg else ""
        raise invalid(
            f"The text is not valid JSON. Check line {number} column {error.colno}.{advice}"
        ) from None
    except (ValueError, RecursionError):
        raise invalid("The JSON is nested too deeply, or contains a number that is too long.") from None
    return document if isinstance(document, dict) else {}


def _find_entries(settings: dict[str, Any]) -> Iterator[tuple[str, object]]:
    for key, section in settings.items():
        if not isinstance(section, dict):
            continue
        if key in _SERVER_SECTIONS:
            yield from section.items()
        elif key in _OUTER_SECTIONS:
            nested = list(_find_entries(section))
            yield from nested or (section.items() if key == "mcp" and _is_server_list(section) else ())


def _is_server_list(section: dict[str, Any]) -> bool:
    """Whether the section maps names to servers, although no "mcpServers" key says so."""
    return any(
        isinstance(entry, dict)
        and any(_FIELD_BY_ALIAS.get(_alias(key)) in ("url", "command") for key in entry)
        for entry in section.values()
    )


def _alias(key: str) -> str:
    return re.sub("[_-]", "", key.lower())


def _is_excluded(name: str, document: dict[str, Any]) -> bool:
    """Check the separate lists in which Gemini CLI and Claude Code allow or disable servers."""
    settings = document | (document["mcp"] if isinstance(document.get("mcp"), dict) else {})
    lists = {key: value for key, value in settings.items() if isinstance(value, list)}
    excluded = ("excluded", "excludeMCPServers", "disabledMcpServers", "disabledMcpjsonServers")
    return any(name in lists.get(key, []) for key in excluded) or any(
        name not in lists.get(key, [name]) for key in ("allowed", "allowMCPServers")
    )


def _read_entry(name: str, entry: object, project: Path | None) -> ServerConfig:
    if not isinstance(entry, dict):
        raise invalid("A server's settings must be a JSON object.")
    fields: dict[str, Any] = {}
    labels, problems = {}, []
    for key, value in entry.items():
        alias = _alias(key)
        field = _FIELD_BY_ALIAS.get(alias)
        if value is None or _IGNORED_SETTINGS.fullmatch(alias):
            continue
        if field and field not in fields:
            fields[field], labels[field] = value, f'"{key}"'
        elif field == "tools_off" and isinstance(value, list) and isinstance(fields[field], list):
            fields[field] = fields[field] + value
        elif value not in ("", [], {}) and not (field and value == fields[field]):
            problems.append(f'Its setting "{key}" is not supported.')
    if isinstance(words := fields.get("command"), list) and words and "args" not in fields:
        fields |= {"command": words[0], "args": words[1:]}
    if isinstance(env := fields.get("env"), dict):
        fields["env"] = {
            k: json.dumps(v) if isinstance(v, bool) else v for k, v in env.items() if v is not None
        }

    form = read_form(_Entry, fields, labels)
    if not (form.url or form.command):
        raise invalid("Give either a URL or a command.")
    if form.only_tools and "*" in form.only_tools:
        form.only_tools = None
    if patterns := [
        tool for tool in (*(form.only_tools or ()), *form.tools_off) if re.search(r"[*?(]", tool)
    ]:
        problems.append(f'Tool patterns such as "{patterns[0]}" are not supported.')

    resolver = Resolver(project)
    if form.url:
        form.url = resolver.resolve(form.url)
        form.headers = {key: resolver.resolve(value) for key, value in form.headers.items()}
        form.env, form.cwd = {}, ""
    else:
        form.headers = {}
        problems += _resolve_paths(form, project, resolver)
    if resolver.unresolved:
        problems.append(
            f"No value was found for {', '.join(resolver.unresolved)}. "
            "Replace each with its value, or import the file from a shell in which the variable is set."
        )
    settings = form.model_dump() | {
        "name": name,
        "disabled": form.disabled or not form.enabled,
        "sse": form.type.lower() == "sse",
        "variables": resolver.values,
        "problem": " ".join([*problems, "Check its settings, then switch it on."]) if problems else "",
    }
    try:
        return read_config(settings)
    except HostError as error:  # A placeholder may be the cause, for example in place of a whole URL.
        raise invalid(" ".join([error.message, *problems])) from None


def _resolve_paths(form: _Entry, project: Path | None, resolver: Resolver) -> list[str]:
    """Expand a local server's paths and set its working folder. Return any problems, as sentences."""

    def expand(word: str) -> str:
        word = resolver.resolve(word)
        option, equals, value = word.partition("=")
        return option + equals + expand_home(value) if word.startswith("-") else expand_home(word)

    def actual(word: str) -> str:
        return fill_in(word, resolver.values)

    form.command, form.args = expand(form.command), [expand(word) for word in form.args]
    form.env = {name: expand(value) for name, value in form.env.items()}
    cwd, form.cwd = expand(form.cwd), ""
    if not os.path.isabs(actual(cwd)):
        words = [*form.args, *form.env.values()]
        if os.path.dirname(actual(form.command)) and not os.path.isabs(actual(form.command)):
            relative = form.command
        else:
            relative = next((word for word in words if _is_relative_path(actual(word), project)), "")
        if not (cwd or relative):
            return []
        if project is None:
            what = f'working folder "{cwd}"' if cwd else "command"
            return [
                f"Its {what} depends on a project's folder, so it needs a working folder with a full path."
            ]
        cwd = os.path.normpath(project / cwd)
    form.cwd = cwd
    return [] if os.path.isdir(cwd) else [f'Its working folder "{cwd}" does not exist.']


def _is_relative_path(word: str, project: Path | None) -> bool:
    path = word.partition("=")[2] if word.startswith("-") else word
    if not path or os.path.isabs(path):
        return False
    in_project = project is not None and os.path.exists(project / path)
    return in_project or bool(_DOTTED_PATH.fullmatch(path) or _FILE_NAME.fullmatch(path))
