"""The `catagent browser` command."""

import asyncio
import contextlib
from pathlib import Path

import click

from catagent.cli.output import say
from catagent.cli.runner import run
from catagent.storage.folder import data_folder


@click.command()
@click.argument("rest", metavar="[URL] [-- BROWSER_FLAGS...]", nargs=-1)
@click.option("--headless", is_flag=True, help="Run without a window.")
@click.option(
    "--profile",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep the browser profile in this folder.",
)
@run
async def browser(rest: tuple[str, ...], headless: bool, profile: Path | None) -> None:
    """Start a browser that runs your scripts, on a separate profile.

    This uses the program in CATAGENT_BROWSER if that is set, or else the first Chromium-family browser found.
    """
    from catagent.setup.launch import PROFILE_NAME, BrowserLauncher

    flags = [word for word in rest if word.startswith("-")]
    pages = [word for word in rest if not word.startswith("-")]
    if len(pages) > 1:
        raise click.UsageError("Give one URL, and write browser flags as --name=value.")
    data = data_folder()
    launcher = BrowserLauncher(
        data, (profile or data / PROFILE_NAME).resolve(), flags, say, headless=headless
    )
    with contextlib.suppress(asyncio.CancelledError):  # A signal is the normal way to stop this command.
        await launcher.run(_url(pages[0]) if pages else None)


def _url(page: str) -> str:
    if "://" in page or page.startswith(("about:", "data:")):
        return page
    if Path(page).is_file():
        return Path(page).resolve().as_uri()
    return f"http://{page}" if page.startswith(("localhost", "127.")) else f"https://{page}"
