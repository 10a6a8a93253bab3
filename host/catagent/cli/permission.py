"""catagent permission, and catagent usage"""

import click
import msgspec

from catagent.app import App
from catagent.cli.output import json_option, say, show, show_json, show_table
from catagent.cli.runner import with_app
from catagent.cli.script import find_script
from catagent.permissions.actor import USER


@click.group()
def permission() -> None:
    """See and revoke the answers that you asked to have remembered."""


@permission.command("list")
@json_option
@with_app
async def list_answers(app: App, as_json: bool) -> None:
    """List them."""
    answers = app.permissions.all()
    if as_json:
        show_json(answers)
    elif answers:
        rows = [
            [app.owner_name(a.owner), a.subject, f"{'may' if a.allowed else 'may not'} {a.text}"]
            for a in answers
        ]
        show_table([["SCRIPT", "SUBJECT", "ANSWER"], *rows])
    else:
        say("No answers are remembered.")


@permission.command()
@click.argument("name", metavar="SCRIPT")
@click.argument("subject", required=False)
@with_app
async def revoke(app: App, name: str, subject: str | None) -> None:
    """Forget a script's answers, or those about one subject. Your own conversations are "user"."""
    owner = USER if name == USER else find_script(app, name).id
    show(f"Answers forgotten: {app.permissions.forget(owner, subject=subject)}.")


@click.command()
@click.option("--days", type=click.IntRange(1, 36500), default=7, show_default=True, help="Counting today.")
@json_option
@with_app
async def usage(app: App, days: int, as_json: bool) -> None:
    """Show tokens and cost by day, script and model."""
    records = app.usage.recent(days)
    if as_json:
        show_json([{**msgspec.structs.asdict(r), "name": app.owner_name(r.owner)} for r in records])
    elif records:
        rows = [
            [
                r.day,
                app.owner_name(r.owner),
                r.model,
                f"{r.inputTokens:,}",
                f"{r.outputTokens:,}",
                f"${r.cost:.4f}",
            ]
            for r in records
        ]
        show_table([["DAY", "SCRIPT", "MODEL", "INPUT", "OUTPUT", "COST"], *rows])
    else:
        say("Nothing was used.")
