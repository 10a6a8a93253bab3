"""Creating and finding conversations. Each owner can find only its own."""

from collections import OrderedDict
from collections.abc import Mapping
from weakref import WeakValueDictionary

from msgspec.structs import replace

from catagent import limits
from catagent.conversations.conversation import UNTITLED, Conversation, Stores
from catagent.errors import HostError
from catagent.storage.models import ModelStore
from catagent.types.messages import Settings
from catagent.util import new_id

KEPT_IN_MEMORY = 64


class Conversations:
    def __init__(self, stores: Stores, models: ModelStore) -> None:
        self._stores = stores
        self._models = models
        # Turns queue on the Conversation object, so there must be only one for each conversation.
        self._in_use: WeakValueDictionary[tuple[str, str], Conversation] = WeakValueDictionary()
        self._recent: OrderedDict[Conversation, None] = OrderedDict()

    def create(
        self,
        owner: str,
        conversation_id: str | None,
        given: Mapping[str, object],
        *,
        ephemeral: bool = False,
        title: str = UNTITLED,
    ) -> Conversation:
        """Resume the owner's conversation with this id, or start it. `given` holds fields of `Settings`."""
        changes = {name: value for name, value in given.items() if value is not None}
        if model_id := changes.pop("model", ""):
            changes["model"] = self._models.get(str(model_id)).id
        if conversation_id and not ephemeral and (known := self.get(owner, conversation_id)):
            known.configure(replace(known.settings, **changes))
            return known

        settings = replace(Settings(str(model_id) or self._models.default().id), **changes)
        conversation = Conversation(self._stores, owner, conversation_id or new_id(), settings)
        conversation.title = title
        if ephemeral:
            self._stores.quota.grow(conversation, conversation.size)
            return conversation
        if conversation.store():
            return self._cache(conversation)
        return self.create(owner, conversation_id, given)  # Another process has just created it.

    def get(self, owner: str, conversation_id: str) -> Conversation | None:
        record = self._stores.conversations.find(owner, conversation_id)
        if record is None:
            return None
        conversation = self._in_use.get((owner, conversation_id)) or Conversation(
            self._stores, owner, conversation_id, record.settings
        )
        conversation.adopt(record)
        return self._cache(conversation)

    def revision(self, conversation: Conversation) -> object:
        """A value that changes whenever the conversation's messages do."""
        record = self._stores.conversations.find(conversation.owner, conversation.id)
        return record and [record.key, record.clears, record.length]

    def save(self, conversation: Conversation) -> None:
        if conversation.ephemeral and not conversation.store():
            raise HostError(
                "invalid_argument",
                f'A saved conversation already has the id "{conversation.id}". Create this one with another.',
            )
        self._cache(conversation)

    def _cache(self, conversation: Conversation) -> Conversation:
        self._in_use[conversation.owner, conversation.id] = conversation
        self._recent.pop(conversation, None)
        while (
            len(self._recent) >= KEPT_IN_MEMORY
            or sum(other.history.size for other in self._recent) > limits.CONVERSATION_BYTES
        ):
            self._recent.popitem(last=False)
        self._recent[conversation] = None
        return conversation
