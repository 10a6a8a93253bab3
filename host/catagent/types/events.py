"""The events that a running turn emits. The script-side API converts them to stream chunks."""

from collections.abc import Callable

from msgspec import Struct

from catagent.types.messages import Attachment, Block, ToolStatus


class Event(Struct, tag_field="type", omit_defaults=True):
    pass


class Started(Event, tag="started"):
    """The turn has left the queue, and the user's message has been stored."""

    title: str
    modelId: str


class ContentDelta(Event, tag="content_delta"):
    content: str


class ThinkingDelta(Event, tag="thinking_delta"):
    content: str


class ToolDelta(Event, tag="tool_delta"):
    """Tool call number `index` of this round has started, or `content` was added to its arguments."""

    index: int
    id: str
    name: str
    content: str


class ToolUpdate(Event, tag="tool_update"):
    index: int
    status: ToolStatus
    result: str | None = None
    attachments: list[Attachment] | None = None


class BlockReady(Event, tag="content_block"):
    block: Block


class NewMessage(Event, tag="new_message"):
    """The model starts its next message, after a round of tool calls."""


class Notice(Event, tag="system_warning"):
    warning: str


Emit = Callable[[Event], None]


def ignore(event: Event) -> None:
    """An `Emit` function that discards events, for turns that have no listener."""
