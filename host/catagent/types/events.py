"""What a running turn reports. The script's side turns these into stream chunks."""

from collections.abc import Callable

from msgspec import Struct

from catagent.types.messages import Attachment, Block, ToolStatus


class Event(Struct, tag_field="type", omit_defaults=True):
    pass


class Started(Event, tag="started"):
    """The turn's wait is over and its message is stored."""

    title: str
    modelId: str


class ContentDelta(Event, tag="content_delta"):
    content: str


class ThinkingDelta(Event, tag="thinking_delta"):
    content: str


class ToolDelta(Event, tag="tool_delta"):
    """The round's call number `index` has begun, or its arguments have grown by `content`."""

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
    """The next round starts."""


class Notice(Event, tag="system_warning"):
    warning: str


Emit = Callable[[Event], None]


def ignore(event: Event) -> None:
    """The `Emit` of a turn that nobody watches."""
