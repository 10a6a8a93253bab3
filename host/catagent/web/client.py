"""The HTTP client for requests by scripts, tools and downloads.

It follows redirects itself, so that a `Policy` can check each URL before anything is sent to it.
"""

from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager

import aiohttp
import httpx

from catagent import __version__, limits
from catagent.errors import HostError, invalid
from catagent.net.addresses import describe_tls_failure, is_private_host, origin_of
from catagent.net.transport import NETWORK_ERRORS, PROXY_ERRORS, PrivateAddressError, Routes
from catagent.web.policy import Policy

_RESERVED_HEADERS = (
    "host",
    "content-length",
    "transfer-encoding",
    "connection",
    "upgrade",
    "accept-encoding",
)
_DEFAULT_HEADERS = {"user-agent": f"catagent/{__version__}", "accept": "*/*"}
_TIMEOUT = httpx.Timeout(limits.PROVIDER_SILENCE_SECONDS, connect=limits.CONNECT_SECONDS).as_dict()


class Client:
    """Has no cookie jar, so that no state passes from one caller to the next."""

    def __init__(self) -> None:
        self._public = Routes(public_only=True)
        self._any = Routes()

    @asynccontextmanager
    async def open(
        self,
        url: str,
        policy: Policy,
        method: str = "GET",
        headers: Mapping[str, str] = {},
        body: bytes = b"",
        *,
        follow: bool = True,
    ) -> AsyncIterator[httpx.Response]:
        """Send a request and yield the final response, with its body not yet read."""
        request_headers = _DEFAULT_HEADERS | {
            k.lower(): v for k, v in headers.items() if k.lower() not in _RESERVED_HEADERS
        }
        request_headers["accept-encoding"] = "gzip"
        try:
            target = _parse(url)
            for redirects in range(limits.REDIRECTS + 1):
                async with aclosing(
                    await self._send_once(method, target, request_headers, body, policy)
                ) as response:
                    if not (follow and response.has_redirect_location):
                        response.extensions["redirects"] = redirects
                        yield response
                        return
                previous, target = target, _parse(response.headers["location"], target)
                if origin_of(str(previous)) != origin_of(str(target)):
                    request_headers = {
                        k: v for k, v in request_headers.items() if k not in ("authorization", "cookie")
                    }
                status = response.status_code
                if (status == 303 and method != "HEAD") or (status in (301, 302) and method == "POST"):
                    method, body = "GET", b""
                    request_headers.pop("content-type", None)
                await policy.redirected(str(previous), str(target), method)
        except NETWORK_ERRORS as error:
            raise HostError("network_error", _describe_failure(target.host, error)) from error
        raise HostError("network_error", f"The request was redirected more than {limits.REDIRECTS} times.")

    async def close(self) -> None:
        await self._public.aclose()
        await self._any.aclose()

    async def _send_once(
        self, method: str, url: httpx.URL, headers: dict[str, str], body: bytes, policy: Policy
    ) -> httpx.Response:
        cookies = "; ".join(filter(None, (await policy.admit(str(url)), headers.get("cookie"))))
        request = httpx.Request(method, url, content=body, extensions={"timeout": _TIMEOUT})
        request.headers.update(httpx.Headers(headers | ({"cookie": cookies} if cookies else {}), "utf-8"))
        try:
            routes = self._any if is_private_host(url.host) else self._public
            response = await routes.handle_async_request(request)
        except httpx.ConnectError as error:
            if not isinstance(getattr(error.__cause__, "os_error", None), PrivateAddressError):
                raise
            await policy.admit_private(url.raw_host.decode())
            response = await self._any.handle_async_request(request)
        except ValueError as error:  # For example, a line break in a header.
            raise invalid(
                "The request cannot be sent. Check its method and headers for invalid characters, "
                "such as line breaks."
            ) from error
        await policy.received(str(url), response.headers.get_list("set-cookie"))
        return response


async def iter_body(response: httpx.Response, limit: int) -> AsyncIterator[bytes]:
    """Yield the decompressed body in chunks. Raises an error as soon as it exceeds `limit` bytes."""
    too_large = invalid(f"The response is over the limit of {limit / 2**20:g} MiB.")
    length = response.headers.get("content-length", "")
    if length.isdecimal() and int(length) > limit and response.request.method != "HEAD":
        raise too_large
    # Each layer of compression could expand a chunk 1,000 times.
    if "," in response.headers.get("content-encoding", ""):
        raise HostError("network_error", "The response is compressed more than once, which is not supported.")
    async for chunk in response.aiter_bytes():
        limit -= len(chunk)
        if limit < 0:
            raise too_large
        yield chunk


def _describe_failure(host: str, error: Exception) -> str:
    """Explain a network error. The library's own text can contain object reprs and the whole URL."""
    cause = error.__cause__
    if isinstance(error, PROXY_ERRORS) or isinstance(cause, PROXY_ERRORS):
        reason = "the system's proxy could not be used. Check the proxy's address and password"
    elif isinstance(cause, aiohttp.ClientSSLError):
        return describe_tls_failure(host, cause.__cause__)
    elif isinstance(error, TimeoutError | httpx.TimeoutException):
        reason = "it hit a timeout. Try again later"
    elif isinstance(cause, aiohttp.ClientConnectorDNSError):
        reason = "the host name could not be resolved. Check the URL and the network"
    elif isinstance(cause, aiohttp.ClientConnectorError):
        reason = "no connection could be made. Check the URL and the network"
    else:
        reason = "the response was cut off or is not valid HTTP. Try again later"
    return f"The request to {host} failed: {reason}."


def _parse(url: str, base: httpx.URL | None = None) -> httpx.URL:
    try:
        # Parse twice: httpx removes the default port only if the scheme is already in lower case.
        parsed = httpx.URL(str(base.join(url) if base else httpx.URL(url.strip())))
        if parsed.scheme in ("http", "https") and parsed.host and (parsed.port or 0) < 2**16:
            return parsed.copy_with(fragment=None)
    except (httpx.InvalidURL, ValueError):
        pass
    raise invalid(f'"{url[:200]}" is not an http or https URL.')
