"""Creates the stores and services that the native host and the command line share."""

from functools import cached_property
from pathlib import Path

from catagent.browser.sandboxes import Sandboxes
from catagent.browser.tabs import Tabs
from catagent.conversations.active_turns import ActiveTurns
from catagent.conversations.conversation import Stores
from catagent.conversations.private import PrivateSession, PrivateWorkspace
from catagent.conversations.quota import ConversationQuota
from catagent.conversations.registry import Conversations
from catagent.documents.converter import Converter
from catagent.mcp.servers import Servers
from catagent.net.browser import Browser
from catagent.permissions.actor import SKILL_PREFIX, USER, Actor
from catagent.permissions.budget import Budgets
from catagent.permissions.guard import Guard
from catagent.permissions.supervisor import Supervisor
from catagent.permissions.tracked_workspace import TrackedWorkspace
from catagent.providers.gateway import Gateway
from catagent.skills.library import SkillLibrary
from catagent.skills.runner import SkillRunner
from catagent.skills.settings import SkillSettings
from catagent.storage.attachments import AttachmentStore
from catagent.storage.changes import Changes
from catagent.storage.conversations import ConversationStore
from catagent.storage.database import Database
from catagent.storage.file_links import FileLinks
from catagent.storage.file_sources import FileSources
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
        self.secrets = Secrets(self.database)
        self.browser = Browser()
        self.web = Web()
        self.workers = WorkerPool()
        self.converter = Converter(self.workers)
        self.preferences = Preferences(self.database)

        self.scripts = ScriptStore(self.database, self.changes)
        self.skills = SkillStore(self.database, self.changes)
        self.permissions = PermissionStore(self.database)
        self.supervisor = Supervisor(self.scripts, self.skills)
        self.guard = Guard(self.permissions, self.supervisor, self.browser)

        self.installer = Installer(self.scripts, self.web)
        self.updater = Updater(self.scripts, self.installer, self.browser)
        self.values = ValueStore(self.database, self.changes)
        self.menu = Menu()

        self.skill_settings = SkillSettings(self.skills, self.secrets)
        self.library = SkillLibrary(self.skills, self.skill_settings, self.web, self.browser)
        self.sandboxes = Sandboxes(self.browser)
        self.runner = SkillRunner(
            self.skills, self.skill_settings, self.sandboxes, self.guard, self.supervisor
        )

        self.models = ModelStore(self.database)
        self.usage = UsageStore(self.database)
        self.gateway = Gateway(self.models, self.secrets)
        self.budgets = Budgets(self.usage, self.preferences, self.supervisor, self.guard)
        self.locks = Locks(folder)
        self.attachments = AttachmentStore(self.database, folder)
        stored = ConversationStore(self.database)
        stores = Stores(stored, self.attachments, self.locks, ConversationQuota(stored))
        self.conversations = Conversations(stores, self.models)
        self.turns = ActiveTurns()

        self.tabs = Tabs(self.browser, self.guard)
        self.links = FileLinks()
        self.file_sources = FileSources(self.database, folder)
        self.search = Search(self.preferences, self.secrets, self.web, self.workers)
        self.servers = Servers(ServerStore(self.database, self.changes), self.secrets, self.browser, folder)
        self.tasks = TaskStore(self.database, self.changes)

    @cached_property
    def _private(self) -> PrivateSession:
        return PrivateSession(self.folder, self.models)

    def conversations_for(self, actor: Actor) -> Conversations:
        return self._private.conversations if actor.window.private else self.conversations

    def attachments_for(self, actor: Actor) -> AttachmentStore:
        return self._private.attachments if actor.window.private else self.attachments

    def end_private_session(self) -> None:
        """Stop all work that started in a private window, and forget what it has kept."""
        for turn in self.turns.all():
            if turn.conversation.private:
                turn.task.cancel()
        self.sandboxes.end_private()
        self.guard.forget_private_answers()
        vars(self).pop("_private", None)

    def owner_name(self, owner: str) -> str:
        if owner == USER:
            return "You"
        if owner.startswith(SKILL_PREFIX):
            return f"The skill “{owner.removeprefix(SKILL_PREFIX)}”, working for you"
        script = self.scripts.find(owner)
        return script.name if script else "A removed script"

    def workspace(self, actor: Actor) -> TrackedWorkspace:
        script = self.scripts.find(actor.owner)
        common = bool(script and script.common_files)
        if actor.window.private:
            return PrivateWorkspace(
                self._private, self.folder, actor.owner, self.file_sources, actor.flow, common=common
            )
        return TrackedWorkspace(self.folder, actor.owner, self.file_sources, actor.flow, common=common)

    async def close(self) -> None:
        await self.servers.close()
        await self.gateway.close()
        await self.web.close()
        await self.workers.close()
        self.locks.close()
        self.database.close()
