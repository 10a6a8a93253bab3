"""Searches the web with the engine that the user chose."""

import asyncio
import html
from typing import Literal
from urllib.parse import urlencode, urlsplit

import msgspec
from msgspec import Struct

from catagent import limits
from catagent.errors import ErrorCode, HostError, error_prefix, invalid
from catagent.net.addresses import host_of, is_url
from catagent.storage.edits import Accepted, changed_meanwhile, require_accepted
from catagent.storage.preferences import Preferences
from catagent.storage.secrets import Secrets
from catagent.util.worker_pool import WorkerEndedError, WorkerPool
from catagent.web.download import Web
from catagent.web.policy import DownloadPolicy

Engine = Literal["duckduckgo", "baidu", "searxng", "brave", "tavily", "none"]
NAMES: dict[Engine, str] = {
    "duckduckgo": "DuckDuckGo",
    "baidu": "Baidu",
    "searxng": "SearXNG",
    "brave": "Brave",
    "tavily": "Tavily",
}
KEYED_URLS: dict[Engine, str] = {
    "brave": "https://api.search.brave.com/res/v1/web/search",
    "tavily": "https://api.tavily.com/search",
}
"""The engines that need an API key, and their addresses."""
SNIPPET_CHARACTERS = 400
NO_ENGINE = (
    "Web search is off, because no search engine is chosen. Bing and Google are no longer offered. "
    "Choose an engine on the options page, or with `catagent search ENGINE`."
)


class Choice(Struct, frozen=True):
    """The user's search settings."""

    engine: Engine = "duckduckgo"
    url: str = ""
    """The address of a SearXNG server, or of a mirror to use instead of another engine's own address."""
    key_entry: str = ""


class SearchResult(Struct):
    title: str
    url: str
    snippet: str


class _Item(Struct):
    """A result from any of the APIs. Brave calls the snippet `description`, and the others `content`."""

    title: str | None = None
    url: str | None = None
    content: str | None = None
    description: str | None = None


class _Results(Struct):
    results: list[_Item]
    unresponsive_engines: list[object] = []
    """The engines that a SearXNG server could not ask."""


class _BraveResponse(Struct):
    type: Literal["search"]
    web: _Results | None = None
    """Missing if nothing was found."""


