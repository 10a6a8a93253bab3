"""The `catagent skill` commands."""

import click

from catagent.app import App
from catagent.cli.output import json_option, read_secret, say, show, show_json, show_table
from catagent.cli.runner import for_each, with_app
from catagent.cli.terminal import show_sections
from catagent.errors import error_prefix
from catagent.skills.settings import is_secret
from catagent.storage.skills import SettingValue, Skill, skill_not_found


@click.group()
def skill() -> None:
    """Install and manage skills."""


@skill.command()
@click.argument("source", metavar="FOLDER_OR_ZIP_OR_URL")
@with_app
async def add(app: App, source: str) -> None:
    """Install a skill. If one of the same name is installed, replace it and keep its settings."""
    package = await app.library.load(source)
    existing = app.skills.all().get(package.skill.name)
    show_sections(package.describe(existing))
    with error_prefix(source):
        added = await app.library.install(package, existing)
    show(f'Installed "{added.name}" (scripts: {len(added.scripts)}, references: {len(added.references)}).')
    if needed := [
        key for key, field in added.config.items() if field.required and _display_value(added, key) is None
    ]:
        say(f"The skill needs these settings: {', '.join(needed)}. See `catagent skill config --help`.")


@skill.command("list")
@json_option
@with_app
async def list_skills(app: App, as_json: bool) -> None:
    """List the installed skills."""
    skills = app.skills.all().values()
    if as_json:
        fields = ("name", "description", "version", "url", "enabled", "references")
        show_json(
            [{f: getattr(s, f) for f in fields} | {"scripts": [x.name for x in s.scripts]} for s in skills]
        )
    elif skills:
        rows = [
            [s.name, s.version, "on" if s.enabled else "off", " ".join(s.description.split())[:60]]
            for s in skills
        ]
        show_table([["NAME", "VERSION", "STATE", "DESCRIPTION"], *rows])
    else:
        say("No skills yet. See `catagent skill add --help`.")


@skill.command()
@click.argument("name")
@click.argument("assignments", metavar="[KEY=VALUE]...", nargs=-1)
@click.option(
    "--secret", metavar="KEY", help="Read this setting's value from standard input, without showing it."
)
@click.option("--unset", metavar="KEY", multiple=True, help="Reset a setting to its default.")
@json_option
@with_app
async def config(
    app: App,
    name: str,
    assignments: tuple[str, ...],
    secret: str | None,
    unset: tuple[str, ...],
    as_json: bool,
) -> None:
    """Show or change a skill's settings. Secret settings are kept in the keyring and never shown."""
    found = app.skills.get(name)
    changes: dict[str, SettingValue | None] = dict.fromkeys(unset)
    for key, equals, value in (assignment.partition("=") for assignment in assignments):
        if not equals:
            raise click.UsageError("Write a setting as KEY=VALUE.")
        if key.strip() in found.config and is_secret(found, key.strip()):
            raise click.UsageError(
                f"{key} is secret, and would end up in your shell history. Use --secret {key} instead."
            )
        changes[key.strip()] = value
    if secret:
        changes[secret] = read_secret(secret)
    if changes:
        await app.skill_settings.save(name, changes)
    found = app.skills.get(name)
    values = {key: _display_value(found, key) for key in found.config}
    if as_json:
        show_json(values)
    elif values:
        rows = [
            [key, "(not set)" if v is None else str(v), found.config[key].title] for key, v in values.items()
        ]
        show_table([["KEY", "VALUE", "TITLE"], *rows])
    else:
        say(f'"{name}" has no settings.')


@skill.command()
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--check", is_flag=True, help="Only report the available updates, without installing them.")
@with_app
async def update(app: App, names: tuple[str, ...], check: bool) -> None:
    """Update skills from their URLs. Asks first if an update needs more access or removes anything."""

    async def update_one(installed: Skill) -> None:
        package = await app.library.newer(installed)
        if not (installed.url and installed.version):
            show(f'"{installed.name}" cannot be checked for updates, because it has no URL or no version.')
        elif package is None:
            show(f'"{installed.name}" is up to date.')
        elif check:
            show(f'"{installed.name}" {package.skill.version} is available.')
        elif await app.library.update(installed, package):
            show(f'Updated "{installed.name}" to {package.skill.version}.')
        else:
            show(
                f'"{installed.name}" was not updated. '
                f'To update it anyway, run: catagent skill add "{installed.url}"'
            )

    await for_each(update_one, [app.skills.get(name) for name in names or app.skills.all()])


@skill.command()
@click.argument("name")
@with_app
async def remove(app: App, name: str) -> None:
    """Remove a skill and its settings."""
    if not await app.library.remove(name):
        raise skill_not_found(name)
    show(f'Removed "{name}".')


@skill.command()
@click.argument("name")
@with_app
async def enable(app: App, name: str) -> None:
    """Make a skill available in conversations."""
    app.library.switch(name, enabled=True)


@skill.command()
@click.argument("name")
@with_app
async def disable(app: App, name: str) -> None:
    """Stop using a skill in conversations, without removing it."""
    app.library.switch(name, enabled=False)


def _display_value(found: Skill, key: str) -> SettingValue | None:
    return "(secret)" if key in found.secrets else found.settings.get(key, found.config[key].default)
