"""catagent mcp"""

import os
from pathlib import Path
from typing import BinaryIO

import click

from catagent.app import App
from catagent.cli.output import json_option, read_secret, say, show, show_json, show_table
from catagent.cli.runner import for_each, with_app
from catagent.errors import HostError, error_prefix
from catagent.mcp.stderr import read_log
from catagent.mcp.summary import summarise
from catagent.storage.servers import Server
from catagent.util import filetypes


@click.group()
def mcp() -> None:
    """Add and manage MCP servers, whose tools join persistent conversations."""


@mcp.command()
@click.argument("name")
@click.argument("command", metavar="[-- COMMAND...]", nargs=-1)
@click.option("--url", default="", help="The address of a Streamable HTTP server.")
@click.option("--key-stdin", is_flag=True, help="Read a key from standard input, to send as a Bearer token.")
@click.option("--header", "headers", metavar="'NAME: VALUE'", multiple=True, help="Kept in the keyring.")
@click.option(
    "--env", metavar="NAME[=VALUE]", multiple=True, help="Kept in the keyring. Without a value, this shell's."
)
@with_app
async def add(
    app: App,
    name: str,
    command: tuple[str, ...],
    url: str,
    key_stdin: bool,
    headers: tuple[str, ...],
    env: tuple[str, ...],
) -> None:
    """Add a server, or change the one of this name, and list its tools."""
    from catagent.mcp.config import read_config

    sent = {key.strip(): value for key, _, value in (header.partition(":") for header in headers)}
    if key_stdin:
        sent["Authorization"] = f"Bearer {read_secret('Key').strip()}"
    if unset := [key for key in env if "=" not in key and key not in os.environ]:
        raise click.UsageError(f"{unset[0]} is not set in this shell.")
    variables = {
        key: value if equals else os.environ[key] for key, equals, value in (e.partition("=") for e in env)
    }
    # It will be started in the home folder.
    words = [
        str(Path.cwd() / word) if word.startswith(("./", "../")) or word == "." else word for word in command
    ]
    given = {"name": name, "url": url, "command": "".join(words[:1]), "args": words[1:]}
    form = read_config({**given, "headers": sent or None, "env": variables or None})
    await _announce(app, await app.servers.save(form, os.environ.get("PATH", "")))


@mcp.command("import")
@click.argument("file", type=click.File("rb"))
@with_app
async def import_json(app: App, file: BinaryIO) -> None:
    """Add the servers of another program's mcpServers JSON. With -, read it from standard input."""
    from catagent.mcp.config import read_pasted

    for form in read_pasted(filetypes.read_text(file.read())):
        await _announce(app, await app.servers.save(form, os.environ.get("PATH", "")))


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
        say("No servers yet. See `catagent mcp add --help`.")


@mcp.command()
@click.argument("names", metavar="[NAME]...", nargs=-1)
@with_app
async def test(app: App, names: tuple[str, ...]) -> None:
    """Connect, and show the tools, resources and prompts."""

    async def one(server: Server) -> None:
        with error_prefix(server.name):
            others = await app.servers.check(server)
        show(server.name)
        for kind, found in {
            "tools": [tool.name for tool in app.servers.store.get(server.id).tools],
            **others,
        }.items():
            show(f"  {kind}: {', '.join(found) or 'none'}")

    await for_each(one, [app.servers.store.get(name) for name in names or app.servers.store.all()])


@mcp.command()
@click.argument("name")
@click.argument("tool")
@click.argument("mode", type=click.Choice(["on", "ask", "off"], case_sensitive=False))
@with_app
async def tool(app: App, name: str, tool: str, mode: str) -> None:
    """Switch one tool on or off, or have every call of it asked about."""
    app.servers.set_mode(app.servers.store.get(name), tool, mode)


@mcp.command()
@click.argument("name")
@with_app
async def log(app: App, name: str) -> None:
    """Show the end of what a local server wrote to standard error."""
    show(read_log(app.folder, app.servers.store.get(name).id), nl=False)


@mcp.command()
@click.argument("name")
@with_app
async def enable(app: App, name: str) -> None:
    """Switch a server on."""
    app.servers.switch(app.servers.store.get(name), enabled=True)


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
    """Remove a server with its secrets."""
    await app.servers.remove(app.servers.store.get(name))
    show(f'Removed "{name}".')


async def _announce(app: App, server: Server) -> None:
    try:
        if server.enabled:
            await app.servers.check(server)
    except HostError as error:
        say(f'Warning: "{server.name}" has no tools for now. {error.message}')
    show(f'Saved "{server.name}" with {len(app.servers.store.get(server.id).tools)} tools.')
