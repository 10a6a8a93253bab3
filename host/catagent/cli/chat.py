"""catagent chat"""

import sys

import click
import msgspec

from catagent.agent.budget import Budget
from catagent.agent.conversations import USER
from catagent.agent.tools import Toolbox
from catagent.agent.turn import Turn
from catagent.app import App
from catagent.cli.running import json_option, say, show, show_json, with_app
from catagent.events import ContentDelta, Event, Notice


@click.command()
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@click.option("--model", help="A model's id. Default: the conversation's, else the default model.")
@click.option("--id", "conversation_id", help="Go on with this conversation, or start it.")
@json_option
@with_app
async def chat(
    app: App, words: tuple[str, ...], model: str | None, conversation_id: str | None, as_json: bool
) -> None:
    """Send a message and print the answer. With - as TEXT, read it from standard input."""
    text = sys.stdin.buffer.read().decode("utf-8-sig") if words == ("-",) else " ".join(words)
    conversation = app.conversations.create(USER, conversation_id, {"model": model})
    mid_line = False

    def emit(event: Event) -> None:
        nonlocal mid_line
        if isinstance(event, Notice):
            say("\n" * mid_line + event.warning)
        elif isinstance(event, ContentDelta) and not as_json:
            show(event.content, nl=False)
            mid_line = not event.content.endswith("\n")

    try:
        reply = await Turn(
            conversation, text, Toolbox(), app.gateway, Budget(app.usage, USER, None), emit
        ).run()
    finally:
        if mid_line:
            show("")
    if as_json:
        fields = msgspec.to_builtins(reply)
        show_json({"conversationId": conversation.id, "modelId": conversation.settings.model, **fields})
    elif not conversation_id and sys.stderr.isatty():
        say(f"(To go on: catagent chat --id {conversation.id} TEXT)")
