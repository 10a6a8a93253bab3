"""The `catagent script` commands."""

import asyncio
from pathlib import Path
from typing import Any

import click
from msgspec.structs import asdict

from catagent import limits
from catagent.app import App
from catagent.cli.output import json_option, say, show, show_json, show_table
from catagent.cli.runner import for_each, with_app
from catagent.cli.terminal import show_sections
from catagent.errors import HostError, error_prefix
from catagent.net.addresses import is_url
from catagent.setup.bundled import EXAMPLES
from catagent.storage.scripts import Script
from catagent.userscripts import install
from catagent.userscripts.describe import describe
from catagent.userscripts.updates import EDITS_LOST

WATCH_SECONDS = 0.3


@click.group()
def script() -> None:
    """Install and manage userscripts. In a running browser, changes apply to the next page that loads."""


@script.command()
@click.argument("source", metavar="FILE_OR_URL")
@click.option(
    "--trust", is_flag=True, help="Allow every permission that the script asks for later, without a prompt."
)
@click.option(
    "--budget",
    metavar="TOKENS|none",
    help=f"How many tokens the script may use per day. Default: {limits.DAILY_TOKENS:,}.",
)
@click.option("--watch", is_flag=True, help="Keep running, and reinstall the file whenever it is saved.")
@click.option("--replace", metavar="NAME_OR_ID", help="Replace this installed script and take over its data.")
@with_app
async def add(
    app: App, source: str, trust: bool, budget: str | None, watch: bool, replace: str | None
) -> None:
    """Install or update a script, and approve its grants."""
    source = install.locate(source)
    if watch and is_url(source):
        raise click.UsageError("--watch works only with a file, not with a URL.")
    overrides: dict[str, object] = {"trusted": trust}
    if budget is not None:
        overrides["budget"] = parse_budget(budget)
    replacing = find_script(app, replace) if replace else None
    saved = _modified_time(source) if watch else None
    added = await _install(app, source, replacing, overrides)
    while watch:
        await asyncio.sleep(WATCH_SECONDS)
        if (latest := _modified_time(source)) not in (saved, None):
            saved = latest
            current = app.scripts.get(added.id)  # Watching ends if the script was removed.
            try:
                await _install(app, source, current, {})  # Keep the current trust and budget.
            except HostError as error:
                say(f"{error.message} The installed version was kept.")


@script.command("list")
@json_option
@with_app
async def list_scripts(app: App, as_json: bool) -> None:
    """List the installed scripts."""
    scripts = [(entry, app.usage.today(entry.id)) for entry in app.scripts.all()]
    if as_json:
        show_json([{**asdict(entry), "tokensToday": used} for entry, used in scripts])
    elif scripts:
        rows = [
            [
                s.id,
                s.name,
                s.version,
                "on" if s.enabled else "off",
                f"{used:,} of {_format_budget(s)}",
                s.source,
            ]
            for s, used in scripts
        ]
        show_table([["ID", "NAME", "VERSION", "STATE", "TOKENS TODAY", "SOURCE"], *rows])
    else:
        say("No scripts yet. See `catagent script add --help`.")


@script.command()
@click.argument("name", metavar="NAME_OR_ID")
@with_app
async def remove(app: App, name: str) -> None:
    """Remove a script. Its data is kept, and is restored if you add it again from the same source."""
    found = find_script(app, name)
    app.scripts.remove(found.id)
    show(f'Removed "{found.name}".')


@script.command()
@click.argument("name", metavar="NAME_OR_ID")
@with_app
async def enable(app: App, name: str) -> None:
    """Switch a script on."""
    app.scripts.change(find_script(app, name).id, enabled=True)


@script.command()
@click.argument("name", metavar="NAME_OR_ID")
@with_app
async def disable(app: App, name: str) -> None:
    """Switch a script off."""
    app.scripts.change(find_script(app, name).id, enabled=False)


@script.command()
@click.argument("name", metavar="NAME_OR_ID")
@click.argument("tokens", metavar="TOKENS|none")
@with_app
async def budget(app: App, name: str, tokens: str) -> None:
    """Set how many tokens a script may use per day."""
    app.scripts.change(find_script(app, name).id, budget=parse_budget(tokens))


@script.command()
@click.argument("names", metavar="[NAME_OR_ID]...", nargs=-1)
@with_app
async def update(app: App, names: tuple[str, ...]) -> None:
    """Update scripts to their latest version. Asks first if an update needs more access."""

    async def update_one(installed: Script) -> None:
        with error_prefix(f'"{installed.name}"'):
            updated = await app.updater.update(installed)
        show(
            f'Updated "{updated.name}" to {updated.version}.'
            if updated
            else f'"{installed.name}" was not updated.'
        )

    await for_each(update_one, [find_script(app, name) for name in names] or app.scripts.all())


@script.command()
def types() -> None:
    """Print the TypeScript declarations of CAT.agent and the GM functions."""
    show((EXAMPLES / "catagent.d.ts").read_text("utf-8"), nl=False)


async def _install(app: App, source: str, replacing: Script | None, overrides: dict[str, Any]) -> Script:
    candidate = await app.installer.load(source)
    existing = replacing or app.installer.installed(candidate)
    if existing and existing.edited and app.scripts.code(existing.id) != candidate.code:
        say(f'Warning: "{existing.name}": {EDITS_LOST}')
    if existing and existing.trusted and not overrides.get("trusted", True):
        say(f'Warning: "{existing.name}" will no longer be trusted. To keep trusting it, add --trust.')
    added = await app.installer.install(candidate, existing, **overrides)
    show(f'Installed "{added.name}" {added.version}'.rstrip() + f" as {added.id}.")
    show_sections(describe(candidate.header))
    show(f"  Tokens a day: {_format_budget(added)}")
    for warning in filter(None, (added.problem, *candidate.header.warnings())):
        say(f'Warning: "{added.name}": {warning}')
    for other in app.scripts.all():
        if other.id != added.id and (other.name == added.name or other.source == added.source):
            say(
                f'Warning: "{other.name}" from {other.source} is installed too. '
                f"To remove it: catagent script remove {other.id}"
            )
    return added


def find_script(app: App, name: str) -> Script:
    scripts = app.scripts.all()
    found = [s for s in scripts if s.id == name] or [
        s for s in scripts if s.name.casefold() == name.casefold()
    ]
    if not found:
        raise HostError("not_found", f'Script "{name}" not found. See `catagent script list`.')
    if len(found) > 1:
        ids = ", ".join(entry.id for entry in found)
        raise HostError(
            "invalid_argument", f'Several scripts are called "{name}". Use one of their ids: {ids}.'
        )
    return found[0]


def parse_budget(text: str) -> int | None:
    if text.strip().lower() == "none":
        return None
    if not text.strip().isdecimal() or len(text) > 15:
        raise click.UsageError(
            f'The budget must be a number of tokens, such as 200000, or "none", not "{text}".'
        )
    return int(text)


def _format_budget(entry: Script) -> str:
    return "unlimited" if entry.budget is None else f"{entry.budget:,}"


def _modified_time(source: str) -> int | None:
    try:
        return Path(source).stat().st_mtime_ns
    except OSError:
        return None  # Some editors save by deleting and renaming.
