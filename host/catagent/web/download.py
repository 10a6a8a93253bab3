"""Downloads files, and gives access to the HTTP client, which is imported on first use."""

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from catagent import limits
from catagent.errors import HostError
from catagent.storage.scripts import Resource
from catagent.util.aio import Lazy
from catagent.web.policy import DownloadPolicy

if TYPE_CHECKING:
    from catagent.web.client import Client


_by_user = ContextVar("by_user", default=True)


@contextmanager
def downloads_requested(*, by_user: bool) -> Iterator[None]:
    """Set who asked for the downloads in this block. Only the user's may reach private addresses."""
    token = _by_user.set(by_user)
    try:
        yield
    finally:
        _by_user.reset(token)


class Web:
    def __init__(self) -> None:
        self._client = Lazy(_load)

    async def client(self) -> "Client":
        return await self._client.get()

    async def download(
        self,
        url: str,
        limit: int = limits.SCRIPT_BYTES,
        *,
        headers: Mapping[str, str] = {},
        seconds: float = limits.DOWNLOAD_SECONDS,
    ) -> Resource:
        """Download a URL. If `headers` are given, redirects are not followed, as they may hold an API key."""
        client = await self.client()
        from catagent.web.client import iter_body

        policy = DownloadPolicy(url if _by_user.get() else "")
        try:
            async with (
                asyncio.timeout(seconds),
                client.open(url, policy, "GET", headers, follow=not headers) as response,
            ):
                if not response.is_success:
                    raise HostError(
                        "not_found", f"The server answered HTTP {response.status_code}. Check the URL."
                    )
                data = b"".join([chunk async for chunk in iter_body(response, limit)])
        except TimeoutError:
            raise HostError("network_error", f"The download hit its timeout of {seconds} s.") from None
        return Resource(response.headers.get("content-type", "").partition(";")[0].strip().lower(), data)

    async def close(self) -> None:
        if self._client.wanted:
            await (await self.client()).close()


def _load() -> "Client":
    from catagent.web.client import Client

    return Client()
