"""Browsing the conversations of all owners. To chat in one, the page calls the same methods as scripts."""

import asyncio
from contextlib import suppress
from typing import Annotated, Literal

from msgspec import Meta, Struct

from catagent import limits
from catagent.api.conversation import ConversationRef, find
from catagent.api.session import Context
from catagent.conversations import transcript
from catagent.errors import HostError, invalid
from catagent.storage.search import ConversationSummary, find_conversations
from catagent.storage.vacuum import vacuum
from catagent.types.messages import Message, text_of
from catagent.util.worker_pool import WorkerEndedError

MARKDOWN_SECONDS = 5
SHOWN_CHARACTERS = 100_000

Tree = list[object]
"""Parsed Markdown; see `catagent.util.markdown`."""


class SearchParams(Struct):
    query: str = ""
    owner: str | None = None
    skip: Annotated[int, Meta(ge=0)] = 0


class ReadMessagesParams(ConversationRef):
    count: Annotated[int, Meta(ge=1)] = 100


class RenameParams(ConversationRef):
    title: Annotated[str, Meta(max_length=limits.ID_CHARACTERS)] = ""


class ExportParams(ConversationRef):
    format: Literal["md", "json"] = "md"


class RenderParams(Struct):
    texts: list[str]


class SearchResult(Struct):
    found: list[ConversationSummary]
    names: dict[str, str]
    """The display name of each owner."""


class ConversationState(Struct):
    title: str
    revision: object
    """Changes whenever the messages do."""
    running: bool


class ConversationPage(Struct):
    owner: str
    model: str
    messages: list[Message]
    trees: list[Tree]
    """The parsed Markdown of each message."""
    earlier: int
    """How many older messages were left out."""


async def search(context: Context, params: SearchParams) -> SearchResult:
    found = await find_conversations(context.app.folder, params.query, params.owner, params.skip)
    return SearchResult(found, {owner: context.app.owner_name(owner) for owner in {c.owner for c in found}})


async def state(context: Context, params: ConversationRef) -> ConversationState:
    """The page polls this to find out when it must read the messages again."""
    conversation = find(context, params)
    running = bool(context.app.turns.running(conversation))
    revision = (context if conversation.private else context.app).conversations.revision(conversation)
    return ConversationState(conversation.title, revision, running)


async def read(context: Context, params: ReadMessagesParams) -> ConversationPage:
    """Return the last `count` messages."""
    conversation = find(context, params)
    everything = [message for message in conversation.messages() if message.role != "tool"]
    messages = everything[-params.count :]
    trees = await render(
        context, RenderParams([text_of(m.content) if m.role == "assistant" else "" for m in messages])
    )
    owner = context.app.owner_name(conversation.owner)
    return ConversationPage(
        owner, conversation.settings.model, messages, trees, len(everything) - len(messages)
    )


async def render(context: Context, params: RenderParams) -> list[Tree]:
    """Parse each text as Markdown. Text that is too long, or too slow to parse, is shown as plain text."""
    try:
        short = [text if len(text) <= SHOWN_CHARACTERS else "" for text in params.texts]
        trees = await context.app.workers.run("catagent.util.markdown:trees", short, seconds=MARKDOWN_SECONDS)
    except WorkerEndedError:
        trees = [[] for _ in params.texts]
    return [
        tree or ([["pre", "", [text]]] if text.strip() else [])
        for tree, text in zip(trees, params.texts, strict=True)
    ]


async def stop(context: Context, params: ConversationRef) -> None:
    conversation = find(context, params)
    if tasks := [turn.task for turn in context.app.turns.of(conversation)]:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)


async def rename(context: Context, params: RenameParams) -> None:
    if not params.title.strip():
        raise invalid("A title cannot be empty.", field="title")
    find(context, params).rename(params.title.strip())


async def delete(context: Context, params: ConversationRef) -> None:
    await stop(context, params)
    await find(context, params).clear(delete=True)
    context.app.file_sources.sweep()
    # Vacuuming can fail, for example on a full disk. The conversation is still deleted, and the host vacuums
    # again later.
    with suppress(HostError):
        await vacuum(context.app.folder)


async def export(context: Context, params: ExportParams) -> str:
    return (transcript.as_json if params.format == "json" else transcript.as_markdown)(find(context, params))
