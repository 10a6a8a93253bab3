"""Parses streamed answers from the Responses API.

Items are matched by `output_index`, because some servers change an item's id during the stream.
"""

from dataclasses import dataclass, field
from typing import Any

import msgspec

from catagent.providers.errors import stream_error
from catagent.providers.profile import Profile
from catagent.providers.response import CallDraft, Payload, Reader, Response
from catagent.providers.writing import without_none
from catagent.types.messages import Usage
from catagent.util import jsontext


class _Item(Payload):
    type: str = ""
    id: str | None = None
    call_id: str | None = None
    name: str | None = None
    arguments: Any = None
    content: list[dict[str, Any]] | None = None
    summary: list[dict[str, Any]] | None = None
    encrypted_content: str | None = None
    phase: str | None = None
    result: Any = None


class _InputDetails(Payload):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None


class _Usage(Payload):
    input_tokens: int | None = None
    output_tokens: int | None = None
    input_tokens_details: _InputDetails | None = None


class _FinalResponse(Payload):
    usage: _Usage | None = None
    output: list[_Item] | None = None
    error: Any = None
    incomplete_details: dict[str, Any] | None = None


class _Event(Payload):
    type: str = ""
    output_index: int = 0
    delta: Any = None
    item: _Item | None = None
    response: _FinalResponse | None = None
    error: Any = None


@dataclass(slots=True)
class _Output:
    streamed: bool = False
    call: CallDraft = field(default_factory=CallDraft)
    item: _Item | None = None
    """The finished item. None while it is still being streamed."""


_event_decoder = msgspec.json.Decoder(_Event)


class ResponsesReader(Reader):
    def __init__(self, profile: Profile, response: Response) -> None:
        super().__init__(profile, response)
        self._outputs: dict[int, _Output] = {}

    def feed(self, data: bytes) -> None:
        if data == b"[DONE]":
            return
        event = jsontext.decode(_event_decoder, data)
        match event.type:
            case "response.output_text.delta" | "response.refusal.delta":
                self._output_for_delta(event)
                self.response.add_text(event.delta)
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                self._output_for_delta(event)
                self.response.add_thinking(event.delta)
            case "response.function_call_arguments.delta":
                self.response.extend_call(self._output_for_delta(event).call, event.delta)
            case "response.output_item.added" if event.item and event.item.type == "function_call":
                call = CallDraft(event.item.call_id or "", event.item.name or "")
                self._outputs[event.output_index] = _Output(call=call)
                self.response.extend_call(call, "")
            case "response.output_item.done" if event.item:
                self._finish_item(self._outputs.setdefault(event.output_index, _Output()), event.item)
            case "response.completed" | "response.incomplete" | "response.failed":
                self._finish_response(event.type, event.response or _FinalResponse())
            case kind if kind == "error" or event.error:
                raise stream_error(data)

    def flush(self) -> None:
        replay = [_replay_item(output) for _, output in sorted(self._outputs.items())]
        # The API links each reasoning item to the next item, so send back either all items or none.
        if not all(replay):
            return
        while replay and replay[-1].get("type") == "reasoning":
            replay.pop()
        if any(item.get("type") == "reasoning" or "phase" in item for item in replay):
            self.response.replay = replay

    def _output_for_delta(self, event: _Event) -> _Output:
        if not isinstance(event.delta, str):
            raise ValueError("a delta without text")
        output = self._outputs.get(event.output_index) or self._outputs.setdefault(
            event.output_index, _Output()
        )
        output.streamed = output.streamed or bool(event.delta)
        return output

    def _finish_item(self, output: _Output, item: _Item) -> None:
        """Process a finished item. Some servers send only this, with no deltas before it."""
        output.item = item
        if item.type == "function_call":
            output.call.id = output.call.id or item.call_id or ""
            output.call.name = output.call.name or item.name or ""
            self.response.extend_call(output.call, "" if output.streamed else str(item.arguments or ""))
        elif item.type == "image_generation_call" and isinstance(item.result, str):
            self.response.images.append(item.result)
        elif item.type == "message" and not output.streamed:
            self.response.add_text(_text(item.content))
        elif item.type == "reasoning" and not output.streamed:
            self.response.add_thinking(_text(item.summary or item.content))

    def _finish_response(self, kind: str, final: _FinalResponse) -> None:
        if usage := final.usage:
            details = usage.input_tokens_details or _InputDetails()
            self.response.usage = Usage(
                usage.input_tokens or 0,
                usage.output_tokens or 0,
                details.cached_tokens or 0,
                details.cache_write_tokens or 0,
            )
        if kind == "response.failed" or final.error:
            raise stream_error(msgspec.json.encode({"error": final.error or "The response failed."}))
        if not any(output.item for output in self._outputs.values()):
            for index, item in enumerate(final.output or ()):
                self._finish_item(self._outputs.setdefault(index, _Output()), item)
        if kind == "response.incomplete" or final.incomplete_details:
            filtered = (final.incomplete_details or {}).get("reason") == "content_filter"
            self.response.finish = "filter" if filtered else "length"
        self.ended = self.complete = True


def _text(parts: list[dict[str, Any]] | None) -> str:
    return "".join(str(part.get("text") or part.get("refusal") or "") for part in parts or ())


def _replay_item(output: _Output) -> dict[str, Any]:
    """Return the item to send back in later requests, or {} if it cannot be sent back.

    A tool call is stored as its index in the message's calls.
    """
    item = output.item or _Item()
    if item.type == "function_call" and output.call.index is not None:
        return {"call": output.call.index, "with": without_none({"id": item.id})}
    fields: dict[str, Any] = {}
    if item.type == "message":
        content = [{"type": "output_text", "text": _text(item.content), "annotations": []}]
        fields = {"role": "assistant", "status": "completed", "content": content, "phase": item.phase}
    elif item.type == "reasoning" and (item.encrypted_content or item.content):
        fields = {
            "summary": item.summary or [],
            "content": item.content or None,
            "encrypted_content": item.encrypted_content,
        }
    return fields and without_none({"type": item.type, "id": item.id, **fields})
