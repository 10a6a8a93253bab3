"""The one object that a turn passes to its model client, its tools and its sub-agents."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from catagent.app import App
from catagent.conversations.active_turns import ActiveTurn
from catagent.conversations.conversation import Conversation
from catagent.permissions.actor import Actor
from catagent.permissions.data_flow import DataFlow
from catagent.providers.profile import Profile
from catagent.types.messages import Usage

if TYPE_CHECKING:
    from catagent.agent.tools import Toolset


NO_USAGE = Usage(0, 0)


@dataclass(slots=True, eq=False)
class RunContext:
    app: App
    actor: Actor
    conversation: Conversation
    parent: "RunContext | None" = None
    """For a sub-agent, the context of the turn that started it."""
    tools: "Toolset" = field(init=False)
    """Set by the turn."""
    turn: ActiveTurn = field(init=False)
    """Set by the turn."""
    flow: DataFlow = field(init=False)
    usage: Usage = NO_USAGE
    """What the turn has used so far, including its sub-agents and summaries."""
    loaded_skills: set[str] = field(default_factory=set)
    """The skills loaded in this turn, whose results may not be in the history yet."""

    def __post_init__(self) -> None:
        self.flow = self.parent.flow if self.parent else DataFlow(self.conversation, self.actor.flow)
        self.actor = replace(self.actor, flow=self.flow)

    @property
    def root(self) -> "RunContext":
        """The context of the turn that a script, a task or the user started."""
        return self.parent or self

    @property
    def profile(self) -> Profile:
        return self.app.gateway.profile(self.conversation.settings.model)

    def add_usage(self, usage: Usage) -> None:
        self.usage += usage
        if self.parent:
            self.parent.add_usage(usage)
