"""Adding servers, and reaching them. The SDK is loaded when the first one is needed."""

import asyncio
import contextlib
import contextvars
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from catagent.errors import HostError
from catagent.mcp.stderr import log_file
from catagent.net.browser import Browser
from catagent.storage.secrets import Secrets
from catagent.storage.servers import Server, ServerStore
from catagent.types.results import ResultWithFiles
from catagent.util import jsontext, new_id, now
from catagent.util.aio import load

if TYPE_CHECKING:
    from catagent.mcp.config import ServerConfig
    from catagent.mcp.connection import Connection

RETRY_MILLISECONDS = 5 * 60_000
REFRESH_MILLISECONDS = 24 * 3600_000
CLOSE_SECONDS = 8
"""The SDK ends a stubborn server within this. If it is interrupted, it waits for ever."""


class Servers:
    def __init__(self, store: ServerStore, secrets: Secrets, browser: Browser, data: Path) -> None:
        self.store = store
        self._secrets = secrets
        self._browser = browser
        self._data = data
        self._open: dict[str, Connection] = {}
        self._refreshing: dict[str, asyncio.Task[None]] = {}

    async def save(self, form: "ServerConfig", path: str = "", server_id: str = "") -> Server:
        """Add a server, or change the one with this id or name. Secrets do not follow it elsewhere."""
        old = self.store.named(server_id) or self.store.named(form.name)
        command = (form.command, *form.args) if form.command else ()
        new = replace(
            old or Server(server_id or new_id(), "", now(), 0),
            name=form.name,
            url=form.url,
            command=command,
            path=path,
            updatetime=now(),
            enabled=not form.disabled and (not old or old.enabled),
            checktime=0,
        )
        values = form.headers if form.url else form.env
        if old and (old.url, old.command[:1]) != (new.url, command[:1]):
            await self._sign_out(old)
            new, values = replace(new, signed_in=False, tools=()), values or {}
        if values is not None:
            entry = await self._secrets.add(f"mcp {form.name}", jsontext.encode(values)) if values else ""
            new = replace(new, secret_entry=entry, secret_names=tuple(values))
        self.store.put(new)
        if old and old.secret_entry not in ("", new.secret_entry):
            await self._secrets.remove(old.secret_entry)
        return new

    def switch(self, server: Server, *, enabled: bool) -> None:
        self.store.change(server.id, lambda current: replace(current, enabled=enabled))

    def set_mode(self, server: Server, tool: str, mode: str) -> None:
        if all(tool != known.name for known in server.tools):
            raise HostError("not_found", f'Tool "{tool}" not found on "{server.name}".')
        self.store.change(server.id, lambda current: replace(current, modes=current.modes | {tool: mode}))

    async def remove(self, server: Server) -> None:
        await self._sign_out(server)
        if server.secret_entry:
            await self._secrets.remove(server.secret_entry)
        self.store.remove(server.id)
        log_file(self._data, server.id).unlink(missing_ok=True)

    async def sign_in(self, server: Server) -> None:
        await load("catagent.mcp.connection")
        from mcp.client.oauth import OAuthError, OAuthUnavailableError

        from catagent.mcp import signin

        try:
            await signin.sign_in(self.store, self._secrets, server, self._browser)
        except (OAuthError, OAuthUnavailableError) as error:
            cause = error.__cause__.message if isinstance(error.__cause__, HostError) else error
            raise HostError("auth", f"The sign-in failed: {cause}") from error
        self.store.change(server.id, lambda current: replace(current, signed_in=True, updatetime=now()))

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

        def record(**found: object) -> None:
            self.store.change(
                server.id,
                lambda s: replace(s, checktime=now(), **found) if s.updatetime == server.updatetime else s,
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
                record(tools=await known.tools(), problem="")
        except (HostError, StaleError) as cause:
            error = (
                cause
                if isinstance(cause, HostError)
                else HostError("tool_error", "The server lost the session.")
            )
            record(problem=error.message)
            raise error from None
        return known

    async def _sign_out(self, server: Server) -> None:
        for key, (entry, _) in self.store.tokens(server.id).items():
            await self._secrets.remove(entry)
            self.store.swap_token(server.id, key, entry, "")
