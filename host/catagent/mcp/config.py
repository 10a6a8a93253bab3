"""An MCP server's settings as people write them, in our forms or in another program's JSON."""

# Imported paths are any text. pathlib would drop a leading "./", and raise for a name that is too long.
# ruff: noqa: PTH110, PTH112, PTH117, PTH120

import json
import os
import re
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from catagent.errors import error_prefix, invalid
from catagent.net.addresses import host_of, is_url
from catagent.storage.servers import Server
from catagent.util.forms import read_form

# Each of our fields, with the names that other programs use for it, in lower case and without "_" or "-".
_NAMES = {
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
_FIELDS = {name: field for field, names in _NAMES.items() for name in names}
# Labels, timeouts and permissions granted in advance. Leaving these out never lets a server do more.
_HARMLESS = re.compile(
    r"id|name|title|description|icons?|version|gallery|source|notes?|comments?|autoapprove|alwaysallow|trust"
    r"|.*timeout.*|[$/].*"
)
_PLACEHOLDER = re.compile(r"\$\{[^}]*\}|\{(env|file):[^}]*\}")
_DOTTED_PATH = re.compile(r"\.\.?([/\\].*)?")
_FILE_NAME = re.compile(r"[^@:\s]+\.(py|[cm]?js|ts|sh|rb|php|jar|dll|json|ya?ml|toml|env|db|sqlite3?)", re.I)


class ServerConfig(BaseModel):
    """A field that is left out keeps its saved value."""

    model_config = ConfigDict(str_strip_whitespace=True, coerce_numbers_to_str=True)

    name: str = Field(min_length=1, max_length=100)
    url: str = ""
    command: str = ""
    args: list[str] = []
    cwd: str | None = None
    headers: dict[str, str] | None = None
    """Like `env`, these are added to the saved ones."""
    env: dict[str, str] | None = None
    forget: list[str] = []
    """The names of saved headers or variables to delete."""
    disabled: bool = False
    problem: str = ""
    """Why an imported server has to stay switched off until the user has looked at it."""
    only_tools: list[str] | None = None
    tools_off: list[str] = []

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.url and self.command:
            raise invalid("Give either a URL or a command.", field="where")
        if self.url and not (is_url(self.url) and host_of(self.url)):
            raise invalid("The URL must start with http:// or https://.", field="where")
        for name, value in (self.headers or {}).items():
            if not re.fullmatch(r"[\w-]+", name, re.A) or not re.fullmatch(r"[ -~]*", value):
                raise invalid("A header has a character that HTTP does not allow.", field="secrets")
        if any(not name or "=" in name for name in self.env or {}):
            raise invalid('A variable needs a name without "=".', field="secrets")
        if "\0" in "".join(
            [self.command, *self.args, self.cwd or "", *map("".join, (self.env or {}).items())]
        ):
            raise invalid("A command and its environment cannot contain a NUL character.", field="where")
        return self


def read_config(given: object) -> ServerConfig:
    return read_form(ServerConfig, given, {"name": "the name"})


def expand_home(path: str) -> str:
    return f"{Path.home()}{path[1:]}" if re.match(r"~($|[/\\])", path) else path


def read_pairs(lines: Iterable[str], *, remote: bool) -> dict[str, str]:
    """Headers for a remote server, or variables for a local one."""
    pairs = [line.partition(":" if remote else "=") for line in lines if line.strip()]
    if not all(mark for _, mark, _ in pairs):
        rule = 'Write each header as "Name: value".' if remote else "Write each variable as NAME=value."
        raise invalid(rule, field="secrets")
    return {name.strip(): value for name, _, value in pairs}


def read_options_form(
    old: Server | None, name: str | None, where: str | None, cwd: str | None, secrets: str, forget: list[str]
) -> ServerConfig:
    """The options page's form. `where` is a URL or a command line. None stands for an unedited field."""
    given: dict[str, object] = {"name": old.name if old and name is None else name or "", "forget": forget}
    remote = bool(old and old.url) if where is None else is_url(where.strip())
    if where is not None and remote:
        given["url"] = where
    elif where is not None:
        try:
            command, *args = shlex.split(where.replace("\\", "\\\\") if sys.platform == "win32" else where)
        except ValueError:
            raise invalid("Give a URL or a command, with its quotes closed.", field="where") from None
        given |= {"command": command, "args": args}
    given["cwd"] = cwd and expand_home(cwd.strip())
    given["headers" if remote else "env"] = read_pairs(secrets.splitlines(), remote=remote)
    return read_config(given)


class _Imported(ServerConfig):
    type: str = ""
    enabled: bool = True


def project_folder(file: Path) -> Path | None:
    """The folder that a settings file's relative paths start from.

    None for a program's global settings, where they start from whichever project is open.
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
    """A server with a setting that cannot be honoured gets a `problem`, and so is saved switched off."""
    text = text.removeprefix("\ufeff").replace("\xa0", " ").strip().rstrip(",")
    try:  # People often copy an entry without the braces around it.
        document = json.loads(f"{{{text}}}" if text.startswith('"') else text)
    except (ValueError, RecursionError) as error:
        raise invalid(f"It is not valid JSON: {error}.") from None
    sections = ("mcpServers", "servers", "mcp")
    servers = isinstance(document, dict) and next((document[s] for s in sections if s in document), document)
    if not servers or not isinstance(servers, dict) or not all(isinstance(s, dict) for s in servers.values()):
        raise invalid('It lists no servers. It should look like {"mcpServers": {"NAME": {"command": "…"}}}.')
    if len({name.strip().casefold() for name in servers}) < len(servers):
        raise invalid("Two of its servers have the same name.")
    forms = []
    for name, entry in servers.items():
        with error_prefix(name):
            forms.append(_read_entry(name, entry, project))
        forms[-1].disabled |= _is_excluded(name, document)
    return forms


def _is_excluded(name: str, document: dict[str, Any]) -> bool:
    """Gemini CLI and Claude Code switch servers off in lists beside the servers."""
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
        plain_key = re.sub("[_-]", "", key.lower())
        field = _FIELDS.get(plain_key)
        if value is None or _HARMLESS.fullmatch(plain_key):
            continue
        if field and field not in fields:
            fields[field], labels[field] = value, f'"{key}"'
        elif field == "tools_off" and isinstance(value, list) and isinstance(fields[field], list):
            fields[field] = fields[field] + value
        elif value not in ("", [], {}) and not (field and value == fields[field]):
            problems.append(f'Its setting "{key}" is not supported.')
    if isinstance(words := fields.get("command"), list) and words and "args" not in fields:
        fields |= {"command": words[0], "args": words[1:]}

    form = read_form(_Imported, fields, labels)
    if not (form.url or form.command):
        raise invalid("Give either a URL or a command.")
    if form.type.lower() == "sse":
        raise invalid("The old SSE transport is not supported. Give its Streamable HTTP address.")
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
        problems.append(f"It uses {placeholder[0]}, which has to be replaced by its value.")
    if problems:
        form.problem = " ".join([*problems, "Check its settings, then switch it on."])
    form.disabled |= not form.enabled
    return read_config(form.model_dump())


def _resolve_paths(form: ServerConfig, project: Path | None) -> list[str]:
    """Expand the paths of a local server and set its working folder. Returns the problems."""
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
