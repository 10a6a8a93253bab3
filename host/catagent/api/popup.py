"""The toolbar's popup: the scripts of a tab, their commands, running turns and today's usage."""

import asyncio
from typing import Annotated

from msgspec import Meta, Struct

from catagent.api.session import Context
from catagent.userscripts.header import stored_header
from catagent.userscripts.menu import RegisteredCommand
from catagent.util import new_id


class MenuCommand(Struct):
    label: Annotated[str, Meta(max_length=1000)]
    accessKey: str = ""


class Named(Struct):
    id: str


class Tab(Struct):
    tab: int
    urls: list[str]
    """Of the page, and then of its frames."""
    language: str = ""
    private: bool = False


async def register_command(context: Context, params: MenuCommand) -> None:
    """The command is there for as long as this call. Each event is a click."""
    commands, key = context.app.menu.commands, new_id()
    commands[key] = RegisteredCommand(
        context.owner, context.actor.tab, params.label, params.accessKey[:1], lambda: context.call.emit(None)
    )
    try:
        await asyncio.Future()
    finally:
        del commands[key]


async def run_command(context: Context, params: Named) -> None:
    if command := context.app.menu.commands.get(params.id):
        command.run()


async def stop_turn(context: Context, params: Named) -> None:
    for turn in context.app.turns.all():
        if turn.id == params.id:
            turn.task.cancel()


async def end_private_session(context: Context, params: Struct) -> None:
    """The last private window has closed."""
    context.app.end_private_session()


async def describe(context: Context, params: Tab) -> object:
    app = context.app
    here, names = [], {}
    for script in app.scripts.all():
        header = stored_header(script.header)
        names[script.id] = header.local("name", params.language)
        commands = app.menu.entries(script.id, params.tab) if script.enabled else {}
        urls = params.urls[:1] if "noframes" in header.values else params.urls
        if commands or any(map(header.url_rules.matches_url, urls)):
            entry = {
                "id": script.id,
                "name": names[script.id],
                "enabled": script.enabled,
                "problem": script.problem,
                "tokens": app.usage.today(script.id),
                "budget": script.budget,
                "commands": [
                    {"id": key, "label": c.label, "accessKey": c.access_key} for key, c in commands.items()
                ],
            }
            here.append(entry)
    turns = [
        {
            "id": turn.id,
            "title": turn.label or turn.conversation.title,
            "owner": names.get(turn.conversation.owner, "You"),
        }
        for turn in app.turns.all()
        if params.private or not turn.conversation.private
    ]
    today = app.usage.recent(days=1)
    usage = {
        "tokens": sum(r.inputTokens + r.outputTokens for r in today),
        "cost": sum(r.cost for r in today),
        "estimated": any(r.estimatedTokens for r in today),
        "unpriced": any(r.unpricedTokens for r in today),
    }
    return {"scripts": here, "turns": turns, "usage": usage}
