"""Retries a request after a temporary failure, as long as no part of the answer has been emitted."""

import asyncio
import random
from collections.abc import Awaitable, Callable

from catagent.log import logger
from catagent.providers.errors import DisconnectedError, ProviderError
from catagent.providers.response import Response

RETRIES = 5
FIRST_WAIT_SECONDS = 1
MAX_WAIT_SECONDS = 60


async def with_retries(
    attempt: Callable[[], Awaitable[None]],
    response: Response,
    sleep: Callable[[float], Awaitable[None]] = asyncio.sleep,
) -> None:
    for retries in range(RETRIES + 1):
        try:
            await attempt()
            return
        except ProviderError as error:
            if not error.retry or response.has_output or retries == RETRIES:
                raise
            if isinstance(error, DisconnectedError) and not retries:
                # Retry at once: the server probably closed an idle keep-alive connection, as llama.cpp does.
                continue
            wait = error.wait
            if wait is None:
                wait = FIRST_WAIT_SECONDS * 2**retries * random.uniform(1, 1.25)
            elif not wait <= MAX_WAIT_SECONDS:
                raise ProviderError(
                    "rate_limit", f"Try again in {wait:.0f} seconds. {error.message}"
                ) from error
            logger.info("retrying after %s in %.1f s", error.code, wait)
            wait = max(wait, 0)
            response.notify(f"Trying again in {wait:.0f} s. {error.message}")
        await sleep(wait)
