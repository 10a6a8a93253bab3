"""OAuth sign-in for MCP servers. The SDK runs the flow, and its tokens are stored in the keyring."""

import time
from functools import partial

import httpx2
from mcp.client.oauth import OAuthApp, StoreKey, UserAuth

from catagent import limits
from catagent.net.addresses import host_of, is_loopback
from catagent.net.browser import Browser
from catagent.storage.secrets import Secrets
from catagent.storage.servers import Server, ServerStore
from catagent.util import new_id


class _KeyringStore:
    def __init__(self, servers: ServerStore, secrets: Secrets, server: Server) -> None:
        self._servers = servers
        self._secrets = secrets
        self._server = server

    async def get(self, key: StoreKey, /) -> str | None:
        return (await self._read(key))[1]

    async def compare_and_set(
        self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        old, current = await self._read(key)
        if current != expected:
            return False
        async with self._secrets.adding() as add:
            new = "" if value is None else await add(f"mcp {self._server.name}: sign-in", value)
            swapped = self._servers.swap_token(self._server, str(key), old, new, ttl and time.time() + ttl)
        await self._secrets.discard([old if swapped else new])
        return swapped

    async def _read(self, key: StoreKey) -> tuple[str, str | None]:
        entry, expiry = self._servers.tokens(self._server.id).get(str(key), ("", 0))
        return entry, await self._secrets.get(entry) if expiry is None or expiry > time.time() else None


def http_client(
    server: Server, headers: dict[str, str] | None = None, auth: UserAuth | None = None
) -> httpx2.AsyncClient:
    """Create an HTTP client for the SDK, which needs httpx2 and so cannot use catagent's own client."""
    timeout = httpx2.Timeout(limits.CONNECT_SECONDS, read=limits.TOOL_SECONDS)
    return httpx2.AsyncClient(
        headers=headers, auth=auth, timeout=timeout, trust_env=not is_loopback(host_of(server.url))
    )


def create_auth(
    servers: ServerStore, secrets: Secrets, server: Server, redirect: str | None = None
) -> UserAuth:
    store = _KeyringStore(servers, secrets, server)
    app = OAuthApp(
        "catagent", store=store, redirect_uri=redirect, http_client_factory=partial(http_client, server)
    )
    return app.auth(server.url, user_id="local")


async def sign_in(servers: ServerStore, secrets: Secrets, server: Server, browser: Browser) -> None:
    redirect = await browser.get(str, "identity.redirect")
    auth, session = create_auth(servers, secrets, server, redirect + "{issuer_hash}"), new_id()
    request = await auth.start_authorization(session_id=session)
    await auth.finish_authorization(
        await browser.get(str, "identity.signIn", url=request.url), session_id=session
    )
