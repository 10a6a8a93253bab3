"""The search engines, against loopback servers, and the upgrade from engines that were removed."""

import asyncio
import json
import shutil
import socket
import sqlite3
import threading
from contextlib import closing
from urllib.parse import parse_qs, urlsplit

import pytest

from catagent.app import App
from catagent.errors import HostError
from catagent.storage.secrets import Secrets
from catagent.web import engines
from catagent.web.search import Choice, SearchResult
from support.home import ROOT, closed_port_url
from support.provider import Answer, json_page

FOUND = [SearchResult("Shop", "https://shop.example/", "Tea & cake")]
ITEM = {"title": "Shop", "url": "https://shop.example/"}


@pytest.fixture
def search(tmp_path, provider, monkeypatch):
    """Search with an engine at the test's server, which gives this answer."""

    async def saved_key(self, entry):
        return "the-key"

    async def find(engine):
        app = App(tmp_path)
        key_entry = "" if engine == "searxng" else "entry"
        app.preferences.put("search", Choice(engine, f"{provider.origin}/search", key_entry))
        try:
            return await app.search.find("tea & é", 1)
        finally:
            await app.close()

    def search(engine, answer):
        provider.pages["/search?*"] = answer
        return asyncio.run(find(engine))

    monkeypatch.setattr(Secrets, "get", saved_key)
    return search


def test_searxng(search, provider):
    items = [{"url": None}, ITEM | {"content": "Tea & cake"}, ITEM]
    assert search("searxng", json_page({"results": items, "unresponsive_engines": [["a", "b"]]})) == FOUND
    assert parse_qs(urlsplit(provider.visits[0].path).query) == {"q": ["tea & é"], "format": ["json"]}


def test_brave(search, provider):
    web = {"results": [ITEM | {"description": "Tea &amp; cake"}]}
    assert search("brave", json_page({"type": "search", "web": web})) == FOUND
    query = parse_qs(urlsplit(provider.visits[0].path).query)
    assert (query["q"], query["count"], query["text_decorations"]) == (["tea & é"], ["1"], ["false"])
    assert provider.visits[0].headers["x-subscription-token"] == "the-key"
    assert search("brave", json_page({"type": "search"})) == []


def test_tavily(search, provider):
    assert search("tavily", json_page({"results": [ITEM | {"content": "Tea & cake"}]})) == FOUND
    (request,) = provider.visits
    assert (request.method, request.body) == ("POST", {"query": "tea & é", "max_results": 1})
    assert request.headers["authorization"] == "Bearer the-key"


@pytest.mark.parametrize(
    ("engine", "answer", "advice"),
    [
        ("searxng", json_page({}, 403), "search.formats"),
        ("searxng", Answer([b"<p>Hello"]), "did not return search results"),
        ("searxng", json_page({"results": [], "unresponsive_engines": [["a", "b"]]}), "did not answer"),
        ("brave", json_page({"error": {"code": "SUBSCRIPTION_TOKEN_INVALID"}}, 422), "Check the API key"),
        ("brave", Answer([], 302, {"location": "/elsewhere"}), "HTTP 302"),
        ("tavily", json_page({"detail": {"error": "the-key"}}, 401), "Check the API key.$"),
        ("tavily", json_page({}, 432), "usage limit"),
    ],
)
def test_a_failed_search_says_what_to_do(search, provider, engine, answer, advice):
    with pytest.raises(HostError, match=advice):
        search(engine, answer)
    assert len(provider.visits) == 1


def test_the_default_engine_asks_only_duckduckgo_through_the_systems_proxy(monkeypatch):
    requests = []

    def refuse(listener):
        with listener.accept()[0] as connection:
            requests.append(connection.recv(4096).split()[:2])
            connection.sendall(b"HTTP/1.1 403 Forbidden\r\n\r\n")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=refuse, args=(listener,), daemon=True).start()
        monkeypatch.delenv("DDGS_PROXY", raising=False)
        monkeypatch.setenv("no_proxy", "other.example")
        monkeypatch.setenv("https_proxy", f"127.0.0.1:{listener.getsockname()[1]}")
        # Stop before the search if the proxy would not be used.
        assert engines._system_proxy("https://html.duckduckgo.com/html/").startswith("http://127.0.0.1:")
        with pytest.raises(HostError, match="cannot be reached"):
            engines.search("duckduckgo", "", "tea")
    assert requests == [[b"CONNECT", b"html.duckduckgo.com:443"]]


def test_a_loopback_mirror_is_not_asked_through_the_proxy(monkeypatch, provider):
    monkeypatch.setenv("http_proxy", closed_port_url())
    monkeypatch.setenv("no_proxy", "other.example")
    monkeypatch.setenv("NO_PROXY", "other.example")
    assert engines.search("duckduckgo", provider.origin, "tea") == []


@pytest.mark.parametrize("engine", ["bing", "google"])
def test_a_removed_engine_turns_search_off_and_its_key_is_deleted(home, engine):
    shutil.copytree(ROOT / "tests" / "formats" / "2", home.data)
    entry = "search (1)" if engine == "google" else ""
    with closing(sqlite3.connect(home.data / "catagent.db")) as connection, connection:
        body = json.dumps({"engine": engine, "url": closed_port_url(), "engine_id": "e", "key_entry": entry})
        connection.execute("UPDATE preferences SET body = ? WHERE name = 'search'", (body,))

    async def check():
        app = App(home.data)
        assert (app.search.choice, app.secrets.unused()) == (Choice("none"), [entry] if entry else [])
        with pytest.raises(HostError, match="Bing and Google are no longer offered"):
            await app.search.find("tea", 1)
        await app.close()

    asyncio.run(check())
    assert "no longer offered" in home.run("search").stderr
