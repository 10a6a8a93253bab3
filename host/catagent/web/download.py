"""The way to the web client, which is loaded at its first use."""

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
    """Unless the user asked for them, the downloads in this block reach only public addresses."""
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
        """Fetch what the user has asked for. Headers may hold a key, so with them no redirect is followed."""
        client = await self.client()
        from catagent.web.client import iter_body

        policy = DownloadPolicy(url if _by_user.get() else "")
        try:
            async with (
                asyncio.timeout(seconds),
                client.open(url, policy, "GET", headers, follow=not headers) as answer,
            ):
                if not answer.is_success:
                    raise HostError(
                        "not_found", f"The server answered HTTP {answer.status_code}. Check the URL."
                    )
                data = b"".join([piece async for piece in iter_body(answer, limit)])
        except TimeoutError:
            raise HostError("network_error", f"The download hit its timeout of {seconds} s.") from None
        return Resource(answer.headers.get("content-type", "").partition(";")[0].strip().lower(), data)

    async def close(self) -> None:
        if self._client.wanted:
            await (await self.client()).close()


def _load() -> "Client":
    from catagent.web.client import Client

    return Client()
