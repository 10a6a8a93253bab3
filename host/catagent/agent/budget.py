"""What an owner may spend: tokens a day, and requests to models at once."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from catagent import limits
from catagent.errors import HostError
from catagent.permissions import questions
from catagent.permissions.actor import Actor
from catagent.permissions.guard import Guard
from catagent.storage.usage import UsageStore
from catagent.types.messages import Usage


@dataclass(slots=True)
class _UnderWay:
    """One owner's requests that have been let through and are not yet paid for."""

    requests: int = 0
    tokens: int = 0
    gate: asyncio.Lock = field(default_factory=asyncio.Lock)
    ended: asyncio.Event = field(default_factory=asyncio.Event)


class Budgets:
    def __init__(self, usage: UsageStore, guard: Guard) -> None:
        self._usage = usage
        self._guard = guard
        self._under_way: defaultdict[str, _UnderWay] = defaultdict(_UnderWay)

    async def check(self, actor: Actor) -> None:
        """At the budget, this asks the user."""
        budget = actor.script.budget if actor.script else None
        if budget is None or (used := self._usage.today(actor.owner)) < budget:
            return
        if not budget or not await self._guard.allows(actor, questions.more_tokens(budget, used)):
            raise HostError(
                "budget_exceeded",
                f"This script has used its {budget:,} tokens for today. "
                f"To allow more, run `catagent script budget {actor.owner} TOKENS`.",
            )

    @asynccontextmanager
    async def place(self, actor: Actor, tokens: int) -> AsyncIterator[None]:
        """Hold a place for one request of about `tokens`.

        A turn holds none while its tools run, so the turns that they start never wait for their parent.
        """
        under_way = self._under_way[actor.owner]
        async with under_way.gate:
            while self._crowded(actor, under_way):
                under_way.ended.clear()
                await under_way.ended.wait()
            await self.check(actor)
            under_way.requests += 1
            under_way.tokens += tokens
        try:
            yield
        finally:
            under_way.requests -= 1
            under_way.tokens -= tokens
            under_way.ended.set()

    def spend(self, actor: Actor, model_id: str, usage: Usage) -> None:
        self._usage.add(actor.owner, model_id, usage)

    def _crowded(self, actor: Actor, under_way: _UnderWay) -> bool:
        if under_way.requests >= limits.REQUESTS_AT_ONCE:
            return True
        # Requests that start together must not each count on the same last tokens.
        budget = actor.script.budget if actor.script else None
        if not (under_way.requests and budget):
            return False
        return self._usage.today(actor.owner) % budget + under_way.tokens >= budget
