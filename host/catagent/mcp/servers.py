"""Adding servers, and reaching them. The SDK is loaded when the first one is needed."""

import asyncio
import contextlib
import contextvars
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from catagent.errors import HostError
from catagent.mcp.edits import Edit, plan_edit, plan_import
from catagent.mcp.stderr import log_file
from catagent.net.browser import Browser
from catagent.storage.edits import Accepted, require_accepted
from catagent.storage.secrets import Secrets
from catagent.storage.servers import Server, ServerStore
from catagent.types.results import ResultWithFiles
from catagent.util import jsontext, now
from catagent.util.aio import load

if TYPE_CHECKING:
    from catagent.mcp.config import ServerConfig
    from catagent.mcp.connection import Connection

RETRY_MILLISECONDS = 5 * 60_000
REFRESH_MILLISECONDS = 24 * 3600_000
CLOSE_SECONDS = 8
"""The SDK ends a stubborn server within this. If it is interrupted, it waits for ever."""


class ToolSummary(Struct):
    name: str
    description: str
    mode: str


class Summary(Struct):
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


def summarise(servers: Mapping[str, Server]) -> list[Summary]:
    return [
        Summary(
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
    def __init__(self, store: ServerStore, secrets: Secrets, browser: Browser, data: Path) -> None:
        self.store = store
        self._secrets = secrets
        self._browser = browser
        self._data = data
        self._open: dict[str, Connection] = {}
        self._refreshing: dict[str, asyncio.Task[None]] = {}

    async def save(
        self, form: "ServerConfig", path: str = "", server_id: str = "", accepted: Accepted = ()
    ) -> Server:
        """Add a server, or change the form's fields of the server with this id or name."""
        old = self.store.named(server_id) or self.store.named(form.name)
        (server,) = await self._apply([plan_edit(self.store, old, form, path, server_id)], accepted)
        return server

    async def import_all(
        self, forms: Sequence["ServerConfig"], path: str, accepted: Accepted
    ) -> list[Server]:
        """Add the servers of another program's settings: all of them, or none."""
        return await self._apply([plan_import(self.store, form, path) for form in forms], accepted)

    def switch(self, server: Server, *, enabled: bool) -> None:
        def edit(current: Server) -> Server:
            if enabled and current.problem:  # The problem may have been solved while the server was off.
                current = replace(current, problem="", checktime=0)
            return replace(current, enabled=enabled)

        self.store.change(server.id, edit)

    def set_mode(self, server: Server, tool: str, mode: str) -> None:
        if all(tool != known.name for known in server.tools):
            raise HostError("not_found", f'Tool "{tool}" not found on "{server.name}".')
        self.store.change(server.id, lambda current: replace(current, modes=current.modes | {tool: mode}))

    async def remove(self, server: Server) -> None:
        unused = self.store.remove(server.id)
        log_file(self._data, server.id).unlink(missing_ok=True)
        await self._secrets.discard(unused)

    async def sign_in(self, server: Server) -> None:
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
        """Connect afresh and list its tools. Returns the names of its resources and prompts."""
        if known := self._open.pop(server.id, None):
            known.ended.set()
        return await (await self._connect(server)).others()

    async def call(self, server: Server, tool: str, arguments: dict[str, Any]) -> ResultWithFiles:
        connection = await self._connect(server)
        from catagent.mcp.connection import StaleError

        with contextlib.suppress(StaleError):
            return await connection.call(tool, arguments)
        try:
            return await (await self._connect(server)).call(tool, arguments)
        except StaleError:
            raise HostError("tool_error", "The server forgets its sessions at once.") from None

    def refresh_due(self) -> None:
        """List tools again in the background, where the list is old or the server was down."""
        for server in self.store.all().values():
            due = now() - server.checktime > (RETRY_MILLISECONDS if server.problem else REFRESH_MILLISECONDS)
            if server.enabled and due and server.id not in self._refreshing:
                self._refreshing[server.id] = asyncio.create_task(
                    self._refresh(server), context=contextvars.Context()
                )

    def drop_outdated(self) -> None:
        servers = self.store.all()
        for key, connection in self._open.items():
            if (
                key not in servers
                or not servers[key].enabled
                or servers[key].updatetime != connection.version
            ):
                connection.ended.set()

    async def close(self) -> None:
        for connection in self._open.values():
            connection.ended.set()
        if self._open:
            await asyncio.wait([connection.task for connection in self._open.values()], timeout=CLOSE_SECONDS)

    async def _refresh(self, server: Server) -> None:
        with contextlib.suppress(HostError):
            await self._connect(server, relist=True)
        del self._refreshing[server.id]

    async def _connect(self, server: Server, *, relist: bool = False) -> "Connection":
        await load("catagent.mcp.connection")
        from catagent.mcp.connection import Connection, StaleError
        from catagent.mcp.signin import auth_for

        current = self.store.get(server.id)
        if current.destination != server.destination:  # Consent to this call was for the old one.
            raise HostError("tool_error", "The server's address or command has just been changed. Try again.")
        server = current

        def record(edit: Callable[[Server], Server]) -> None:
            self.store.change(
                server.id,
                lambda s: replace(edit(s), checktime=now()) if s.updatetime == server.updatetime else s,
            )

        try:
            saved = await self._secrets.get(server.secret_entry) if server.secret_entry else "{}"
            if saved is None:
                raise HostError(
                    "auth", "Its headers or environment are not in the keyring. Enter them again."
                )
            known = self._open.get(server.id)
            if not known or known.ended.is_set() or known.version != server.updatetime:
                self.drop_outdated()
                auth = auth_for(self.store, self._secrets, server) if server.signed_in else None
                known = self._open[server.id] = Connection(server, json.loads(saved), auth, self._data)
                relist = True
            await known.ready()
            if relist:
                tools = await known.tools()
                record(lambda s: replace(s.with_tools(tools), problem=""))
        except (HostError, StaleError) as cause:
            error = (
                cause
                if isinstance(cause, HostError)
                else HostError("tool_error", "The server lost the session.")
            )
            # A locked keyring is not the server's fault, so its tools stay on offer for when it is unlocked.
            record(lambda s: s if error.code == "keyring_unavailable" else replace(s, problem=error.message))
            raise error from None
        return known

    async def _apply(self, edits: Sequence[Edit], accepted: Accepted) -> list[Server]:
        require_accepted([loss for edit in edits for loss in edit.losses], accepted)
        changes = []
        async with self._secrets.adding() as add:
            for edit in edits:
                new = edit.new
                if (values := await self._new_secrets(edit)) is not None:
                    entry = await add(f"mcp {new.name}", jsontext.encode(values)) if values else ""
                    new = replace(new, secret_entry=entry, secret_names=tuple(values))
                changes.append((edit.old, new))
            unused = self.store.save(changes)
        await self._secrets.discard(unused)
        return [new for _, new in changes]

    async def _new_secrets(self, edit: Edit) -> dict[str, str] | None:
        """The server's headers or variables after the edit. None if they do not change."""
        if not edit.added and edit.kept == edit.new.secret_names:
            return None
        saved = json.loads(await self._secrets.get(edit.new.secret_entry) or "{}") if edit.kept else {}
        return {name: value for name, value in saved.items() if name in edit.kept} | edit.added
