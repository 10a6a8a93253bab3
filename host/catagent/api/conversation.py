"""CAT.agent.conversation. Commands and tool handlers stay on the script's side."""

from functools import partial
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from catagent import limits
from catagent.agent.conversation import Conversation, missing
from catagent.agent.tools import Enclosed, Tool, unpack
from catagent.agent.turn import Prompt, Reply, Turn
from catagent.api.batching import Batcher
from catagent.api.session import Context
from catagent.deadlines import deadline
from catagent.errors import HostError, ToolTimeoutError
from catagent.events import ignore
from catagent.messages import Message, Settings, ToolSpec, new_id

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


class Chat(Target, kw_only=True):
    prompt: Prompt
    tools: list[ToolSpec] = []
    stream: bool = False


class Info(Struct):
    """The properties of the script's instance."""

    id: str
    title: str
    modelId: str
    handle: str | None = None


class Answer(Struct):
    info: Info
    value: Reply | list[Message] | None = None


async def create(context: Context, params: Create) -> Info:
    given = {name: getattr(params, name) for name in Settings.__struct_fields__}
    conversation = context.app.conversations.create(
        context.owner, params.id, given, ephemeral=bool(params.ephemeral)
    )
    info = _info(conversation)
    if conversation.ephemeral:
        info.handle = new_id()
        context.session.ephemeral[info.handle] = conversation
    return info


async def get(context: Context, params: Target) -> Info | None:
    conversation = context.app.conversations.get(context.owner, params.id)
    return _info(conversation) if conversation else None


async def chat(context: Context, params: Chat) -> Answer:
    conversation = _find(context, params)
    tools = [Tool(spec, partial(_run_handler, context, conversation, spec.name)) for spec in params.tools]
    means = context.app.means(context.actor, conversation, tools)
    await means.account.budgets.check(context.actor)  # Before anything is stored.
    batcher = Batcher(context.call.emit)
    emit = batcher.add if params.stream else ignore
    turn = Turn(conversation, params.prompt, means, emit)
    if params.stream:
        context.call.emit([])  # Accepted: from here on, a failure belongs in the stream.
    try:
        reply = await turn.run()
    except HostError as error:
        error.details["info"] = _info(conversation)
        raise
    finally:
        batcher.flush()
    if params.stream:  # The script has had the rest already.
        reply = Reply("", reply.usage, reply.durationMs, warning=reply.warning, data=reply.data)
    return Answer(_info(conversation), reply)


async def get_messages(context: Context, params: Target) -> Answer:
    conversation = _find(context, params)
    return Answer(_info(conversation), conversation.messages())


async def clear(context: Context, params: Target) -> Answer:
    conversation = _find(context, params)
    await conversation.clear()
    return Answer(_info(conversation))


async def save(context: Context, params: Target) -> Answer:
    conversation = _find(context, params)
    context.app.conversations.save(conversation)
    return Answer(_info(conversation))


async def release(context: Context, params: Target) -> None:
    """The script has no further use for this handle."""
    context.session.ephemeral.pop(params.handle or "", None)


def _find(context: Context, target: Target) -> Conversation:
    if target.handle is None:
        if conversation := context.app.conversations.get(context.owner, target.id):
            return conversation
        raise missing(target.id)
    if conversation := context.session.ephemeral.get(target.handle):
        return conversation
    raise HostError(
        "not_found",
        "Ephemeral conversation not found: it was lost when the host restarted or the page was left. "
        "Create a new one.",
    )


def _info(conversation: Conversation) -> Info:
    return Info(conversation.id, conversation.title, conversation.settings.model)


async def _run_handler(
    context: Context, conversation: Conversation, name: str, arguments: dict[str, Any]
) -> str | Enclosed:
    conversation.awaits_script = True
    try:
        async with deadline(limits.TOOL_SECONDS):
            return unpack(await context.call.ask("tool.run", {"name": name, "arguments": arguments}))
    except TimeoutError:
        raise ToolTimeoutError(
            f'Tool "{name}" hit its timeout of {limits.TOOL_SECONDS:g} s. Make its handler return sooner.'
        ) from None
    finally:
        conversation.awaits_script = False
