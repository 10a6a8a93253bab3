"""Options and prompts shared by the commands that change or remove settings."""

import sys
from collections.abc import Awaitable, Callable
from functools import reduce
from typing import TypeVar

import click

from catagent.app import App
from catagent.cli.output import say
from catagent.errors import HostError, invalid
from catagent.storage.edits import Accepted, UnconfirmedError
from catagent.util.aio import in_thread

T = TypeVar("T")
Decorator = Callable[[Callable[..., None]], Callable[..., None]]

yes_option = click.option("--yes", is_flag=True, help="Do not ask before deleting saved settings.")


def option_group(*options: Decorator) -> Decorator:
    """Combine several click options into one decorator."""
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


async def confirmed(edit: Callable[[Accepted], Awaitable[T]], *, yes: bool) -> T:
    """Run an edit. If it would delete something, list what would be lost and ask for confirmation first."""
    try:
        return await edit(())
    except UnconfirmedError as error:
        losses = error.losses
    say("\n".join(losses))
    if not yes:
        click.echo("Continue? [y/N] ", nl=False, err=True)
        answer = await in_thread(sys.stdin.readline)
        if not answer:
            say("")
            raise invalid("Nothing was changed. To confirm without being asked, add --yes.")
        if answer.strip().lower() not in ("y", "yes"):
            raise HostError("cancelled", "Nothing was changed.")
    return await edit(losses)


def mention_undeleted_secrets(app: App) -> None:
    if app.secrets.unused():
        say("The keyring is locked or not running. Unused secrets will be deleted when it is available.")
