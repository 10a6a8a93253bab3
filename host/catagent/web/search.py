"""Searching the web with the engine that the user chose."""

from typing import Literal
from urllib.parse import urlencode

import msgspec
from msgspec import Struct

from catagent import limits
from catagent.errors import ErrorCode, HostError, error_prefix, invalid
from catagent.net.addresses import is_url
from catagent.storage.preferences import Preferences
from catagent.storage.secrets import Secrets
from catagent.util.worker_pool import WorkerEndedError, WorkerPool
from catagent.web.download import Web

Engine = Literal["duckduckgo", "bing", "baidu", "google"]
GOOGLE_URL = "https://customsearch.googleapis.com/customsearch/v1"
SNIPPET_CHARACTERS = 400


class Choice(Struct, frozen=True):
    engine: Engine = "duckduckgo"
    url: str = ""
    """A mirror, in place of the engine's own address."""
    engine_id: str = ""
    key_entry: str = ""


class Hit(Struct):
    title: str
    url: str
    snippet: str


class _GoogleItem(Struct):
    title: str = ""
    link: str = ""
    snippet: str = ""


class _GoogleAnswer(Struct):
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

    async def choose(self, engine: Engine, url: str = "", engine_id: str = "", key: str = "") -> None:
        old, entry = self.choice, ""
        url, engine_id, key = url.strip(), engine_id.strip(), key.strip()
        if url and not is_url(url):
            raise invalid("The address must start with http:// or https://.", field="url")
        if engine == "google":
            if not engine_id:
                raise invalid("Google needs the id of your search engine.", field="engineId")
            if not key and not (old.key_entry and old.url == url):
                raise invalid("Google needs an API key.", field="key")
            entry = await self._secrets.add("search", key) if key else old.key_entry
        self._preferences.put("search", Choice(engine, url, engine_id, entry))
        if old.key_entry not in ("", entry):
            await self._secrets.remove(old.key_entry)

    async def find(self, query: str, count: int) -> list[Hit]:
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
        return [Hit(title, url, snippet[:SNIPPET_CHARACTERS]) for title, url, snippet in found[:count]]

    async def _google(self, choice: Choice, query: str) -> list[tuple[str, str, str]]:
        url = f"{choice.url or GOOGLE_URL}?{urlencode({'cx': choice.engine_id, 'q': query})}"
        headers = {"x-goog-api-key": await self._secrets.get(choice.key_entry) or ""}
        with error_prefix("Google refused the search"):
            answer = await self._web.download(url, headers=headers, seconds=limits.SEARCH_SECONDS)
            try:
                items = msgspec.json.decode(answer.data, type=_GoogleAnswer).items
            except msgspec.DecodeError:
                raise HostError("network_error", "Its answer is not a list of results.") from None
        return [(item.title, item.link, item.snippet) for item in items]
