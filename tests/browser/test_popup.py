from support.browser import add_driver
from support.home import CONVERSATION, eventually, userscript
from support.provider import HANG, Answer
from support.skills import serve


def open_popup(browser, tab):
    """As a tab in the background, since a debugger cannot drive the real popup. It shows the active tab."""
    tab.page.bring_to_front()
    with browser.context.expect_page() as opened:
        browser.worker().evaluate("chrome.tabs.create({ url: '/pages/popup.html', active: false })")
    return opened.value


def test_the_popup_shows_and_controls_the_scripts_of_its_tab(home, launch, provider):
    home.add_model("m", provider.url, "--price", "1000/2000")
    add_driver(home, grants=[CONVERSATION, "GM_registerMenuCommand", "GM_unregisterMenuCommand"])
    home.add_script("elsewhere", userscript("elsewhere", match="http://127.0.0.1/other"))
    home.add_script("framed", userscript("framed", match=None, more=[r"@include /\/frame\d$/"]))
    home.add_script("broken", userscript("broken", "\nlet = = 1"))
    browser = launch(serve(provider, "/outer", "<iframe src='/frame1'></iframe>", "text/html"))
    tab = browser.first
    tab.run("""await (await create()).chat("Paid for");
        GM_registerMenuCommand("<b>Count</b>", () => document.title = "counted", "c");
        GM_unregisterMenuCommand(await GM.registerMenuCommand("Gone", () => {}))""")
    provider.will(Answer([HANG]))
    tab.run('globalThis.outcome = failure((await create()).chat("Endless"))')
    assert provider.hanging.wait(20)

    popup = open_popup(browser, tab)
    popup.get_by_text("Endless").wait_for()
    assert popup.locator("article b").all_inner_texts() == ["main", "framed", "broken"]
    assert popup.locator(".command").all_inner_texts() == ["<b>Count</b>"]
    assert "syntax error in line 7" in popup.inner_text("body")
    assert "Today: 15 tokens, $0.0200" in popup.inner_text("footer")
    popup.get_by_role("button", name="Stop").click()
    assert tab.run("return outcome")["errorCode"] == "cancelled"
    popup.get_by_role("switch", name="framed").click()
    eventually(
        lambda: [script["enabled"] for script in home.json("script", "list")] == [True, True, False, True]
    )

    browser.kill_host()  # Commands are offered again to the next one.
    eventually(lambda: len(home.host_pids()) > 1)
    popup.close()
    open_popup(browser, tab).get_by_role("button", name="Count").click(no_wait_after=True)
    eventually(lambda: tab.page.title() == "counted")
