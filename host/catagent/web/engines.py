"""Search engines that have no API, whose result pages are parsed instead. This runs in a worker."""

import os
import re
import urllib.request
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar

from ddgs import DDGS
from ddgs.base import BaseSearchEngine
from ddgs.engines import ENGINES
from ddgs.engines.duckduckgo import Duckduckgo
from ddgs.exceptions import DDGSException, TimeoutException
from ddgs.results import TextResult

from catagent import limits
from catagent.errors import HostError
from catagent.net.addresses import host_of, percent_encoded, proxy_for


class Baidu(BaseSearchEngine[TextResult]):
    name = provider = "baidu"
    category = "text"
    search_url = "https://www.baidu.com/s"
    search_method = "GET"
    items_xpath = "//div[@id='content_left']/div[contains(@class, 'c-container') and @mu and .//h3]"
    elements_xpath: ClassVar[Mapping[str, str]] = {
        "title": "(.//h3)[1]//text()",
        "href": "./@mu",
        "body": ".//text()[not(ancestor::h3 or ancestor::script or ancestor::style)]",
    }

    def build_payload(self, query: str, *_: Any, **__: Any) -> dict[str, Any]:
        return {"wd": query, "ie": "utf-8"}


_PAGE_READERS: dict[str, type[BaseSearchEngine[TextResult]]] = {"duckduckgo": Duckduckgo, "baidu": Baidu}
_SECONDS = limits.SEARCH_SECONDS - 1


def search(name: str, mirror: str, query: str) -> list[tuple[str, str, str]]:
    """Return the title, URL and snippet of each result."""
    url = mirror or _PAGE_READERS[name].search_url
    # DDGS_PROXY is the library's own setting, which it prefers to the system's proxy.
    proxy = (not mirror and os.environ.get("DDGS_PROXY")) or _system_proxy(url)
    try:
        with _without_proxy_variables():
            if name == "duckduckgo" and not mirror:
                results = _search_duckduckgo(query, proxy)
            else:  # `DDGS` takes neither another address nor another engine.
                reader = _PAGE_READERS[name](proxy=proxy, timeout=_SECONDS)
                reader.search_url = url
                page = reader.search(query)
                results = None if page is None else [(r.title, r.href, r.body) for r in page]
    except DDGSException as error:
        raise HostError(
            "network_error",
            f"The search engine {name} cannot be reached ({_describe_failure(error)}). "
            "Check the network, or choose another engine or mirror.",
        ) from error
    if results is None:
        raise HostError(
            "network_error",
            f"The search engine {name} found nothing or refused the search. Try other words, or try later.",
        )
    return [(title, percent_encoded(href), body) for title, href, body in results if title and href]


def _search_duckduckgo(query: str, proxy: str | None) -> list[tuple[str, str, str]] | None:
    # If the library ever switches this engine off, it sends the query to all of its other engines instead.
    if "duckduckgo" not in ENGINES["text"]:
        raise HostError("setup_error", "The installed ddgs cannot search DuckDuckGo. Choose another engine.")
    try:
        results = DDGS(proxy=proxy, timeout=_SECONDS).text(query, backend="duckduckgo")
    except DDGSException as error:
        if str(error) == "No results found.":  # The library says this after a refusal too.
            return None
        raise
    return [(result["title"], result["href"], result["body"]) for result in results]


def _system_proxy(url: str) -> str | None:
    proxy = proxy_for(urllib.request.getproxies(), url.partition(":")[0].lower(), host_of(url))
    if proxy is None:
        return None
    # With socks5h, the proxy resolves the host's name, as it does for catagent's other requests.
    return re.sub(r"(?i)^socks5?:", "socks5h:", proxy if "://" in proxy else f"http://{proxy}")


@contextmanager
def _without_proxy_variables() -> Iterator[None]:
    """Hide the proxy variables from the library's HTTP client, which would also use them for loopback."""
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.lower().endswith("_proxy")}
    try:
        yield
    finally:
        os.environ.update(hidden)


def _describe_failure(error: DDGSException) -> str:
    """The library's message is the repr of a Rust error, and includes the query."""
    if isinstance(error, TimeoutException):
        return "timeout"
    return "its certificate is not trusted" if "invalid peer certificate" in str(error) else "no connection"
