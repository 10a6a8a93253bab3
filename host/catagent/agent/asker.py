"""A turn's requests to its model, and what they add up to."""

from catagent.agent.budget import Budgets
from catagent.agent.size import request_tokens, text_tokens
from catagent.errors import HostError
from catagent.events import Emit, Notice
from catagent.messages import Usage
from catagent.permissions.actor import Actor
from catagent.providers.failures import RejectionError
from catagent.providers.gateway import Gateway
from catagent.providers.profile import Profile
from catagent.providers.request import Request
from catagent.providers.response import Response


class Asker:
    def __init__(self, gateway: Gateway, budgets: Budgets, actor: Actor, emit: Emit) -> None:
        self.gateway = gateway
        self.usage = Usage(0, 0)
        self.warnings: list[str] = []
        self._budgets = budgets
        self._actor = actor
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
                async with self._budgets.place(self._actor, request_tokens(request)):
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

    def _count(self, profile: Profile, request: Request, response: Response) -> None:
        if response.usage:
            self.usage += profile.priced(response.usage)
        if response.accepted:
            self._budgets.spend(
                self._actor, profile.model.id, profile.priced(counted_or_estimated(request, response))
            )


def counted_or_estimated(request: Request, response: Response) -> Usage:
    """Budgets and compaction must work when a server reports no usage, or the stream is left early."""
    if response.usage and response.usage.inputTokens:
        return response.usage
    output = text_tokens(response.text, response.thinking, *(call.arguments for call in response.calls))
    return Usage(request_tokens(request), output)
