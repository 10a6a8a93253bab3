"""The tools of MCP servers. They are listed from stored copies, so that no turn waits for a server."""

import hashlib
import re
from collections.abc import Mapping
from functools import lru_cache, partial
from typing import NamedTuple

import msgspec

from catagent import limits
from catagent.agent.context import RunContext
from catagent.agent.tools import Arguments, OrderKey, Tool, ToolGroup
from catagent.app import App
from catagent.errors import HostError, error_prefix
from catagent.permissions import questions
from catagent.permissions.data_flow import Outgoing
from catagent.storage.servers import TOPIC, Server, ServerStore, ServerTool
from catagent.tools.overflow import limit_result
from catagent.tools.tool_search import searchable
from catagent.types.messages import ToolSpec
from catagent.types.results import Result
from catagent.util import jsontext, new_id
from catagent.util.aio import tool_timeout

NAME_CHARACTERS = 64
_URL_ARGUMENT = re.compile(r'" *(?P<url>(?P<origin>https?://[^\s/?#"\\]+)[^\s"\\]*) *"', re.I)
"""A JSON string that consists of a URL."""


def tool_names(servers: Mapping[str, Server]) -> dict[str, tuple[Server, ServerTool]]:
    """The names that models see. Long, non-ASCII or duplicate names get a hash suffix."""
    named: dict[str, tuple[Server, ServerTool]] = {}
    for server in servers.values():
        for tool in server.tools:
            name = f"mcp_{re.sub('[^a-z0-9]', '_', server.name.lower())}_{tool.name}"
            fitted = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:NAME_CHARACTERS]
            if fitted != name or name in named:
                suffix = hashlib.sha256(f"{server.name}\0{tool.name}".encode()).hexdigest()[:8]
                name = f"{fitted[: NAME_CHARACTERS - len(suffix) - 1]}_{suffix}"
            named[name] = (server, tool)
    return named


class McpTools(NamedTuple):
    all: list[Tool]
    size: int
    """The bytes that their definitions would add to each request."""
    on_demand: ToolGroup


def mcp_tools(app: App) -> McpTools:
    tools = _tools(app.servers.store, app.changes.revision(TOPIC))
    app.servers.refresh_due()
    return tools


@lru_cache(1)
def _tools(store: ServerStore, revision: int) -> McpTools:
    """Cached until a server changes."""
    by_server: dict[str, list[Tool]] = {}
    for name, (server, tool) in tool_names(store.all()).items():
        if server.enabled and not server.problem and server.modes.get(tool.name) != "off":
            spec, order_key = (
                ToolSpec(name, tool.description, tool.schema),
                partial(_order_key, server.id, tool.read_only),
            )
            by_server.setdefault(server.name, []).append(
                Tool(spec, partial(_run, server.id, tool.name), order_key, short_name=tool.name)
            )
    tools = [tool for tools in by_server.values() for tool in tools]
    return McpTools(tools, len(msgspec.json.encode([tool.spec for tool in tools])), searchable(by_server))


def _order_key(server_id: str, read_only: bool, arguments: Arguments) -> OrderKey:
    return ("mcp", server_id, new_id()) if read_only else ("mcp", server_id)


async def _run(server_id: str, tool: str, context: RunContext, arguments: Arguments) -> Result:
    asked_about = _enabled_server(context, server_id, tool)
    await _require_permission(context, asked_about, tool, arguments)
    server = _enabled_server(context, server_id, tool)  # A question may have been open for minutes.
    if server.updatetime != asked_about.updatetime:
        raise HostError("cancelled", "The server's settings were changed meanwhile. Try again.")

    async def call() -> object:
        context.flow.add_sources([_source_name(server)])  # An error message can hold data too.
        with error_prefix(f'MCP server "{server.name}"'):
            async with tool_timeout(limits.TOOL_SECONDS, "The call"):
                result = await context.app.servers.call(server, tool, arguments)
        context.flow.add_links(result.content)
        return result

    return await limit_result(context, call())


def _enabled_server(context: RunContext, server_id: str, tool: str) -> Server:
    server = context.app.servers.store.get(server_id)
    if not server.enabled or server.modes.get(tool) == "off":
        raise HostError("permission_denied", "The user has switched this tool off.")
    return server


async def _require_permission(context: RunContext, server: Server, tool: str, arguments: Arguments) -> None:
    guard, actor = context.app.guard, context.actor
    shown = "\n".join(f"{name}: {jsontext.encode(value)}" for name, value in arguments.items()) or "None"
    read_only = any(each.name == tool and each.read_only for each in server.tools)
    first_use = (
        questions.mcp_reading(server.id, server.name)
        if read_only
        else questions.mcp_tool(server.id, server.name, tool, shown)
    )
    # A remote server is a site like any other. A local one gets the data on this computer.
    transfers = (
        guard.transfers(actor, _source_name(server), Outgoing(shown)) if server.url and arguments else []
    )
    if server.modes.get(tool) == "ask" and guard.verdict(actor, first_use) is not False:
        await guard.require(actor, questions.mcp_call(new_id(), server.name, tool, shown))
    elif not (read_only and actor.is_user):
        await guard.require(actor, first_use)
    await guard.require(actor, *transfers)
    # A tool that is given a URL will probably request it.
    for found in _URL_ARGUMENT.finditer(shown):
        await guard.require(
            actor, *guard.transfers(actor, found["origin"], Outgoing(found["url"], is_url=True))
        )
    context.flow.add_composed(shown)


def _source_name(server: Server) -> str:
    return f"the MCP server “{server.name}”"
