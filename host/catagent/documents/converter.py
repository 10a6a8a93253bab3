"""The host's side of file conversion. It runs the conversions in workers, and caches the text."""

import asyncio
import hashlib
from typing import Any

from catagent import limits
from catagent.documents import images
from catagent.documents.images import PreparedImage
from catagent.errors import HostError
from catagent.util import filetypes
from catagent.util.aio import in_thread
from catagent.util.worker_pool import WorkerEndedError, WorkerPool

CACHE_SECONDS = 600
CACHE_CHARACTERS = 32 * 2**20
SMALL_TEXT_BYTES = 2**16
"""Plain text up to this size is decoded in the host, which is faster than starting a worker."""


class Converter:
    """Both methods raise `unsupported_content`, with a message that says what is wrong with the file."""

    def __init__(self, workers: WorkerPool) -> None:
        self._workers = workers
        self._texts: dict[bytes, str] = {}
        """Converted files by the hash of their content, oldest first."""

    async def text(self, data: bytes) -> str:
        """Return the text of a document or of a text file."""
        if len(data) <= SMALL_TEXT_BYTES and not filetypes.is_binary(data):
            return await in_thread(lambda: _decode(data))
        key = await in_thread(lambda: hashlib.sha256(data).digest())
        if key in self._texts:
            return self._texts[key]
        converted: str = await self._run("text:read", data)
        self._texts[key] = converted
        while len(self._texts) > 1 and sum(map(len, self._texts.values())) > CACHE_CHARACTERS:
            del self._texts[next(iter(self._texts))]
        asyncio.get_running_loop().call_later(CACHE_SECONDS, self._texts.pop, key, None)
        return converted

    async def image(self, data: bytes, mime_type: str) -> PreparedImage:
        if len(data) <= limits.IMAGE_BYTES and await in_thread(lambda: images.is_ready(data)):
            return PreparedImage(data, mime_type)
        return PreparedImage(*await self._run("images:prepare", data))

    async def _run(self, function: str, data: bytes) -> Any:
        try:
            return await self._workers.run(
                f"catagent.documents.{function}", data, seconds=limits.CONVERSION_SECONDS
            )
        except WorkerEndedError as error:
            raise HostError(
                "unsupported_content", f"The file may be too large or complex: reading it {error}."
            ) from None


def _decode(data: bytes) -> str:
    from catagent.documents.text import decode  # Importing the readers would slow down the host's start.

    return decode(data)
