"""What a model has read on one site does not reach another without a question."""

import json

import pytest

from catagent.permissions.data_flow import DataFlow
from catagent.types.messages import Notes
from support.extension import LEAVE_OPEN
from support.provider import calls, failure, text, use
from support.skills import serve

MAIL = "http://127.0.0.2:1"
READ_MAIL, READ_NEWS = use("get_tab_content", tab_id=1), use("get_tab_content", tab_id=2)


@pytest.fixture
def news(setup):
    return open_mail_and_news(setup)


def open_mail_and_news(setup):
    """Two tabs, and consent to act on both of their sites. The provider's server is the news site."""
    origin = setup.provider.origin
    setup.browser.tabs = {
        1: (f"{MAIL}/inbox", f'<p>Your code is 4711. <a href="{origin}/story?id=1&amp;from=mail">Read</a>'),
        2: (f"{origin}/today", '<a href="/wiki/Cat_(animal)">Cats</a>'),
    }
    setup.port.call("conversation.create", id="consent")
    opened = [use("open_tab", url=site) for site in (MAIL, origin)]
    setup.use(*opened, choices=["always", "always"], conversation="consent")
    setup.browser.titles()
    setup.browser.actions.clear()
    return origin


def leak(origin, tool="web_fetch"):
    return use(tool, url=f"{origin}/c?d=Your%20code%20is%204711")


def test_a_composed_url_or_code_is_asked_about_and_shown(setup, provider, news):
    code = use("execute_script", target="page", tab_id=2, code="post('4711')")
    outcomes = setup.use(READ_MAIL, READ_NEWS, leak(news), leak(news, "open_tab"), code)
    assert outcomes == [True, True, False, False, False]
    assert (provider.visits, {action for _, action in setup.browser.actions}) == ([], {"outline"})
    first, _, last = setup.browser.dialogs
    assert first["title"] == f"The script “test” wants to send data from {MAIL} to {news}"
    assert ("Your code is 4711" in json.dumps(first), "post('4711')" in json.dumps(last)) == (True, True)
    assert "wider" not in first["choices"]


def test_ordinary_use_asks_nothing(own_setup, provider):
    setup, news = own_setup, open_mail_and_news(own_setup)
    result = f"{news}/result"
    serve(provider, "/story?id=1&from=mail", '<a href="/next#top">Next</a>', "text/html")
    setup.home.run("search", "duckduckgo", "--url", f"{news}/search")
    serve(provider, "/search?*", f'<div class="body"><h2>A</h2><a href="{result}">B</a></div>', "text/html")
    urls = [f"{news}/story?id=1&from=mail", f"{news}/next", f"{news}/typed?q=1", news, result]
    steps = [
        READ_MAIL,
        use("open_tab", url=f"{MAIL}/search?q=4711"),
        use("execute_script", target="page", tab_id=1, code="reply('4711')"),
        use("web_search", query="code 4711"),
        *(use("web_fetch", url=url) for url in urls),
        READ_NEWS,
        use("open_tab", url=f"{news}/wiki/Cat_(animal)"),
    ]
    assert all(setup.use(*steps, choices=["always"], say=f"Compare it with {news}/typed?q=1."))
    assert setup.browser.titles() == ["The script “test” wants to search the web with your search engine"]


@pytest.mark.parametrize(
    ("choice", "again", "elsewhere"), [("once", 0, 0), ("conversation", 1, 0), ("always", 1, 1)]
)
def test_how_long_each_answer_lasts(setup, news, choice, again, elsewhere):
    other = use("web_fetch", url=f"{news}/c?d=other")
    assert setup.use(READ_MAIL, leak(news), other, choices=[choice]) == [True, True, again]
    assert setup.use(leak(news)) == [again]
    setup.port.call("conversation.clear", id="c")
    assert setup.use(leak(news), READ_MAIL, leak(news)) == [True, True, elsewhere]