class Search:
    def __init__(self, preferences: Preferences, secrets: Secrets, web: Web, workers: WorkerPool) -> None:
        self._preferences = preferences
        self._secrets = secrets
        self._web = web
        self._workers = workers

    @property
    def choice(self) -> Choice:
        return self._preferences.get("search", Choice())

    async def choose(
        self,
        engine: Engine | None = None,
        url: str | None = None,
        key: str = "",
        accepted: Accepted = None,
    ) -> None:
        """Change the given settings and keep the others.

        Changing the engine removes the old engine's address. Changing the address requires the key again.
        """
        old, key = self.choice, key.strip()
        engine, losses = engine or old.engine, []
        if url is None and engine != old.engine and old.url:
            url = ""
            losses.append(f"The address {old.url} is for another engine, and will be removed.")
        url = old.url if url is None else url.strip()
        if url and not (is_url(url) and host_of(url)):
            raise invalid("The address must start with http:// or https://.", field="url")
        kept_entry = old.key_entry if (engine, url) == (old.engine, old.url) else ""
        if engine == "searxng" and not url:
            raise invalid("SearXNG needs the address of a server.", field="url")
        if engine in KEYED_URLS:
            if not key and not kept_entry:
                again = " The saved key is never sent to another address." if old.key_entry else ""
                raise invalid(f"{NAMES[engine]} needs an API key.{again}", field="key")
            if not (key.isascii() and key.isprintable()):
                raise invalid(
                    "The key contains a line break or a non-ASCII character. Copy and paste it again.",
                    field="key",
                )
        elif key:
            raise invalid("Only Brave and Tavily take an API key.", field="key")
        if old.key_entry and engine != old.engine:
            losses.append(f"The saved API key for {NAMES[old.engine]} will be deleted.")
        require_accepted(losses, accepted)

        def edit(current: Choice) -> Choice:
            if current != old:
                raise changed_meanwhile("The search engine")
            return new

        async with self._secrets.adding() as add:
            new = Choice(engine, url, await add("search", key) if key else kept_entry)
            self._preferences.change("search", Choice(), edit)
        await self._secrets.discard({old.key_entry} - {new.key_entry})

    async def find(self, query: str, count: int) -> list[SearchResult]:
        choice = self.choice
        if choice.engine == "none":
            raise HostError("setup_error", NO_ENGINE)
        if choice.engine in ("duckduckgo", "baidu"):
            found = await self._read_result_page(choice, query)
        else:
            with error_prefix(f"The {NAMES[choice.engine]} search failed"):
                found = _parse_response(choice.engine, await self._request(choice, query, count))
        return [
            SearchResult(title, url, snippet[:SNIPPET_CHARACTERS]) for title, url, snippet in found[:count]
        ]

    async def _read_result_page(self, choice: Choice, query: str) -> list[list[str]]:
        arguments = (choice.engine, choice.url, query)
        try:
            return list(
                await self._workers.run(
                    "catagent.web.engines:search", *arguments, seconds=limits.SEARCH_SECONDS
                )
            )
        except WorkerEndedError as error:
            code: ErrorCode = "network_error" if error.timed_out else "internal_error"
            raise HostError(code, f"The search {error}.") from None

    async def _request(self, choice: Choice, query: str, count: int) -> bytes:
        key = await self._secrets.get(choice.key_entry) if choice.key_entry else None
        if choice.engine in KEYED_URLS and not key:
            raise HostError("auth", "No API key is saved. Enter it in the search settings.")
        url, body = choice.url or KEYED_URLS[choice.engine], b""
        headers = {"accept": "application/json"}
        if choice.engine == "tavily":
            headers |= {"authorization": f"Bearer {key}", "content-type": "application/json"}
            body = msgspec.json.encode({"query": query, "max_results": count})
        elif choice.engine == "brave":
            headers["x-subscription-token"] = key or ""
            url = _with_query(url, q=query, count=count, result_filter="web", text_decorations="false")
        else:  # SearXNG answers at both / and /search.
            url = _with_query(url, q=query, format="json")

        client = await self._web.client()
        from catagent.web.client import iter_body

        method = "POST" if body else "GET"
        try:
            async with (
                asyncio.timeout(limits.SEARCH_SECONDS),
                # A redirect must not take the key to another address.
                client.open(url, DownloadPolicy(url), method, headers, body, follow=not key) as response,
            ):
                data = b"".join([chunk async for chunk in iter_body(response, limits.SCRIPT_BYTES)])
        except TimeoutError:
            raise HostError("network_error", f"It hit its timeout of {limits.SEARCH_SECONDS} s.") from None
        if not response.is_success:
            raise _http_error(choice.engine, response.status_code, data)
        return data


def _with_query(url: str, **parameters: object) -> str:
    parts = urlsplit(url)
    return parts._replace(query="&".join(filter(None, [parts.query, urlencode(parameters)]))).geturl()


def _http_error(engine: Engine, status: int, body: bytes) -> HostError:
    answered = f"The server answered HTTP {status}."
    if engine == "searxng" and status == 403:
        return HostError("network_error", f'{answered} Add "json" to search.formats in its settings.yml.')
    # Brave answers a wrong key with status 422.
    if engine in KEYED_URLS and (status in (401, 403) or b"SUBSCRIPTION_TOKEN_INVALID" in body):
        return HostError("auth", f"{answered} Check the API key.")
    if status in (402, 429, 432, 433):  # Tavily uses the last two for the limits of a plan.
        return HostError("rate_limit", f"{answered} A rate or usage limit was reached. Try again later.")
    if status in (400, 422):
        return invalid(f"{answered} Try a shorter or simpler query.")
    advice = "Try again later." if status >= 500 else "Check the search engine's address."
    return HostError("network_error", f"{answered} {advice}")


def _parse_response(engine: Engine, data: bytes) -> list[list[str]]:
    """Return the title, URL and snippet of each result."""
    try:
        if engine == "brave":
            found = msgspec.json.decode(data, type=_BraveResponse).web or _Results([])
        else:
            found = msgspec.json.decode(data, type=_Results)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise HostError(
            "network_error", "The server did not return search results. Check the search engine's address."
        ) from None
    if found.unresponsive_engines and not found.results:
        raise HostError("network_error", "The engines that the server asks did not answer. Try again later.")
    return [
        [item.title or "", item.url, item.content or html.unescape(item.description or "")]
        for item in found.results
        if item.url
    ]
