"""Chooses the tools for a turn."""

from collections.abc import Sequence

from catagent.agent.context import RunContext
from catagent.agent.tokens import tools_fit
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
        groups.insert(0, _following_changes(_mcp_group(context)))
    return Toolset(
        [ToolGroup("built-in", built_in if _fit(context, built_in) else (), by_default=True), *groups]
    )


def _mcp_group(context: RunContext) -> ToolGroup:
    tools = mcp_tools(context.app)
    if (
        len(tools.all) <= MOST_LISTED_MCP_TOOLS
        and tools.size <= MOST_LISTED_MCP_BYTES
        and _fit(context, tools.all)
    ):
        return ToolGroup("mcp", tools.all)
    return tools.on_demand if _fit(context, tools.on_demand.tools) else ToolGroup("mcp", warning=TOO_MANY)


def _following_changes(first: ToolGroup) -> ToolGroup:
    """Look the tools up for each round, because calling one tool can make a server add others."""

    def current(context: RunContext) -> list[Tool]:
        group = _mcp_group(context)
        return [*group.tools, *group.current_tools(context)]

    def find_unlisted(context: RunContext, name: str) -> Tool | None:
        # A tool that was switched off during the turn is still found, and then says so itself.
        earlier = (tool for tool in first.tools if tool.spec.name == name)
        return _mcp_group(context).find_unlisted(context, name) or next(earlier, None)

    return ToolGroup("mcp", current_tools=current, find_unlisted=find_unlisted, warning=first.warning)


def _fit(context: RunContext, tools: Sequence[Tool]) -> bool:
    return tools_fit([tool.spec for tool in tools], context.profile.window)
