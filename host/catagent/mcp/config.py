"""An MCP server as people write it down, in our forms or in another program's `mcpServers` JSON."""

import json
import re
import shlex
import sys
from typing import Self

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError, model_validator

from catagent.errors import error_prefix, invalid
from catagent.net.addresses import host_of, is_url


class ServerConfig(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True, coerce_numbers_to_str=True)

    name: str = Field(min_length=1, max_length=100)
    url: str = Field("", validation_alias=AliasChoices("url", "serverUrl", "httpUrl"))
    command: str = ""
    args: list[str] = []
    headers: dict[str, str] | None = None
    """Like `env`, None keeps what is saved."""
    env: dict[str, str] | None = None
    type: str = ""
    disabled: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.url) == bool(self.command):
            raise invalid("Give either a URL or a command.", field="where")
        if self.url and not (is_url(self.url) and host_of(self.url)):
            raise invalid("The URL must start with http:// or https://.", field="where")
        if self.type.lower() == "sse":
            raise invalid(
                "The old SSE transport is not supported. Give its Streamable HTTP address.", field="where"
            )
        for name, value in (self.headers or {}).items():
            if not re.fullmatch(r"[\w-]+", name, re.A) or not re.fullmatch(r"[ -~]*", value):
                raise invalid(
                    f'The header "{name}" has a character that HTTP does not allow.', field="secrets"
                )
        if re.search(r"\0", "".join([self.command, *self.args, *map("".join, (self.env or {}).items())])):
            raise invalid("A command and its environment cannot hold a NUL character.", field="where")
        return self


def read_config(given: object) -> ServerConfig:
    try:
        return ServerConfig.model_validate(given)
    except ValidationError as error:  # Its own text would quote the input, which may be a key.
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise invalid(f"`{place}`: {first['msg']}.", field=place.partition(".")[0]) from None


def read_typed(name: str, where: str, secrets: str) -> ServerConfig:
    """`where` is a URL or a command line. `secrets` has a line for each header or variable."""
    where = where.strip()
    remote = is_url(where)
    lines = [line.partition(":" if remote else "=") for line in secrets.splitlines() if line.strip()]
    if not all(mark for _, mark, _ in lines):
        raise invalid(f"Write each line as {'Name: value' if remote else 'NAME=value'}.", field="secrets")
    values = {key: value for key, _, value in lines} or None
    if remote:
        return read_config({"name": name, "url": where, "headers": values})
    try:
        command, *args = shlex.split(where.replace("\\", "\\\\") if sys.platform == "win32" else where)
    except ValueError:
        raise invalid("Give a URL or a command, with its quotes closed.", field="where") from None
    return read_config({"name": name, "command": command, "args": args, "env": values})


def read_pasted(text: str) -> list[ServerConfig]:
    text = text.removeprefix("\ufeff").replace("\xa0", " ").strip().rstrip(",")
    try:  # People often copy an entry without the braces around it.
        document = json.loads(f"{{{text}}}" if text.startswith('"') else text)
    except (json.JSONDecodeError, RecursionError) as error:
        raise invalid(f"It is not valid JSON: {error}.") from None
    servers = isinstance(document, dict) and document.get("mcpServers", document.get("servers", document))
    if not servers or not isinstance(servers, dict) or not all(isinstance(s, dict) for s in servers.values()):
        raise invalid('It lists no servers. It should look like {"mcpServers": {"NAME": {"command": "…"}}}.')
    forms = []
    for name, entry in servers.items():
        with error_prefix(name):
            forms.append(read_config({**entry, "name": name}))
    return forms