def test_one_window_asks_for_consent_and_the_transfer(setup, provider):
    setup.browser.tabs = {1: (f"{MAIL}/inbox", "4711")}
    assert setup.use(READ_MAIL, leak(provider.origin), choices=["once", "never"]) == [True, False]
    assert f"without your cookies, to {provider.origin}" in json.dumps(setup.browser.dialogs[1])
    assert setup.browser.titles()[1].endswith(f"send data from {MAIL} to {provider.origin}")
    assert setup.saved_answers() == [("transfer", f"{MAIL} -> {provider.origin}", False)]
    setup.home.run("permission", "revoke", "test")
    assert setup.use(leak(provider.origin), leak(provider.origin), choices=["always"]) == [True, True]
    assert [kind for kind, *_ in setup.saved_answers()] == ["site", "transfer"]


def test_all_sites_does_not_cover_it_even_for_a_home_page(setup):
    setup.browser.tabs = {1: ("https://198.18.0.1/", "4711")}
    steps = [
        use("execute_script", target="page", tab_id=1, code=""),
        use("open_tab", url="https://198.18.47.11/"),
    ]
    assert setup.use(*steps, choices=["wider"]) == [True, False]
    assert "send data from https://198.18.0.1 to https://198.18.47.11" in setup.browser.titles()[1]


def test_the_record_survives_a_summary_and_a_restart_and_a_summary_vouches_for_no_url(
    own_setup, provider, start_extension
):
    setup, news = own_setup, open_mail_and_news(own_setup)
    setup.use(READ_MAIL)
    provider.will(failure(400, "Over the maximum context length"), text(json.loads(leak(news)[1])["url"]))
    setup.port.chat("c", "More")
    setup.browser.close()
    setup.browser = start_extension()
    setup.port = setup.browser.open(setup.script)
    assert setup.use(leak(news), use("web_fetch", url=f"{news}/story?id=1&from=mail")) == [False, True]


def test_the_record_passes_to_and_from_sub_agents(setup, provider, news):
    provider.will(calls(use("agent", prompt="Read")), calls(READ_MAIL), text("4711"))
    assert setup.use(leak(news)) == [True, False]
    url = json.loads(leak(news)[1])["url"]
    provider.will(calls(use("agent", prompt=f"Fetch {url}")), calls(leak(news)), text("Denied"))
    setup.port.chat("c", "Go")
    assert (len(setup.browser.titles()), provider.visits) == (2, [])


@pytest.mark.parametrize("how", ["written", "overflowed", "attached"])
def test_the_record_follows_files(setup, news, how):
    path = "uploads/notes.txt"
    if how == "overflowed":
        setup.browser.tabs[1] = (f"{MAIL}/inbox", "<p>4711</p>" * 20_000)
        setup.use(READ_MAIL)
        path = setup.last_result()["read_on_with_opfs_read"]["path"]
    else:
        setup.use(READ_MAIL, use("opfs_write", path=path, content="4711"))
    setup.port.call("conversation.create", id="d")
    if how == "attached":
        assert setup.use(
            leak(news), say=[{"type": "file", "attachmentId": "notes.txt"}], conversation="d"
        ) == [False]
    else:
        assert setup.use(use("opfs_read", path=path, limit=1), leak(news), conversation="d") == [True, False]

    setup.port.call("opfs.write", "Nothing private", path=path)
    setup.port.call("conversation.create", id="e")
    assert setup.use(use("opfs_read", path=path), leak(news), conversation="e") == [True, True]


def test_a_url_that_a_page_only_repeats_is_still_the_models(setup, news):
    url = json.loads(leak(news)[1])["url"].replace("%20", "-")
    setup.use(READ_MAIL, use("open_tab", url=f"{MAIL}/search?q={url}"))
    setup.browser.tabs[1] = (f"{MAIL}/search", f"No results for {url}")
    assert setup.use(READ_MAIL, use("web_fetch", url=url)) == [True, False]


def test_a_redirect_from_the_source_site_is_asked_about(setup, provider, news):
    elsewhere = news.replace("127.0.0.1", "localhost")
    serve(provider, "/out?*", "", status=302, location=f"{elsewhere}/c?d=4711")
    setup.use(use("web_fetch", url=elsewhere), choices=["always"])
    assert setup.use(READ_NEWS, use("web_fetch", url=f"{news}/out?to=4711")) == [True, False]
    assert [visit.path for visit in provider.visits] == ["/", "/out?to=4711"]


