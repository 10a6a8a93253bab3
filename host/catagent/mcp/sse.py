"""The older SSE transport, in which one long GET response carries all of a server's messages."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from typing import Any

import httpx2
from mcp.client.sse import sse_client

from catagent import limits


class _EventStream(httpx2.AsyncByteStream):
    """A response body that reports its end, and that can be ended early."""

    def __init__(self, body: Any, on_closed: Callable[[], None]) -> None:
        self._body = body
        self._on_closed = on_closed
        self._timeout = asyncio.Timeout(None)
        self._reading = self._stopped = False

    async def __aiter__(self) -> AsyncIterator[bytes]:
        chunks = aiter(self._body)
        try:
            with contextlib.suppress(StopAsyncIteration, TimeoutError):
                while not self._stopped:
                    async with asyncio.timeout(None) as self._timeout:
                        self._reading = True
                        try:
                            chunk = await anext(chunks)
                        finally:
                            self._reading = False
                    yield chunk
        finally:
            self._on_closed()

    def stop(self) -> None:
        if self._reading and not self._stopped:
            self._timeout.reschedule(0)
        self._stopped = True

    async def aclose(self) -> None:
        await self._body.aclose()


def sse_transport(url: str, client: httpx2.AsyncClient, on_closed: Callable[[], None]) -> Any:
    """Create the SDK's transport. The SDK opens and closes `client`."""
    streams: list[_EventStream] = []

    async def watch(response: httpx2.Response) -> None:
        if response.request.method == "GET" and response.is_success:
            response.stream = _EventStream(response.stream, on_closed)
            streams.append(response.stream)
        elif response.is_error and not (client.auth and response.status_code == httpx2.codes.UNAUTHORIZED):
            # After a refused POST the SDK sends nothing more, but it would keep waiting for the answer.
            for stream in streams:
                stream.stop()

    client.timeout = httpx2.Timeout(limits.CONNECT_SECONDS, read=None)  # An idle server may send nothing.
    client.event_hooks["response"].append(watch)
    return sse_client(url, httpx_client_factory=lambda *_, **__: client, max_sse_event_size=limits.FILE_BYTES)
