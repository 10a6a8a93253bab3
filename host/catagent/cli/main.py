"""The command line's entry point."""

import io
import sys
from typing import Any

import click

from catagent import __version__
from catagent.cli import backup, browser, chat, mcp, model, permission, script, search, setup, skill, task


class _Program(click.Group):
    def main(self, *arguments: Any, **options: Any) -> Any:
        """Make files and pipes UTF-8 before anything is printed. Windows would use a legacy code page."""
        for stream, encoding, errors in (
            (sys.stdin, "utf-8-sig", "strict"),
            # A model may write characters that a terminal's own encoding lacks.
            (sys.stdout, "utf-8", "replace"),
            (sys.stderr, "utf-8", "replace"),
        ):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding=None if stream.isatty() else encoding, errors=errors)
        return super().main(*arguments, **options)


@click.group(cls=_Program, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="catagent")
def main() -> None:
    """AI agents for userscripts."""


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
