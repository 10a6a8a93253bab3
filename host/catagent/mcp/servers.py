"""Saves MCP servers and keeps connections to them. The SDK is imported when it is first needed."""

import asyncio
import contextlib
import contextvars
import json
from collections.abc import Awaitable, Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from catagent.errors import HostError, invalid
from catagent.mcp.edits import Edit, plan_edit, plan_import
from catagent.mcp.stderr import log_file
from catagent.net.browser import Browser
from catagent.storage.edits import Accepted, require_accepted
from catagent.storage.secrets import Secrets
from catagent.storage.servers import Server, ServerStore, ServerTool
from catagent.types.results import ResultWithFiles
from catagent.util import jsontext, now
from catagent.util.aio import load

if TYPE_CHECKING:
    from catagent.mcp.config import ServerConfig
    from catagent.mcp.connection import Connection
    from catagent.mcp.importing import Imported

RETRY_MILLISECONDS = 5 * 60_000
REFRESH_MILLISECONDS = 24 * 3600_000
CLOSE_SECONDS = 8
"""The SDK kills an unresponsive server within this time. Cancelling it earlier makes it hang."""


class ToolSummary(Struct):
    name: str
    description: str
    mode: str


class ServerSummary(Struct):
    id: str
    name: str
    url: str
    command: tuple[str, ...]
    cwd: str
    secretNames: tuple[str, ...]
    signedIn: bool
    enabled: bool
    problem: str
    tools: list[ToolSummary]


def summarise(servers: Mapping[str, Server]) -> list[ServerSummary]:
    """Describe the servers for display on the options page and the command line."""
    return [
        ServerSummary(
            s.id,
            s.name,
            s.url,
            s.command,
            s.cwd,
            s.secret_names,
            s.signed_in,
            s.enabled,
            s.problem,
            [ToolSummary(tool.name, tool.description, s.modes.get(tool.name, "on")) for tool in s.tools],
        )
        for s in servers.values()
    ]


