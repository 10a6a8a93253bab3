"""Every owner's conversations. Chatting in one goes through the methods that scripts use."""

import asyncio
from contextlib import suppress
from typing import Annotated, Literal

from msgspec import Meta, Struct

from catagent import limits
from catagent.api.conversation import Target, find
from catagent.api.session import Context
from catagent.conversations import transcript
from catagent.errors import HostError, invalid
from catagent.storage.search import find_conversations
from catagent.storage.vacuum import vacuum
from catagent.types.messages import text_of
from catagent.util.worker_pool import WorkerEndedError

MARKDOWN_SECONDS = 5
SHOWN_CHARACTERS = 100_000


class Query(Struct):
    query: str = ""
    owner: str | None = None
    skip: Annotated[int, Meta(ge=0)] = 0


class Read(Target):
    count: Annotated[int, Meta(ge=1)] = 100


class Rename(Target):
    title: Annotated[str, Meta(max_length=limits.ID_CHARACTERS)] = ""


class Export(Target):
    format: Literal["md", "json"] = "md"


class Texts(Struct):
    texts: list[str]


async def search(context: Context, params: Query) -> object:
    found = await find_conversations(context.app.folder, params.query, params.owner, params.skip)
    return {
        "found": found,
        "names": {owner: context.app.owner_name(owner) for owner in {c.owner for c in found}},
    }


async def state(context: Context, params: Target) -> object:
    """Cheap enough to ask again and again."""
    conversation = find(context, params)
    running = bool(context.app.turns.running(conversation))
    return {
        "title": conversation.title,
        "revision": (context if conversation.private else context.app).conversations.revision(conversation),
        "running": running,
    }


async def read(context: Context, params: Read) -> object:
    """The last `count` messages."""
    conversation = find(context, params)
    everything = [message for message in conversation.messages() if message.role != "tool"]
    messages = everything[-params.count :]
    trees = await render(
        context, Texts([text_of(m.content) if m.role == "assistant" else "" for m in messages])
    )
    about = {"owner": context.app.owner_name(conversation.owner), "model": conversation.settings.model}
    return {**about, "messages": messages, "trees": trees, "earlier": len(everything) - len(messages)}


async def render(context: Context, params: Texts) -> list[object]:
    """A tree for each text. What is too long or too tangled stays plain."""
    try:
        short = [text if len(text) <= SHOWN_CHARACTERS else "" for text in params.texts]
        trees = await context.app.workers.run("catagent.util.markdown:trees", short, seconds=MARKDOWN_SECONDS)
    except WorkerEndedError:
        trees = [[] for _ in params.texts]
    return [
        tree or ([["pre", "", [text]]] if text.strip() else [])
        for tree, text in zip(trees, params.texts, strict=True)
    ]


async def stop(context: Context, params: Target) -> None:
    conversation = find(context, params)
    if tasks := [turn.task for turn in context.app.turns.of(conversation)]:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)


async def rename(context: Context, params: Rename) -> None:
    if not params.title.strip():
        raise invalid("A title cannot be empty.", field="title")
    find(context, params).rename(params.title.strip())


async def delete(context: Context, params: Target) -> None:
    await stop(context, params)
    await find(context, params).clear(delete=True)
    context.app.file_sources.sweep()
    with suppress(HostError):  # As on a full disk. It is deleted all the same, and housekeeping tries again.
        await vacuum(context.app.folder)


async def export(context: Context, params: Export) -> str:
    return (transcript.as_json if params.format == "json" else transcript.as_markdown)(find(context, params))
