"""Reads and stores the browser's cookies for the requests that the host sends."""

import time
from dataclasses import dataclass
from functools import cache
from typing import Any

from catagent.net.addresses import host_of, is_address
from catagent.net.browser import Browser
from catagent.permissions.actor import Window
from catagent.util.aio import in_thread

_SAME_SITE = {"none": "no_restriction", "lax": "lax", "strict": "strict"}


@dataclass(slots=True)
class Cookies:
    """The cookie state of one request and its redirects."""

    browser: Browser
    window: Window
    """The window whose cookies are used. Private windows and containers have their own."""
    _withheld: tuple[str, ...] = ()
    """The SameSite values of the cookies that must not be sent."""

    async def header(self, url: str) -> str:
        return await self.browser.get(
            str, "cookies.header", url=url, window=self.window, withheld=self._withheld
        )

    async def redirected(self, source: str, target: str, method: str) -> None:
        """After a redirect across sites, the rest of the request follows the rules for a cross-site link."""
        if self._withheld or not await _is_same_site(source, target):
            self._withheld = ("strict",) if method in ("GET", "HEAD") else ("strict", "lax", "unspecified")

    async def store(self, url: str, set_cookies: list[str]) -> None:
        """Pass Set-Cookie headers to the browser, which checks them against `url` as for its own requests."""
        if set_cookies:
            from http.cookiejar import parse_ns_headers  # type: ignore[attr-defined]

            cookies = [
                _to_browser_cookie(name, value, dict(rest))
                for (name, value), *rest in parse_ns_headers(set_cookies)
            ]
            await self.browser.do("cookies.store", url=url, window=self.window, cookies=cookies)


async def _is_same_site(source: str, target: str) -> bool:
    if source.startswith("https:") and not target.startswith("https:"):
        return False
    first, second = host_of(source), host_of(target)
    if first == second or is_address(first) or is_address(second):
        return first == second
    suffixes = await in_thread(_public_suffixes)
    return (suffixes.privatesuffix(first) or first) == (suffixes.privatesuffix(second) or second)


@cache
def _public_suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()


def _to_browser_cookie(name: str, value: str | None, given: dict[str, str | None]) -> dict[str, object]:
    """Convert a parsed Set-Cookie header to the argument of the browser's `cookies.set`."""
    attributes = {key.lower(): text for key, text in given.items()}
    age = attributes.get("max-age") or ""
    expires = time.time() + float(age) if age.removeprefix("-").isdecimal() else attributes.get("expires")
    cookie = {
        "name": name,
        "value": value or "",
        "domain": attributes.get("domain"),
        "path": attributes.get("path"),
        "secure": "secure" in attributes,
        "httpOnly": "httponly" in attributes,
        "sameSite": _SAME_SITE.get((attributes.get("samesite") or "").lower()),
        "expirationDate": expires,
    }
    return {key: each for key, each in cookie.items() if each is not None}
