"""Exports a conversation as JSON or Markdown."""

import re
from collections.abc import Iterator

import msgspec

from catagent.conversations.conversation import Conversation
from catagent.types.messages import MediaBlock, blocks_of, text_of


def as_json(conversation: Conversation) -> str:
    about = {
        "id": conversation.id,
        "title": conversation.title,
        **msgspec.structs.asdict(conversation.settings),
    }
    return msgspec.json.format(msgspec.json.encode({**about, "messages": conversation.messages()})).decode()


def as_markdown(conversation: Conversation) -> str:
    return "\n\n".join(filter(None, _paragraphs(conversation))) + "\n"


def _paragraphs(conversation: Conversation) -> Iterator[str]:
    yield f"# {' '.join(conversation.title.split())}"
    for message in conversation.messages():
        if message.role == "tool":
            continue
        yield "## User" if message.role == "user" else f"## Assistant ({message.modelId})"
        if message.thinking:
            yield re.sub("(?m)^", "> ", message.thinking.content)
        yield text_of(message.content)
        for block in blocks_of(message.content):
            if isinstance(block, MediaBlock):
                yield f"Attachment: {block.name or block.attachmentId}"
        for call in message.toolCalls or ():
            yield from (f"Tool call: {call.name}", _fenced(call.arguments), _fenced(call.result or ""))
        yield "*This answer was stopped before it was complete.*" if message.stopped else ""
        yield f"Failed: {message.error}" if message.error else ""


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"
