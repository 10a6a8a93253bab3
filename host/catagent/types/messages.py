"""The data types of a conversation, both as stored and as scripts see them."""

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
    """An attachment in a stored message, with what the host needs to send it to a model."""

    attachment: Attachment
    kind: MediaKind
    """The kind of content that the model gets. For example, a Word file is sent as text."""
    copy: str | None = None
    """The name of the conversation's own copy of the file, kept because a script may overwrite the original.

    None if the file's content is not sent to the model.
    """
    generated: bool = False
    """True if the file was generated in this conversation, and is deleted together with it."""
    named: bool = False
    """True if the message's text already gives the file's path, so the model needs no attachment note."""
    copy_type: str = ""
    copy_size: int | None = None
    """The copy's media type and size, if it was converted or scaled."""
    note: str = ""
    """Tells the model how the copy differs from the original, or why there is no copy."""

    @property
    def sent_type(self) -> str:
        return self.copy_type or self.attachment.mimeType

    @property
    def sent_size(self) -> int:
        return self.attachment.size if self.copy_size is None else self.copy_size


class Usage(Struct, frozen=True, omit_defaults=True):
    inputTokens: int
    """This includes cached tokens."""
    outputTokens: int
    cacheReadInputTokens: int = 0
    cacheCreationInputTokens: int = 0
    cost: float | None = None
    """In US dollars. None if the model's price is not known."""
    estimated: bool = False
    """True if the provider did not report all of these figures, so the host estimated them."""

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
        if bytes(self.parameters) == b"{}":  # Providers reject a schema without a type.
            self.parameters = NO_PARAMETERS


ToolStatus = Literal["pending", "running", "completed", "error"]


class ToolCall(Struct, omit_defaults=True):
    id: str
    name: str
    arguments: str
    # These are filled in only for scripts. In storage, the outcome is a separate `tool` message.
    result: str | None = None
    status: ToolStatus | None = None
    attachments: list[Attachment] | None = None

    def parse_arguments(self) -> dict[str, Any]:
        """Parse the arguments. Raises ValueError unless they are a JSON object or empty."""
        return jsontext.decode(_arguments, self.arguments.strip() or "{}")

    def arguments_object(self) -> dict[str, Any]:
        """Return the arguments to send back to a model, or {} if they are invalid.

        Some servers reject the whole request if one earlier call has invalid arguments.
        """
        try:
            return self.parse_arguments()
        except ValueError:
            return {}

    def valid_arguments(self) -> str:
        return self.arguments if self.arguments_object() else "{}"


class Thinking(Struct):
    content: str


class Omissions(Struct, frozen=True, omit_defaults=True):
    """The parts of a conversation that are not sent to one model, because it would refuse them."""

    files: frozenset[str] = frozenset()
    """The files that are replaced by notes, by the name in `Media.copy`."""
    replay_from: int = 0
    """The reasoning and signatures of the messages before this position are left out."""
    prefix: str = ""
    """A hash of the prompt and tools that the remaining reasoning is bound to."""


NO_OMISSIONS = Omissions()


class Private(Struct, frozen=True, omit_defaults=True):
    """The part of a stored message that scripts do not see."""

    media: tuple[Media, ...] = ()
    """One entry for each media block. In a tool message, the attachments of the result."""
    instruction: str = ""
    """Extra text that is sent to the model after the user's own."""
    failed: bool = False
    """True if this tool message reports an error."""
    pinned: str = ""
    """The skill that this tool message loaded."""
    origin: str = ""
    """The model that wrote this assistant message. `replay` is sent back only to that model."""
    replay: Any = None
    """Signatures and reasoning to send back to the model. Its structure depends on the API format."""
    tokens: int = 0
    """The size of the context in tokens, up to and including this assistant message."""
    omissions: Omissions | None = None
    """Set on an assistant message if its request changed what is left out for the model in `origin`."""
    keeps: int | None = None
    """Set only on a summary. The summary replaces all messages before this position."""
    generated: bool = False
    """True if the host wrote this user message, not a script or a person."""
    withdraws: bool = False
    """True if the preceding user message caused this failure.

    That message is no longer sent, because it would make every later request fail too.
    """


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
    """True if the turn ended before this answer was complete."""
    private: Private = NO_PRIVATE


class Settings(Struct, omit_defaults=True):
    """The options of `conversation.create` that are stored with the conversation."""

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
    """The state that built-in tools store with a conversation."""

    todos: list[Todo] = []
    created: set[str] = set()
    """The workspace files that the model created. It may change these without asking."""
    sources: set[str] = set()
    """The sites and MCP servers whose private data the model has seen."""
    tools: list[str] = []
    """The MCP tools that the model has loaded on demand, the most recently used last."""
    permission_key: str = ""
    """Identifies the stored answers that apply only to this conversation."""


class PendingQuestion(Struct, omit_defaults=True):
    """A question from the model that the user has not answered yet."""

    id: str
    question: str
    options: list[str] | None = None
    multiple: bool = False
