"""Chooses the tools for a turn."""

from collections.abc import Sequence

from catagent.agent.context import RunContext
from catagent.agent.tokens import tool_tokens
from catagent.agent.tools import Tool, ToolGroup, Toolset
from catagent.tools.builtin import built_in_tools
from catagent.tools.earlier_results import EARLIER_RESULTS
from catagent.tools.mcp import mcp_tools
from catagent.tools.skills import skill_tools

MOST_LISTED_MCP_TOOLS = 32
MOST_LISTED_MCP_BYTES = 24_000
"""Past either limit, the model gets `find_tools` in place of the MCP tools themselves."""
TOO_MANY = (
    "The tools of your MCP servers would fill half of this model's context window, so they were left out."
)


def build_toolset(context: RunContext, script_tools: Sequence[Tool] = ()) -> Toolset:
    groups = [EARLIER_RESULTS, skill_tools(context), ToolGroup("script", script_tools)]
    wanted = context.conversation.settings.builtinTools
    if context.conversation.ephemeral or not wanted:
        return Toolset(groups)
    built_in, from_servers = built_in_tools(context.app), mcp_tools(context.app)
    if isinstance(wanted, list):
        return Toolset(
            [
                ToolGroup("built-in", [tool for tool in built_in if tool.spec.name in wanted]),
                ToolGroup("mcp", [tool for tool in from_servers.all if tool.spec.name in wanted]),
                *groups,
            ]
        )

    if from_servers.all:
        few = len(from_servers.all) <= MOST_LISTED_MCP_TOOLS and from_servers.size <= MOST_LISTED_MCP_BYTES
        if few and _fit(context, from_servers.all):
            groups.insert(0, ToolGroup("mcp", from_servers.all, by_default=True))
        elif _fit(context, from_servers.on_demand.tools):
            groups.insert(0, from_servers.on_demand)
        else:
            groups.insert(0, ToolGroup("mcp", warning=TOO_MANY))
    return Toolset(
        [ToolGroup("built-in", built_in if _fit(context, built_in) else (), by_default=True), *groups]
    )


def _fit(context: RunContext, tools: Sequence[Tool]) -> bool:
    """Tools that nobody asked for may take up to half of the model's context window."""
    return tool_tokens([tool.spec for tool in tools]) <= context.profile.window // 2
