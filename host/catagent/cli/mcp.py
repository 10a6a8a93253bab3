"""The `catagent mcp` commands."""

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from catagent.app import App
from catagent.cli.edits import confirmed, mention_undeleted_secrets, option_group, yes_option
from catagent.cli.output import json_option, read_secret, say, show, show_json, show_table
from catagent.cli.runner import for_each, with_app
from catagent.errors import HostError, error_prefix, invalid
from catagent.mcp.servers import summarise
from catagent.mcp.stderr import read_log
from catagent.storage.servers import Server
from catagent.util import filetypes

if TYPE_CHECKING:
    from catagent.mcp.config import ServerConfig


@click.group()
def mcp() -> None:
    """Add and manage MCP servers.

    Their tools are available to the model in every conversation that is not ephemeral.
    """


_server_options = option_group(
    click.argument("name"),
    click.argument("command", metavar="[-- COMMAND...]", nargs=-1),
    click.option("--url", default="", help="The address of a remote server."),
    click.option(
        "--cwd", metavar="FOLDER", help="The command's working folder. The default is your home folder."
    ),
    click.option(
        "--key-stdin", is_flag=True, help="Read a key from standard input, to send as a Bearer token."
    ),
    click.option(
        "--header",
        metavar="'NAME: VALUE'",
        multiple=True,
        help="An HTTP header. It is stored in the keyring.",
    ),
    click.option(
        "--env",
        metavar="NAME[=VALUE]",
        multiple=True,
        help="An environment variable, stored in the keyring. "
        "Leave out the value to copy it from this shell.",
    ),
    click.option("--unset", metavar="NAME", multiple=True, help="Delete this saved header or variable."),
    yes_option,
)


@mcp.command()
@_server_options
@with_app
async def add(app: App, /, name: str, yes: bool, **options: Any) -> None:
    """Add a server, or update it if the name already exists.

    Give --url for a remote server, or the command of a local server after two dashes.
    """
    await _save(app, _read_options(name, **options), "", yes=yes)


@mcp.command()
@_server_options
@click.option("--rename", metavar="NAME", help="Give the server this name.")
@with_app
async def edit(app: App, /, name: str, rename: str | None, yes: bool, **options: Any) -> None:
    """Edit a server. Settings that you leave out are kept."""
    server = app.servers.store.get(name)
    await _save(app, _read_options(server.name if rename is None else rename, **options), server.id, yes=yes)


@mcp.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@yes_option
@with_app
async def import_json(app: App, file: str, yes: bool) -> None:
    """Import servers from another program's JSON file.

    It reads the settings of VS Code, Cursor, Claude and Windsurf. Give - as FILE to read standard input.
    """
    from catagent.mcp.importing import project_folder, read_settings

    with click.open_file(file, "rb") as stream:
        text = filetypes.read_text(stream.read())
    imported = read_settings(text, None if file == "-" else project_folder(Path(file)))
    saved, skipped = await confirmed(
        partial(app.servers.import_all, imported, os.environ.get("PATH", "")), yes=yes
    )
    for reason in skipped:
        say(f"Warning: skipped {reason}")
    for server in saved:
        if server.variables:
            say(f'"{server.name}" uses {", ".join(server.variables)} from this shell, saved in the keyring.')
        await _check_and_report(app, server)


@mcp.command("list")
@json_option
@with_app
async def list_servers(app: App, as_json: bool) -> None:
    """List the servers."""
    servers = summarise(app.servers.store.all())
    if as_json:
        show_json(servers)
    elif servers:
        rows = [
            [
                s.name,
                s.problem or ("on" if s.enabled else "off"),
                str(len(s.tools)),
                s.url or " ".join(s.command),
            ]
            for s in servers
        ]
        show_table([["NAME", "STATE", "TOOLS", "WHERE"], *rows])
    else:
        say("No servers yet. To see how to add one, run: catagent mcp add --help")


