"""CAT.agent.conversation. Commands and tool handlers stay on the script's side."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from catagent import limits
from catagent.agent.turn import Reply
from catagent.api.session import Context
from catagent.conversations.conversation import Conversation, missing
from catagent.errors import HostError
from catagent.types.messages import Message, Settings, ToolSpec
from catagent.util import new_id

Id = Annotated[str, Meta(max_length=limits.ID_CHARACTERS)]


class Create(Struct):
    id: Id | None = None
    ephemeral: bool | None = None
    tools: list[ToolSpec] = []
    """Only checked here: each turn brings the tools it offers."""
    model: Id | None = None
    system: str | None = None
    maxIterations: Annotated[int, Meta(ge=0)] | None = None
    skills: Literal["auto"] | list[str] | None = None
    cache: bool | None = None
    builtinTools: bool | list[str] | None = None
    background: bool | None = None


class Target(Struct):
    id: Id
    handle: str | None = None
    owner: str | None = None
    """Counts only from the extension's own pages."""


class Info(Struct):
    """The properties of the script's instance."""

    id: str
    title: str
    modelId: str
    background: bool
    handle: str | None = None


class ConversationResult(Struct):
    info: Info
    value: Reply | list[Message] | None = None


async def create(context: Context, params: Create) -> Info:
    given = {name: getattr(params, name) for name in Settings.__struct_fields__}
    conversation = context.conversations.create(
        context.owner, params.id, given, ephemeral=bool(params.ephemeral)
    )
    info = info_of(conversation)
    if conversation.ephemeral:
        info.handle = new_id()
        context.session.ephemeral[info.handle] = conversation
    return info


async def get(context: Context, params: Target) -> Info | None:
    conversation = context.conversations.get(context.owner, params.id)
    return info_of(conversation) if conversation else None


async def get_messages(context: Context, params: Target) -> ConversationResult:
    conversation = find(context, params)
    if context.actor.flow:
        context.actor.flow.add_sources(conversation.notes().sources)
    return ConversationResult(info_of(conversation), conversation.messages())


async def clear(context: Context, params: Target) -> ConversationResult:
    conversation = find(context, params)
    context.app.turns.refuse_if_busy(conversation)
    await conversation.clear()
    return ConversationResult(info_of(conversation))


async def save(context: Context, params: Target) -> ConversationResult:
    conversation = find(context, params)
    context.conversations.save(conversation)
    return ConversationResult(info_of(conversation))


async def release(context: Context, params: Target) -> None:
    """The script has no further use for this handle."""
    context.session.ephemeral.pop(params.handle or "", None)


def find(context: Context, target: Target) -> Conversation:
    if target.handle is None:
        owner = target.owner if target.owner and context.sees_all else context.owner
        if conversation := context.conversations.get(owner, target.id):
            return conversation
        # The options page shows the stored conversations in a private window too.
        if context.sees_all and (conversation := context.app.conversations.get(owner, target.id)):
            return conversation
        raise missing(target.id)
    if conversation := context.session.ephemeral.get(target.handle):
        return conversation
    raise HostError(
        "not_found",
        "Ephemeral conversation not found: it was lost when the host restarted or the page was left. "
        "Create a new one.",
    )


def info_of(conversation: Conversation) -> Info:
    return Info(conversation.id, conversation.title, conversation.settings.model, conversation.in_background)
