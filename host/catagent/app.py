"""The parts of catagent, put together once for the native host and the command line alike."""

from pathlib import Path

from catagent.agent.conversations import Conversations
from catagent.providers.gateway import Gateway
from catagent.storage.conversations import ConversationStore
from catagent.storage.database import Database
from catagent.storage.locks import Locks
from catagent.storage.models import ModelStore
from catagent.storage.scripts import ScriptStore
from catagent.storage.secrets import Secrets
from catagent.storage.usage import UsageStore


class App:
    def __init__(self, folder: Path) -> None:
        self.database = Database(folder)
        self.secrets = Secrets()
        self.models = ModelStore(self.database)
        self.scripts = ScriptStore(self.database)
        self.usage = UsageStore(self.database)
        self.gateway = Gateway(self.models, self.secrets)
        self._locks = Locks(folder)
        self.conversations = Conversations(ConversationStore(self.database), self._locks, self.models)

    async def close(self) -> None:
        await self.gateway.close()
        self._locks.close()
        self.database.close()
