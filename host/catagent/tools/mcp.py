"""The tools of MCP servers, offered from their stored lists so that no turn waits for a server."""

import hashlib
import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from catagent import limits
from catagent.agent.tools import Lane, Result, Tool, ToolGroup
from catagent.errors import HostError, error_prefix
from catagent.mcp.servers import Servers
from catagent.permissions import questions
from catagent.permissions.dialogs import Section
from catagent.storage.servers import Server, ServerTool
from catagent.tools.overflow import within_bounds
from catagent.tools.scene import Scene
from catagent.types.messages import ToolSpec
from catagent.util import jsontext, new_id
from catagent.util.aio import tool_timeout

NAME_CHARACTERS = 64


def tool_names(servers: Mapping[str, Server]) -> dict[str, tuple[Server, ServerTool]]:
    """As models see them. One that does not fit, or that an older server has, ends in a hash."""
    named: dict[str, tuple[Server, ServerTool]] = {}
    for server in servers.values():
        for tool in server.tools:
            name = f"mcp_{re.sub('[^a-z0-9]', '_', server.name.lower())}_{tool.name}"
            fitted = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:NAME_CHARACTERS]
            if fitted != name or name in named:
                mark = hashlib.sha256(f"{server.name}\0{tool.name}".encode()).hexdigest()[:8]
                name = f"{fitted[: NAME_CHARACTERS - len(mark) - 1]}_{mark}"
            named[name] = (server, tool)
    return named


class McpTools:
    def __init__(self, servers: Servers) -> None:
        self._servers = servers
        self._source: object = None
        self._offered: list[tuple[ToolSpec, Server, ServerTool]] = []

    def kit(self, scene: Scene) -> ToolGroup:
        servers = self._servers.store.all()
        if not servers or scene.root.ephemeral or not scene.root.settings.builtinTools:
            return ToolGroup()
        self._servers.refresh_due()
        if servers is not self._source:
            self._source = servers
            self._offered = [
                (ToolSpec(name, tool.description, tool.schema), server, tool)
                for name, (server, tool) in tool_names(servers).items()
                if server.enabled and not server.problem and server.modes.get(tool.name) != "off"
            ]
        tools = [
            Tool(
                spec,
                partial(self._run, scene, server.id, tool.name),
                partial(_lane, server.id, tool.read_only),
            )
            for spec, server, tool in self._offered
            if scene.wants(spec.name)
        ]
        return ToolGroup(tools, unasked=scene.root.settings.builtinTools is True)

    async def _run(self, scene: Scene, server_id: str, tool: str, arguments: dict[str, Any]) -> Result:
        server, guard = self._servers.store.get(server_id), scene.services.guard
        if not server.enabled or server.modes.get(tool) == "off":
            raise HostError("permission_denied", "The user has switched this tool off.")
        if scene.actor.script:
            await guard.require(scene.actor, questions.mcp_server(server.id, server.name))
        if server.modes.get(tool) == "ask":
            shown = Section(
                "With", [f"{name}: {jsontext.encode(value)}" for name, value in arguments.items()]
            )
            wish = f"run {tool} of “{server.name}”"
            await guard.require(scene.actor, questions.confirmation(new_id(), wish, "Run it", [shown]))

        async def call() -> object:
            with error_prefix(f'MCP server "{server.name}"'):
                async with tool_timeout(limits.TOOL_SECONDS, "The call"):
                    return await self._servers.call(server, tool, arguments)

        return await within_bounds(scene, call())


def _lane(server_id: str, read_only: bool, arguments: dict[str, Any]) -> Lane:
    return ("mcp", server_id, new_id()) if read_only else ("mcp", server_id)
