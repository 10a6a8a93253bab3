"""Limits how much space an owner's conversations may take, on disk and in memory."""

from collections import defaultdict
from functools import partial
from typing import Protocol
from weakref import WeakSet

from catagent import limits
from catagent.errors import HostError
from catagent.storage.conversations import ConversationStore
from catagent.util.quota import Quota

ON_DISK = "The stored conversations have reached their limit of {}. Delete some on the options page."
IN_MEMORY = (
    "The script's ephemeral conversations have reached their limit of {}. Save some, or stop using them."
)


class Counted(Protocol):
    owner: str

    @property
    def ephemeral(self) -> bool: ...

    @property
    def size(self) -> int: ...


class ConversationQuota:
    def __init__(self, store: ConversationStore) -> None:
        self._store = store
        self._quotas: dict[tuple[str, bool], Quota] = {}
        self._ephemeral: defaultdict[str, WeakSet[Counted]] = defaultdict(WeakSet)

    def grow(self, conversation: Counted, size: int) -> None:
        """Raise `quota_exceeded` if the conversation may not grow by `size` bytes."""
        if conversation.size + size > limits.CONVERSATION_BYTES:
            raise HostError(
                "quota_exceeded",
                f"The conversation is at its limit of {limits.CONVERSATION_BYTES // 2**20} MiB. "
                "Clear it, or start another.",
            )
        if conversation.ephemeral:
            self._quota(conversation.owner, ephemeral=True).admit(size)
            self._ephemeral[conversation.owner].add(conversation)
        else:
            self.store(conversation.owner, size)

    def store(self, owner: str, size: int) -> None:
        self._quota(owner, ephemeral=False).admit(size)

    def _quota(self, owner: str, *, ephemeral: bool) -> Quota:
        if (owner, ephemeral) not in self._quotas:
            self._quotas[owner, ephemeral] = (
                Quota(limits.HELD_BYTES, partial(self._in_memory, owner), IN_MEMORY, 0)
                if ephemeral
                else Quota(
                    limits.STORED_BYTES,
                    partial(self._store.size, owner),
                    ON_DISK,
                    self._store.size_upper_bound(),
                )
            )
        return self._quotas[owner, ephemeral]

    def _in_memory(self, owner: str) -> int:
        return sum(each.size for each in self._ephemeral[owner] if each.ephemeral)
