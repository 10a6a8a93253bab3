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
from catagent.net.addresses import is_public_address, proxy_for

PROXY_ERRORS = (
    aiohttp.ClientProxyConnectionError,
    aiohttp.ClientHttpProxyError,
    ProxyError,
    ProxyConnectionError,
    ProxyTimeoutError,
)
NETWORK_ERRORS = (httpx.HTTPError, aiohttp.ClientError, *PROXY_ERRORS)
"""The httpx adapter does not convert all of aiohttp's errors, so both kinds must be caught."""


class PrivateAddressError(OSError):
    """A request that may only reach the internet resolved to this machine or a private network."""


def _public_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    # Check the address at the moment of connecting, because a name may resolve differently each time.
    family, kind, protocol, _, (host, *_) = address
    if not is_public_address(str(host)):
        raise PrivateAddressError(errno.EACCES, "a private address")
    return socket.socket(family, kind, protocol)


def _system_trust() -> ssl.SSLContext:
    # On Linux, truststore uses the same certificates but reloads them for each connection, which takes 25 ms.
    if sys.platform == "linux":
        return ssl.create_default_context()
    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class Routes(httpx.AsyncBaseTransport):
    """Sends each request directly or through the system's proxy. Loopback requests never use a proxy.

    It is built on aiohttp, whose C parser reads a fast stream with an eighth of the CPU time of httpx's
    default transport.
    """

    def __init__(self, *, public_only: bool = False) -> None:
        self._public_only = public_only
        self._tls = _system_trust()
        self._proxies = urllib.request.getproxies()
        self._transports: dict[str | None, AiohttpTransport] = {}

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        # An unread body, as after a redirect, would be sent chunked even if it is empty.
        await request.aread()
        proxy = proxy_for(self._proxies, request.url.scheme, request.url.host)
        if proxy not in self._transports:
            self._transports[proxy] = self._new_transport(proxy)
        return await self._transports[proxy].handle_async_request(request)

    def _new_transport(self, proxy: str | None) -> AiohttpTransport:
        try:
            if proxy and proxy.lower().startswith("socks"):
                url = re.sub(r"(?i)^socks(5h?)?:", "socks5:", proxy)
                connector = ProxyConnector.from_url(url, rdns=True, ssl=self._tls, limit=0)
                return self._with_connector(connector)
            if self._public_only and not proxy:
                return self._with_connector(
                    aiohttp.TCPConnector(ssl=self._tls, limit=0, socket_factory=_public_socket)
                )
            return AiohttpTransport(
                verify=self._tls,
                limits=httpx.Limits(max_connections=None, keepalive_expiry=30),
                proxy=httpx.Proxy(proxy if "://" in proxy else f"http://{proxy}") if proxy else None,
            )
        # Drop the original error, because its text may include the proxy's password.
        except (ValueError, httpx.InvalidURL):
            raise HostError(
                "setup_error",
                "The system's proxy setting is not a valid proxy URL. Correct it, then try again.",
            ) from None

    def _with_connector(self, connector: aiohttp.BaseConnector) -> AiohttpTransport:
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
