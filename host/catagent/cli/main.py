"""The command line's entry point."""

import click

from catagent import __version__
from catagent.cli import browser, chat, model, script, setup


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="catagent")
def main() -> None:
    """AI agents for userscripts."""


for command in (browser.browser, chat.chat, model.model, script.script, *setup.COMMANDS):
    main.add_command(command)