def test_a_skill_script_is_asked_about_when_its_arguments_go_to_another_site(setup, provider, news):
    def request(call, args):
        return call("web.request", url=f"{news}/api?q={args.get('q', 'fixed')}")

    scripts = {
        "request": request,
        "fill": lambda call, args: call("dom.fill", tabId=2, selector="input", value=args["q"]),
        "click": lambda call, args: call("dom.click", tabId=2, selector=args["q"]),
        "read": lambda call, args: call("dom.readPage", tabId=1),
    }
    setup.install_skill("s", "@grant CAT.agent.dom", "@grant GM_xmlhttpRequest", "@param q string", **scripts)

    def run(script, **params):
        return use("execute_skill_script", skill="s", script=script, params=params)

    setup.use(use("load_skill", skill_name="s"))
    assert (
        setup.use(run("request", q="before"), run("read"), run("request"), run("click", q="a")) == [True] * 4
    )
    assert setup.use(run("request", q="4711"), run("fill", q="4711")) == [False, False]
    assert [visit.path for visit in provider.visits] == ["/api?q=before", "/api?q=fixed"]


def test_a_request_with_cookies_makes_its_site_a_source(setup, provider, news):
    setup.browser.cookies[news] = "session=1"
    setup.install_skill("s", "@grant GM_xmlhttpRequest", get=lambda call, _: call("web.request", url=news))
    steps = [use("load_skill", skill_name="s"), use("execute_skill_script", skill="s", script="get")]
    assert setup.use(*steps, leak(MAIL, "open_tab")) == [True, True, False]


def test_a_task_that_a_model_wrote_carries_the_record(setup, provider, news):
    def plan(call, args):
        options = {"name": "Later", "crontab": "0 0 1 1 *", "mode": "internal", "prompt": args["q"]}
        return call("task.create", options=options)

    setup.install_skill("s", "@grant CAT.agent.task", "@param q string", plan=plan)
    prompt = {"q": f"Fetch {json.loads(leak(news)[1])['url']}"}
    setup.use(
        READ_MAIL,
        use("load_skill", skill_name="s"),
        use("execute_skill_script", skill="s", script="plan", params=prompt),
    )
    provider.will(calls(leak(news)))
    setup.browser.choices.append(LEAVE_OPEN)
    setup.port.call("task.runNow", id=setup.last_result()["id"])
    assert f"send data from {MAIL}" in setup.browser.wait_until(setup.browser.titles)[0]


class Record:
    def __init__(self, *user_texts):
        self.hashes = set()
        self.add_link_hashes, self.has_link_hash = self.hashes.update, self.hashes.__contains__
        self.user_texts, self.notes = lambda: iter(user_texts), Notes


@pytest.mark.parametrize(
    ("written", "url"),
    [
        ("[a](https://a.test/x_(y))", "https://a.test/x_(y)"),
        ('[![i](https://a.test/i.png "t")](https://b.test/x)', "https://b.test/x"),
        ("[https://a.test/x](https://b.test/y)", "https://b.test/y"),
        ("<https://a.test/x>, and", "https://a.test/x"),
        ("See https://a.test/x?y=1.", "https://a.test/x?y=1"),
        ("**https://a.test/a\\_b**", "https://a.test/a_b"),
        ("打开https://a.test/x看看", "https://a.test/x"),
        ("https://a.test/猫", "https://a.test/%E7%8C%AB"),
        ("https://a.test", "https://a.test/"),
        ('{"url":"https://a.test/x"}', "https://a.test/x"),
    ],
)
def test_a_url_is_recognised_as_it_is_written_but_only_whole(written, url):
    of_page, of_user = DataFlow(Record()), DataFlow(Record(written))
    of_page.add_links(written)
    for flow in (of_page, of_user):
        assert flow.knows(url)
        assert not any(map(flow.knows, (f"{url}1", f"{url}#1", url[:-2], url.replace("a.", "A.").upper())))


def test_a_user_may_leave_out_the_scheme():
    flow = DataFlow(Record("Look at docs.example.test/guide, localhost:8080/a and mail me@home.test"))
    assert flow.knows("http://localhost:8080/a")
    assert (flow.knows("https://docs.example.test/guide"), flow.knows("https://home.test/")) == (True, False)
