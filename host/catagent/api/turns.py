"""Starting a turn and watching one, and running the script's tool handlers for it."""

import asyncio
import contextvars
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from catagent import limits
from catagent.agent.conversation import Conversation
from catagent.agent.exchange import Prompt, Reply
from catagent.agent.tools import ResultWithFiles, Tool, unpack
from catagent.agent.turn import Turn
from catagent.api.batching import Batcher
from catagent.api.conversation import ConversationResult, Target, find, info_of
from catagent.api.session import Context
from catagent.errors import HostError, ToolTimeoutError
from catagent.types.events import ignore
from catagent.types.messages import ToolSpec
from catagent.util.aio import deadline


class Attach(Target, kw_only=True):
    tools: tuple[ToolSpec, ...] = ()


class Chat(Attach, kw_only=True):
    prompt: Prompt
    stream: bool = False


async def chat(context: Context, params: Chat) -> ConversationResult:
    conversation = find(context, params)
    tools = [Tool(spec, partial(_run_handler, conversation, context, spec.name)) for spec in params.tools]
    means = context.app.means(context.actor_for(conversation.owner), conversation, tools)
    await means.account.budgets.check(means.account.actor)  # Before anything is stored.
    batcher = Batcher(context.call.emit)
    turn = Turn(conversation, params.prompt, means)
    if params.stream:
        context.call.emit([])  # Accepted: from here on, a failure belongs in the stream.
    try:
        with (
            turn.live.reading(batcher.add if params.stream else ignore),
            _serving(conversation, context, params),
        ):
            reply = await (
                _in_background(context, conversation, turn) if conversation.in_background else turn.run()
            )
    except HostError as error:
        error.details["info"] = info_of(conversation)
        raise
    finally:
        batcher.flush()
    return ConversationResult(info_of(conversation), _summary(reply) if params.stream else reply)


async def attach(context: Context, params: Attach) -> ConversationResult:
    """The first event is the `sync` chunk. If a turn is running, its events follow as in `chat`."""
    conversation = find(context, params)
    live = conversation.live
    sync: dict[str, object] = {"type": "sync", "status": "done", "tasks": []}
    if live and not live.forgotten:
        sync |= {"status": live.status, "tasks": conversation.notes().todos}
    if not live or live.status != "running":
        context.call.emit([sync])
        return ConversationResult(info_of(conversation))
    asking = {"pendingAskUser": conversation.asking} if conversation.asking else {}
    context.call.emit([sync | {"streamingMessage": live.so_far(), **asking}])
    batcher = Batcher(context.call.emit)
    with live.reading(batcher.add), _serving(conversation, context, params):
        outcome = await asyncio.shield(live.outcome)
    batcher.flush()
    if isinstance(outcome, HostError):
        raise HostError(outcome.code, outcome.message)
    assert isinstance(outcome, Reply)
    return ConversationResult(info_of(conversation), _summary(outcome))


async def _in_background(context: Context, conversation: Conversation, turn: Turn) -> Reply:
    """The turn outlasts this call, unless the caller itself withdraws it."""

    def ended(task: asyncio.Task[Reply]) -> None:
        conversation.detached = None
        if not task.cancelled():
            task.exception()  # It is stored with the conversation, and nobody may be left to ask.

    task = asyncio.create_task(turn.run(), context=contextvars.Context())
    conversation.detached = task
    task.add_done_callback(ended)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        if not context.call.withdrawn:
            raise
        task.cancel()
        return await task


def _summary(reply: Reply) -> Reply:
    """Without what a stream has had already."""
    return Reply("", reply.usage, reply.durationMs, warning=reply.warning, data=reply.data)


@contextmanager
def _serving(conversation: Conversation, context: Context, params: Attach) -> Iterator[None]:
    """While its call lasts, a caller serves the tools that it has handlers for."""
    key = id(context)
    conversation.handlers[key] = {spec.name: partial(_ask, context, spec.name) for spec in params.tools}
    try:
        yield
    finally:
        del conversation.handlers[key]


async def _ask(context: Context, name: str, arguments: dict[str, Any]) -> str:
    return await context.call.ask("tool.run", {"name": name, "arguments": arguments})


async def _run_handler(
    conversation: Conversation, starter: Context, name: str, arguments: dict[str, Any]
) -> str | ResultWithFiles:
    offers = [conversation.handlers.get(id(starter), {}), *conversation.handlers.values()]
    handler = next((offer[name] for offer in offers if name in offer), None)
    if handler is None:
        raise HostError("tool_error", f'No open page can run the tool "{name}".')
    conversation.awaits_script = True
    try:
        async with deadline(limits.TOOL_SECONDS):
            return unpack(await handler(arguments))
    except TimeoutError:
        raise ToolTimeoutError(
            f'Tool "{name}" hit its timeout of {limits.TOOL_SECONDS:g} s. Make its handler return sooner.'
        ) from None
    finally:
        conversation.awaits_script = False
