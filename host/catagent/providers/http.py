"""Streamed requests to a provider over HTTP, whatever its wire format."""

import asyncio
import contextlib
import functools
import urllib.parse
from collections.abc import AsyncIterator, Callable

import httpx

from catagent import limits
from catagent.net.transport import NETWORK_ERRORS, new_client
from catagent.providers.credentials import Credentials
from catagent.providers.errors import ProviderError, broken_off, refusal, too_slow, unreachable, unreadable
from catagent.providers.profile import Profile
from catagent.providers.request import Request
from catagent.providers.response import Reader, Response
from catagent.providers.retry import with_retries
from catagent.providers.sse import EventSplitter
from catagent.providers.wires import WIRES

ERROR_BODY_BYTES = 2**16
DRAIN_SECONDS = 0.05


class HttpProvider:
    def __init__(self) -> None:
        self.client = new_client()

    async def ask(self, profile: Profile, access: Credentials, request: Request, response: Response) -> None:
        body = WIRES[profile.vendor.wire].body(profile, request)
        await with_retries(lambda: _attempt(self.client, profile, access, body, response), response)

    def rehearse(self, profile: Profile, request: Request) -> None:
        """Write a request and send nothing. The first one takes several times as long as later ones."""
        WIRES[profile.vendor.wire].body(profile, request)
        _address(profile).host.encode("idna")

    async def close(self) -> None:
        await self.client.aclose()


def headers_for(profile: Profile, access: Credentials) -> dict[str, str]:
    wire = WIRES[profile.vendor.wire]
    name = profile.vendor.key_header or wire.key_header
    key = {name: f"Bearer {access.key}" if name == "authorization" else access.key} if access.key else {}
    return {**dict(wire.headers), **key, **access.headers}


@functools.lru_cache
def endpoint(base: str, path: str) -> httpx.URL:
    """`path` after `base`, with the queries of both."""
    url, added = httpx.URL(base), httpx.URL(path)
    joined = url.copy_with(path=url.path.rstrip("/") + added.path)
    return joined.copy_merge_params(added.params) if added.query else joined


def _address(profile: Profile) -> httpx.URL:
    name = urllib.parse.quote(profile.model.model.removeprefix("models/"), safe="")
    return endpoint(profile.model.url, WIRES[profile.vendor.wire].path.format(model=name))


async def _attempt(
    client: httpx.AsyncClient, profile: Profile, access: Credentials, body: bytes, response: Response
) -> None:
    wire, redact = WIRES[profile.vendor.wire], access.redact
    url = _address(profile)
    headers = {"content-type": "application/json", **headers_for(profile, access)}
    reader = wire.reader(profile, response)
    try:
        async with (
            asyncio.timeout(limits.RESPONSE_SECONDS),
            client.stream("POST", url, headers=headers, content=body) as answer,
        ):
            if not answer.is_success:
                raise refusal(answer.status_code, answer.headers, redact(await _error_body(answer)))
            response.accepted = True
            await _read(answer.aiter_bytes(), reader, redact)
    except ProviderError as error:
        error.message = redact(error.message)
        raise
    except TimeoutError:
        raise too_slow(f"did not finish within {limits.RESPONSE_SECONDS} s") from None
    except NETWORK_ERRORS as error:
        if not reader.complete:
            raise unreachable(url, error) from error
    if not reader.complete:
        raise broken_off()
    reader.flush()


async def _read(chunks: AsyncIterator[bytes], reader: Reader, redact: Callable[[str], str]) -> None:
    splitter = EventSplitter()
    before_events: list[bytes] | None = []
    size = 0
    async for chunk in chunks:
        size += len(chunk)
        if size > limits.RESPONSE_BYTES:
            raise ProviderError(
                "api_error", f"The answer is over the limit of {limits.RESPONSE_BYTES:,} bytes."
            )
        for event in splitter.feed(chunk):
            before_events = None
            if event and not _feed(reader, event):
                raise unreadable(redact(event.decode(errors="replace")))
        if reader.ended:
            # Reading to the end lets the connection be used again, but a server may never end it.
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(DRAIN_SECONDS):
                    async for _ in chunks:
                        pass
            return
        if before_events is not None:
            before_events.append(chunk)

    if last := splitter.finish():
        _feed(reader, last[0])  # If it is unreadable, it was cut, which the caller will report.
        return
    # Some servers ignore `stream` and send one JSON answer. One that begins with ":" only idled.
    whole = b"".join(before_events or []).strip()
    if whole and not whole.startswith(b":") and not (_feed(reader, whole) and reader.complete):
        raise unreadable(redact(whole.decode(errors="replace")))


def _feed(reader: Reader, event: bytes) -> bool:
    try:
        reader.feed(event)
    except ValueError:
        return False
    return True


async def _error_body(answer: httpx.Response) -> str:
    body = b""
    with contextlib.suppress(*NETWORK_ERRORS):  # The status alone is enough to go on.
        async for chunk in answer.aiter_bytes():
            body += chunk
            if len(body) > ERROR_BODY_BYTES:
                break
    return body.decode(errors="replace")
