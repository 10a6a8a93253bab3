"""The web_fetch and web_search tools."""

import re

import pytest

from support.home import closed_port_url
from support.provider import Answer, calls, json_page, text, use
from support.script import Script, parsed
from support.skills import serve

HTML = "text/html; charset=utf-8"
RUSSIAN = "Съешь же ещё этих мягких французских булок, да выпей чаю. " * 9
RESULT_PAGES = {
    "duckduckgo": '<div class="links_main result__body"><h2><a>Shop</a></h2><a href="URL">We sell tea</a></div>',
    "baidu": '<div id="content_left"><div class="result c-container" mu="URL"><h3><a>Shop</a></h3><span>We sell tea</span></div></div>',
}


def test_a_page_is_fetched_as_markdown_without_its_navigation(script, provider):
    page = "<nav>Menu</nav><script>x()</script><form><h1>Title</h1><p>See <a href='/b'>this</a></form><footer>Legal</footer>"
    url = serve(provider, "/page", page, HTML)
    content = f"# Title\n\nSee [this]({provider.origin}/b)"
    assert script.results(provider, use("web_fetch", url=url)) == [
        {"url": url, "content_type": "text/html", "content": content, "truncated": False}
    ]


@pytest.mark.parametrize(
    ("body", "content_type", "content"),
    [
        pytest.param('{"a":["é"]}', "application/json", '{\n  "a": [\n    "é"\n  ]\n}', id="JSON"),
        pytest.param(" <b>as is</b>\n", "text/plain", " <b>as is</b>\n", id="text"),
        pytest.param(
            "<p>日本語".encode("shift_jis"),
            "text/html; charset=Shift_JIS",
            "日本語",
            id="charset in the header",
        ),
        pytest.param(
            "<meta charset=gb2312><p>中文".encode("gbk"), "text/html", "中文", id="charset in the page"
        ),
        pytest.param(RUSSIAN.encode("cp1251"), "text/plain", RUSSIAN, id="no charset"),
    ],
)
def test_data_and_legacy_encodings_are_read(script, provider, body, content_type, content):
    (result,) = script.results(provider, use("web_fetch", url=serve(provider, "/page", body, content_type)))
    assert result["content"] == content


def test_a_redirect_and_a_shortened_result_are_reported(script, provider):
    target, moved = (
        serve(provider, "/text", " <b>as is</b>"),
        serve(provider, "/moved", "", status=301, location="/text"),
    )
    assert script.results(provider, use("web_fetch", url=moved, max_length="4")) == [
        {
            "url": moved,
            "content_type": "text/plain",
            "content": " <b>",
            "truncated": True,
            "final_url": target,
        }
    ]


def test_with_a_prompt_the_page_is_condensed_and_the_turn_pays_for_it(script, provider):
    provider.will(
        calls(use("web_fetch", url=serve(provider, "/long", "The price is 5."), prompt="Price?")), text("5")
    )
    reply = script.create(model="second").chat("Go")
    assert (parsed(reply["toolCalls"][0]["result"])["content"], reply["usage"]["inputTokens"]) == ("5", 30)
    condensing = provider.requests[1]
    assert (condensing.body["model"], condensing.tools) == ("second-name", [])
    assert re.search(r"(?s)The price is 5\..*Price\?", condensing.said[0][1])


def test_a_page_that_cannot_be_read_costs_only_that_call(script, provider):
    provider.pages["/endless"] = Answer([b"x" * 2**20] * 10_000)
    causes = {
        f"{provider.origin}/endless": "limit",
        serve(provider, "/gone", "", status=404): "404",
        serve(provider, "/pdf", "%PDF-1.4 broken"): "PDF",
        serve(provider, "/bin", b"\0\1"): "not text",
        closed_port_url(): "failed",
    }
    results = script.results(provider, *(use("web_fetch", url=url) for url in causes))
    for result, cause in zip(results, causes.values(), strict=True):
        assert cause in result["error"]


@pytest.fixture
def own_script(home, provider, start_extension):
    """On a host of its own, because the tests below change the search engine."""
    home.add_model("m", provider.url)
    return Script(start_extension(), "main", "--trust")


def shop(provider):
    return [[{"title": "Shop", "url": provider.origin, "snippet": "We sell tea"}]]


def test_each_search_engine_that_needs_no_key(own_script, home, provider):
    for engine, markup in RESULT_PAGES.items():
        home.run("search", engine, "--url", f"{provider.origin}/search")
        serve(provider, "/search?*", "<body>" + markup.replace("URL", provider.origin) * 3, HTML)
        assert own_script.results(provider, use("web_search", query="tea & cake", max_results=1)) == shop(
            provider
        )
        assert "=tea+%26+cake" in provider.visits[-1].path
    serve(provider, "/search?*", "Are you a robot?", status=202)
    assert "refused" in own_script.results(provider, use("web_search", query="tea"))[0]["error"]


def test_brave_gets_its_key_which_is_deleted_when_another_engine_is_chosen(
    keyring, own_script, home, provider
):
    url = f"{provider.origin}/search"
    home.run("search", "brave", "--url", url, "--key-stdin", stdin="search-key\n")
    provider.pages["/search?*"] = json_page(
        {
            "type": "search",
            "web": {"results": [{"title": "Shop", "url": provider.origin, "description": "We sell tea"}]},
        }
    )
    assert own_script.results(provider, use("web_search", query="tea")) == shop(provider)
    assert provider.visits[-1].headers["x-subscription-token"] == "search-key"
    home.run("search", "duckduckgo", "--yes")
    assert keyring.secrets() == []
