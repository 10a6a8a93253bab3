"""Acts in the browser's tabs after checking site consent, for CAT.agent.dom and the built-in tools."""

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
    own_sites: UrlRules | None = None
    """The sites that a userscript runs on, where its own calls need no consent."""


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
        """Find a tab, by default the active one. Browser pages and other kinds of window are refused."""
        async with tool_timeout(limits.PAGE_SECONDS, "Waiting for the tab"):
            return await self._browser.get(Tab, "tabs.find", tab=tab_id, window=actor.window)

    async def act(
        self,
        shape: type[T],
        access: TabAccess,
        tab_id: int | None,
        level: Level,
        action: str,
        /,
        *,
        outgoing: Outgoing | None = None,
        **params: object,
    ) -> tuple[Tab, T]:
        """Run one of the actions in extension-stub/background/actions.js.

        The browser runs it only on the site that has consent. If the tab has navigated, we check again.
        """
        for _ in range(ATTEMPTS):
            tab = await self.find(access.actor, tab_id)
            tab_id = tab.id
            await self._require_consent(access, Location(tab.url, tab.site), level, outgoing)
            if action == "execute" and not tab.site and not access.own_sites:
                transfers = self._guard.transfers(access.actor, "an empty tab", outgoing)
                await self._guard.require(access.actor, questions.EMPTY_TAB, *transfers)
            sites = [tab.site] if tab.site else []
            if action == "screenshot":
                sites = params["sites"] = [*sites, *await self._allowed_frames(access, tab)]
            if access.actor.flow and action in _RETURN_CONTENT:
                access.actor.flow.add_sources(sites)
            async with tool_timeout(limits.PAGE_SECONDS, "The page"):
                outcome = await self._browser.get(
                    _Outcome, "tabs.act", tab=tab.id, site=tab.site, action=action, params=params
                )
            if not outcome.moved:
                return tab, jsontext.decode(msgspec.json.Decoder(shape), bytes(outcome.value))
        raise HostError("tool_error", f"Tab {tab_id} keeps going to other pages. Try again.")

    async def require_reading(self, access: TabAccess, tab: Tab) -> None:
        """For content that was collected earlier from the page that `tab` showed."""
        await self._require_consent(access, Location(tab.url, tab.site), Level.READ)
        if access.actor.flow and tab.site:
            access.actor.flow.add_sources([tab.site])

    async def navigate(
        self, access: TabAccess, url: str, tab_id: int | None, seconds: float | None, **opening: object
    ) -> Tab:
        """Load a URL, in a new tab unless `tab_id` is given. With `seconds`, wait for it to load."""
        target = await self._browser.get(Location, "tabs.locate", url=url)
        await self._require_consent(access, target, Level.ACT, Outgoing(url, is_url=True))
        async with self.holding(access, target.url, tab_id, seconds) as hold:
            if tab_id is None:
                tab = await self._browser.get(
                    Tab, "tabs.create", url=target.url, hold=hold, window=access.actor.window, **opening
                )
            else:
                _, tab = await self.act(Tab, access, tab_id, Level.ACT, "go", url=target.url, hold=hold)
            if seconds is None:
                return msgspec.structs.replace(tab, url=target.url, title="")
            tab = await self._browser.get(Tab, "tabs.loaded", tab=tab.id)
        if tab.site != target.site:  # It was redirected, and its title is that site's.
            await self._require_consent(access, Location(tab.url, tab.site), Level.READ)
        return tab

    @asynccontextmanager
    async def holding(
        self, access: TabAccess, url: str, tab_id: int | None = None, seconds: float | None = None
    ) -> AsyncIterator[str]:
        """Yield the id of a hold, which makes each site that `url` redirects to wait for consent."""

        async def admit(redirect: str) -> None:
            location = await self._browser.get(Location, "tabs.locate", url=redirect)
            await self._require_consent(access, location, Level.ACT, Outgoing(url, is_url=True))

        hold = Hold(admit)
        # A script that navigates its own tab ends with its page, perhaps before the last redirect.
        own_tab = tab_id is not None and tab_id == access.actor.tab
        limit = limits.PAGE_SECONDS if seconds is None else seconds
        async with hold.kept(self._browser, limit, url, survives_caller=own_tab):
            yield hold.id

    async def _require_consent(
        self, access: TabAccess, location: Location, level: Level, outgoing: Outgoing | None = None
    ) -> None:
        actor, own_sites = access
        if not location.site:
            return
        if location.site.startswith("file:"):
            await self._guard.require_site(actor, location.site, level, outgoing)
        elif not (
            own_sites
            and own_sites.matches_url(
                location.url if location.url.startswith(location.site) else f"{location.site}/"
            )
        ):
            await self._guard.require_site(actor, origin_of(location.site), level, outgoing)
            host = host_of(location.site)
            if not is_private_host(host) and await self._resolves_privately(host):
                await self._guard.require(actor, questions.private_address(host))

    async def _allowed_frames(self, access: TabAccess, tab: Tab) -> list[str]:
        """The sites in a tab's frames that may be read. Other frames are hidden without a question."""
        actor, own_sites = access
        return [
            site
            for site in await self._browser.get(list[str], "tabs.frameSites", tab=tab.id)
            if (own_sites and own_sites.matches_url(f"{site}/")) or await self._has_consent(actor, site)
        ]

    async def _has_consent(self, actor: Actor, site: str) -> bool:
        if not self._guard.verdict(actor, questions.site(site, Level.READ)):
            return False
        host = host_of(site)
        if not host or is_private_host(host) or self._guard.verdict(actor, questions.private_address(host)):
            return True
        return not await self._resolves_privately(host)

    async def _resolves_privately(self, host: str) -> bool:
        """The browser does not say which address it connected to, so we resolve the name ourselves."""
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
