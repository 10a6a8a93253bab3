"""What the host remembers about one port."""

import asyncio
from dataclasses import dataclass, field

from catagent.app import App
from catagent.browser.tabs import Tab
from catagent.conversations.conversation import Conversation
from catagent.conversations.registry import Conversations
from catagent.messaging.port import Call
from catagent.messaging.router import Caller
from catagent.permissions.actor import Actor
from catagent.storage.scripts import Script
from catagent.tasks.scheduler import Scheduler
from catagent.util import new_id


@dataclass(slots=True)
class Session:
    app: App
    scheduler: Scheduler
    caller: Caller
    ephemeral: dict[str, Conversation] = field(default_factory=dict)
    """By handle. They end with the port, and no other port can name them."""
    id: str = field(default_factory=new_id)
    holding: asyncio.Task[str] | None = None
    """The call that keeps this session's monitors alive."""
    monitored: dict[int, tuple[Tab, dict[tuple[str, ...], int]]] = field(default_factory=dict)
    """Each monitored tab as it was at the start, with what "Allow once" had granted that call."""
    opened_tabs: set[int] = field(default_factory=set)


@dataclass(slots=True)
class Context:
    """What a method is given once its caller has been let in."""

    session: Session
    call: Call
    actor: Actor

    @property
    def skill(self) -> str:
        """The skill whose script is calling, if it is one."""
        return self.actor.skills[-1] if self.actor.skills else ""

    @property
    def script(self) -> Script | None:
        """The userscript that is calling, as it is now. None if a SkillScript or the user is calling."""
        return None if self.actor.skills else self.app.supervisor.check(self.actor)

    @property
    def app(self) -> App:
        return self.session.app

    @property
    def owner(self) -> str:
        return self.actor.owner

    @property
    def conversations(self) -> Conversations:
        return self.app.conversations_for(self.actor)

    @property
    def sees_all(self) -> bool:
        """The extension's own pages do. A skill that runs for the user has the user's own data only."""
        return self.session.caller.kind in ("page", "background")

    def actor_for(self, owner: str) -> Actor:
        """The user may go on with a script's conversation, which then still has only what that script has."""
        return self.actor if owner == self.owner else Actor(owner, window=self.actor.window)
