"""CAT.agent.conversation. Commands and tool handlers are functions, so they stay in the script."""

from typing import Annotated, Generic, Literal, TypeVar

from msgspec import Meta, Struct

from catagent import limits
from catagent.api.session import Context
from catagent.conversations.conversation import Conversation, missing
from catagent.errors import HostError
from catagent.types.messages import Message, Settings, ToolSpec
from catagent.util import new_id

Id = Annotated[str, Meta(max_length=limits.ID_CHARACTERS)]
T = TypeVar("T")


class CreateConversationParams(Struct):
    id: Id | None = None
    ephemeral: bool | None = None
    tools: list[ToolSpec] = []
    """These are only validated here. Each turn sends its own list of tools."""
    model: Id | None = None
    system: str | None = None
    maxIterations: Annotated[int, Meta(ge=0)] | None = None
    skills: Literal["auto"] | list[str] | None = None
    cache: bool | None = None
    builtinTools: bool | list[str] | None = None
    background: bool | None = None


class ConversationRef(Struct):
    id: Id
    handle: str | None = None
    owner: str | None = None
    """Ignored unless the call comes from the extension's own pages."""


class ConversationInfo(Struct):
    """The properties of the conversation object that a script holds."""

    id: str
    title: str
    modelId: str
    background: bool
    handle: str | None = None


class ConversationResult(Struct, Generic[T]):
    info: ConversationInfo
    value: T


async def create(context: Context, params: CreateConversationParams) -> ConversationInfo:
    settings = {name: getattr(params, name) for name in Settings.__struct_fields__}
    conversation = context.conversations.create(
        context.owner, params.id, settings, ephemeral=bool(params.ephemeral)
    )
    info = info_of(conversation)
    if conversation.ephemeral:
        info.handle = new_id()
        context.session.ephemeral[info.handle] = conversation
    return info


async def get(context: Context, params: ConversationRef) -> ConversationInfo | None:
    conversation = context.conversations.get(context.owner, params.id)
    return info_of(conversation) if conversation else None


async def get_messages(context: Context, params: ConversationRef) -> ConversationResult[list[Message]]:
    conversation = find(context, params)
    if context.actor.flow:
        context.actor.flow.add_sources(conversation.notes().sources)
    return ConversationResult(info_of(conversation), conversation.messages())


async def clear(context: Context, params: ConversationRef) -> ConversationResult[None]:
    conversation = find(context, params)
    context.app.turns.refuse_if_busy(conversation)
    await conversation.clear()
    return ConversationResult(info_of(conversation), None)


async def save(context: Context, params: ConversationRef) -> ConversationResult[None]:
    conversation = find(context, params)
    context.conversations.save(conversation)
    return ConversationResult(info_of(conversation), None)


async def release(context: Context, params: ConversationRef) -> None:
    """Forget an ephemeral conversation that the script no longer refers to."""
    context.session.ephemeral.pop(params.handle or "", None)


def find(context: Context, target: ConversationRef) -> Conversation:
    if target.handle is None:
        owner = target.owner if target.owner and context.is_extension else context.owner
        if conversation := context.conversations.get(owner, target.id):
            return conversation
        # In a private window, the options page also shows the conversations that are saved on disk.
        if context.is_extension and (conversation := context.app.conversations.get(owner, target.id)):
            return conversation
        raise missing(target.id)
    if conversation := context.session.ephemeral.get(target.handle):
        return conversation
    raise HostError(
        "not_found",
        "Ephemeral conversation not found: it was lost when the host restarted or the page was left. "
        "Create a new one.",
    )


def info_of(conversation: Conversation) -> ConversationInfo:
    return ConversationInfo(
        conversation.id, conversation.title, conversation.settings.model, conversation.in_background
    )
