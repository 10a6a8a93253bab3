"""The shapes of a conversation, as they are stored and as scripts see them."""

import secrets
import time
from typing import Any, Literal

from msgspec import Raw, Struct, field
from msgspec.json import Decoder

from catagent import jsontext

_arguments = Decoder(dict[str, Any])


def new_id() -> str:
    return secrets.token_hex(12)


def now() -> int:
    return time.time_ns() // 1_000_000


class TextBlock(Struct, tag_field="type", tag="text"):
    text: str


Content = str | list[TextBlock]


def text_of(content: Content) -> str:
    return content if isinstance(content, str) else "\n".join(block.text for block in content)


class Usage(Struct, frozen=True, omit_defaults=True):
    inputTokens: int
    """Cached tokens included."""
    outputTokens: int
    cacheReadInputTokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.inputTokens + other.inputTokens,
            self.outputTokens + other.outputTokens,
            self.cacheReadInputTokens + other.cacheReadInputTokens,
        )


class ToolSpec(Struct):
    """What the model is told about a tool."""

    name: str
    description: str = ""
    parameters: Raw = Raw(b'{"type":"object","properties":{}}')

    def __post_init__(self) -> None:
        if not self.name:
            raise ValueError("A tool needs a name")
        if memoryview(self.parameters)[0] != ord("{"):
            raise ValueError("A tool's `parameters` must be a JSON Schema object")


ToolStatus = Literal["pending", "running", "completed", "error"]


class ToolCall(Struct, omit_defaults=True):
    id: str
    name: str
    arguments: str
    # A stored call has neither of these: its outcome is the `tool` message that answers it.
    result: str | None = None
    status: ToolStatus | None = None

    def parse_arguments(self) -> dict[str, Any]:
        """Raises ValueError unless they are a JSON object, or empty."""
        return jsontext.decode(_arguments, self.arguments.strip() or "{}")

    def valid_arguments(self) -> str:
        """For sending back: some servers refuse a whole history for one call's broken arguments."""
        try:
            return self.arguments if self.parse_arguments() else "{}"
        except ValueError:
            return "{}"


class Thinking(Struct):
    content: str


class Private(Struct, omit_defaults=True):
    """The part of a stored message that scripts do not see."""

    failed: bool = False
    """A tool message reports an error."""
    reasoning_field: str | None = None
    """The name under which the provider sent an assistant message's reasoning."""


class Message(Struct, omit_defaults=True, gc=False):
    role: Literal["user", "assistant", "tool"]
    content: Content
    id: str = field(default_factory=new_id)
    createtime: int = field(default_factory=now)
    conversationId: str | None = None
    parentId: str | None = None
    thinking: Thinking | None = None
    toolCalls: list[ToolCall] | None = None
    toolCallId: str | None = None
    error: str | None = None
    errorCode: str | None = None
    modelId: str | None = None
    usage: Usage | None = None
    durationMs: int | None = None
    private: Private | None = None


class Settings(Struct, omit_defaults=True):
    """The options of `create` that stay with a conversation."""

    model: str
    system: str = ""
    maxIterations: int = 20
    skills: Literal["auto"] | list[str] | None = None
    cache: bool = True
    builtinTools: bool | list[str] = True
    background: bool = False
