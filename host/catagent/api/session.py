"""What the host remembers about one port."""

from dataclasses import dataclass, field

from catagent.agent.conversation import Conversation
from catagent.agent.conversations import USER
from catagent.app import App
from catagent.messaging.port import Call
from catagent.messaging.router import Caller
from catagent.storage.scripts import Script


@dataclass(slots=True)
class Session:
    app: App
    caller: Caller
    ephemeral: dict[str, Conversation] = field(default_factory=dict)
    """By handle. They end with the port, and no other port can name them."""


@dataclass(slots=True)
class Context:
    """What a method is given once its caller has been let in."""

    session: Session
    call: Call
    script: Script | None

    @property
    def app(self) -> App:
        return self.session.app

    @property
    def owner(self) -> str:
        return self.script.id if self.script else USER