@mcp.command()
@click.argument("names", metavar="[NAME]...", nargs=-1)
@with_app
async def test(app: App, names: tuple[str, ...]) -> None:
    """Connect and show the tools, resources and prompts.

    Without a name, every enabled server is tested.
    """

    async def test_server(server: Server) -> None:
        with error_prefix(server.name):
            others = await app.servers.check(server)
        show(server.name)
        for kind, found in {
            "tools": [tool.name for tool in app.servers.store.get(server.id).tools],
            **others,
        }.items():
            show(f"  {kind}: {', '.join(found) or 'none'}")

    enabled = [server for server in app.servers.store.all().values() if server.enabled]
    await for_each(test_server, [app.servers.store.get(name) for name in names] or enabled)


@mcp.command()
@click.argument("name")
@click.argument("tool")
@click.argument("mode", type=click.Choice(["on", "ask", "off"], case_sensitive=False))
@with_app
async def tool(app: App, name: str, tool: str, mode: str) -> None:
    """Switch a tool on or off, or ask before every call of it."""
    app.servers.set_mode(app.servers.store.get(name), tool, mode)


@mcp.command()
@click.argument("name")
@with_app
async def log(app: App, name: str) -> None:
    """Show a local server's recent standard error output."""
    show(read_log(app.folder, app.servers.store.get(name).id), nl=False)


@mcp.command()
@click.argument("name")
@with_app
async def enable(app: App, name: str) -> None:
    """Switch a server on."""
    app.servers.switch(app.servers.store.get(name), enabled=True)
    if not (server := app.servers.store.get(name)).checktime:
        await _check_and_report(app, server)


@mcp.command()
@click.argument("name")
@with_app
async def disable(app: App, name: str) -> None:
    """Switch a server off."""
    app.servers.switch(app.servers.store.get(name), enabled=False)


@mcp.command()
@click.argument("name")
@with_app
async def remove(app: App, name: str) -> None:
    """Remove a server and its saved secrets."""
    await app.servers.remove(app.servers.store.get(name))
    show(f'Removed "{name}".')
    mention_undeleted_secrets(app)


def _read_options(
    name: str,
    *,
    command: tuple[str, ...],
    url: str,
    cwd: str | None,
    key_stdin: bool,
    header: tuple[str, ...],
    env: tuple[str, ...],
    unset: tuple[str, ...],
) -> "ServerConfig":
    from catagent.mcp.config import expand_home, read_config, read_pairs

    headers = read_pairs(header, remote=True)
    if key_stdin:
        if not (key := read_secret("Key").strip()):
            raise invalid("The key is empty.")
        headers["Authorization"] = f"Bearer {key}"
    if missing := [pair for pair in env if "=" not in pair and pair not in os.environ]:
        raise click.UsageError(f"{missing[0]} is not set in this shell.")
    variables = read_pairs([p if "=" in p else f"{p}={os.environ[p]}" for p in env], remote=False)
    # Without --cwd the command runs in the home folder, so make relative paths absolute now.
    words = [
        str(Path.cwd() / word)
        if not cwd and (word in (".", "..") or word.startswith(("./", "../")))
        else word
        for word in command
    ]
    given = {"name": name, "url": url, "command": "".join(words[:1]), "args": words[1:], "forget": unset}
    folder = os.path.normpath(Path.cwd() / expand_home(cwd)) if cwd else cwd
    return read_config({**given, "cwd": folder, "headers": headers, "env": variables})


async def _save(app: App, form: "ServerConfig", server_id: str, *, yes: bool) -> None:
    save = partial(app.servers.save, form, os.environ.get("PATH", "") if form.command else "", server_id)
    await _check_and_report(app, await confirmed(save, yes=yes))


async def _check_and_report(app: App, server: Server) -> None:
    if not server.enabled:
        show(f'Saved "{server.name}", switched off. {server.problem}'.strip())
        return
    try:
        await app.servers.check(server)
    except HostError as error:
        say(f'Warning: "{server.name}" has no tools for now. {error.message}')
    show(f'Saved "{server.name}" with {len(app.servers.store.get(server.id).tools)} tools.')
