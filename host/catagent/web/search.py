"""Searches the web with the engine that the user chose."""

from typing import Literal
from urllib.parse import urlencode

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

Engine = Literal["duckduckgo", "bing", "baidu", "google"]
GOOGLE_URL = "https://customsearch.googleapis.com/customsearch/v1"
SNIPPET_CHARACTERS = 400


class Choice(Struct, frozen=True):
    """The user's search settings."""

    engine: Engine = "duckduckgo"
    url: str = ""
    """The URL of a mirror to use instead of the engine's own address."""
    engine_id: str = ""
    key_entry: str = ""


class SearchResult(Struct):
    title: str
    url: str
    snippet: str


class _GoogleItem(Struct):
    title: str = ""
    link: str = ""
    snippet: str = ""


class _GoogleResponse(Struct):
    items: list[_GoogleItem] = []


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
        engine_id: str | None = None,
        key: str = "",
        accepted: Accepted = None,
    ) -> None:
        """Change the given settings and keep the others.

        Changing the engine removes the old engine's mirror. Changing the address requires the key again.
        """
        old, key = self.choice, key.strip()
        engine, losses = engine or old.engine, []
        if url is None and engine != old.engine and old.url:
            url = ""
            losses.append(f"The mirror {old.url} is for another engine, and will be removed.")
        url = old.url if url is None else url.strip()
        engine_id = old.engine_id if engine_id is None else engine_id.strip()
        if url and not (is_url(url) and host_of(url)):
            raise invalid("The address must start with http:// or https://.", field="url")
        kept_entry = old.key_entry if (engine, url) == (old.engine, old.url) else ""
        if engine == "google":
            if not engine_id:
                raise invalid("Google needs the id of your search engine.", field="engineId")
            if not key and not kept_entry:
                again = " The saved key is never sent to another address." if old.key_entry else ""
                raise invalid(f"Google needs an API key.{again}", field="key")
            if not (key.isascii() and key.isprintable()):
                raise invalid(
                    "The key contains a line break or a non-ASCII character. Copy and paste it again.",
                    field="key",
                )
        elif key:
            raise invalid("Only Google takes an API key.", field="key")
        elif old.key_entry:
            losses.append("The saved API key for Google will be deleted.")
        require_accepted(losses, accepted)

        def edit(current: Choice) -> Choice:
            if current != old:
                raise changed_meanwhile("The search engine")
            return new

        async with self._secrets.adding() as add:
            new = Choice(engine, url, engine_id, await add("search", key) if key else kept_entry)
            self._preferences.change("search", Choice(), edit)
        await self._secrets.discard({old.key_entry} - {new.key_entry})

    async def find(self, query: str, count: int) -> list[SearchResult]:
        choice = self.choice
        try:
            if choice.engine == "google":
                found = await self._google(choice, query)
            else:
                arguments = (choice.engine, choice.url, query)
                found = await self._workers.run(
                    "catagent.web.engines:search", *arguments, seconds=limits.SEARCH_SECONDS
                )
        except WorkerEndedError as error:
            code: ErrorCode = "network_error" if error.timed_out else "internal_error"
            raise HostError(code, f"The search {error}.") from None
        return [
            SearchResult(title, url, snippet[:SNIPPET_CHARACTERS]) for title, url, snippet in found[:count]
        ]

    async def _google(self, choice: Choice, query: str) -> list[tuple[str, str, str]]:
        url = f"{choice.url or GOOGLE_URL}?{urlencode({'cx': choice.engine_id, 'q': query})}"
        headers = {"x-goog-api-key": await self._secrets.get(choice.key_entry) or ""}
        with error_prefix("The Google search failed"):
            answer = await self._web.download(url, headers=headers, seconds=limits.SEARCH_SECONDS)
            try:
                items = msgspec.json.decode(answer.data, type=_GoogleResponse).items
            except msgspec.DecodeError:
                raise HostError(
                    "network_error",
                    "The server did not return search results. Check the search engine's address.",
                ) from None
        return [(item.title, item.link, item.snippet) for item in items]
