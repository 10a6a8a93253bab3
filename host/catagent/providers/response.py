"""Collects a model's answer as it streams in, and emits an event for each piece."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec
from msgspec.structs import astuple

from catagent.providers.profile import Profile
from catagent.providers.writing import tool_name
from catagent.types.events import ContentDelta, Emit, Notice, ThinkingDelta, ToolDelta
from catagent.types.messages import ToolCall, ToolSpec, Usage
from catagent.util import new_id

GROWTH_STEP_BYTES = 1024
GROWTH_STEP_SECONDS = 0.25

Finish = Literal["stop", "length", "filter", "invalid"]
"""An "invalid" answer is one that the provider says to discard, because it does not fit the schema."""


@dataclass(slots=True, eq=False)
class CallDraft:
    """A tool call that is still being streamed."""

    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    index: int | None = None
    """The call's position among the answer's tool calls. None until its name has arrived."""


class Response:
    def __init__(self, emit: Emit, tools: Iterable[ToolSpec] = ()) -> None:
        self.accepted = False
        """True once the provider has accepted the request, and will therefore charge for it."""
        self.finish: Finish = "stop"
        self.replay: Any = None
        """Signatures and reasoning that must be sent back to this model in later requests."""
        self.images: list[str] = []
        """Generated images, in base64."""
        self.image_tokens: int | None = None
        """How many of the output tokens are for images, if the provider says."""
        self.earlier_usage: list[Usage] = []
        """If the answer took several requests, the usage of all but the last."""
        self.on_growth: Callable[[str], None] = lambda text: None
        """Called with about every kilobyte of new output. It may raise to end the answer."""
        self._unreported: list[str] = []
        self._unreported_bytes = 0
        self._reported_at = 0.0
        self._usage: Usage | None = None
        self._emit = emit
        self._tools = tools
        self._text: list[str] = []
        self._thinking: list[str] = []
        self._calls: list[CallDraft] = []

    @property
    def usage(self) -> Usage | None:
        return self._usage

    @usage.setter
    def usage(self, usage: Usage) -> None:
        """Ignore a report with negative or absurdly large figures, because usage counts against budgets."""
        if all(0 <= (value or 0) < 2**31 for value in astuple(usage)):
            self._usage = usage

    @property
    def has_output(self) -> bool:
        return bool(self._text or self._thinking or self._calls or self.images)

    @property
    def is_empty(self) -> bool:
        return not (self._calls or self.images or any(piece.strip() for piece in self._text))

    @property
    def text(self) -> str:
        return "".join(self._text)

    @property
    def thinking(self) -> str:
        return "".join(self._thinking)

    @property
    def calls(self) -> list[ToolCall]:
        return [ToolCall(call.id, call.name, "".join(call.arguments)) for call in self._calls]

    def add_text(self, text: str) -> None:
        if text:
            self._text.append(text)
            self._emit(ContentDelta(text))
            self._count_output(text)

    def add_thinking(self, text: str) -> None:
        if text:
            self._thinking.append(text)
            self._emit(ThinkingDelta(text))
            self._count_output(text)

    def extend_call(self, call: CallDraft, arguments: str) -> None:
        """Append argument text to a tool call. The call joins the answer as soon as its name is known."""
        call.arguments.append(arguments)
        self._count_output(arguments or call.name)
        if call.index is not None:
            if arguments:
                self._emit(ToolDelta(call.index, call.id, call.name, arguments))
        elif call.name:
            call.index = len(self._calls)
            call.name = next(
                (tool.name for tool in self._tools if tool_name(tool.name) == call.name), call.name
            )
            if not call.id or any(call.id == earlier.id for earlier in self._calls):
                call.id = f"call_{new_id()}"
            self._calls.append(call)
            self._emit(ToolDelta(call.index, call.id, call.name, "".join(call.arguments)))

    def notify(self, warning: str) -> None:
        self._emit(Notice(warning))

    def _count_output(self, text: str) -> None:
        self._unreported.append(text)
        self._unreported_bytes += len(text) if text.isascii() else len(text.encode(errors="replace"))
        now = time.monotonic()
        self._reported_at = self._reported_at or now
        if self._unreported_bytes >= GROWTH_STEP_BYTES or now - self._reported_at >= GROWTH_STEP_SECONDS:
            self._reported_at = now
            pieces, self._unreported, self._unreported_bytes = self._unreported, [], 0
            self.on_growth("".join(pieces))


class Payload(msgspec.Struct, gc=False):
    """The base class for parts of a provider's events. Servers may omit any field, so all have defaults."""


class Reader(ABC):
    """Parses the stream events of one answer into a `Response`. Each API format has a subclass."""

    def __init__(self, profile: Profile, response: Response) -> None:
        self.profile = profile
        self.response = response
        self.ended = False
        """True once the stream's last event has arrived."""
        self.complete = False
        """True once the answer's content is complete. Its token usage may still follow."""
        self.continuation: str | None = None
        """The token with which another request can resume the answer, if the provider paused it."""

    def resume(self) -> None:
        """Get ready to read the rest of a paused answer."""
        self.ended = self.complete = False
        self.continuation = None
        self.response.finish = "stop"
        if self.response.usage:
            self.response.earlier_usage.append(self.response.usage)
            self.response.usage = Usage(0, 0)

    @abstractmethod
    def feed(self, event: bytes) -> None:
        """Process one event. Raises ValueError if it is not a valid event of this format."""

    @abstractmethod
    def flush(self) -> None:
        """Finish the response. Called after a complete answer, when no more events will arrive."""
