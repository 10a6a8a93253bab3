"""Working in the browser's tabs, behind site consent. CAT.agent.dom and the built-in tools both come here."""

import asyncio
import socket
import time
from typing import NamedTuple, TypeVar

import msgspec
from msgspec import Raw, Struct

from catagent import jsontext, limits
from catagent.addresses import host_of, is_plainly_private, is_public_address, origin_of
from catagent.browser import Browser
from catagent.deadlines import in_time
from catagent.errors import HostError
from catagent.permissions import questions
from catagent.permissions.actor import Actor
from catagent.permissions.guard import Guard
from catagent.permissions.questions import Level
from catagent.userscripts.places import Places

T = TypeVar("T")

ATTEMPTS = 4
RESOLVED_SECONDS = 60


class Visitor(NamedTuple):
    actor: Actor
    home: Places | None = None
    """Where a userscript's own calls need no consent."""


class Place(Struct):
    url: str
    site: str
    """An origin, a file's URL, or nothing for an empty page."""


class Tab(Struct):
    id: int
    url: str
    title: str
    active: bool
    windowId: int
    index: int
    audible: bool
    status: str
    discarded: bool
    site: str = ""


class _Outcome(Struct):
    moved: bool = False
    value: Raw = Raw(b"null")


class Tabs:
    def __init__(self, browser: Browser, guard: Guard) -> None:
        self._browser = browser
        self._guard = guard
        self._public_until: dict[str, float] = {}

    async def all(self) -> list[Tab]:
        return await self._browser.get(list[Tab], "tabs.list")

    async def find(self, tab_id: int | None) -> Tab:
        """By default the active one. Browser pages are refused."""
        async with in_time(limits.PAGE_SECONDS, "Waiting for the tab"):
            return await self._browser.get(Tab, "tabs.find", tab=tab_id)

    async def act(
        self,
        shape: type[T],
        visitor: Visitor,
        tab_id: int | None,
        level: Level,
        action: str,
        /,
        **params: object,
    ) -> tuple[Tab, T]:
        """Run one of the actions in extension-stub/background/actions.js.

        The browser runs it only on the site that was consented to. If the tab has moved on, we ask again.
        """
        for _ in range(ATTEMPTS):
            tab = await self.find(tab_id)
            tab_id = tab.id
            await self._admit(visitor, Place(tab.url, tab.site), level)
            async with in_time(limits.PAGE_SECONDS, "The page"):
                outcome = await self._browser.get(
                    _Outcome, "tabs.act", tab=tab.id, site=tab.site, action=action, params=params
                )
            if not outcome.moved:
                return tab, jsontext.decode(msgspec.json.Decoder(shape), bytes(outcome.value))
        raise HostError("tool_error", f"Tab {tab_id} keeps going to other pages. Try again.")

    async def navigate(
        self, visitor: Visitor, url: str, tab_id: int | None, seconds: float | None, **opening: object
    ) -> Tab:
        """In a new tab, unless `tab_id` is given. With `seconds`, this waits for the page to load."""
        target = await self._browser.get(Place, "tabs.locate", url=url)
        await self._admit(visitor, target, Level.ACT)
        if tab_id is None:
            tab = await self._browser.get(Tab, "tabs.create", url=target.url, **opening)
        else:
            _, tab = await self.act(Tab, visitor, tab_id, Level.ACT, "go", url=target.url)
        if seconds is None:
            return msgspec.structs.replace(tab, url=target.url, title="")
        async with in_time(seconds, f"Loading {target.url}"):
            tab = await self._browser.get(Tab, "tabs.loaded", tab=tab.id)
        if tab.site != target.site:  # It was redirected, and its title is that site's.
            await self._admit(visitor, Place(tab.url, tab.site), Level.READ)
        return tab

    async def _admit(self, visitor: Visitor, place: Place, level: Level) -> None:
        actor, home = visitor
        if not place.site:
            return
        if place.site.startswith("file:"):
            await self._guard.require(actor, questions.site(place.site, level))
        elif not (home and home.cover(place.url if place.url.startswith(place.site) else f"{place.site}/")):
            await self._guard.require(actor, questions.site(origin_of(place.site), level))
            host = host_of(place.site)
            if not is_plainly_private(host) and await self._resolves_privately(host):
                await self._guard.require(actor, questions.private_address(host))

    async def _resolves_privately(self, host: str) -> bool:
        """The browser does not tell which address it connected to, so this is as near as we get."""
        if time.monotonic() < self._public_until.get(host, 0):
            return False
        try:
            found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            found = []  # The browser may know it through a proxy.
        if not all(is_public_address(str(address[0])) for *_, address in found):
            return True
        self._public_until[host] = time.monotonic() + RESOLVED_SECONDS
        return False
