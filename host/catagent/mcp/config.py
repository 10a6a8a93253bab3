"""Validates MCP server settings from the options page, the command line or another program's JSON."""

# This module uses os.path, because an imported path can be any text. pathlib would drop a leading "./", and
# raise an error for a name that is too long.
# ruff: noqa: PTH110, PTH112, PTH117, PTH120

import json
import os
import re
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, model_validator

from catagent.errors import error_prefix, invalid
from catagent.net.addresses import host_of, is_url
from catagent.storage.servers import Server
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
    r"id|name|title|description|icons?|version|gallery|source|notes?|comments?|autoapprove|alwaysallow|trust"
    r"|.*timeout.*|[$/].*"
)
_PLACEHOLDER = re.compile(r"\$\{[^}]*\}|\{(env|file):[^}]*\}")
_DOTTED_PATH = re.compile(r"\.\.?([/\\].*)?")
_FILE_NAME = re.compile(r"[^@:\s]+\.(py|[cm]?js|ts|sh|rb|php|jar|dll|json|ya?ml|toml|env|db|sqlite3?)", re.I)


class ServerConfig(BaseModel):
    """A new server, or an edit to an existing one. A field that is left out keeps its saved value."""

    model_config = ConfigDict(str_strip_whitespace=True, coerce_numbers_to_str=True)

    name: str = Field(min_length=1, max_length=100)
    url: str = ""
    command: str = ""
    args: list[str] = []
    cwd: str | None = None
    headers: dict[str, str] | None = None
    """Headers and `env` variables are added to the saved ones instead of replacing them all."""
    env: dict[str, str] | None = None
    forget: list[str] = []
    """The names of saved headers or variables to delete."""
    disabled: bool = False
    problem: str = ""
    """Why an imported server must stay switched off until the user has checked its settings."""
    only_tools: list[str] | None = None
    tools_off: list[str] = []

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.url and self.command:
            raise invalid("Give either a URL or a command.", field="where")
        if self.url and not (is_url(self.url) and host_of(self.url)):
            raise invalid("The URL must start with http:// or https://.", field="where")
        try:
            _ = urlsplit(self.url).port
        except ValueError:
            raise invalid("The URL's port must be a number from 0 to 65535.", field="where") from None
        for name, value in (self.headers or {}).items():
            if not re.fullmatch(r"[\w-]+", name, re.A) or not re.fullmatch(r"[ -~]*", value):
                raise invalid(
                    "A header contains a character that HTTP does not allow. Use only printable ASCII.",
                    field="secrets",
                )
        if any(not name or "=" in name for name in self.env or {}):
            raise invalid('Each variable needs a name, and the name cannot contain "=".', field="secrets")
        if "\0" in "".join(
            [self.command, *self.args, self.cwd or "", *map("".join, (self.env or {}).items())]
        ):
            raise invalid("A command and its environment cannot contain a NUL character.", field="where")
        return self


def read_config(fields: object) -> ServerConfig:
    return read_form(ServerConfig, fields, {"name": "the name"})


def expand_home(path: str) -> str:
    return f"{Path.home()}{path[1:]}" if re.match(r"~($|[/\\])", path) else path


def read_pairs(lines: Iterable[str], *, remote: bool) -> dict[str, str]:
    """Parse "Name: value" headers for a remote server, or NAME=value variables for a local one."""
    pairs = [line.partition(":" if remote else "=") for line in lines if line.strip()]
    if not all(separator for _, separator, _ in pairs):
        rule = 'Write each header as "Name: value".' if remote else "Write each variable as NAME=value."
        raise invalid(rule, field="secrets")
    return {name.strip(): value for name, _, value in pairs}


def read_options_form(
    old: Server | None, name: str | None, where: str | None, cwd: str | None, secrets: str, forget: list[str]
) -> ServerConfig:
    """Validate the options page's form. `where` is a URL or a command line. Unedited fields are None."""
    fields: dict[str, object] = {"name": old.name if old and name is None else name or "", "forget": forget}
    remote = bool(old and old.url) if where is None else is_url(where.strip())
    if where is not None and remote:
        fields["url"] = where
    elif where is not None:
        try:
            command, *args = shlex.split(where.replace("\\", "\\\\") if sys.platform == "win32" else where)
        except ValueError:
            raise invalid(
                "Enter a URL or a command, and close every quotation mark.", field="where"
            ) from None
        fields |= {"command": command, "args": args}
    fields["cwd"] = cwd and expand_home(cwd.strip())
    fields["headers" if remote else "env"] = read_pairs(secrets.splitlines(), remote=remote)
    return read_config(fields)


