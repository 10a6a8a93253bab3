"""Working in the browser's tabs, behind site consent. CAT.agent.dom and the built-in tools both come here."""

import asyncio
import socket
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple, TypeVar

import msgspec
from msgspec import Raw, Struct

from catagent import limits
from catagent.browser.holds import Hold
from catagent.errors import HostError
from catagent.net.addresses import host_of, is_private_host, is_public_address, origin_of
from catagent.net.browser import Browser
from catagent.permissions import questions
from catagent.permissions.actor import Actor
from catagent.permissions.data_flow import Outgoing
from catagent.permissions.guard import Guard
from catagent.permissions.questions import Level
from catagent.userscripts.matching import UrlRules
from catagent.util import jsontext
from catagent.util.aio import tool_timeout

T = TypeVar("T")

ATTEMPTS = 4
RESOLVED_SECONDS = 60
_RETURN_CONTENT = ("read", "outline", "describe", "screenshot", "execute", "monitor")
"""The actions that show a page's content to the caller."""


class TabAccess(NamedTuple):
    actor: Actor
    home: UrlRules | None = None
    """Where a userscript's own calls need no consent."""


class Location(Struct):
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

    async def all(self, actor: Actor) -> list[Tab]:
        return await self._browser.get(list[Tab], "tabs.list", window=actor.window)

    async def find(self, actor: Actor, tab_id: int | None) -> Tab:
        """By default the active one. Browser pages are refused, and so are tabs of another kind of window."""
        async with tool_timeout(limits.PAGE_SECONDS, "Waiting for the tab"):
            return await self._browser.get(Tab, "tabs.find", tab=tab_id, window=actor.window)

    async def act(
        self,
        shape: type[T],
        visitor: TabAccess,
        tab_id: int | None,
        level: Level,
        action: str,
        /,
        *,
        outgoing: Outgoing | None = None,
        **params: object,
    ) -> tuple[Tab, T]:
        """Run one of the actions in extension-stub/background/actions.js.

        The browser runs it only on the site that was consented to. If the tab has moved on, we ask again.
        """
        for _ in range(ATTEMPTS):
            tab = await self.find(visitor.actor, tab_id)
            tab_id = tab.id
            await self._admit(visitor, Location(tab.url, tab.site), level, outgoing)
            if visitor.actor.flow and tab.site and action in _RETURN_CONTENT:
                visitor.actor.flow.add_sources([tab.site])
            async with tool_timeout(limits.PAGE_SECONDS, "The page"):
                outcome = await self._browser.get(
                    _Outcome, "tabs.act", tab=tab.id, site=tab.site, action=action, params=params
                )
            if not outcome.moved:
                return tab, jsontext.decode(msgspec.json.Decoder(shape), bytes(outcome.value))
        raise HostError("tool_error", f"Tab {tab_id} keeps going to other pages. Try again.")

    async def navigate(
        self, visitor: TabAccess, url: str, tab_id: int | None, seconds: float | None, **opening: object
    ) -> Tab:
        """In a new tab, unless `tab_id` is given. With `seconds`, this waits for the page to load."""
        target = await self._browser.get(Location, "tabs.locate", url=url)
        await self._admit(visitor, target, Level.ACT, Outgoing(url, is_url=True))
        async with self.holding(visitor, target.url, tab_id, seconds) as hold:
            if tab_id is None:
                tab = await self._browser.get(
                    Tab, "tabs.create", url=target.url, hold=hold, window=visitor.actor.window, **opening
                )
            else:
                _, tab = await self.act(Tab, visitor, tab_id, Level.ACT, "go", url=target.url, hold=hold)
            if seconds is None:
                return msgspec.structs.replace(tab, url=target.url, title="")
            tab = await self._browser.get(Tab, "tabs.loaded", tab=tab.id)
        if tab.site != target.site:  # It was redirected, and its title is that site's.
            await self._admit(visitor, Location(tab.url, tab.site), Level.READ)
        return tab

    @asynccontextmanager
    async def holding(
        self, visitor: TabAccess, url: str, tab_id: int | None = None, seconds: float | None = None
    ) -> AsyncIterator[str]:
        """Gives the id of a hold, under which each site that `url` redirects to needs consent."""

        async def admit(redirect: str) -> None:
            place = await self._browser.get(Location, "tabs.locate", url=redirect)
            await self._admit(visitor, place, Level.ACT, Outgoing(url, is_url=True))

        hold = Hold(admit)
        # A script that navigates its own tab ends with its page, perhaps before the last redirect.
        own_tab = tab_id is not None and tab_id == visitor.actor.tab
        limit = limits.PAGE_SECONDS if seconds is None else seconds
        async with hold.kept(self._browser, limit, url, survives_caller=own_tab):
            yield hold.id

    async def _admit(
        self, visitor: TabAccess, place: Location, level: Level, outgoing: Outgoing | None = None
    ) -> None:
        actor, home = visitor
        if not place.site:
            return
        if place.site.startswith("file:"):
            await self._guard.require_site(actor, place.site, level, outgoing)
        elif not (home and home.cover(place.url if place.url.startswith(place.site) else f"{place.site}/")):
            await self._guard.require_site(actor, origin_of(place.site), level, outgoing)
            host = host_of(place.site)
            if not is_private_host(host) and await self._resolves_privately(host):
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
