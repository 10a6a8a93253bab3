"""A turn's requests to its model, and what they add up to."""

from dataclasses import dataclass

from catagent.agent.budget import Budgets
from catagent.agent.tokens import request_tokens, text_tokens
from catagent.errors import HostError
from catagent.permissions.actor import Actor
from catagent.providers.errors import RejectionError
from catagent.providers.gateway import Gateway
from catagent.providers.profile import Profile
from catagent.providers.request import Request
from catagent.providers.response import Response
from catagent.types.events import Emit, Notice, ignore
from catagent.types.history import History
from catagent.types.messages import Message, Usage

NO_USAGE = Usage(0, 0)


@dataclass(slots=True)
class Account:
    """Who pays for a turn, and what it has come to with its sub-agents and summaries."""

    actor: Actor
    gateway: Gateway
    budgets: Budgets
    usage: Usage = NO_USAGE


class ModelClient:
    def __init__(self, account: Account, emit: Emit) -> None:
        self.gateway = account.gateway
        self.warnings: list[str] = []
        self._account = account
        self._emit = emit

    def warn(self, warning: str) -> None:
        if warning and warning not in self.warnings:
            self.warnings.append(warning)
            self._emit(Notice(warning))

    async def ask(self, profile: Profile, request: Request, emit: Emit) -> Response:
        """Settings that the model refuses are dropped from `request`, so they stay out for later rounds."""
        while True:
            response = Response(emit, request.tools)
            try:
                async with self._account.budgets.place(self._account.actor, request_tokens(request)):
                    await self.gateway.ask(profile, request, response)
                return response
            except RejectionError as error:
                warning = None if response.has_output else request.give_up(error.message)
                if warning is None:
                    raise
                self.warn(warning)
            except HostError as error:
                if error.code == "context_too_large" and response.has_output:
                    # Compacting and asking again would repeat what the script has already been sent.
                    raise HostError("api_error", error.message) from error
                raise
            finally:
                self._count(profile, request, response)

    async def ask_once(self, profile: Profile, text: str) -> Response:
        """One question, outside the conversation and its stream."""
        return await self.ask(profile, Request("", History(Message("user", text))), ignore)

    def _count(self, profile: Profile, request: Request, response: Response) -> None:
        if response.usage:
            self._account.usage += profile.priced(response.usage)
        if response.accepted:
            self._account.budgets.spend(
                self._account.actor, profile.model.id, profile.priced(counted_or_estimated(request, response))
            )


def counted_or_estimated(request: Request, response: Response) -> Usage:
    """Budgets and compaction must work when a server reports no usage, or the stream is left early."""
    if response.usage and response.usage.inputTokens:
        return response.usage
    output = text_tokens(response.text, response.thinking, *(call.arguments for call in response.calls))
    return Usage(request_tokens(request), output)
