"""What the built-in tools of one turn work with."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from catagent.agent.conversation import Conversation
from catagent.agent.conversations import Conversations
from catagent.agent.exchange import Means
from catagent.agent.model_client import Account
from catagent.browser.sandboxes import Sandboxes
from catagent.browser.tabs import Tabs
from catagent.net.browser import Browser
from catagent.permissions.actor import Actor
from catagent.permissions.guard import Guard
from catagent.storage.attachments import AttachmentStore
from catagent.storage.models import ModelStore
from catagent.storage.workspace import Workspace
from catagent.tools.links import FileLinks
from catagent.util.worker_pool import WorkerPool
from catagent.web.download import Web
from catagent.web.search import Search


@dataclass(frozen=True, slots=True)
class Services:
    attachments: AttachmentStore
    browser: Browser
    conversations: Conversations
    guard: Guard
    links: FileLinks
    models: ModelStore
    sandboxes: Sandboxes
    search: Search
    tabs: Tabs
    web: Web
    workers: WorkerPool
    workspace: Callable[[Actor], Workspace]
    means: Callable[["Scene"], Means]


@dataclass(frozen=True, slots=True)
class Scene:
    services: Services
    account: Account
    conversation: Conversation
    parent: "Scene | None" = None
    """Of a sub-agent."""
    only: Collection[str] | None = None
    """The tools that a sub-agent of its type may have."""

    @property
    def actor(self) -> Actor:
        return self.account.actor

    @property
    def root(self) -> Conversation:
        """The conversation that a script or the user started."""
        return (self.parent or self).conversation

    @property
    def window(self) -> int:
        return self.account.gateway.profile(self.conversation.settings.model).window

    def wants(self, tool: str) -> bool:
        wanted = self.root.settings.builtinTools
        offered = wanted if isinstance(wanted, bool) else tool in wanted
        return offered and not self.root.ephemeral and (self.only is None or tool in self.only)
