"""What is different in Firefox. The tests marked `firefox` cover what is the same."""

import pytest

from support.browser import add_driver, asked
from support.firefox import OLDEST, Firefox
from support.home import ALL_GRANTS, eventually
from support.provider import calls, use
from support.skills import install_code, serve

pytestmark = pytest.mark.parametrize("shared_browser", ["firefox"], indirect=True)


def test_tabs_can_be_worked_with_synthetic_input(tab, shared_browser, provider):
    markup = "<script>var mine = 7</script><input><button onclick='document.title = event.isTrusted' style='width: 90px; height: 40px'>Go</button>"
    url = serve(provider, "/form", markup, "text/html")
    seen = tab.run(f"""const at = {{ tabId: (await dom.navigate("{url}")).tabId, trusted: true }};
        globalThis.at = at;
        await dom.startMonitor(at.tabId); await dom.fill("input", "é", at); await dom.click("button", at);
        const {{ dataUrl }} = await dom.screenshot({{ ...at, selector: "button" }});
        const image = Object.assign(new Image(), {{ src: dataUrl }}); await image.decode();
        const values = await dom.executeScript("document.body.append(document.createElement('p')); return [mine, document.querySelector('input').value]", at);
        return [values, (await dom.readPage(at)).title, [image.width, image.height].map((n) => Math.round(n / 10)), (await dom.peekMonitor(at.tabId)).hasChanges]""")
    assert seen == [[7, "é"], "false", [9, 4], True]
    tab_id = tab.run("return at.tabId")
    provider.will(calls(use("get_tab_content", tab_id=tab_id), use("close_tab", tab_id=tab_id)))
    read, closed = tab.run('return (await create()).chat("Go")')["toolCalls"]
    assert ("body > button" in read["result"], closed["status"]) == (True, "completed")


def test_unsafe_window_is_the_pages_and_the_page_sees_nothing_of_ours(tab, shared_browser):
    tab.page.evaluate("window.theirs = 1")
    assert tab.run("return [unsafeWindow.theirs, typeof theirs]") == [1, "undefined"]
    assert tab.page.evaluate("[typeof CAT, typeof GM_info, typeof catagent]") == ["undefined"] * 3


def test_questions_and_the_install_screen(shared_browser, provider):
    shared_browser.first.page.goto(provider.origin)
    said, outcome = asked(
        shared_browser, f"{install_code('asked')}.then(({{ name }}) => name)", "Install", script="other"
    )
    assert ("wants to install" in said, outcome) == (True, "asked")
    link = serve(provider, "/a.user.js", "// ==UserScript==\n// @name Linked\n// ==/UserScript==")
    opened = shared_browser.open(link)
    assert "Install “Linked”?" in shared_browser.answer("Cancel")
    opened.page.close()


def test_the_oldest_firefox_is_set_up_from_the_checklist_and_says_what_it_lacks(
    shared_browser, home, provider
):
    home.add_model("m", provider.url)
    add_driver(home, "main", "--trust", grants=ALL_GRANTS)
    browser = Firefox(home, OLDEST, allowed=False)
    try:
        checklist = browser.open_page("options.html")
        checklist.wait_for_selector("[data-ok=false] + .row button")
        checklist.click("[data-ok=false] + .row button")
        eventually(lambda: "Scripts ready to run: 1" in checklist.evaluate("document.body.innerText"))
        tab = browser.open(provider.origin)
        assert tab.run('return (await (await create()).chat("hi")).content') == "ok"
        outcome = tab.run(
            f"""await {install_code("s", go="return 1")}; return failure(skills.call("s", "go"))"""
        )
        if browser.version < 154:
            assert (outcome["errorCode"], "Firefox 154" in outcome["message"]) == (
                "unsupported_browser",
                True,
            )
        else:
            assert outcome == {"resolved": 1}
    finally:
        browser.close()
