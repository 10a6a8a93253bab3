"""What the user is asked, and what their answers do."""

import json

from support.browser import add_driver, asked
from support.home import ROOT
from support.provider import json_page
from support.skills import install_code, serve


def test_installing_and_removing_a_skill_is_asked_each_time(start, home):
    browser = start()

    def install(body):
        code = install_code("<i>s", "config: {K: {}}", go=[body, "@grant CAT.agent.opfs"])
        return f"{code}.then(({{ name }}) => name)"

    said, outcome = asked(browser, install("1"), "Cancel")
    assert all(part in said for part in ("“main” wants to install the skill “<i>s”", "keep files of its own"))
    assert (outcome, home.json("skill", "list")) == ("permission_denied", [])
    assert asked(browser, install("1"), "Install")[1] == "<i>s"
    assert asked(browser, install("1"), script="other")[1] == "<i>s"
    home.run("skill", "config", "<i>s", "K=1")
    assert "can read the settings" in asked(browser, install("2"), "Replace")[0]
    assert asked(browser, 'skills.remove("<i>s")', "Cancel")[1] == "permission_denied"
    assert asked(browser, 'skills.remove("<i>s")', "Remove")[1] is True


def test_a_host_outside_connect_is_asked_about_and_closing_the_question_denies(start, provider):
    browser = start(more=["@connect *"])
    elsewhere = provider.origin.replace("127.0.0.1", "localhost")
    serve(provider, "/away", "", status=302, location=elsewhere)
    request = 'GM.xmlHttpRequest({ url: "/away" }).then((r) => r.status)'
    browser.first.run(f"globalThis.outcome = failure({request})")
    browser.dialog().close()
    assert browser.first.run("return outcome")["errorCode"] == "permission_denied"
    said, outcome = asked(browser, request, "Always allow")
    assert ("with your cookies, to localhost" in said, outcome) == (True, 200)
    assert asked(browser, request)[1] == 200


def test_connect_covers_no_part_of_an_address_and_values_are_each_scripts_own(home, launch, provider):
    for name in ("main", "other"):
        add_driver(
            home,
            name,
            grants=["GM_xmlhttpRequest", "GM_setValue", "GM_getValue"],
            match="http://localhost/*",
            more=["@connect 0.1"],
        )
    browser = launch(provider.origin.replace("127.0.0.1", "localhost") + "/")
    assert (
        asked(browser, f'GM.xmlHttpRequest({{ url: "{provider.origin}" }})', "Not now")[1]
        == "permission_denied"
    )
    browser.first.run('await GM.setValue("mine", 1)')
    browser.first.page.reload()
    assert [browser.first.run('return GM_getValue("mine")', name) for name in ("main", "other")] == [1, None]


def test_a_page_can_neither_open_nor_frame_the_extensions_pages(tab, shared_browser):
    url = shared_browser.worker().url.replace("background/main.js", "pages/dialog.html")
    assert tab.page.evaluate("(url) => fetch(url).then(() => 'read', () => 'refused')", url) == "refused"
    tab.page.evaluate(
        "(src) => new Promise((onload) => document.body.append(Object.assign(document.createElement('iframe'), { src, onload })))",
        url,
    )
    assert tab.page.frames[1].url != url
    code = 'return failure(chrome.runtime.sendMessage({ about: "status" }))'
    assert "resolved" not in tab.run(code)


def test_the_example_with_settings_gets_its_secret_after_one_question(keyring, start, home, provider):
    home.run("skill", "add", ROOT / "examples" / "skills" / "github-issues")
    home.run(
        "skill", "config", "github-issues", f"API_URL={provider.origin}", "--secret", "TOKEN", stdin="tok-123"
    )
    issue = {"title": "Crash", "state": "open", "html_url": "u", "body": None}
    provider.pages["/search/issues?*"] = json_page({"total_count": 1, "items": [issue]})
    browser = start()
    call = 'skills.call("github-issues", "search", { repository: "a/b", words: "x&y" })'
    assert asked(browser, call, "Not now")[1] == "permission_denied"
    said, outcome = asked(browser, call, "Always allow", "Always allow")
    assert "secrets that you saved" in said
    assert outcome == {"total": 1, "issues": [{"title": "Crash", "state": "open", "url": "u", "start": ""}]}
    sent = provider.visits[-1]
    assert (sent.path, sent.headers["authorization"]) == (
        "/search/issues?q=repo%3Aa%2Fb+x%26y&per_page=10",
        "Bearer tok-123",
    )
    assert "tok-123" not in json.dumps(
        browser.first.run('return [await skills.get("github-issues"), await skills.list()]')
    )
    browser.close()
    assert home.files_holding("tok-123") == []
