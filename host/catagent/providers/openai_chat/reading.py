"""Answers in the Chat Completions format. Compatible servers leave out any field, so all are optional."""

from typing import Any

import msgspec

from catagent import jsontext
from catagent.messages import Private, Usage
from catagent.providers.failures import ProviderError, overflow, refusal
from catagent.providers.response import CallDraft, Finish, Response
from catagent.providers.think_tags import ThinkTags

FINISHES: dict[str, Finish] = {"length": "length", "content_filter": "filter", "sensitive": "filter"}


class _Wire(msgspec.Struct, gc=False):
    pass


class _Function(_Wire):
    name: str | None = None
    arguments: str | dict[str, Any] | None = None


class _CallDelta(_Wire):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None


class _Part(_Wire):
    text: str | None = None
    thinking: "list[_Part] | None" = None


class _Delta(_Wire):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    reasoning_text: str | None = None
    reasoning_details: list[_Part] | None = None
    tool_calls: list[_CallDelta] | None = None


class _TokenDetails(_Wire):
    cached_tokens: int | None = None


class _Usage(_Wire):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: _TokenDetails | None = None
    prompt_cache_hit_tokens: int | None = None
    num_cached_tokens: int | None = None


class _Choice(_Wire):
    delta: _Delta | None = None
    message: _Delta | None = None
    finish_reason: str | None = None
    usage: _Usage | None = None


class _Groq(_Wire):
    usage: _Usage | None = None


class _Chunk(_Wire):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    x_groq: _Groq | None = None
    error: str | dict[str, Any] | None = None


_chunk = msgspec.json.Decoder(_Chunk)


class ChunkReader:
    def __init__(self, response: Response) -> None:
        self.ended = False
        self.complete = False
        self._response = response
        self._text = ThinkTags(response)
        self._calls: dict[tuple[int | None, str | None], CallDraft] = {}
        """The latest call for each index and id; None stands for any."""

    def feed(self, event: bytes) -> None:
        if event == b"[DONE]":
            self.ended = self.complete = True
            return
        chunk = jsontext.decode(_chunk, event)
        usage = chunk.usage or (chunk.x_groq and chunk.x_groq.usage)
        if chunk.choices:
            usage = usage or chunk.choices[0].usage
        if usage:
            self._response.usage = _usage(usage)
        if chunk.error:
            raise refusal(_status(chunk.error), {}, event.decode(errors="replace"))
        if chunk.choices:
            self._choice(chunk.choices[0])

    def flush(self) -> None:
        self._text.flush()

    def _choice(self, choice: _Choice) -> None:
        if delta := choice.delta or choice.message:
            if delta.reasoning_content or delta.reasoning or delta.reasoning_text or delta.reasoning_details:
                self._reasoning(delta)
            if isinstance(content := delta.content or delta.refusal, str):
                self._text.feed(content)
            elif content:
                for part in content:
                    self._response.add_thinking(_joined(part.thinking))
                    self._text.feed(part.text or "")
            for call in delta.tool_calls or ():
                self._call(call)
        if reason := choice.finish_reason:
            if reason == "model_context_window_exceeded":
                raise overflow("")
            if reason in ("error", "network_error", "insufficient_system_resource"):
                raise ProviderError("api_error", f'The provider gave up ("{reason}"). Try again.', retry=True)
            self._response.finish = FINISHES.get(reason, self._response.finish)
            self.complete = True
        elif choice.message and not choice.delta:
            self.complete = True

    def _reasoning(self, delta: _Delta) -> None:
        # Some servers send the same text under two names.
        for name in ("reasoning_content", "reasoning", "reasoning_text"):
            if text := getattr(delta, name):
                self._response.private = self._response.private or Private(reasoning_field=name)
                self._response.add_thinking(text)
                return
        self._response.add_thinking(_joined(delta.reasoning_details))

    def _call(self, delta: _CallDelta) -> None:
        function = delta.function or _Function()
        call = self._continued(delta, named=bool(function.name)) or CallDraft()
        call.id = call.id or delta.id or ""
        call.name = call.name or function.name or ""
        self._calls[delta.index, delta.id] = self._calls[delta.index, None] = self._calls[None, None] = call
        arguments = "" if function.arguments is None else function.arguments
        self._response.extend_call(
            call, arguments if isinstance(arguments, str) else jsontext.encode(arguments)
        )

    def _continued(self, delta: _CallDelta, *, named: bool) -> CallDraft | None:
        """The call that `delta` adds to, if it begins none. Servers omit or reuse both ids and indexes."""
        if delta.id and (call := self._calls.get((delta.index, delta.id))):
            return call
        call = self._calls.get((delta.index, None))
        begins_another = call and call.name and named and (delta.id or delta.index is None)
        return None if begins_another else call


def _joined(parts: list[_Part] | None) -> str:
    return "".join(part.text or "" for part in parts or ())


def _usage(usage: _Usage) -> Usage:
    prompt = usage.prompt_tokens or 0
    # xAI leaves reasoning out of the completion's count, but not out of the total.
    output = max(usage.completion_tokens or 0, (usage.total_tokens or 0) - prompt)
    cached = usage.prompt_tokens_details and usage.prompt_tokens_details.cached_tokens
    return Usage(prompt, output, cached or usage.prompt_cache_hit_tokens or usage.num_cached_tokens or 0)


def _status(error: str | dict[str, Any]) -> int:
    """The HTTP status that an error inside a stream stands for, if it says."""
    status = (error.get("status_code") or error.get("code")) if isinstance(error, dict) else None
    return status if isinstance(status, int) and 400 <= status < 600 else 200
