"""The `catagent search` command."""

from functools import partial
from typing import get_args

import click

from catagent.app import App
from catagent.cli.edits import confirmed, yes_option
from catagent.cli.output import read_secret, show
from catagent.cli.runner import with_app
from catagent.web.search import Engine


@click.command()
@click.argument("engine", type=click.Choice(get_args(Engine), case_sensitive=False), required=False)
@click.option("--url", help='The URL of a mirror to use instead of the engine. Pass "" to remove it.')
@click.option("--engine-id", help="The id of your Google Custom Search engine.")
@click.option("--key-stdin", is_flag=True, help="Read Google's API key from standard input.")
@yes_option
@with_app
async def search(
    app: App, engine: Engine | None, url: str | None, engine_id: str | None, key_stdin: bool, yes: bool
) -> None:
    """Show or change the engine of the web_search tool. Settings that you leave out are kept."""
    if key_stdin or (engine, url, engine_id) != (None, None, None):
        key = read_secret("API key") if key_stdin else ""
        await confirmed(partial(app.search.choose, engine, url, engine_id, key), yes=yes)
    show(f"{app.search.choice.engine} {app.search.choice.url}".strip())
