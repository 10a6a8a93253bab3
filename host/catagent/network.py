"""The HTTP client for everything that catagent fetches."""

import ipaddress
import urllib.request

import aiohttp
import httpx
from httpx_aiohttp import AiohttpTransport

from catagent import __version__, limits

NETWORK_ERRORS = (httpx.HTTPError, aiohttp.ClientError)
"""The transport lets some of aiohttp's own errors through."""


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


class _Routes(httpx.AsyncBaseTransport):
    """Sends each request directly or through the system's proxy; loopback never uses a proxy.

    The transport is aiohttp's, whose C parser reads a fast stream with an eighth of the default's work.
    """

    def __init__(self) -> None:
        self._tls = httpx.create_ssl_context()
        self._proxies = urllib.request.getproxies()
        self._transports: dict[str | None, AiohttpTransport] = {}

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        proxy = self._proxies.get(request.url.scheme) or self._proxies.get("all")
        if proxy and (is_loopback(request.url.host) or urllib.request.proxy_bypass(request.url.host)):
            proxy = None
        if proxy not in self._transports:
            self._transports[proxy] = AiohttpTransport(
                verify=self._tls,
                limits=httpx.Limits(max_connections=None, keepalive_expiry=30),
                proxy=httpx.Proxy(proxy if "://" in proxy else f"http://{proxy}") if proxy else None,
            )
        return await self._transports[proxy].handle_async_request(request)

    async def aclose(self) -> None:
        for transport in self._transports.values():
            await transport.aclose()


def new_client() -> httpx.AsyncClient:
    return httpx.AsyncClient(
        transport=_Routes(),
        headers={"user-agent": f"catagent/{__version__}"},
        timeout=httpx.Timeout(limits.PROVIDER_SILENCE_SECONDS, connect=limits.CONNECT_SECONDS),
    )
