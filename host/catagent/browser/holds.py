"""Keeps a tab that is loading from being redirected to a site without consent."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from catagent import limits
from catagent.errors import HostError
from catagent.net.browser import Browser
from catagent.util import new_id
from catagent.util.aio import tool_timeout


class Hold:
    """The host's side of extension-stub/background/holds.js. The browser ends it once the page has loaded."""

    def __init__(self, admit: Callable[[str], Awaitable[None]]) -> None:
        self.id = new_id()
        self._admit = admit
        self._sites = 0
        self._refusal: HostError | None = None

    async def admit(self, url: str) -> None:
        """The tab is about to request `url`, which is on another site. Raises to stop it."""
        self._sites += 1
        try:
            if self._sites > limits.REDIRECTS:
                raise HostError(
                    "network_error", f"The page was redirected more than {limits.REDIRECTS} times."
                )
            await self._admit(url)
        except HostError as error:
            self._refusal = error
            raise

    @asynccontextmanager
    async def kept(
        self, browser: Browser, seconds: float, url: str, *, survives_caller: bool = False
    ) -> AsyncIterator[None]:
        """Start the navigation in this block. The hold goes on after it, for as long as the page loads."""

        async def keep() -> None:
            with suppress(HostError):  # The navigation then fails too, and says why.
                await browser.do("tabs.hold", self, id=self.id)

        try:
            async with tool_timeout(seconds, f"Loading {url}"):
                # Made in here, so that the time which its questions take does not count.
                _running.add(task := asyncio.create_task(keep()))
                task.add_done_callback(_running.discard)
                await asyncio.sleep(0)  # The browser must hear of the hold first.
                yield
        except asyncio.CancelledError:
            if not survives_caller:
                task.cancel()
            raise
        except HostError as error:
            if error.code != "tool_timeout":  # A slow page goes on loading.
                task.cancel()
            raise self._refusal or error from None
        if self._refusal:
            raise self._refusal


_running: set[asyncio.Task[None]] = set()
"""The event loop keeps only weak references to tasks."""
