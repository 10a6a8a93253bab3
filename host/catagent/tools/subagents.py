"""The `agent` tool, which runs a turn in a temporary conversation of its own."""

import asyncio
from dataclasses import replace
from typing import Annotated, Literal

from msgspec import Meta, Struct

from catagent import limits
from catagent.agent.context import RunContext
from catagent.agent.tools import Toolset
from catagent.agent.turn import SYSTEM_PROMPT, Prompt, Turn
from catagent.errors import error_prefix
from catagent.types.messages import text_of
from catagent.util.aio import tool_timeout

_COMMON = {
    *("web_fetch", "get_tab_content", "list_tabs", "open_tab", "close_tab"),
    *("opfs_write", "opfs_read", "opfs_list", "opfs_delete"),
    *("create_task", "update_task", "list_tasks"),
}
_SPECIALISTS = {
    "researcher": _COMMON | {"web_search"},
    "page_operator": _COMMON | {"activate_tab", "execute_script"},
}
_NOT_FOR_SUBAGENTS = {"agent", "ask_user"}
ROLE = "Another agent has given you one job. It sees only your last message, so put all that it needs there."


class Job(Struct):
    prompt: Annotated[str, Meta(description="The whole job: it sees nothing else")]
    description: Annotated[str, Meta(description="A short label")] | None = None
    type: Literal["general", "researcher", "page_operator"] = "general"
    tab_id: int | None = None


async def delegate(context: RunContext, args: Job) -> object:
    inherited = context.conversation.settings
    settings = {
        "model": inherited.model,
        "system": f"{SYSTEM_PROMPT}\n\n{ROLE}"
        + ("" if args.tab_id is None else f" Work in tab {args.tab_id}."),
        "maxIterations": inherited.maxIterations,
        "cache": inherited.cache,
        "skills": inherited.skills,
    }
    conversation = context.app.conversations_for(context.actor).create(
        context.actor.owner, None, settings, ephemeral=True
    )
    own_context = RunContext(context.app, context.actor, conversation, parent=context)
    turn = Turn(
        own_context,
        Prompt(content=args.prompt),
        _tools_for(args.type, context.tools),
        label=args.description or "",
    )
    with error_prefix("The sub-agent failed"):
        async with tool_timeout(limits.SUBAGENT_SECONDS, "It"):
            # A turn converts its cancellation into an error. It gets its own task so that ours still ends.
            task = asyncio.create_task(turn.run())
            try:
                reply = await asyncio.shield(task)
            finally:
                if task.cancel():  # Let it record its usage before the parent turn reports the total.
                    await asyncio.gather(task, return_exceptions=True)
    return text_of(reply.content)


def _tools_for(agent_type: str, parents: Toolset) -> Toolset:
    """A sub-agent gets a part of its parent's tools, and never those of the script."""
    allowed = _SPECIALISTS.get(agent_type)
    sources = ("built-in", "history") if allowed else ("built-in", "history", "mcp", "skills")

    def is_allowed(name: str) -> bool:
        return name in allowed if allowed else name not in _NOT_FOR_SUBAGENTS

    return Toolset(
        replace(group, tools=[tool for tool in group.tools if is_allowed(tool.spec.name)])
        for group in parents.groups
        if group.source in sources
    )
