"""Limits on what an owner may spend: tokens per day, and concurrent requests to models."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from msgspec import Struct

from catagent import limits
from catagent.errors import HostError
from catagent.permissions import questions
from catagent.permissions.actor import Actor
from catagent.permissions.guard import Guard
from catagent.permissions.supervisor import Supervisor
from catagent.storage.preferences import Preferences
from catagent.storage.usage import UsageStore
from catagent.types.messages import Usage

UNATTENDED_PREFERENCE = "unattended budget"


class UnattendedBudget(Struct):
    """The daily budget that the user's own tasks share with the skills that run for the user."""

    tokens: int | None = limits.DAILY_TOKENS


@dataclass(slots=True)
class _InFlight:
    """The requests under one budget that have been sent and are not yet recorded as usage."""

    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    gate: asyncio.Lock = field(default_factory=asyncio.Lock)
    ended: asyncio.Event = field(default_factory=asyncio.Event)


class Budgets:
    def __init__(
        self, usage: UsageStore, preferences: Preferences, supervisor: Supervisor, guard: Guard
    ) -> None:
        self._usage = usage
        self._preferences = preferences
        self._supervisor = supervisor
        self._guard = guard
        self._in_flight: defaultdict[tuple[str, bool], _InFlight] = defaultdict(_InFlight)

    @property
    def unattended(self) -> int | None:
        return self._preferences.get(UNATTENDED_PREFERENCE, UnattendedBudget()).tokens

    def set_unattended(self, tokens: int | None) -> None:
        self._preferences.put(UNATTENDED_PREFERENCE, UnattendedBudget(tokens))

    async def check(self, actor: Actor) -> None:
        """If the budget is used up, ask the user for more, and raise if they do not allow it."""
        budget = self._budget(actor)
        if budget is None or (used := self._used(actor)) < budget:
            return
        allowed = budget and await self._guard.allows(actor, questions.more_tokens(budget, used))
        if self._budget(actor) != budget:  # The user changed it while the question was open.
            await self.check(actor)
        elif not allowed:
            raise _exceeded(actor, budget)

    @asynccontextmanager
    async def request(self, actor: Actor, input_tokens: int) -> AsyncIterator[Callable[[int], None]]:
        """Wait for a free request slot and hold it. A turn releases its slot while its tools run.

        This yields a function to call with each further batch of output tokens. That function raises when
        the answer passes the budget. It does not ask first, since the provider would go on charging.
        """
        in_flight, output_tokens = self._in_flight[actor.owner, actor.is_unattended], 0

        def add_output(tokens: int) -> None:
            nonlocal output_tokens
            output_tokens += tokens
            in_flight.output_tokens += tokens
            budget = self._budget(actor)
            if budget is None or (used := self._used(actor) + in_flight.output_tokens) < budget:
                return
            if not (budget and self._guard.verdict(actor, questions.more_tokens(budget, used))):
                raise _exceeded(actor, budget)

        async with in_flight.gate:
            while self._must_wait(actor, in_flight):
                in_flight.ended.clear()
                await in_flight.ended.wait()
            await self.check(actor)
            in_flight.requests += 1
            in_flight.input_tokens += input_tokens
        try:
            yield add_output
        finally:
            in_flight.requests -= 1
            in_flight.input_tokens -= input_tokens
            in_flight.output_tokens -= output_tokens
            in_flight.ended.set()

    def spend(self, actor: Actor, model_id: str, usage: Usage) -> None:
        self._usage.add(actor.owner, model_id, usage, unattended=actor.is_unattended)

    def _budget(self, actor: Actor) -> int | None:
        if script := self._supervisor.check(actor):
            return script.budget
        return self.unattended if actor.is_unattended else None

    def _used(self, actor: Actor) -> int:
        return self._usage.today(actor.owner, unattended=actor.is_unattended)

    def _must_wait(self, actor: Actor, in_flight: _InFlight) -> bool:
        if in_flight.requests >= limits.REQUESTS_AT_ONCE:
            return True
        # Requests that start together must not all count on the last tokens of the budget.
        budget = self._budget(actor) if in_flight.requests else None
        return bool(budget and self._used(actor) % budget + in_flight.input_tokens >= budget)


def _exceeded(actor: Actor, budget: int) -> HostError:
    if actor.is_unattended:
        who, remedy = "Your tasks and skills have used their", "under Usage on the options page"
    else:
        who, remedy = "This script has used its", "under Scripts on the options page"
    return HostError(
        "budget_exceeded", f"{who} daily budget of {budget:,} tokens. You can raise it {remedy}."
    )
