"""catagent search"""

from typing import get_args

import click

from catagent.app import App
from catagent.cli.output import read_secret, show
from catagent.cli.runner import with_app
from catagent.web.search import Engine


@click.command()
@click.argument("engine", type=click.Choice(get_args(Engine), case_sensitive=False), required=False)
@click.option("--url", default="", help="A mirror, in place of the engine's own address.")
@click.option("--engine-id", default="", help="Of a Google Custom Search engine.")
@click.option("--key-stdin", is_flag=True, help="Read Google's API key from standard input.")
@with_app
async def search(app: App, engine: Engine | None, url: str, engine_id: str, key_stdin: bool) -> None:
    """Show or choose the engine of the web_search tool."""
    if engine:
        await app.search.choose(engine, url, engine_id, read_secret("API key") if key_stdin else "")
    show(f"{app.search.choice.engine} {app.search.choice.url}".strip())
