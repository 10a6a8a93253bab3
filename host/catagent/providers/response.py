"""Collects one answer of a model while it streams, and reports its pieces."""

from dataclasses import dataclass, field
from typing import Literal

from catagent.events import ContentDelta, Emit, Notice, ThinkingDelta, ToolDelta
from catagent.messages import Message, Private, Thinking, ToolCall, Usage, new_id

BYTES_PER_TOKEN = 4

Finish = Literal["stop", "length", "filter"]


@dataclass(slots=True, eq=False)
class CallDraft:
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    index: int | None = None
    """Its place among the answer's calls, from when its name is known."""


class Response:
    def __init__(self, emit: Emit) -> None:
        self.finish: Finish = "stop"
        self.usage: Usage | None = None
        self.request_bytes = 0
        self.private: Private | None = None
        self._emit = emit
        self._text: list[str] = []
        self._thinking: list[str] = []
        self._calls: list[CallDraft] = []

    @property
    def has_output(self) -> bool:
        return bool(self._text or self._thinking or self._calls)

    def add_text(self, text: str) -> None:
        if text:
            self._text.append(text)
            self._emit(ContentDelta(text))

    def add_thinking(self, text: str) -> None:
        if text:
            self._thinking.append(text)
            self._emit(ThinkingDelta(text))

    def extend_call(self, call: CallDraft, arguments: str) -> None:
        call.arguments.append(arguments)
        if call.index is not None:
            if arguments:
                self._emit(ToolDelta(call.index, call.id, call.name, arguments))
        elif call.name:
            call.index = len(self._calls)
            if not call.id or any(call.id == earlier.id for earlier in self._calls):
                call.id = f"call_{new_id()}"
            self._calls.append(call)
            self._emit(ToolDelta(call.index, call.id, call.name, "".join(call.arguments)))

    def notify(self, warning: str) -> None:
        self._emit(Notice(warning))

    def message(self, model_id: str) -> Message:
        return Message(
            "assistant",
            "".join(self._text),
            thinking=Thinking("".join(self._thinking)) if self._thinking else None,
            toolCalls=[ToolCall(call.id, call.name, "".join(call.arguments)) for call in self._calls] or None,
            modelId=model_id,
            private=self.private,
        )

    def estimated_usage(self) -> Usage | None:
        """For budgets, which must hold when a server reports no usage or the stream is left early."""
        if not self.request_bytes:
            return None
        pieces = [*self._text, *self._thinking, *(piece for call in self._calls for piece in call.arguments)]
        return Usage(self.request_bytes // BYTES_PER_TOKEN, sum(map(len, pieces)) // BYTES_PER_TOKEN)
