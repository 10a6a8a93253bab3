"""The `catagent task` commands."""

from datetime import datetime

import click
import msgspec

from catagent.app import App
from catagent.cli.output import json_option, say, show, show_json, show_table
from catagent.cli.runner import with_app
from catagent.cli.script import parse_budget
from catagent.errors import invalid
from catagent.permissions.actor import USER, Actor
from catagent.storage.tasks import StoredTask
from catagent.tasks.editing import create_task, missing, update_task


@click.group()
def task() -> None:
    """Manage scheduled tasks. They run only while a browser with the extension is open."""


@task.command()
@click.argument("name")
@click.argument("crontab")
@click.argument("prompt")
@click.option("--model", help="The id of the model to use, instead of the default model.")
@click.option("--notify", is_flag=True, help="Show the answer as a notification.")
@with_app
async def add(app: App, name: str, crontab: str, prompt: str, model: str | None, notify: bool) -> None:
    """Send PROMPT to a model on the schedule CRONTAB, such as "15 7 * * 1-5" (weekdays at 7:15)."""
    given = {"name": name, "crontab": crontab, "mode": "internal", "prompt": prompt, "modelId": model}
    added = create_task(app, Actor(), {**given, "notify": notify})
    show(f'Added "{name}" as {added.id}. Its next run is at {_format_time(added.nextruntime)}.')


@task.command("list")
@json_option
@with_app
async def list_tasks(app: App, as_json: bool) -> None:
    """List your tasks and those of all scripts."""
    entries = app.tasks.all()
    if as_json:
        show_json([{**msgspec.to_builtins(entry.task), "owner": entry.owner} for entry in entries])
    elif entries:
        rows = [
            [
                t.id,
                t.name,
                app.owner_name(owner),
                t.crontab,
                _format_time(t.nextruntime),
                t.lastRunStatus or "",
            ]
            for _, owner, t, *_ in entries
        ]
        show_table([["ID", "NAME", "OWNER", "CRONTAB", "NEXT", "LAST RUN"], *rows])
    else:
        say("No tasks yet. See `catagent task add --help`.")


@task.command()
@click.argument("name", metavar="NAME_OR_ID")
@json_option
@with_app
async def history(app: App, name: str, as_json: bool) -> None:
    """Show a task's recent runs."""
    runs = app.tasks.runs(_find(app, name).task.id)
    if as_json:
        show_json(runs)
    else:
        rows = [
            [_format_time(run.starttime), run.status, f"{run.tokens:,}", run.error or run.conversation]
            for run in runs
        ]
        show_table([["STARTED", "STATUS", "TOKENS", "CONVERSATION OR ERROR"], *rows])


@task.command()
@click.argument("name", metavar="NAME_OR_ID")
@with_app
async def enable(app: App, name: str) -> None:
    """Switch a task on."""
    update_task(app, Actor(), _find(app, name).task.id, {"enabled": True})


@task.command()
@click.argument("name", metavar="NAME_OR_ID")
@with_app
async def disable(app: App, name: str) -> None:
    """Switch a task off."""
    update_task(app, Actor(), _find(app, name).task.id, {"enabled": False})


@task.command()
@click.argument("name", metavar="NAME_OR_ID")
@with_app
async def remove(app: App, name: str) -> None:
    """Remove a task and its history. Its conversations are kept."""
    app.tasks.remove(_find(app, name).task.id)
    show(f'Removed "{name}".')


@task.command()
@click.argument("tokens", metavar="[TOKENS|none]", required=False)
@with_app
async def budget(app: App, tokens: str | None) -> None:
    """Show or set the daily token budget shared by your own tasks and the skills run in your chats."""
    if tokens is not None:
        app.budgets.set_unattended(parse_budget(tokens))
    limit, used = app.budgets.unattended, app.usage.today(USER, unattended=True)
    show(
        f"Used today: {used:,} tokens. "
        + ("There is no budget." if limit is None else f"The budget is {limit:,}.")
    )


def _find(app: App, name: str) -> StoredTask:
    found = [e for e in app.tasks.all() if name.casefold() in (e.task.id, e.task.name.casefold())]
    if len(found) > 1:
        raise invalid(
            f'Several tasks are called "{name}". Use one of their ids: {", ".join(e.task.id for e in found)}.'
        )
    if not found:
        raise missing(name)
    return found[0]


def _format_time(time: int | None) -> str:
    return "off" if time is None else f"{datetime.fromtimestamp(time / 1000):%Y-%m-%d %H:%M:%S}"
