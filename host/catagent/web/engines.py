"""Search engines that have no API, whose result pages are parsed instead. This runs in a worker."""

from collections.abc import Mapping
from typing import Any, ClassVar
from urllib.parse import quote

from ddgs.base import BaseSearchEngine
from ddgs.engines.bing import Bing
from ddgs.engines.duckduckgo import Duckduckgo
from ddgs.exceptions import DDGSException, TimeoutException
from ddgs.results import TextResult

from catagent import limits
from catagent.errors import HostError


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


_ENGINES: dict[str, type[BaseSearchEngine[TextResult]]] = {
    "duckduckgo": Duckduckgo,
    "bing": Bing,
    "baidu": Baidu,
}


def search(name: str, url: str, query: str) -> list[tuple[str, str, str]]:
    """Return the title, URL and snippet of each result."""
    engine = _ENGINES[name](timeout=limits.SEARCH_SECONDS - 1)
    engine.search_url = url or engine.search_url
    try:
        results = engine.search(query)
    except DDGSException as error:
        # The library's message is the repr of a Rust error, and includes the query.
        if isinstance(error, TimeoutException):
            cause = "timeout"
        else:
            cause = (
                "its certificate is not trusted"
                if "invalid peer certificate" in str(error)
                else "no connection"
            )
        raise HostError(
            "network_error",
            f"The search engine {name} cannot be reached ({cause}). "
            "Check the network, or choose another engine or mirror.",
        ) from error
    if results is None:
        raise HostError("network_error", f"The search engine {name} refused the search. Try again later.")
    return [
        (r.title, quote(r.href, safe="%/:?#[]@!$&'()*+,;="), r.body) for r in results if r.title and r.href
    ]
