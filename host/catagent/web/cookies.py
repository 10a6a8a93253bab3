"""The browser's cookies, for requests that the host sends."""

import time
from dataclasses import dataclass

from catagent.net.browser import Browser

_SAME_SITE = {"none": "no_restriction", "lax": "lax", "strict": "strict"}


@dataclass(frozen=True, slots=True)
class Cookies:
    browser: Browser
    tab: int | None
    """A private window has cookies of its own."""

    async def header(self, url: str) -> str:
        return await self.browser.get(str, "cookies.header", url=url, tab=self.tab)

    async def store(self, url: str, set_cookies: list[str]) -> None:
        """The browser checks each against `url`, as it would a response of its own."""
        if set_cookies:
            from http.cookiejar import parse_ns_headers  # type: ignore[attr-defined]

            cookies = [
                _cookie(name, value, dict(rest)) for (name, value), *rest in parse_ns_headers(set_cookies)
            ]
            await self.browser.do("cookies.store", url=url, tab=self.tab, cookies=cookies)


def _cookie(name: str, value: str | None, given: dict[str, str | None]) -> dict[str, object]:
    """As `cookies.set` takes it."""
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
