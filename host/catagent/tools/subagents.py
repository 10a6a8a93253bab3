"""The `agent` tool: a turn in a conversation of its own."""

import asyncio
from dataclasses import replace
from typing import Annotated, Literal

from msgspec import Meta, Struct

from catagent import limits
from catagent.agent.exchange import Prompt
from catagent.agent.prompt import BUILT_IN
from catagent.agent.turn import Turn
from catagent.errors import error_prefix
from catagent.tools.scene import Scene
from catagent.types.messages import text_of
from catagent.util.aio import tool_timeout

_COMMON = {
    *("web_fetch", "get_tab_content", "list_tabs", "open_tab", "close_tab"),
    *("opfs_write", "opfs_read", "opfs_list", "opfs_delete"),
    *("create_task", "update_task", "list_tasks"),
}
TOOLS = {
    "general": None,
    "researcher": _COMMON | {"web_search"},
    "page_operator": _COMMON | {"activate_tab", "execute_script"},
}
ROLE = "Another agent has given you one job. It sees only your last message, so put all that it needs there."


class Job(Struct):
    prompt: Annotated[str, Meta(description="The whole job: it sees nothing else")]
    description: Annotated[str, Meta(description="A short label")] | None = None
    type: Literal["general", "researcher", "page_operator"] = "general"
    tab_id: int | None = None


async def delegate(scene: Scene, given: Job) -> object:
    inherited = scene.conversation.settings
    settings = {
        "model": inherited.model,
        "system": f"{BUILT_IN}\n\n{ROLE}" + ("" if given.tab_id is None else f" Work in tab {given.tab_id}."),
        "maxIterations": inherited.maxIterations,
        "cache": inherited.cache,
        "skills": inherited.skills if given.type == "general" else None,
    }
    conversation = scene.services.conversations.create(scene.actor.owner, None, settings, ephemeral=True)
    conversation.label = given.description or ""
    means = scene.services.means(
        replace(scene, conversation=conversation, parent=scene, only=TOOLS[given.type])
    )
    with error_prefix("The sub-agent failed"):
        async with tool_timeout(limits.SUBAGENT_SECONDS, "It"):
            # As a task of its own, since a turn answers being cancelled with an error, and ours must end too.
            turn = asyncio.create_task(Turn(conversation, Prompt(content=given.prompt), means).run())
            try:
                reply = await asyncio.shield(turn)
            finally:
                turn.cancel()
    return text_of(reply.content)
