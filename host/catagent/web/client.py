"""Sends such a request hop by hop, so that each hop is checked before anything goes there."""

from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager

import httpx

from catagent import __version__, limits
from catagent.errors import HostError, invalid
from catagent.net.addresses import is_private_host, origin_of
from catagent.net.transport import NETWORK_ERRORS, PrivateAddressError, Routes
from catagent.web.policy import Policy

_OURS_TO_SET = ("host", "content-length", "transfer-encoding", "connection", "upgrade", "accept-encoding")
_DEFAULTS = {"user-agent": f"catagent/{__version__}", "accept": "*/*"}
_TIMEOUT = httpx.Timeout(limits.PROVIDER_SILENCE_SECONDS, connect=limits.CONNECT_SECONDS).as_dict()


class Client:
    """It has no cookie jar, so nothing passes from one caller to the next."""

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
        """The last hop's response, with its body unread."""
        sent = _DEFAULTS | {k.lower(): v for k, v in headers.items() if k.lower() not in _OURS_TO_SET}
        sent["accept-encoding"] = "gzip"
        try:
            target = _parse(url)
            for redirects in range(limits.REDIRECTS + 1):
                async with aclosing(await self._hop(method, target, sent, body, policy)) as response:
                    if not (follow and response.has_redirect_location):
                        response.extensions["redirects"] = redirects
                        yield response
                        return
                previous, target = target, _parse(response.headers["location"], target)
                if origin_of(str(previous)) != origin_of(str(target)):
                    sent = {k: v for k, v in sent.items() if k not in ("authorization", "cookie")}
                status = response.status_code
                if (status == 303 and method != "HEAD") or (status in (301, 302) and method == "POST"):
                    method, body = "GET", b""
                    sent.pop("content-type", None)
                await policy.redirected(str(previous), str(target), method)
        except NETWORK_ERRORS as error:
            cause = str(error) or type(error).__name__
            raise HostError("network_error", f"The request to {target.host} failed: {cause}.") from error
        raise HostError("network_error", f"The request was redirected more than {limits.REDIRECTS} times.")

    async def close(self) -> None:
        await self._public.aclose()
        await self._any.aclose()

    async def _hop(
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
        except ValueError as error:  # A line break in a header, say.
            raise invalid(f"The request cannot be sent: {error}") from error
        await policy.received(str(url), response.headers.get_list("set-cookie"))
        return response


async def iter_body(response: httpx.Response, limit: int) -> AsyncIterator[bytes]:
    """The body, decoded, unless it is over `limit` bytes."""
    too_large = invalid(f"The answer is over the limit of {limit / 2**20:g} MiB.")
    length = response.headers.get("content-length", "")
    if length.isdecimal() and int(length) > limit and response.request.method != "HEAD":
        raise too_large
    if "," in response.headers.get("content-encoding", ""):  # Each layer could multiply a piece by 1,000.
        raise HostError("network_error", "The answer is compressed more than once.")
    async for piece in response.aiter_bytes():
        limit -= len(piece)
        if limit < 0:
            raise too_large
        yield piece


def _parse(url: str, base: httpx.URL | None = None) -> httpx.URL:
    try:
        # Parsed again, because only a scheme in lower case loses its default port.
        parsed = httpx.URL(str(base.join(url) if base else httpx.URL(url.strip())))
        if parsed.scheme in ("http", "https") and parsed.host and (parsed.port or 0) < 2**16:
            return parsed.copy_with(fragment=None)
    except (httpx.InvalidURL, ValueError):
        pass
    raise invalid(f'"{url[:200]}" is not an http or https URL.')
