"""Sends streaming requests to a provider over HTTP, in any of the API formats."""

import asyncio
import contextlib
import functools
import urllib.parse
from collections.abc import AsyncIterator, Callable
from dataclasses import replace

import httpx

from catagent import limits
from catagent.net.transport import NETWORK_ERRORS, new_client
from catagent.providers.credentials import Credentials
from catagent.providers.errors import (
    ProviderError,
    http_error,
    invalid_response,
    stream_interrupted,
    timeout_error,
)
from catagent.providers.network_errors import connection_error
from catagent.providers.profile import Profile
from catagent.providers.request import Request
from catagent.providers.response import Reader, Response
from catagent.providers.retry import with_retries
from catagent.providers.sse import EventSplitter
from catagent.providers.wires import WIRES
from catagent.providers.wires.anthropic.writing import BINDING_BETA

ERROR_BODY_BYTES = 2**16
DRAIN_SECONDS = 0.05
MOST_CONTINUATIONS = 16


class HttpProvider:
    def __init__(self) -> None:
        self.client = new_client()

    async def ask(
        self, profile: Profile, credentials: Credentials, request: Request, response: Response
    ) -> None:
        wire = WIRES[profile.vendor.wire]
        body, reader = wire.body(profile, request), wire.reader(profile, response)
        headers = {"content-type": "application/json", **headers_for(profile, credentials)}
        if "block_binding" in request.body_fields.get("thinking", ()):
            name = next((name for name in headers if name.lower() == "anthropic-beta"), "anthropic-beta")
            headers[name] = ",".join(filter(None, (headers.get(name), BINDING_BETA)))
        send = functools.partial(_send_once, self.client, _chat_url(profile), headers, credentials.redact)

        async def attempt() -> None:
            nonlocal reader
            reader = wire.reader(profile, response)
            await send(body, reader)

        await with_retries(attempt, response)
        for _ in range(MOST_CONTINUATIONS):
            if not (token := reader.continuation):
                break
            reader.resume()
            await send(wire.body(profile, replace(request, continuation=token)), reader)
        reader.flush()

    async def close(self) -> None:
        await self.client.aclose()


def headers_for(profile: Profile, credentials: Credentials) -> dict[str, str]:
    wire = WIRES[profile.vendor.wire]
    name = profile.vendor.key_header or wire.key_header
    key = (
        {name: f"Bearer {credentials.key}" if name == "authorization" else credentials.key}
        if credentials.key
        else {}
    )
    return {**dict(wire.headers), **key, **credentials.headers}


@functools.lru_cache
def endpoint(base: str, path: str) -> httpx.URL:
    """Append `path` to the base URL, keeping the query parameters of both."""
    url, added = httpx.URL(base), httpx.URL(path)
    joined = url.copy_with(path=url.path.rstrip("/") + added.path)
    return joined.copy_merge_params(added.params) if added.query else joined


def _chat_url(profile: Profile) -> httpx.URL:
    name = urllib.parse.quote(profile.model.model.removeprefix("models/"), safe="")
    return endpoint(profile.model.url, WIRES[profile.vendor.wire].path.format(model=name))


async def _send_once(
    client: httpx.AsyncClient,
    url: httpx.URL,
    headers: dict[str, str],
    redact: Callable[[str], str],
    body: bytes,
    reader: Reader,
) -> None:
    try:
        async with (
            asyncio.timeout(limits.RESPONSE_SECONDS),
            client.stream("POST", url, headers=headers, content=body) as http_response,
        ):
            if not http_response.is_success:
                raise http_error(
                    http_response.status_code,
                    http_response.headers,
                    redact(await _read_error_body(http_response)),
                )
            reader.response.accepted = True
            await _read_stream(http_response.aiter_bytes(), reader, redact)
    except ProviderError as error:
        error.message = redact(error.message)
        raise
    except TimeoutError:
        raise timeout_error(f"did not finish within {limits.RESPONSE_SECONDS} s") from None
    except NETWORK_ERRORS as error:
        if not reader.complete:
            raise connection_error(url, error) from error
    if not reader.complete:
        raise stream_interrupted()


async def _read_stream(chunks: AsyncIterator[bytes], reader: Reader, redact: Callable[[str], str]) -> None:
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
            if event and not _try_feed(reader, event):
                raise invalid_response(redact(event.decode(errors="replace")))
        if reader.ended:
            # Reading to the end lets the connection be reused. Wait only briefly, because some servers never
            # end the response.
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(DRAIN_SECONDS):
                    async for _ in chunks:
                        pass
            return
        if before_events is not None:
            before_events.append(chunk)

    if last := splitter.finish():
        # An unreadable last event means that the stream was cut off. The caller reports that.
        _try_feed(reader, last[0])
        return
    # Some servers ignore `stream` and send one JSON answer. A body that starts with ":" is not such an
    # answer: it holds only keep-alive comments.
    body = b"".join(before_events or []).strip()
    if body and not body.startswith(b":") and not (_try_feed(reader, body) and reader.complete):
        raise invalid_response(redact(body.decode(errors="replace")))


def _try_feed(reader: Reader, event: bytes) -> bool:
    """Pass an event to the reader. Return False if the reader cannot parse it."""
    try:
        reader.feed(event)
    except ValueError:
        return False
    return True


async def _read_error_body(http_response: httpx.Response) -> str:
    body = b""
    with contextlib.suppress(*NETWORK_ERRORS):  # If the body cannot be read, the status is enough to report.
        async for chunk in http_response.aiter_bytes():
            body += chunk
            if len(body) > ERROR_BODY_BYTES:
                break
    return body.decode(errors="replace")
