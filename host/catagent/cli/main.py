"""The command line's entry point."""

import io
import sys

import click

from catagent import __version__
from catagent.cli import backup, browser, chat, mcp, model, permission, script, search, setup, skill, task


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="catagent")
def main() -> None:
    """AI agents for userscripts."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # A model may write what the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="replace")


GROUPS = (model.model, script.script, skill.skill, mcp.mcp, task.task, permission.permission)
for command in (
    *GROUPS,
    browser.browser,
    chat.chat,
    permission.usage,
    search.search,
    backup.import_backup,
    backup.export,
    *setup.COMMANDS,
):
    main.add_command(command)
