"""The toolbar popup: a tab's scripts and their menu commands, the running turns and today's usage."""

import asyncio
from typing import Annotated

from msgspec import Meta, Struct

from catagent.api.session import Context, IdParams
from catagent.userscripts.header import stored_header
from catagent.userscripts.menu import RegisteredCommand
from catagent.util import new_id


class MenuCommandParams(Struct):
    label: Annotated[str, Meta(max_length=1000)]
    accessKey: str = ""


class PopupParams(Struct):
    tab: int
    urls: list[str]
    """The URL of the page, followed by the URLs of its frames."""
    language: str = ""
    private: bool = False


class PopupCommand(Struct):
    id: str
    label: str
    accessKey: str


class PopupScript(Struct):
    id: str
    name: str
    enabled: bool
    problem: str
    tokens: int
    budget: int | None
    commands: list[PopupCommand]


class PopupTurn(Struct):
    id: str
    title: str
    owner: str


class PopupUsage(Struct):
    tokens: int
    cost: float
    estimated: bool
    unpriced: bool


class PopupState(Struct):
    scripts: list[PopupScript]
    turns: list[PopupTurn]
    usage: PopupUsage


async def register_command(context: Context, params: MenuCommandParams) -> None:
    """The command stays registered until this call is cancelled. Each click is sent as an event."""
    commands, key = context.app.menu.commands, new_id()
    commands[key] = RegisteredCommand(
        context.owner, context.actor.tab, params.label, params.accessKey[:1], lambda: context.call.emit(None)
    )
    try:
        await asyncio.Future()
    finally:
        del commands[key]


async def run_command(context: Context, params: IdParams) -> None:
    if command := context.app.menu.commands.get(params.id):
        command.run()


async def stop_turn(context: Context, params: IdParams) -> None:
    for turn in context.app.turns.all():
        if turn.id == params.id:
            turn.task.cancel()


async def end_private_session(context: Context, params: Struct) -> None:
    """The extension calls this when the last private window has closed."""
    context.app.end_private_session()


async def describe(context: Context, params: PopupParams) -> PopupState:
    app = context.app
    scripts, names = [], {}
    for script in app.scripts.all():
        header = stored_header(script.header)
        names[script.id] = header.local("name", params.language)
        commands = app.menu.entries(script.id, params.tab) if script.enabled else {}
        urls = params.urls[:1] if "noframes" in header.values else params.urls
        if commands or any(map(header.url_rules.matches_url, urls)):
            scripts.append(
                PopupScript(
                    script.id,
                    names[script.id],
                    script.enabled,
                    script.problem,
                    app.usage.today(script.id),
                    script.budget,
                    [PopupCommand(key, c.label, c.access_key) for key, c in commands.items()],
                )
            )
    turns = [
        PopupTurn(turn.id, turn.label or turn.conversation.title, names.get(turn.conversation.owner, "You"))
        for turn in app.turns.all()
        if params.private or not turn.conversation.private
    ]
    today = app.usage.recent(days=1)
    usage = PopupUsage(
        tokens=sum(r.inputTokens + r.outputTokens for r in today),
        cost=sum(r.cost for r in today),
        estimated=any(r.estimatedTokens for r in today),
        unpriced=any(r.unpricedTokens for r in today),
    )
    return PopupState(scripts, turns, usage)
