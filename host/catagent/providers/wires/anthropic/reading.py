"""Parses streamed answers from the Messages API. Events and blocks of unknown types are skipped."""

from dataclasses import dataclass, field
from typing import Any

import msgspec

from catagent.providers.errors import stream_error
from catagent.providers.profile import Profile
from catagent.providers.response import CallDraft, Finish, Payload, Reader, Response
from catagent.types.messages import Usage
from catagent.util import jsontext

FINISH_REASONS: dict[str, Finish] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "pause_turn": "length",
    "refusal": "filter",
    "schema_enforcement_failed": "invalid",
}


class _BlockUpdate(Payload):
    """The payload of a content block's start event, or of a delta event."""

    type: str = ""
    text: str | None = None
    thinking: str | None = None
    signature: str | None = None
    partial_json: str | None = None
    id: str | None = None
    name: str | None = None
    input: Any = None
    data: Any = None
    stop_reason: str | None = None


class _Message(Payload):
    usage: dict[str, Any] | None = None


class _Event(_Message):
    type: str = ""
    index: int = 0
    delta: _BlockUpdate | None = None
    content_block: _BlockUpdate | None = None
    message: _Message | str | None = None
    error: Any = None


@dataclass(slots=True)
class _Block:
    start: _BlockUpdate
    text: list[str] = field(default_factory=list)
    signature: str = ""
    call: CallDraft | None = None


_event_decoder = msgspec.json.Decoder(_Event)


class AnthropicReader(Reader):
    def __init__(self, profile: Profile, response: Response) -> None:
        super().__init__(profile, response)
        self._blocks: dict[int, _Block] = {}
        self._counts: dict[str, int] = {}

    def feed(self, data: bytes) -> None:
        if data == b"[DONE]":
            return
        event = jsontext.decode(_event_decoder, data)
        match event.type:
            case "content_block_delta" if event.delta and event.index in self._blocks:
                self._add(self._blocks[event.index], event.delta)
            case "content_block_start" if start := event.content_block:
                block = self._blocks[event.index] = _Block(start)
                if start.type == "tool_use":
                    block.call = CallDraft(start.id or "", start.name or "")
                self._add(block, start)
            case "message_start" if isinstance(event.message, _Message):
                self._record_usage(event.message.usage)
            case "message_delta":
                self._record_usage(event.usage)
                if event.delta and event.delta.stop_reason:
                    self.response.finish = FINISH_REASONS.get(event.delta.stop_reason, "stop")
                    self.complete = True
            case "message_stop":
                self.ended = self.complete = True
            case kind if kind == "error" or event.error:
                raise stream_error(data)

    def flush(self) -> None:
        replay: list[dict[str, Any]] = []
        for block in self._blocks.values():
            kind, text = block.start.type, "".join(block.text)
            if block.call and block.call.index is not None:
                if block.start.input and not any(block.call.arguments):
                    self.response.extend_call(block.call, jsontext.encode(block.start.input))
                replay.append({"call": block.call.index})
            elif kind == "text" and text.strip():
                replay.append({"type": kind, "text": text})
            elif kind == "thinking" and block.signature:  # The API rejects unsigned thinking.
                replay.append({"type": kind, "thinking": text, "signature": block.signature})
            elif kind == "redacted_thinking":
                replay.append({"type": kind, "data": block.start.data})
        # The API also rejects a message that ends with a thinking block.
        while replay and "thinking" in replay[-1].get("type", ""):
            replay.pop()
        if any("thinking" in block.get("type", "") for block in replay):
            self.response.replay = replay

    def _add(self, block: _Block, update: _BlockUpdate) -> None:
        if update.text:
            block.text.append(update.text)
            self.response.add_text(update.text)
        elif update.thinking:
            block.text.append(update.thinking)
            self.response.add_thinking(update.thinking)
        elif block.call:
            self.response.extend_call(block.call, update.partial_json or "")
        if update.signature:
            block.signature += update.signature

    def _record_usage(self, usage: dict[str, Any] | None) -> None:
        if not usage:
            return
        # Later events carry running totals, and may omit some of the counts.
        counts = self._counts
        counts.update((name, count) for name, count in usage.items() if type(count) is int and count)
        read, written = counts.get("cache_read_input_tokens", 0), counts.get("cache_creation_input_tokens", 0)
        total_input = counts.get("input_tokens", 0) + read + written
        self.response.usage = Usage(total_input, counts.get("output_tokens", 0), read, written)
