"""The `catagent permission` and `catagent usage` commands."""

import click
import msgspec

from catagent.app import App
from catagent.cli.output import json_option, say, show, show_json, show_table
from catagent.cli.runner import with_app
from catagent.cli.script import find_script
from catagent.errors import HostError
from catagent.permissions.actor import SKILL_PREFIX, USER
from catagent.storage.usage import UsageRecord


@click.group()
def permission() -> None:
    """List and revoke your "Always allow" and "Always deny" answers."""


@permission.command("list")
@json_option
@with_app
async def list_permissions(app: App, as_json: bool) -> None:
    """List the remembered answers."""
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
@click.option(
    "--allowed/--denied", default=None, help="Forget only what you allowed, or only what you denied."
)
@with_app
async def revoke(app: App, name: str, subject: str | None, allowed: bool | None) -> None:
    """Forget a script's answers, or only those about one subject.

    For your own conversations, give "user" as SCRIPT. For a skill that runs in them, give "skill:NAME".
    """
    owner = name if name == USER or name.startswith(SKILL_PREFIX) else find_script(app, name).id
    verdicts = {
        answer.allowed
        for answer in app.permissions.all()
        if (answer.owner, answer.subject) == (owner, subject)
    }
    keeps_denial = allowed is None and len(verdicts) > 1
    count = app.permissions.forget(owner, subject=subject, allowed=keeps_denial or allowed)
    if subject and not count:
        raise HostError("not_found", f'Subject "{subject}" not found. `catagent permission list` shows them.')
    show(f"Answers forgotten: {count}.")
    if keeps_denial:
        say(
            'Your "Always deny" for this subject was kept. '
            "To forget it too, run the command again with --denied."
        )


@click.command()
@click.option(
    "--days",
    type=click.IntRange(1, 36500),
    default=7,
    show_default=True,
    help="The number of days to show, including today.",
)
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
                _tokens(r, r.inputTokens),
                _tokens(r, r.outputTokens),
                _cost(r),
            ]
            for r in records
        ]
        show_table([["DAY", "SCRIPT", "MODEL", "INPUT", "OUTPUT", "COST"], *rows])
        if any(record.estimatedTokens for record in records):
            say("~ marks an estimate: the provider did not report the usage of every request.")
    else:
        say("No tokens were used in this period.")


def _tokens(record: UsageRecord, count: int) -> str:
    return f"~{count:,}" if record.estimatedTokens else f"{count:,}"


def _cost(record: UsageRecord) -> str:
    if record.unpricedTokens:
        return f"at least ${record.cost:.4f}" if record.cost else "unknown"
    return f"~${record.cost:.4f}" if record.estimatedTokens else f"${record.cost:.4f}"
