"""MCP servers, and the search engine."""

import contextlib
from typing import Literal

from msgspec import Struct, convert

from catagent.api.session import Context, IdParams
from catagent.errors import HostError, invalid
from catagent.mcp.servers import ServerSummary, summarise
from catagent.mcp.stderr import read_log
from catagent.storage.edits import changed_meanwhile
from catagent.storage.servers import Server
from catagent.util.aio import load
from catagent.web.search import Engine


class SaveServerParams(Struct):
    """An empty id adds a server. The fields that the user did not edit are left out."""

    id: str
    name: str | None = None
    where: str | None = None
    """A URL or a command line."""
    cwd: str | None = None
    secrets: str = ""
    """Lines of "Name: value" or NAME=value. They are added to the saved secrets."""
    forget: list[str] = []
    shown: tuple[str, tuple[str, ...], str] | None = None
    """The URL, command and folder that the form showed when it was opened."""
    accepted: list[str] = []
    """The warnings about deleted data that the user has confirmed."""


class PasteServersParams(Struct):
    text: str
    accepted: list[str] = []


class SearchEngineParams(Struct):
    engine: Engine | None = None
    url: str | None = None
    key: str = ""
    shown: tuple[str, str] | None = None
    """The engine and mirror URL that the form showed when it was opened."""
    accepted: list[str] = []


class EnableServerParams(IdParams):
    enabled: bool


class ToolModeParams(IdParams):
    tool: str
    mode: Literal["on", "ask", "off"]


class ServerTestResult(Struct):
    resources: list[str]
    prompts: list[str]


async def describe(context: Context, params: Struct) -> list[ServerSummary]:
    return summarise(context.app.servers.store.all())


async def save(context: Context, params: SaveServerParams) -> None:
    await load("catagent.mcp.config")
    from catagent.mcp.config import read_options_form

    servers = context.app.servers
    old = servers.store.all().get(params.id)
    if params.id and not old:
        raise HostError("not_found", "This server has been removed, so nothing was saved.")
    if old and params.secrets.strip() and params.shown not in (None, (old.url, old.command, old.cwd)):
        raise changed_meanwhile(f'The MCP server "{old.name}"')
    form = read_options_form(old, params.name, params.where, params.cwd, params.secrets, params.forget)
    if not old and servers.store.named(form.name):
        raise invalid("A server with this name already exists. Choose another name.", field="name")
    server = await servers.save(form, server_id=params.id, accepted=params.accepted)
    if server.enabled and not server.checktime:
        await _check_quietly(context, server)


async def paste(context: Context, params: PasteServersParams) -> list[str]:
    """Returns the name of each server that was skipped, with the reason."""
    await load("catagent.mcp.importing")
    from catagent.mcp.importing import read_settings

    _, skipped = await context.app.servers.import_all(read_settings(params.text), "", params.accepted)
    context.app.servers.refresh_due()
    return skipped


async def test(context: Context, params: IdParams) -> ServerTestResult:
    servers = context.app.servers
    return convert(await servers.check(servers.store.get(params.id)), ServerTestResult)


async def sign_in(context: Context, params: IdParams) -> None:
    servers = context.app.servers
    await servers.sign_in(servers.store.get(params.id))
    await _check_quietly(context, servers.store.get(params.id))


async def switch(context: Context, params: EnableServerParams) -> None:
    servers = context.app.servers
    servers.switch(servers.store.get(params.id), enabled=params.enabled)
    servers.refresh_due()


async def set_mode(context: Context, params: ToolModeParams) -> None:
    context.app.servers.set_mode(context.app.servers.store.get(params.id), params.tool, params.mode)


async def log(context: Context, params: IdParams) -> str:
    return read_log(context.app.folder, params.id)


async def remove(context: Context, params: IdParams) -> None:
    await context.app.servers.remove(context.app.servers.store.get(params.id))


async def choose_search(context: Context, params: SearchEngineParams) -> None:
    search = context.app.search
    if (params.key or params.url) and params.shown not in (None, (search.choice.engine, search.choice.url)):
        raise changed_meanwhile("The search engine")
    await search.choose(params.engine, params.url, params.key, params.accepted)


async def _check_quietly(context: Context, server: Server) -> None:
    with contextlib.suppress(HostError):  # The failure is stored with the server, and shown there.
        await context.app.servers.check(server)
