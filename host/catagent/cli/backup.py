"""The `catagent import` and `catagent export` commands."""

import sys
from pathlib import Path
from typing import BinaryIO

import click

from catagent.app import App
from catagent.cli.output import say, show
from catagent.cli.runner import with_app
from catagent.errors import HostError
from catagent.util.aio import in_thread


@click.command("import")
@click.argument("file", metavar="BACKUP.zip", type=click.File("rb"))
@click.option("--yes", is_flag=True, help="Import without asking for confirmation.")
@with_app
async def import_backup(app: App, file: BinaryIO, yes: bool) -> None:
    """Import a backup from ScriptCat or from `catagent export`, after showing a preview."""
    from catagent.backup.reading import plan_import

    async with plan_import(app, file) as plan:
        show("\n".join(plan.lines))
        outcome = await plan.apply() if yes or not plan.entries else None
    if outcome is None:
        say("Import these? [y/N]")
        if (await in_thread(sys.stdin.readline)).strip().lower() not in ("y", "yes"):
            raise HostError("cancelled", "Nothing was imported. To import without asking, add --yes.")
        async with plan_import(app, file) as current:  # The data may have changed while the user was reading.
            outcome = await current.apply(plan.digest)
    show(outcome.summary)
    if outcome.failures:
        raise HostError("invalid_argument", "These were not imported:\n" + "\n".join(outcome.failures))


@click.command()
@click.argument("target", metavar="BACKUP.zip", type=click.Path(dir_okay=False, path_type=Path))
@with_app
async def export(app: App, target: Path) -> None:
    """Save all your data, except secrets, to a new ZIP file."""
    from catagent.backup import own

    own.export_to(app.folder, target)
    show(f"Wrote {target}")
