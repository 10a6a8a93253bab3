"""The HTTP client for everything that catagent fetches."""

import errno
import re
import socket
import ssl
import sys
import urllib.request

import aiohttp
import httpx
from aiohttp_socks import ProxyConnectionError, ProxyConnector, ProxyError, ProxyTimeoutError
from httpx_aiohttp import AiohttpTransport

from catagent import __version__, limits
from catagent.errors import HostError
from catagent.net.addresses import is_loopback, is_public_address

PROXY_ERRORS = (
    aiohttp.ClientProxyConnectionError,
    aiohttp.ClientHttpProxyError,
    ProxyError,
    ProxyConnectionError,
    ProxyTimeoutError,
)
NETWORK_ERRORS = (httpx.HTTPError, aiohttp.ClientError, *PROXY_ERRORS)
"""The transport lets some of aiohttp's own errors through."""


class PrivateAddressError(OSError):
    """A connection that was to stay on the internet would have gone to this machine or its network."""


def _public_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    # Checked here, because only this is the address connected to: a name may resolve differently each time.
    family, kind, protocol, _, (host, *_) = address
    if not is_public_address(str(host)):
        raise PrivateAddressError(errno.EACCES, "a private address")
    return socket.socket(family, kind, protocol)


def _system_trust() -> ssl.SSLContext:
    # On Linux truststore uses this same store, but reads it again for each connection, which takes 25 ms.
    if sys.platform == "linux":
        return ssl.create_default_context()
    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class Routes(httpx.AsyncBaseTransport):
    """Sends each request directly or through the system's proxy; loopback never uses a proxy.

    The transport is aiohttp's, whose C parser reads a fast stream with an eighth of the default's work.
    """

    def __init__(self, *, public_only: bool = False) -> None:
        self._public_only = public_only
        self._tls = _system_trust()
        self._proxies = urllib.request.getproxies()
        self._transports: dict[str | None, AiohttpTransport] = {}

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        await request.aread()  # Unread, as after a redirect, even an empty body would be sent in chunks.
        proxy = self._proxies.get(request.url.scheme) or self._proxies.get("all")
        if proxy and (is_loopback(request.url.host) or urllib.request.proxy_bypass(request.url.host)):
            proxy = None
        if proxy not in self._transports:
            self._transports[proxy] = self._transport(proxy)
        return await self._transports[proxy].handle_async_request(request)

    def _transport(self, proxy: str | None) -> AiohttpTransport:
        try:
            if proxy and proxy.lower().startswith("socks"):
                url = re.sub(r"(?i)^socks(5h?)?:", "socks5:", proxy)
                connector = ProxyConnector.from_url(url, rdns=True, ssl=self._tls, limit=0)
                return self._over(connector)
            if self._public_only and not proxy:
                return self._over(aiohttp.TCPConnector(ssl=self._tls, limit=0, socket_factory=_public_socket))
            return AiohttpTransport(
                verify=self._tls,
                limits=httpx.Limits(max_connections=None, keepalive_expiry=30),
                proxy=httpx.Proxy(proxy if "://" in proxy else f"http://{proxy}") if proxy else None,
            )
        except (ValueError, httpx.InvalidURL):  # Not chained: its text may hold the proxy's password.
            raise HostError("setup_error", "The system's proxy setting is not a usable address.") from None

    def _over(self, connector: aiohttp.BaseConnector) -> AiohttpTransport:
        session = aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())
        return AiohttpTransport(verify=self._tls, client=session)

    async def aclose(self) -> None:
        for transport in self._transports.values():
            await transport.aclose()


def new_client() -> httpx.AsyncClient:
    return httpx.AsyncClient(
        transport=Routes(),
        headers={"user-agent": f"catagent/{__version__}"},
        timeout=httpx.Timeout(limits.PROVIDER_SILENCE_SECONDS, connect=limits.CONNECT_SECONDS),
    )
