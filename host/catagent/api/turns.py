"""Starting a turn, attaching to a running one, and calling the script's tool handlers during it."""

import asyncio
from functools import partial
from typing import Literal, cast

from msgspec import Struct

from catagent import limits
from catagent.agent.context import RunContext
from catagent.agent.tools import Arguments, Tool
from catagent.agent.turn import Prompt, Reply, Turn
from catagent.api.batching import Batcher
from catagent.api.conversation import ConversationRef, ConversationResult, find, info_of
from catagent.api.session import Context
from catagent.conversations.active_turns import Handlers
from catagent.errors import HostError, ToolTimeoutError
from catagent.tools.toolset import build_toolset
from catagent.types.events import Event, ignore
from catagent.types.messages import PendingQuestion, Todo, ToolCall, ToolSpec
from catagent.types.results import Result, read_result
from catagent.util.aio import deadline


class AttachParams(ConversationRef, kw_only=True):
    tools: tuple[ToolSpec, ...] = ()


class ChatParams(AttachParams, kw_only=True):
    prompt: Prompt
    stream: bool = False


class StreamingMessage(Struct, omit_defaults=True):
    content: str
    toolCalls: list[ToolCall]
    thinking: str | None = None


Status = Literal["running", "done", "error"]


class Sync(Event, tag="sync"):
    """The state of the conversation at the moment a script attaches to it."""

    status: Status
    tasks: list[Todo]
    streamingMessage: StreamingMessage | None = None
    pendingAskUser: PendingQuestion | None = None


Events = list[Event]


async def chat(context: Context, params: ChatParams) -> ConversationResult[Reply]:
    conversation = find(context, params)
    if context.actor.window.private and not conversation.private:
        raise HostError(
            "permission_denied",
            "A saved conversation cannot be continued in a private window. "
            "Start a new one, or use a normal window.",
        )
    run = RunContext(context.app, context.actor_for(conversation.owner), conversation)
    tools = build_toolset(run, [Tool(spec, partial(_run_handler, spec.name)) for spec in params.tools])
    await context.app.budgets.check(run.actor)  # Fail before the message is stored.
    turn, batcher = Turn(run, params.prompt, tools), Batcher(context.call.emit)
    if params.stream and not turn.has_files:  # Otherwise, the turn's first event accepts it.
        context.call.emit([])  # The turn is accepted. From here on, a failure is reported in the stream.
    try:
        with turn.active.following(batcher.add if params.stream else ignore, _handlers(context, params)):
            reply = await (_run_in_background(context, turn) if conversation.in_background else turn.run())
    except HostError as error:
        error.details["info"] = info_of(conversation)
        raise
    finally:
        batcher.flush()
    return ConversationResult(info_of(conversation), _without_streamed(reply) if params.stream else reply)


async def attach(context: Context, params: AttachParams) -> ConversationResult[Reply | None]:
    """The first event is the `sync` chunk. If a turn is running, its events follow as in `chat`."""
    conversation = find(context, params)
    turn = context.app.turns.running(conversation)
    status = "running" if turn else context.app.turns.recent_status(conversation)
    sync = Sync(cast(Status, status or "done"), conversation.notes().todos if status else [])
    if turn is None:
        context.call.emit([sync])
        return ConversationResult(info_of(conversation), None)

    sync.streamingMessage = StreamingMessage(turn.text, turn.tool_calls, turn.thinking or None)
    sync.pendingAskUser = turn.question
    context.call.emit([sync])
    batcher = Batcher(context.call.emit)
    with turn.following(batcher.add, _handlers(context, params)):
        outcome = await asyncio.shield(turn.outcome)
    batcher.flush()
    if context.actor.flow:
        context.actor.flow.add_sources(conversation.notes().sources)
    if isinstance(outcome, HostError):
        raise HostError(outcome.code, outcome.message)
    assert isinstance(outcome, Reply)
    return ConversationResult(info_of(conversation), _without_streamed(outcome))


async def _run_in_background(context: Context, turn: Turn) -> Reply:
    """The turn continues if the page is closed. It stops only if the caller cancels the call."""
    task = turn.run_in_background()
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        if not context.call.withdrawn:
            raise
        task.cancel()
        return await task


def _without_streamed(reply: Reply) -> Reply:
    return Reply("", reply.usage, reply.durationMs, warning=reply.warning, data=reply.data)


def _handlers(context: Context, params: AttachParams) -> Handlers:
    async def call_page(name: str, arguments: Arguments) -> str:
        return await context.call.ask("tool.run", {"name": name, "arguments": arguments})

    return {spec.name: partial(call_page, spec.name) for spec in params.tools}


async def _run_handler(name: str, run: RunContext, arguments: Arguments) -> Result:
    handler = next((page[name] for page in run.turn.pages if name in page), None)
    if handler is None:
        raise HostError("tool_error", f'No open page can run the tool "{name}".')
    run.turn.awaits_handler = True
    try:
        async with deadline(limits.TOOL_SECONDS):
            answer = await handler(arguments)
    except TimeoutError:
        raise ToolTimeoutError(
            f'Tool "{name}" hit its timeout of {limits.TOOL_SECONDS:g} s. Make its handler return sooner.'
        ) from None
    finally:
        run.turn.awaits_handler = False
    return read_result(answer)
