"""Decorators that run a command in an event loop, open the app and report errors."""

import asyncio
import functools
import signal
import sys
from collections.abc import Awaitable, Callable, Iterable
from typing import Concatenate, ParamSpec, TypeVar

from catagent.app import App
from catagent.cli.output import say, show_json
from catagent.cli.terminal import Terminal
from catagent.errors import DISK_ERRORS, HostError, disk_failure
from catagent.log import start_logging
from catagent.storage.folder import data_folder

P = ParamSpec("P")
T = TypeVar("T")

INTERRUPTED = 130


def run(command: Callable[P, Awaitable[None]]) -> Callable[P, None]:
    """Turn an async function into a click callback. A signal cancels it, and an error prints one message."""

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
        except BrokenPipeError:
            raise  # For example, when piped into `head`. Click exits quietly.
        except (HostError, OSError, UnicodeError) as cause:
            error = cause if isinstance(cause, HostError) else _system_failure(cause)
            if options.get("as_json"):
                show_json(error.as_json())
            say(f"Error ({error.code}): {error.message}")
            sys.exit(INTERRUPTED if error.code == "cancelled" else 1)

    return callback


def with_app(command: Callable[Concatenate[App, P], Awaitable[None]]) -> Callable[P, None]:
    """Like `run`, but also passes the app to the function as its first argument."""

    @functools.wraps(command)
    async def with_open_app(*args: P.args, **options: P.kwargs) -> None:
        folder = data_folder()
        start_logging(folder)
        app = App(folder)
        app.browser.peer = Terminal()
        try:
            await command(app, *args, **options)
        finally:
            await app.close()

    return run(with_open_app)


async def for_each(work: Callable[[T], Awaitable[None]], items: Iterable[T]) -> None:
    """Run `work` on each item. A failure does not stop the others; all are reported at the end."""
    failures = []
    for item in items:
        try:
            await work(item)
        except HostError as error:
            failures.append(error)
    if failures:
        raise HostError(failures[0].code, "\n".join(error.message for error in failures))


def _system_failure(cause: OSError | UnicodeError) -> HostError:
    if isinstance(cause, UnicodeError):
        return HostError("invalid_argument", "The input is not UTF-8 text.")
    if cause.errno in DISK_ERRORS:
        return disk_failure(cause.filename or "a file", cause)
    return HostError("setup_error", str(cause))
