"""The `catagent search` command."""

from functools import partial
from typing import get_args

import click

from catagent.app import App
from catagent.cli.edits import confirmed, yes_option
from catagent.cli.output import read_secret, say, show
from catagent.cli.runner import with_app
from catagent.web.search import NO_ENGINE, Engine


@click.command()
@click.argument("engine", type=click.Choice(get_args(Engine), case_sensitive=False), required=False)
@click.option(
    "--url", help='The address of your SearXNG server, or of another engine\'s mirror. Pass "" to remove it.'
)
@click.option("--key-stdin", is_flag=True, help="Read the API key for Brave or Tavily from standard input.")
@yes_option
@with_app
async def search(app: App, engine: Engine | None, url: str | None, key_stdin: bool, yes: bool) -> None:
    """Show or change the engine of the web_search tool. Settings that you leave out are kept."""
    if key_stdin or (engine, url) != (None, None):
        key = read_secret("API key") if key_stdin else ""
        await confirmed(partial(app.search.choose, engine, url, key), yes=yes)
    elif app.search.choice.engine == "none":
        say(NO_ENGINE)
    show(f"{app.search.choice.engine} {app.search.choice.url}".strip())
