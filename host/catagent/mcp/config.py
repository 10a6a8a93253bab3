"""Validates MCP server settings from the options page, the command line or an import."""

import re
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, model_validator

from catagent.errors import invalid
from catagent.mcp.variables import fill_in
from catagent.net.addresses import host_of, is_url
from catagent.storage.servers import Server
from catagent.util.forms import read_form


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
    sse: bool = False
    variables: dict[str, str] = {}
    """The values that an import took from the environment, by their placeholders in the other fields."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.url and self.command:
            raise invalid("Give either a URL or a command.", field="where")
        url = fill_in(self.url, self.variables)
        if url and not (is_url(url) and host_of(url)):
            raise invalid("The URL must start with http:// or https://.", field="where")
        try:
            _ = urlsplit(url).port
        except ValueError:
            raise invalid("The URL's port must be a number from 0 to 65535.", field="where") from None
        for name, value in (self.headers or {}).items():
            if not re.fullmatch(r"[\w-]+", name, re.A) or not re.fullmatch(
                r"[ -~]*", fill_in(value, self.variables)
            ):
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
