"""Puts together what a turn works with."""

from collections.abc import Sequence

from catagent.agent.active_turns import ActiveTurns
from catagent.agent.exchange import Means
from catagent.agent.structured import Validator
from catagent.agent.tokens import tool_tokens
from catagent.agent.tools import Tool, ToolGroup, Toolset
from catagent.skills.toolset import SkillTools
from catagent.tools.builtin import built_in
from catagent.tools.mcp import McpTools
from catagent.tools.scene import Scene

CROWDED = "The tools of your MCP servers would fill half of this model's window, so they were left out."


class Outfitter:
    def __init__(self, catalogue: SkillTools, remote: McpTools, running: ActiveTurns) -> None:
        self._catalogue = catalogue
        self._http = remote
        self._running = running

    def means(self, scene: Scene, tools: Sequence[Tool] = ()) -> Means:
        """`tools` are the script's own."""
        kits = [
            _affordable(scene, built_in(scene)),
            _affordable(scene, self._http.kit(scene), CROWDED),
            self._catalogue.kit(scene.actor, scene.conversation, scene.conversation.settings.skills),
            ToolGroup(tools),
        ]
        validator = Validator(scene.services.workers)
        return Means(scene.account, scene.services.attachments, validator, self._running, Toolset(kits))


def _affordable(scene: Scene, kit: ToolGroup, warning: str = "") -> ToolGroup:
    """Tools that nobody asked for are left out if they would fill half the window."""
    if kit.unasked and kit.tools and tool_tokens([tool.spec for tool in kit.tools]) > scene.window // 2:
        return ToolGroup(warning=warning)
    return kit
