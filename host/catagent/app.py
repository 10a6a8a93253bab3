"""The parts of catagent, put together once for the native host and the command line alike."""

from collections.abc import Sequence
from pathlib import Path

from catagent.agent.active_turns import ActiveTurns
from catagent.agent.budget import Budgets
from catagent.agent.conversation import Conversation, Stores
from catagent.agent.conversations import Conversations
from catagent.agent.exchange import Means
from catagent.agent.model_client import Account
from catagent.agent.quota import ConversationQuota
from catagent.agent.tools import Tool
from catagent.browser.sandboxes import Sandboxes
from catagent.browser.tabs import Tabs
from catagent.mcp.servers import Servers
from catagent.net.browser import Browser
from catagent.permissions.actor import USER, Actor
from catagent.permissions.guard import Guard
from catagent.providers.gateway import Gateway
from catagent.skills.library import Library
from catagent.skills.runner import Runner
from catagent.skills.settings import Settings
from catagent.skills.toolset import SkillTools
from catagent.storage.attachments import AttachmentStore
from catagent.storage.changes import Changes
from catagent.storage.conversations import ConversationStore
from catagent.storage.database import Database
from catagent.storage.locks import Locks
from catagent.storage.models import ModelStore
from catagent.storage.permissions import PermissionStore
from catagent.storage.preferences import Preferences
from catagent.storage.scripts import ScriptStore
from catagent.storage.secrets import Secrets
from catagent.storage.servers import ServerStore
from catagent.storage.skills import SkillStore
from catagent.storage.tasks import TaskStore
from catagent.storage.usage import UsageStore
from catagent.storage.values import ValueStore
from catagent.storage.workspace import Workspace
from catagent.tasks.runner import Listeners, TaskRunner
from catagent.tasks.scheduler import Scheduler
from catagent.tasks.tasks import Tasks
from catagent.tools.links import FileLinks
from catagent.tools.mcp import McpTools
from catagent.tools.scene import Scene, Services
from catagent.tools.toolset import Outfitter
from catagent.userscripts.install import Installer
from catagent.userscripts.menu import Menu
from catagent.userscripts.updates import Updater
from catagent.util.worker_pool import WorkerPool
from catagent.web.download import Web
from catagent.web.search import Search


class App:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.database = Database(folder)
        self.changes = Changes(self.database)
        self.secrets = Secrets()
        self.browser = Browser()
        self.web = Web()
        self.workers = WorkerPool()
        self.permissions = PermissionStore(self.database)
        self.guard = Guard(self.permissions, self.browser)

        self.scripts = ScriptStore(self.database, self.changes)
        self.installer = Installer(self.scripts, self.web)
        self.updater = Updater(self.scripts, self.installer, self.browser)
        self.values = ValueStore(self.database, self.changes)
        self.menu = Menu()

        self.skills = SkillStore(self.database, self.changes)
        self.skill_settings = Settings(self.skills, self.secrets)
        self.library = Library(self.skills, self.skill_settings, self.web, self.browser)
        self.sandboxes = Sandboxes(self.browser)
        self.runner = Runner(self.skills, self.skill_settings, self.sandboxes, self.guard)

        self.models = ModelStore(self.database)
        self.usage = UsageStore(self.database)
        self.gateway = Gateway(self.models, self.secrets)
        self._budgets = Budgets(self.usage, self.guard)
        self._locks = Locks(folder)
        self.attachments = AttachmentStore(self.database, folder)
        stored = ConversationStore(self.database)
        stores = Stores(stored, self.attachments, self._locks, ConversationQuota(stored))
        self.conversations = Conversations(stores, self.models)
        self.turns = ActiveTurns()

        self.tabs = Tabs(self.browser, self.guard)
        self.links = FileLinks()
        self.preferences = Preferences(self.database)
        self.search = Search(self.preferences, self.secrets, self.web, self.workers)
        self.servers = Servers(ServerStore(self.database, self.changes), self.secrets, self.browser, folder)
        self._outfitter = Outfitter(SkillTools(self.skills, self.runner), McpTools(self.servers), self.turns)
        self._services = Services(
            self.attachments,
            self.browser,
            self.conversations,
            self.guard,
            self.links,
            self.models,
            self.sandboxes,
            self.search,
            self.tabs,
            self.web,
            self.workers,
            self.workspace,
            self._outfitter.means,
        )

        tasks = TaskStore(self.database, self.changes)
        performer = TaskRunner(tasks, self.scripts, self.conversations, self.means, self.browser)
        self.tasks = Tasks(tasks, self.models)
        self.listeners = Listeners(tasks, self.changes)
        self.scheduler = Scheduler(tasks, self.changes, self._locks, performer.perform, performer.may_run)

    def owner_name(self, owner: str) -> str:
        if owner == USER:
            return "You"
        script = self.scripts.find(owner)
        return script.name if script else "A removed script"

    def workspace(self, actor: Actor) -> Workspace:
        return Workspace(self.folder, actor.owner, common=bool(actor.script and actor.script.common_files))

    def account(self, actor: Actor) -> Account:
        return Account(actor, self.gateway, self._budgets)

    def means(self, actor: Actor, conversation: Conversation, tools: Sequence[Tool] = ()) -> Means:
        """What a turn of this conversation works with, given the script's own tools."""
        return self._outfitter.means(Scene(self._services, self.account(actor), conversation), tools)

    async def close(self) -> None:
        await self.servers.close()
        await self.gateway.close()
        await self.web.close()
        await self.workers.close()
        self._locks.close()
        self.database.close()
