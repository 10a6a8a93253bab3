"""The servers as the user is shown them."""

from collections.abc import Mapping

from msgspec import Struct

from catagent.storage.servers import Server


class ToolSummary(Struct):
    name: str
    description: str
    mode: str


class Summary(Struct):
    id: str
    name: str
    url: str
    command: tuple[str, ...]
    cwd: str
    secretNames: tuple[str, ...]
    signedIn: bool
    enabled: bool
    problem: str
    tools: list[ToolSummary]


def summarise(servers: Mapping[str, Server]) -> list[Summary]:
    return [
        Summary(
            s.id,
            s.name,
            s.url,
            s.command,
            s.cwd,
            s.secret_names,
            s.signed_in,
            s.enabled,
            s.problem,
            [ToolSummary(tool.name, tool.description, s.modes.get(tool.name, "on")) for tool in s.tools],
        )
        for s in servers.values()
    ]
