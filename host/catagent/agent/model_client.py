"""Sends a turn's requests to a model, within the owner's budget, and records what they used."""

import asyncio

from msgspec.structs import replace

from catagent.agent.context import RunContext
from catagent.agent.tokens import BYTES_PER_TOKEN, request_tokens, text_tokens
from catagent.errors import HostError
from catagent.providers.errors import RejectionError
from catagent.providers.profile import Profile
from catagent.providers.request import Request
from catagent.providers.response import Response
from catagent.types.events import Emit, Notice, ignore
from catagent.types.history import History
from catagent.types.messages import Message, Usage


class ModelClient:
    def __init__(self, context: RunContext, emit: Emit = ignore) -> None:
        self.gateway = context.app.gateway
        self.warnings: list[str] = []
        self._context = context
        self._emit = emit

    def warn(self, warning: str) -> None:
        if warning and warning not in self.warnings:
            self.warnings.append(warning)
            self._emit(Notice(warning))

    async def ask(self, profile: Profile, request: Request, emit: Emit) -> Response:
        """Settings that the model refuses are removed from `request`, so later rounds leave them out too."""
        while True:
            response = Response(emit, request.tools)
            try:
                await self._send(profile, request, response)
                return response
            except RejectionError as error:
                warning = None if response.has_output else request.drop_rejected_option(error.message)
                if warning is None:
                    raise
                self.warn(warning)
            except HostError as error:
                if error.code == "context_too_large" and response.has_output:
                    # Compacting and asking again would repeat what the script has already been sent.
                    raise HostError("api_error", error.message) from error
                raise

    async def ask_once(self, profile: Profile, text: str) -> Response:
        """Ask a single question, outside the conversation and its stream."""
        return await self.ask(profile, Request("", History(Message("user", text))), ignore)

    async def _send(self, profile: Profile, request: Request, response: Response) -> None:
        async with self._context.app.budgets.request(
            self._context.actor, request_tokens(request)
        ) as add_output:
            response.on_growth = lambda size: add_output(size // BYTES_PER_TOKEN)
            try:
                await self.gateway.ask(profile, request, response)
            except BaseException as error:
                # A provider charges for an answer that we abandon, but not for its own failure to give one.
                if response.has_output or (response.accepted and isinstance(error, asyncio.CancelledError)):
                    self._record(profile, usage_of(request, response, complete=False))
                raise
            self._record(profile, usage_of(request, response))

    def _record(self, profile: Profile, usage: Usage) -> None:
        """The reply, the stored message, the usage page and the budget all get this same figure."""
        usage = profile.priced(usage)
        self._context.add_usage(usage)
        self._context.app.budgets.spend(self._context.actor, profile.model.id, usage)


def usage_of(request: Request, response: Response, *, complete: bool = True) -> Usage:
    """The usage that the provider reported, with an estimate for whatever it did not."""
    reported = response.usage or Usage(0, 0)
    if complete and reported.inputTokens:
        return reported
    output = text_tokens(response.text, response.thinking, *(call.arguments for call in response.calls))
    return replace(
        reported,
        inputTokens=reported.inputTokens or request_tokens(request),
        outputTokens=max(reported.outputTokens, output),
        estimated=True,
    )
