"""Sends a turn's requests to a model, within the owner's budget, and records what they used."""

import asyncio

from msgspec.structs import replace

from catagent.agent.adjusting import TO_TRY_AGAIN
from catagent.agent.context import RunContext
from catagent.agent.recovery import Recovery
from catagent.agent.tokens import measured_ratio, request_tokens, text_tokens
from catagent.errors import HostError
from catagent.providers.errors import RejectionError, context_overflow
from catagent.providers.profile import Profile
from catagent.providers.refusals import FILE, OUTPUT_LIMIT, TOOLS, UNSUPPORTED
from catagent.providers.request import Request
from catagent.providers.response import Response
from catagent.storage.models import Adjustments
from catagent.types.events import Emit, Event, NewMessage, Notice, ignore
from catagent.types.history import History
from catagent.types.messages import NO_OMISSIONS, Message, Usage

REPEATS = 2
"""How often a request is repeated after an empty or discarded answer."""
CUT_MARGIN = 4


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

    async def ask(self, profile: Profile, request: Request, emit: Emit, repeats: int = REPEATS) -> Response:
        """Ask until the model gives a usable answer. `request.omissions` is updated to what was left out."""
        request.token_ratio = profile.model.adjustments.token_ratio
        request.omissions = request.history.omissions.get(profile.origin, NO_OMISSIONS)
        recovery = Recovery(profile, request)
        while True:
            sent = recovery.prepare()
            try:
                response = await self._send(recovery.profile, sent, emit)
            except RejectionError as error:
                if recovery.adjust(error):
                    continue
                self._learn_window(profile, recovery.profile)
                raise _as_overflow(error, profile, sent) or error from None
            if response.finish != "invalid" and not (response.finish == "stop" and response.is_empty):
                break
            if not repeats and response.finish == "stop" and request.history.steps[-1].results:
                self.warn("The model used tools, but then gave no answer.")
                break
            if response.has_output:
                emit(NewMessage())
            if not repeats:
                raise _unusable(response, profile, sent)
            repeats -= 1
        for warning in recovery.warnings:
            self.warn(warning)
        request.omissions = sent.omissions
        self._learn_window(profile, recovery.profile)
        self.gateway.remember(profile, _calibrated(recovery.profile, sent, response))
        return response

    async def ask_once(self, profile: Profile, text: str) -> Response:
        """Ask a single question, outside the conversation and its stream."""
        return await self.ask(profile, Request("", History(Message("user", text))), ignore, repeats=0)

    def _learn_window(self, before: Profile, after: Profile) -> None:
        """Unlike the other adjustments, a window is not a guess, so it is kept even if the request fails."""
        window = after.model.adjustments.context_window
        if window != before.model.adjustments.context_window:
            self.gateway.remember(before, replace(before.model.adjustments, context_window=window))
            if after.window < before.window:
                self.warn(f"The model's context window is only {after.window:,} tokens. {TO_TRY_AGAIN}")

    async def _send(self, profile: Profile, request: Request, emit: Emit) -> Response:
        tokens, held = request_tokens(request), list[Event]()
        # Only the end of an answer shows whether the server cut the prompt. If that is likely, wait for it.
        hold = profile.self_hosted and profile.facts.context_window and tokens > profile.window
        response = Response(held.append if hold else emit, request.tools)
        async with self._context.app.budgets.request(self._context.actor, tokens) as add_output:
            response.on_growth = lambda text: add_output(text_tokens(text))
            try:
                await self.gateway.ask(profile, request, response)
            except BaseException as error:
                # A provider charges for an answer that we abandon, but not for its own failure to give one.
                if response.has_output or (response.accepted and isinstance(error, asyncio.CancelledError)):
                    self._record(profile, response, usage_of(request, response, complete=False))
                if isinstance(error, RejectionError) and response.has_output and not hold:
                    # Asking again would repeat what the script has already been sent.
                    raise HostError("api_error", error.message) from error
                raise
            self._record(profile, response, usage_of(request, response))
        if response.usage and (window := cut_at(profile, tokens, response.usage.inputTokens)):
            if response.has_output and not hold:
                emit(Notice("The server read only a part of the conversation, so that answer was discarded."))
                emit(NewMessage())
            detail = f"The server cut it to {response.usage.inputTokens:,} tokens. You can raise its window."
            raise context_overflow(detail, window)
        for event in held:
            emit(event)
        return response

    def _record(self, profile: Profile, response: Response, usage: Usage) -> None:
        """The reply, the stored message, the usage page and the budget all get this same figure."""
        image_tokens = response.image_tokens or 0
        if response.images and response.image_tokens is None:
            image_tokens = usage.outputTokens - text_tokens(response.text, response.thinking)
        usage = profile.priced(usage, min(max(image_tokens, 0), usage.outputTokens))
        usage = sum(map(profile.priced, response.earlier_usage), usage)
        self._context.add_usage(usage)
        self._context.app.budgets.spend(self._context.actor, profile.model.id, usage)


def cut_at(profile: Profile, estimated: int, reported: int) -> int | None:
    """Return the server's real window if it silently cut the prompt to fit, as Ollama does."""
    if profile.window - CUT_MARGIN <= reported <= profile.window:
        return profile.window
    # The server's window may be smaller than we were told. Such windows are powers of two.
    power = 1 << (reported * 3 // 4).bit_length()
    if (
        profile.self_hosted
        and power >= 2048
        and abs(reported - power) <= CUT_MARGIN
        and estimated > 1.2 * power
    ):
        # Some servers cut a prompt that is too long to half of their window.
        return profile.window if estimated > profile.window == 2 * power else power
    return None


def _calibrated(profile: Profile, request: Request, response: Response) -> Adjustments:
    known, reported = profile.model.adjustments, response.usage.inputTokens if response.usage else 0
    if known.context_window and reported > known.context_window:
        known = replace(known, context_window=None)  # The server has been given a larger window.
    ratio = measured_ratio(request, reported)
    return known if ratio == known.token_ratio else replace(known, token_ratio=ratio)


def _is_nearly_full(profile: Profile, request: Request) -> bool:
    return request_tokens(request) > 0.6 * profile.window


def _as_overflow(error: RejectionError, profile: Profile, request: Request) -> HostError | None:
    """A summary also helps with too many bytes, and may help with any other refusal of a long request."""
    if error.code == "context_too_large" or error.cause.is_moderation or error.cause.says(FILE):
        return None
    is_unexplained = error.is_bad_request and not error.cause.says(
        rf"{TOOLS}|{UNSUPPORTED}|{OUTPUT_LIMIT}|param \w|model"
    )
    if (
        error.status == 413
        or error.cause.is_too_many_bytes
        or (is_unexplained and _is_nearly_full(profile, request))
    ):
        return context_overflow(error.message)
    return None


def _unusable(response: Response, profile: Profile, request: Request) -> HostError:
    if response.finish == "invalid":
        return HostError("invalid_output", "The provider could not make the model's answer fit `schema`.")
    message = "The model gave an empty answer. Try again, or use another model."
    if profile.self_hosted and _is_nearly_full(profile, request):  # LM Studio reports an overflow like this.
        return context_overflow("The model gave an empty answer.")
    return HostError("api_error", message)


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