class Servers:
    def __init__(self, store: ServerStore, secrets: Secrets, browser: Browser, data_folder: Path) -> None:
        self.store = store
        self._secrets = secrets
        self._browser = browser
        self._data_folder = data_folder
        self._connections: dict[str, Connection] = {}
        self._refreshing: dict[str, asyncio.Task[None]] = {}

    async def save(
        self, form: "ServerConfig", path: str = "", server_id: str = "", accepted: Accepted = ()
    ) -> Server:
        """Add a server, or apply the form's fields to the existing server with this id or name."""
        old = self.store.named(server_id) or self.store.named(form.name)
        edit = plan_edit(self.store, old, form, path, server_id)
        require_accepted(edit.losses, accepted)
        return await self._apply(edit)

    async def import_all(
        self, imported: "Imported", path: str, accepted: Accepted
    ) -> tuple[list[Server], list[str]]:
        """Import servers from another program's settings, unless none of them can be saved.

        Returns the saved servers, and the name of each of the others with the reason why it was skipped.
        """
        edits, saved, skipped = [], [], list(imported.skipped)

        @contextlib.contextmanager
        def skip_on_error(name: str) -> Iterator[None]:
            try:
                yield
            except HostError as error:
                skipped.append(f"{name}: {error.message}")

        for form in imported.configs:
            with skip_on_error(form.name):
                old = self.store.named(form.name)
                variables = await self._saved_secrets(old) if old and old.destination_variables else {}
                edits.append(plan_import(self.store, form, path, variables))
        require_accepted([loss for edit in edits for loss in edit.losses], accepted)
        for edit in edits:
            with skip_on_error(edit.new.name):
                saved.append(await self._apply(edit))
        if not saved:
            raise invalid("\n".join(skipped))
        return saved, skipped

    def switch(self, server: Server, *, enabled: bool) -> None:
        def edit(current: Server) -> Server:
            if enabled and current.problem:  # The problem may have been solved while the server was off.
                current = replace(current, problem="", checktime=0)
            return replace(current, enabled=enabled)

        self.store.change(server.id, edit)

    def set_mode(self, server: Server, tool: str, mode: str) -> None:
        if all(tool != each.name for each in server.tools):
            raise HostError("not_found", f'Tool "{tool}" not found on "{server.name}".')
        self.store.change(server.id, lambda current: replace(current, modes=current.modes | {tool: mode}))

    async def remove(self, server: Server) -> None:
        unused = self.store.remove(server.id)
        log_file(self._data_folder, server.id).unlink(missing_ok=True)
        await self._secrets.discard(unused)

    async def sign_in(self, server: Server) -> None:
        if server.destination_variables:  # A sign-in passes the URL on to the browser and the database.
            raise invalid(f"To sign in, first replace {server.destination_variables[0]} in the server's URL.")
        await load("catagent.mcp.connection")
        from mcp.client.oauth import OAuthError, OAuthUnavailableError

        from catagent.mcp import signin

        try:
            await signin.sign_in(self.store, self._secrets, server, self._browser)
        except (OAuthError, OAuthUnavailableError) as error:
            cause = error.__cause__.message if isinstance(error.__cause__, HostError) else error
            raise HostError("auth", f"The sign-in failed: {cause}") from error
        self.store.change(
            server.id,
            lambda s: (
                replace(s, signed_in=True, updatetime=now()) if s.destination == server.destination else s
            ),
        )

    async def check(self, server: Server) -> dict[str, list[str]]:
        """Reconnect and store the server's tools. Return the names of its resources and prompts."""
        if connection := self._connections.pop(server.id, None):
            connection.ended.set()
        return await (await self._connect(server)).resources_and_prompts()

    async def call(self, server: Server, tool: str, arguments: dict[str, Any]) -> ResultWithFiles:
        connection = await self._connect(server)
        from catagent.mcp.connection import SessionExpiredError

        with contextlib.suppress(SessionExpiredError):
            return await connection.call(tool, arguments)
        try:
            return await (await self._connect(server)).call(tool, arguments)
        except SessionExpiredError:
            raise HostError(
                "tool_error",
                "The server lost the session twice in a row, so the tool did not run. Try again later.",
            ) from None

    def refresh_due(self) -> None:
        """Refresh tool lists in the background, for servers whose list is old or that were down."""
        for server in self.store.all().values():
            due = now() - server.checktime > (RETRY_MILLISECONDS if server.problem else REFRESH_MILLISECONDS)
            if server.enabled and due and server.id not in self._refreshing:
                self._refreshing[server.id] = asyncio.create_task(
                    self._refresh(server), context=contextvars.Context()
                )

    def drop_outdated(self) -> None:
        """Close the connections to servers that have been removed, switched off or edited."""
        servers = self.store.all()
        for key, connection in self._connections.items():
            if (
                key not in servers
                or not servers[key].enabled
                or servers[key].updatetime != connection.version
            ):
                connection.ended.set()

    async def close(self) -> None:
        for connection in self._connections.values():
            connection.ended.set()
        if self._connections:
            await asyncio.wait(
                [connection.task for connection in self._connections.values()], timeout=CLOSE_SECONDS
            )

    async def _refresh(self, server: Server) -> None:
        with contextlib.suppress(HostError):
            await self._connect(server, relist=True)
        del self._refreshing[server.id]

    async def _connect(self, server: Server, *, relist: bool = False) -> "Connection":
        await load("catagent.mcp.connection")
        from catagent.mcp.connection import Connection, SessionExpiredError
        from catagent.mcp.signin import create_auth

        current = self.store.get(server.id)
        # The user approved this call for the old address or command.
        if current.destination != server.destination:
            raise HostError("tool_error", "The server's address or command has just been changed. Try again.")
        server = current

        def record(edit: Callable[[Server], Server]) -> None:
            self.store.change(
                server.id,
                lambda s: replace(edit(s), checktime=now()) if s.updatetime == server.updatetime else s,
            )

        def record_tools(tools: tuple[ServerTool, ...]) -> None:
            record(lambda s: replace(s.with_tools(tools), problem=""))

        try:
            saved = await self._secrets.get(server.secret_entry) if server.secret_entry else "{}"
            if saved is None:
                raise HostError(
                    "auth",
                    "The OS keyring no longer has the server's headers or variables. Enter them again.",
                )
            secrets = json.loads(saved)
            if missing := [name for name in server.destination_variables if name not in secrets]:
                raise HostError(
                    "auth",
                    f"No value is saved for {', '.join(missing)}. "
                    "Import the server again, or replace each placeholder with its value.",
                )
            connection = self._connections.get(server.id)
            if not connection or connection.ended.is_set() or connection.version != server.updatetime:
                self.drop_outdated()
                auth = create_auth(self.store, self._secrets, server) if server.signed_in else None
                connection = self._connections[server.id] = Connection(
                    server, secrets, auth, self._data_folder, record_tools
                )
                relist = True
            await connection.ready()
            if relist:
                await connection.list_tools()
        except (HostError, SessionExpiredError) as cause:
            error = (
                cause
                if isinstance(cause, HostError)
                else HostError("tool_error", "The server lost the session. Try again.")
            )
            # A locked keyring is not a problem with the server. Keep its tools available, so that they work
            # as soon as the keyring is unlocked.
            record(lambda s: s if error.code == "keyring_unavailable" else replace(s, problem=error.message))
            raise error from None
        return connection

    async def _apply(self, edit: Edit) -> Server:
        async with self._secrets.adding() as add:
            new = await self._with_new_secrets(edit, add)
            unused = self.store.save([(edit.old, new)])
        await self._secrets.discard(unused)
        return new

    async def _with_new_secrets(self, edit: Edit, add: Callable[[str, str], Awaitable[str]]) -> Server:
        """Store the headers or `env`, and the values of placeholders, if the edit changes them."""
        new = edit.new
        moved = edit.old is not None and edit.old.destination != new.destination
        if not (edit.added or edit.variables or moved) and edit.kept == new.secret_names:
            return new
        keeps_any = not moved and (edit.kept or new.destination_variables)
        saved = await self._saved_secrets(new) if keeps_any else {}
        pairs = {name: value for name, value in saved.items() if name in edit.kept} | edit.added
        used = " ".join([*new.destination_variables, *pairs.values()])
        variables = tuple(name for name in new.variables if name in used)
        values = pairs | {
            name: value for name, value in (saved | edit.variables).items() if name in variables
        }
        entry = await add(f"mcp {new.name}", jsontext.encode(values)) if values else ""
        return replace(new, secret_entry=entry, secret_names=tuple(pairs), variables=variables)

    async def _saved_secrets(self, server: Server) -> dict[str, str]:
        saved = await self._secrets.get(server.secret_entry) if server.secret_entry else None
        return dict(json.loads(saved or "{}"))
