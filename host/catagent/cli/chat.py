"""The `catagent chat` command."""

import sys
from pathlib import Path
from typing import BinaryIO

import click
import msgspec

from catagent import limits
from catagent.agent.context import RunContext
from catagent.agent.turn import Prompt, Turn
from catagent.app import App
from catagent.cli.output import json_option, say, show, show_json
from catagent.cli.runner import with_app
from catagent.permissions.actor import USER, Actor
from catagent.storage.attachments import attachment_path
from catagent.storage.workspace import Workspace
from catagent.tools.toolset import build_toolset
from catagent.types.events import BlockReady, ContentDelta, Event, Notice
from catagent.types.messages import Content, FileBlock, MediaBlock, TextBlock
from catagent.util import filetypes


@click.command()
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@click.option(
    "--model", help="The id of the model to use. By default, the conversation's model or your default model."
)
@click.option(
    "--id", "conversation_id", help="Continue the conversation with this id, or start it if it is new."
)
@click.option(
    "--file",
    "files",
    type=click.File("rb"),
    multiple=True,
    help="Attach an image, document, audio or text file.",
)
@click.option(
    "--skill",
    "skills",
    metavar="NAME|auto",
    multiple=True,
    help="Let the model use a skill's prompt and references.",
)
@json_option
@with_app
async def chat(
    app: App,
    words: tuple[str, ...],
    model: str | None,
    conversation_id: str | None,
    files: tuple[BinaryIO, ...],
    skills: tuple[str, ...],
    as_json: bool,
) -> None:
    """Send a message and print the answer. With - as TEXT, read it from standard input."""
    text = sys.stdin.read() if words == ("-",) else " ".join(words)
    skill_names = "auto" if "auto" in skills else [app.skills.get(name).name for name in skills] or None
    conversation = app.conversations.create(USER, conversation_id, {"model": model, "skills": skill_names})
    content: Content = [TextBlock(text), *(_attach(app, file) for file in files)] if files else text
    mid_line = False

    def emit(event: Event) -> None:
        nonlocal mid_line
        if isinstance(event, Notice):
            say(f"\n{event.warning}" if mid_line else event.warning)
        elif isinstance(event, BlockReady) and isinstance(event.block, MediaBlock) and not as_json:
            image = Workspace(app.folder, USER).locate(attachment_path(event.block.attachmentId))
            show(f"\nImage: {image}" if mid_line else f"Image: {image}")
            mid_line = False
        elif isinstance(event, ContentDelta) and not as_json:
            show(event.content, nl=False)
            mid_line = not event.content.endswith("\n")

    try:
        context = RunContext(app, Actor(), conversation)
        turn = Turn(context, Prompt(content=content), build_toolset(context))
        with turn.active.following(emit, {}):
            reply = await turn.run()
    finally:
        if mid_line:
            show("")
    if as_json:
        fields = msgspec.to_builtins(reply)
        show_json({"conversationId": conversation.id, "modelId": conversation.settings.model, **fields})
    elif not conversation_id and sys.stderr.isatty():
        say(f"(To continue: catagent chat --id {conversation.id} TEXT)")


def _attach(app: App, file: BinaryIO) -> FileBlock:
    name = Path(file.name).name
    mime_type = filetypes.type_by_name(name)
    data = file.read(limits.ATTACHMENT_BYTES + 1)
    return FileBlock(
        app.attachments.generate(USER, data, filetypes.extension_for(mime_type, name)), mime_type, name
    )
