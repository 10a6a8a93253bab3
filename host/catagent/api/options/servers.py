"""MCP servers."""

import contextlib
from typing import Literal

from msgspec import Struct

from catagent.api.session import Context
from catagent.errors import HostError, invalid
from catagent.mcp.stderr import read_log
from catagent.mcp.summary import summarise
from catagent.storage.servers import Server
from catagent.util.aio import load


class Named(Struct):
    id: str


class Save(Named):
    name: str
    where: str
    """A URL or a command line."""
    secrets: str
    """Lines of "Name: value" or NAME=value. With none, those saved stay."""


class Paste(Struct):
    text: str


class Switch(Named):
    enabled: bool


class Mode(Named):
    tool: str
    mode: Literal["on", "ask", "off"]


async def describe(context: Context, params: Struct) -> object:
    return summarise(context.app.servers.store.all())


async def save(context: Context, params: Save) -> None:
    await load("catagent.mcp.config")
    from catagent.mcp.config import read_typed

    form, servers = read_typed(params.name, params.where, params.secrets), context.app.servers
    if (namesake := servers.store.named(form.name)) and namesake.id != params.id:
        raise invalid("You have a server of this name already.", field="name")
    await _try(context, await servers.save(form, server_id=params.id))


async def paste(context: Context, params: Paste) -> None:
    await load("catagent.mcp.config")
    from catagent.mcp.config import read_pasted

    for form in read_pasted(params.text):
        await context.app.servers.save(form)
    context.app.servers.refresh_due()


async def test(context: Context, params: Named) -> object:
    return await context.app.servers.check(context.app.servers.store.get(params.id))


async def sign_in(context: Context, params: Named) -> None:
    servers = context.app.servers
    await servers.sign_in(servers.store.get(params.id))
    await _try(context, servers.store.get(params.id))


async def switch(context: Context, params: Switch) -> None:
    context.app.servers.switch(context.app.servers.store.get(params.id), enabled=params.enabled)


async def set_mode(context: Context, params: Mode) -> None:
    context.app.servers.set_mode(context.app.servers.store.get(params.id), params.tool, params.mode)


async def log(context: Context, params: Named) -> str:
    return read_log(context.app.folder, params.id)


async def remove(context: Context, params: Named) -> None:
    await context.app.servers.remove(context.app.servers.store.get(params.id))


async def _try(context: Context, server: Server) -> None:
    with contextlib.suppress(HostError):  # The failure is stored with the server, and shown there.
        await context.app.servers.check(server)
