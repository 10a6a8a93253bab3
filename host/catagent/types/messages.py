"""The shapes of a conversation, as they are stored and as scripts see them."""

from typing import Any, Literal

from msgspec import Raw, Struct, field
from msgspec.json import Decoder

from catagent.util import jsontext, new_id, now
from catagent.util.filetypes import MediaKind

_arguments = Decoder(dict[str, Any])


class TextBlock(Struct, tag_field="type", tag="text"):
    text: str


class MediaBlock(Struct, tag_field="type", omit_defaults=True):
    attachmentId: str
    mimeType: str = ""
    name: str | None = None


class ImageBlock(MediaBlock, tag="image"):
    pass


class FileBlock(MediaBlock, tag="file"):
    size: int | None = None


class AudioBlock(MediaBlock, tag="audio"):
    durationMs: int | float | None = None


Block = TextBlock | ImageBlock | FileBlock | AudioBlock
Content = str | list[Block]


def blocks_of(content: Content) -> list[Block]:
    return [TextBlock(content)] if isinstance(content, str) else content


def text_of(content: Content) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(block.text for block in content if isinstance(block, TextBlock))


AttachmentType = Literal["image", "file", "audio"]


class Attachment(Struct):
    id: str
    attachmentId: str
    type: AttachmentType
    name: str
    mimeType: str
    size: int


class Media(Struct, omit_defaults=True):
    """An attachment as a message holds it."""

    attachment: Attachment
    kind: MediaKind
    """Going by its bytes, as does the attachment's `mimeType` wherever they tell."""
    copy: str | None = None
    """Names the conversation's own copy, for a script may overwrite the file. None if no model gets it."""
    generated: bool = False
    """The file was made for this conversation, and goes with it."""
    named: bool = False
    """The message's own text says where it is, so the model needs no note."""


class Usage(Struct, frozen=True, omit_defaults=True):
    inputTokens: int
    """Cached tokens included."""
    outputTokens: int
    cacheReadInputTokens: int = 0
    cacheCreationInputTokens: int = 0
    cost: float | None = None
    """In US dollars. None if the model's price is not known."""
    estimated: bool = False
    """The provider did not report all of these figures, so the host counted them itself."""

    def __add__(self, other: "Usage") -> "Usage":
        costs = [cost for cost in (self.cost, other.cost) if cost is not None]
        return Usage(
            self.inputTokens + other.inputTokens,
            self.outputTokens + other.outputTokens,
            self.cacheReadInputTokens + other.cacheReadInputTokens,
            self.cacheCreationInputTokens + other.cacheCreationInputTokens,
            round(sum(costs), 10) if costs else None,
            self.estimated or other.estimated,
        )


NO_PARAMETERS = Raw(b'{"type":"object","properties":{}}')


class ToolSpec(Struct):
    """What the model is told about a tool."""

    name: str
    description: str = ""
    parameters: Raw = NO_PARAMETERS

    def __post_init__(self) -> None:
        if not self.name:
            raise ValueError("A tool needs a name")
        if memoryview(self.parameters)[0] != ord("{"):
            raise ValueError("A tool's `parameters` must be a JSON Schema object")
        if bytes(self.parameters) == b"{}":  # Providers want its type stated.
            self.parameters = NO_PARAMETERS


ToolStatus = Literal["pending", "running", "completed", "error"]


class ToolCall(Struct, omit_defaults=True):
    id: str
    name: str
    arguments: str
    # A stored call has none of these: its outcome is the `tool` message that answers it.
    result: str | None = None
    status: ToolStatus | None = None
    attachments: list[Attachment] | None = None

    def parse_arguments(self) -> dict[str, Any]:
        """Raises ValueError unless they are a JSON object, or empty."""
        return jsontext.decode(_arguments, self.arguments.strip() or "{}")

    def arguments_object(self) -> dict[str, Any]:
        """For sending back: some servers refuse a whole history for one call's broken arguments."""
        try:
            return self.parse_arguments()
        except ValueError:
            return {}

    def valid_arguments(self) -> str:
        return self.arguments if self.arguments_object() else "{}"


class Thinking(Struct):
    content: str


class Private(Struct, frozen=True, omit_defaults=True):
    """The part of a stored message that scripts do not see."""

    media: tuple[Media, ...] = ()
    """One for each media block; for a tool message, its result's attachments."""
    instruction: str = ""
    """Sent to the model after a user message's own text."""
    failed: bool = False
    """A tool message reports an error."""
    pinned: str = ""
    """The skill that this tool message loaded."""
    origin: str = ""
    """Which model wrote an assistant message. Only that one is given `replay`."""
    replay: Any = None
    """Signatures and the like, in a form that only the message's wire format knows."""
    tokens: int = 0
    """The size of the context, up to and with this assistant message."""
    keeps: int | None = None
    """This is a summary, and stands for the messages before this position."""
    generated: bool = False
    """The host wrote this user message."""
    withdraws: bool = False
    """This failure was caused by the user message before it, which would fail every later request too."""


NO_PRIVATE = Private()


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
    warning: str | None = None
    stopped: bool = False
    """The turn ended while this answer was still being written."""
    private: Private = NO_PRIVATE


class Settings(Struct, omit_defaults=True):
    """The options of `create` that stay with a conversation."""

    model: str
    system: str = ""
    maxIterations: int = 20
    skills: Literal["auto"] | list[str] | None = None
    cache: bool = True
    builtinTools: bool | list[str] = True
    background: bool = False


TodoStatus = Literal["pending", "in_progress", "completed"]


class Todo(Struct, omit_defaults=True):
    id: str
    subject: str
    status: TodoStatus
    description: str | None = None


class Notes(Struct, omit_defaults=True):
    """What the built-in tools keep with a conversation."""

    todos: list[Todo] = []
    created: set[str] = set()
    """The workspace files that the model made, and may change unasked."""
    sources: set[str] = set()
    """The sites and MCP servers whose private data the model has seen."""
    transfers: set[str] = set()
    """The transfers between two sites that the user has allowed for this conversation."""


class PendingQuestion(Struct, omit_defaults=True):
    """The model's open question to the user."""

    id: str
    question: str
    options: list[str] | None = None
    multiple: bool = False
