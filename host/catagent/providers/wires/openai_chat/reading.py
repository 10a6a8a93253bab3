"""Parses streamed answers from the Chat Completions API."""

from typing import Any

import msgspec

from catagent.providers.errors import ProviderError, context_overflow, stream_error
from catagent.providers.profile import Profile
from catagent.providers.response import CallDraft, Finish, Payload, Reader, Response
from catagent.providers.think_tags import ThinkTags
from catagent.types.messages import Usage
from catagent.util import jsontext
from catagent.util.filetypes import split_data_url

FINISH_REASONS: dict[str, Finish] = {"length": "length", "content_filter": "filter", "sensitive": "filter"}


class _Function(Payload):
    name: str | None = None
    arguments: str | dict[str, Any] | None = None


class _CallDelta(Payload):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None
    extra_content: Any = None


class _Url(Payload):
    url: str = ""


class _Part(Payload):
    text: str | None = None
    thinking: "list[_Part] | None" = None
    image_url: _Url | None = None


class _Delta(Payload):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    reasoning_text: str | None = None
    reasoning_details: list[dict[str, Any]] | None = None
    images: list[_Part] | None = None
    tool_calls: list[_CallDelta] | None = None


class _TokenDetails(Payload):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    image_tokens: int | None = None


class _Usage(Payload):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: _TokenDetails | None = None
    completion_tokens_details: _TokenDetails | None = None
    prompt_cache_hit_tokens: int | None = None
    num_cached_tokens: int | None = None
    cost: Any = None


class _Choice(Payload):
    delta: _Delta | None = None
    message: _Delta | None = None
    finish_reason: str | None = None
    usage: _Usage | None = None


class _Groq(Payload):
    usage: _Usage | None = None


class _Chunk(Payload):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    x_groq: _Groq | None = None
    error: str | dict[str, Any] | None = None


_chunk_decoder = msgspec.json.Decoder(_Chunk)


class ChatReader(Reader):
    def __init__(self, profile: Profile, response: Response) -> None:
        super().__init__(profile, response)
        self._text = ThinkTags(response, inside=profile.can("starts-thinking"))
        self._reasoning_field: str | None = None
        self._details: list[dict[str, Any]] = []
        self._extras: dict[CallDraft, object] = {}
        self._calls: dict[tuple[int | None, str | None], CallDraft] = {}
        """The latest tool call for each (index, id) pair. None in a key matches any index or id."""

    def feed(self, event: bytes) -> None:
        if event == b"[DONE]":
            self.ended = self.complete = True
            return
        chunk = jsontext.decode(_chunk_decoder, event)
        usage = chunk.usage or (chunk.x_groq and chunk.x_groq.usage)
        if chunk.choices:
            usage = usage or chunk.choices[0].usage
        if usage:
            self.response.usage = _usage(usage)
            if details := usage.completion_tokens_details:
                self.response.image_tokens = details.image_tokens
        if chunk.error:
            raise stream_error(event)
        if chunk.choices:
            self._choice(chunk.choices[0])

    def flush(self) -> None:
        self._text.flush()
        extra = {call.id: content for call, content in self._extras.items()}
        replay = {"field": self._reasoning_field, "details": self._details, "extra": extra}
        self.response.replay = {name: value for name, value in replay.items() if value} or None

    def _choice(self, choice: _Choice) -> None:
        if delta := choice.delta or choice.message:
            if delta.reasoning_content or delta.reasoning or delta.reasoning_text or delta.reasoning_details:
                self._reasoning(delta)
            if isinstance(content := delta.content or delta.refusal, str):
                self._text.feed(content)
            elif content:
                self._parts(content)
            if delta.images:
                self._parts(delta.images)
            for call in delta.tool_calls or ():
                self._call(call)
        if reason := choice.finish_reason:
            if reason == "model_context_window_exceeded":
                raise context_overflow()
            if reason in ("error", "network_error", "insufficient_system_resource"):
                raise ProviderError(
                    "api_error",
                    f'The provider could not finish its answer ("{reason}"). Try again.',
                    retry=True,
                )
            self.response.finish = FINISH_REASONS.get(reason, self.response.finish)
            self.complete = True
        elif choice.message and not choice.delta:
            self.complete = True

    def _parts(self, parts: list[_Part]) -> None:
        for part in parts:
            self.response.add_thinking("".join(thought.text or "" for thought in part.thinking or ()))
            self._text.feed(part.text or "")
            if image := part.image_url and split_data_url(part.image_url.url):
                self.response.images.append(image[1])
            elif part.image_url:  # Never download a URL that a model supplies. Show it as a link instead.
                self._text.feed(f"![image]({part.image_url.url})")

    def _reasoning(self, delta: _Delta) -> None:
        for detail in delta.reasoning_details or ():
            self._merge_reasoning_detail(detail)
        # Some servers send the same text in two fields, so use only the first.
        for name in ("reasoning_content", "reasoning", "reasoning_text"):
            if text := getattr(delta, name):
                self._reasoning_field = name
                self.response.add_thinking(text)
                return
        for detail in delta.reasoning_details or ():
            self.response.add_thinking(str(detail.get("text") or detail.get("summary") or ""))

    def _merge_reasoning_detail(self, piece: dict[str, Any]) -> None:
        """Join the pieces of a reasoning entry. OpenRouter streams them split, but needs them back whole."""
        same = (d for d in self._details if all(d.get(key) == piece.get(key) for key in ("type", "index")))
        detail = None if "data" in piece else next((d for d in same if "data" not in d), None)
        if detail is None:
            self._details.append(dict(piece))
            return
        for name, value in piece.items():
            if value:
                detail[name] = f"{detail.get(name) or ''}{value}" if name in ("text", "summary") else value

    def _call(self, delta: _CallDelta) -> None:
        function = delta.function or _Function()
        call = self._find_existing_call(delta, named=bool(function.name)) or CallDraft()
        call.id = call.id or delta.id or ""
        call.name = call.name or function.name or ""
        self._calls[delta.index, delta.id] = self._calls[delta.index, None] = self._calls[None, None] = call
        if delta.extra_content:  # Gemini's OpenAI-compatible endpoint puts its signature here.
            self._extras[call] = delta.extra_content
        arguments = "" if function.arguments is None else function.arguments
        self.response.extend_call(
            call, arguments if isinstance(arguments, str) else jsontext.encode(arguments)
        )

    def _find_existing_call(self, delta: _CallDelta, *, named: bool) -> CallDraft | None:
        """Return the tool call that `delta` continues, or None if it starts a new one.

        Servers may omit or reuse both ids and indexes, so neither is enough alone.
        """
        if delta.id and (call := self._calls.get((delta.index, delta.id))):
            return call
        call = self._calls.get((delta.index, None))
        begins_another = call and call.name and named and (delta.id or delta.index is None)
        return None if begins_another else call


def _usage(usage: _Usage) -> Usage:
    prompt = usage.prompt_tokens or 0
    # xAI counts reasoning tokens in `total_tokens` but not in `completion_tokens`.
    output = max(usage.completion_tokens or 0, (usage.total_tokens or 0) - prompt)
    details = usage.prompt_tokens_details or _TokenDetails()
    cached = details.cached_tokens or usage.prompt_cache_hit_tokens or usage.num_cached_tokens or 0
    cost = usage.cost if type(usage.cost) in (int, float) else None
    return Usage(prompt, output, cached, details.cache_write_tokens or 0, cost)
