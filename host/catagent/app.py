"""The parts of catagent, put together once for the native host and the command line alike."""

from collections.abc import Iterable
from pathlib import Path

from catagent.agent.budget import Budget
from catagent.agent.conversation import Stores
from catagent.agent.conversations import Conversations
from catagent.agent.structured import Validator
from catagent.agent.tools import Tool, Toolbox
from catagent.agent.turn import Means
from catagent.providers.gateway import Gateway
from catagent.storage.attachments import AttachmentStore
from catagent.storage.conversations import ConversationStore
from catagent.storage.database import Database
from catagent.storage.locks import Locks
from catagent.storage.models import ModelStore
from catagent.storage.scripts import ScriptStore
from catagent.storage.secrets import Secrets
from catagent.storage.usage import UsageStore


class App:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.database = Database(folder)
        self.secrets = Secrets()
        self.models = ModelStore(self.database)
        self.scripts = ScriptStore(self.database)
        self.usage = UsageStore(self.database)
        self.gateway = Gateway(self.models, self.secrets)
        self._validator = Validator()
        self._locks = Locks(folder)
        self.attachments = AttachmentStore(self.database, folder)
        stores = Stores(ConversationStore(self.database), self.attachments, self._locks)
        self.conversations = Conversations(stores, self.models)

    def means(self, owner: str, daily_tokens: int | None, tools: Iterable[Tool] = ()) -> Means:
        return Means(
            self.gateway,
            self.attachments,
            self._validator,
            Budget(self.usage, owner, daily_tokens),
            Toolbox(tools),
        )

    async def close(self) -> None:
        await self.gateway.close()
        await self._validator.close()
        self._locks.close()
        self.database.close()
