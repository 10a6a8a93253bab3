"""The state of one port, and the context that each method is called with."""

import asyncio
from dataclasses import dataclass, field

from msgspec import Struct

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


class IdParams(Struct):
    id: str


class NameParams(Struct):
    name: str


@dataclass(slots=True)
class Session:
    app: App
    scheduler: Scheduler
    caller: Caller
    ephemeral: dict[str, Conversation] = field(default_factory=dict)
    """Ephemeral conversations by handle. Only this port can use them, and they end when it closes."""
    id: str = field(default_factory=new_id)
    monitor_call: asyncio.Task[str] | None = None
    """The call that keeps this session's monitors alive."""
    monitored: dict[int, tuple[Tab, dict[tuple[str, ...], int]]] = field(default_factory=dict)
    """Each monitored tab as it was at the start, with what "Allow once" had granted that call."""
    opened_tabs: set[int] = field(default_factory=set)


@dataclass(slots=True)
class Context:
    """The first argument of every method. The caller's permission has been checked by then."""

    session: Session
    call: Call
    actor: Actor

    @property
    def skill(self) -> str:
        """The name of the calling skill, or "" if the caller is not a SkillScript."""
        return self.actor.skills[-1] if self.actor.skills else ""

    @property
    def script(self) -> Script | None:
        """The current record of the calling userscript. None if a SkillScript or the user is calling."""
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
    def is_extension(self) -> bool:
        """Whether the extension itself is calling, which may access the data of every owner. A skill that
        runs for the user can only access the user's own data.
        """
        return self.session.caller.kind in ("page", "background")

    def actor_for(self, owner: str) -> Actor:
        """When the user continues a script's conversation, the turn has only that script's permissions."""
        return self.actor if owner == self.owner else Actor(owner, window=self.actor.window)
