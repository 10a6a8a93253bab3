"""Chooses the tools for a turn."""

from collections.abc import Sequence

from catagent.agent.context import RunContext
from catagent.agent.tokens import tool_tokens
from catagent.agent.tools import Tool, ToolGroup, Toolset
from catagent.tools.builtin import built_in_tools
from catagent.tools.mcp import mcp_tools
from catagent.tools.skills import skill_tools

TOO_MANY = (
    "The tools of your MCP servers would fill half of this model's context window, so they were left out."
)


def build_toolset(context: RunContext, script_tools: Sequence[Tool] = ()) -> Toolset:
    groups = [skill_tools(context), ToolGroup("script", script_tools)]
    if context.conversation.ephemeral or not context.conversation.settings.builtinTools:
        return Toolset(groups)
    built_in = _select(context, ToolGroup("built-in", built_in_tools(context.app)))
    from_servers = _select(context, ToolGroup("mcp", mcp_tools(context.app)), TOO_MANY)
    return Toolset([built_in, from_servers, *groups])


def _select(context: RunContext, group: ToolGroup, warning: str = "") -> ToolGroup:
    """Keep the tools that `builtinTools` names. By default keep all, unless they fill half the window."""
    wanted = context.conversation.settings.builtinTools
    if isinstance(wanted, list):
        return ToolGroup(group.source, [tool for tool in group.tools if tool.spec.name in wanted])
    if group.tools and tool_tokens([tool.spec for tool in group.tools]) > context.profile.window // 2:
        return ToolGroup(group.source, warning=warning)
    return ToolGroup(group.source, group.tools, by_default=True)