class _ImportedConfig(ServerConfig):
    type: str = ""
    enabled: bool = True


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


def read_pasted(text: str, project: Path | None = None) -> list[ServerConfig]:
    """Parse the MCP servers in another program's JSON settings.

    A server with an unsupported setting gets a `problem`, and is therefore saved switched off.
    """
    text = text.removeprefix("\ufeff").replace("\xa0", " ").strip().rstrip(",")
    try:  # People often copy an entry without the braces around it.
        document = json.loads(f"{{{text}}}" if text.startswith('"') else text)
    except json.JSONDecodeError as error:
        raise invalid(
            f"The text is not valid JSON. Check line {error.lineno} column {error.colno}."
        ) from None
    except (ValueError, RecursionError):
        raise invalid("The JSON is nested too deeply, or contains a number that is too long.") from None
    sections = ("mcpServers", "servers", "mcp")
    servers = isinstance(document, dict) and next((document[s] for s in sections if s in document), document)
    if not servers or not isinstance(servers, dict) or not all(isinstance(s, dict) for s in servers.values()):
        raise invalid(
            'The JSON lists no servers. It should look like {"mcpServers": {"NAME": {"command": "…"}}}.'
        )
    if len({name.strip().casefold() for name in servers}) < len(servers):
        raise invalid("Two servers in the JSON have the same name. Rename one of them.")
    forms = []
    for name, entry in servers.items():
        with error_prefix(name):
            forms.append(_read_entry(name, entry, project))
        forms[-1].disabled |= _is_excluded(name, document)
    return forms


def _is_excluded(name: str, document: dict[str, Any]) -> bool:
    """Check the separate lists in which Gemini CLI and Claude Code allow or disable servers."""
    settings = document | (document["mcp"] if isinstance(document.get("mcp"), dict) else {})
    lists = {key: value for key, value in settings.items() if isinstance(value, list)}
    excluded = ("excluded", "excludeMCPServers", "disabledMcpServers", "disabledMcpjsonServers")
    return any(name in lists.get(key, []) for key in excluded) or any(
        name not in lists.get(key, [name]) for key in ("allowed", "allowMCPServers")
    )


def _read_entry(name: str, entry: dict[str, Any], project: Path | None) -> ServerConfig:
    fields: dict[str, Any] = {"name": name}
    labels, problems = {"name": "the name"}, []
    for key, value in entry.items():
        alias = re.sub("[_-]", "", key.lower())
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

    form = read_form(_ImportedConfig, fields, labels)
    if not (form.url or form.command):
        raise invalid("Give either a URL or a command.")
    if form.type.lower() == "sse":
        raise invalid("The old SSE transport is not supported. Use the server's Streamable HTTP address.")
    if form.only_tools and "*" in form.only_tools:
        form.only_tools = None
    if patterns := [
        tool for tool in (*(form.only_tools or ()), *form.tools_off) if re.search(r"[*?(]", tool)
    ]:
        problems.append(f'Tool patterns such as "{patterns[0]}" are not supported.')
    if form.url:
        form.env = form.cwd = None
    else:
        form.headers = None
        problems += _resolve_paths(form, project)
    values = [form.url, form.command, *form.args, form.cwd or "", *(form.headers or form.env or {}).values()]
    if placeholder := next(filter(None, map(_PLACEHOLDER.search, values)), None):
        problems.append(f"It uses {placeholder[0]}, a placeholder that you must replace with its value.")
    if problems:
        form.problem = " ".join([*problems, "Check its settings, then switch it on."])
    form.disabled |= not form.enabled
    return read_config(form.model_dump())


def _resolve_paths(form: ServerConfig, project: Path | None) -> list[str]:
    """Expand a local server's paths and set its working folder. Return any problems, as sentences."""
    folders = {"${userHome}": Path.home(), "${workspaceFolder}": project, "${workspaceRoot}": project}

    def expand(word: str) -> str:
        for placeholder, folder in folders.items():
            word = word.replace(placeholder, str(folder or placeholder))
        return expand_home(word)

    form.command, form.args = expand(form.command), [expand(word) for word in form.args]
    form.env = {name: expand(value) for name, value in (form.env or {}).items()}
    cwd, form.cwd = expand(form.cwd or ""), ""
    if not os.path.isabs(cwd):
        words = [*form.args, *form.env.values()]
        if os.path.dirname(form.command) and not os.path.isabs(form.command):
            relative = form.command
        else:
            relative = next((word for word in words if _is_relative_path(word, project)), "")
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
