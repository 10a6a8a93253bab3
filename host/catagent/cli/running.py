"""What every command shares: the event loop, the app, and printing."""

import asyncio
import functools
import re
import signal
import sys
from collections.abc import Awaitable, Callable
from typing import Concatenate, ParamSpec

import click

from catagent import jsontext
from catagent.app import App
from catagent.errors import HostError
from catagent.log import start_logging
from catagent.storage.folder import data_folder

P = ParamSpec("P")

INTERRUPTED = 130
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def show(text: str, *, nl: bool = True, err: bool = False) -> None:
    """Print without control characters, with which a model or a script could drive the terminal."""
    click.echo(_CONTROL.sub("", text), nl=nl, err=err)


def say(text: str) -> None:
    """Tell the user something that is not the command's output."""
    show(text, err=True)


def show_json(value: object) -> None:
    click.echo(jsontext.encode(value).encode())


def show_table(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        show("  ".join(map(str.ljust, row, widths)).rstrip())


def run(command: Callable[P, Awaitable[None]]) -> Callable[P, None]:
    """Make a click callback of an async function. A signal cancels it, and a failure is one message."""

    async def main(*args: P.args, **options: P.kwargs) -> None:
        task = asyncio.ensure_future(command(*args, **options))
        if sys.platform != "win32":
            for number in (signal.SIGTERM, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        await task

    @functools.wraps(command)
    def callback(*args: P.args, **options: P.kwargs) -> None:
        try:
            asyncio.run(main(*args, **options))
        except (KeyboardInterrupt, asyncio.CancelledError):
            sys.exit(INTERRUPTED)
        except (HostError, OSError, UnicodeError) as cause:
            error = cause if isinstance(cause, HostError) else _system_failure(cause)
            if options.get("as_json"):
                show_json(error.as_json())
            say(f"Error ({error.code}): {error.message}")
            sys.exit(INTERRUPTED if error.code == "cancelled" else 1)

    return callback


def with_app(command: Callable[Concatenate[App, P], Awaitable[None]]) -> Callable[P, None]:
    """Like `run`, and the function is given the app first."""

    @functools.wraps(command)
    async def opened(*args: P.args, **options: P.kwargs) -> None:
        folder = data_folder()
        start_logging(folder)
        app = App(folder)
        try:
            await command(app, *args, **options)
        finally:
            await app.close()

    return run(opened)


def _system_failure(cause: OSError | UnicodeError) -> HostError:
    if isinstance(cause, UnicodeError):
        return HostError("invalid_argument", "The input is not UTF-8 text.")
    return HostError("setup_error", str(cause))
