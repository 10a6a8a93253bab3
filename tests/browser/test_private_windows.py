"""Work that starts in a private window or a Firefox container stays there."""

import json
import shutil

import pytest

from support.browser import Tab, add_driver
from support.firefox import Firefox
from support.home import ALL_GRANTS, eventually, userscript
from support.provider import HANG, Answer, calls, text, use
from support.skills import serve


@pytest.fixture(params=["chromium", "firefox"])
def browser(request, home, provider):
    home.add_model("m", provider.url)
    add_driver(home, "main", grants=[*ALL_GRANTS, "GM_xmlhttpRequest", "GM_download"])
    early = "document.early = GM_info.isIncognito"
    home.add_script("early", userscript("early", early, grants=["none"], more=["@run-at document-start"]))
    if request.param == "firefox":
        started = Firefox(home, url=provider.origin)
        yield started
        started.close()
        return
    profile = home.folder / "profile"
    shutil.copytree(
        request.getfixturevalue("prepared_profile"), profile, ignore=shutil.ignore_patterns("Singleton*")
    )
    preferences = json.loads((profile / "Default/Preferences").read_text())
    for settings in preferences["extensions"]["settings"].values():
        settings["incognito"] = True
    (profile / "Default/Preferences").write_text(json.dumps(preferences))
    yield request.getfixturevalue("launch")(prepared=False)


def open_window(browser, url, **kind):
    window_id = browser.worker().evaluate(
        "(options) => chrome.windows.create(options).then(({ id }) => id)", {"url": url, **kind}
    )
    return window_id, Tab(eventually(lambda: [page for page in browser.pages() if page.url == url])[0])


def cookies_sent(provider, path):
    return [visit.headers.get("cookie") for visit in provider.visits if visit.path == path]


def test_private_work_stays_in_private_windows_and_ends_with_them(browser, home, provider):
    normal, long_page = browser.first, serve(provider, "/long", "hushhush\n" * 9000)
    normal.run("document.cookie = 'who=normal'")
    window_id, private = open_window(browser, f"{provider.origin}/hushhush", incognito=True)
    private.run("document.cookie = 'who=private'")
    tabs = "return [GM_info.isIncognito, (await dom.listTabs()).filter(({ url }) => url.startsWith('http'))]"
    (is_private, [own]), (is_normal_private, [other]) = private.run(tabs), normal.run(tabs)
    assert (is_private, is_normal_private, private.page.evaluate("document.early")) == (True, False, True)
    assert ("hushhush" in own["url"], "hushhush" in other["url"]) == (True, False)
    for tab, foreign in ((normal, own), (private, other)):
        assert tab.run(f"return failure(dom.readPage({json.dumps(foreign)}))")["errorCode"] == "not_found"
    assert private.run("return failure(task.create({}))")["errorCode"] == "permission_denied"

    def read_on(request):
        return calls(use("opfs_read", **json.loads(request.said[-1][1])["read_on_with_opfs_read"]))

    opening = use("open_tab", url=f"{provider.origin}/sent")
    provider.will(calls(opening), calls(use("web_fetch", url=long_page)), read_on, text("hushhush"))
    private.run('globalThis.reply = (await create({ id: "c", background: true })).chat("hushhush")')
    assert "private window" in browser.answer("Always allow")
    assert "hushhush" in private.run("return reply")["toolCalls"][-1]["result"]
    private.run('await GM.xmlHttpRequest({ url: "/sent" }); await GM.download("/sent", "a.txt")')
    assert cookies_sent(provider, "/sent") == ["who=private"] * 3
    assert normal.run('return get("c")') is None

    provider.will(Answer([HANG]))
    private.run('failure((await get("c")).chat("hushhush"))')
    assert provider.hanging.wait(30)
    browser.worker().evaluate("(id) => chrome.windows.remove(id)", window_id)
    assert provider.abandoned.wait(30)
    assert open_window(browser, f"{provider.origin}/again", incognito=True)[1].run('return get("c")') is None
    assert home.json("permission", "list") == []
    assert [
        file for file in home.data.rglob("*") if file.is_file() and b"hushhush" in file.read_bytes()
    ] == []

    if isinstance(browser, Firefox):
        _, boxed = open_window(browser, f"{provider.origin}/boxed", cookieStoreId="firefox-container-1")
        boxed.run("""document.cookie = "who=boxed"; await GM.xmlHttpRequest({ url: "/box" });
            await dom.navigate(`${origin}/box`); await GM.download("/box", "b.txt")""")
        assert cookies_sent(provider, "/box") == ["who=boxed"] * 3
