"""CAT.agent.dom."""

import json

import pytest

from support.browser import add_driver, asked
from support.home import closed_port_url, eventually
from support.provider import HANG, Answer, calls, use
from support.skills import install_code, serve, serve_library

ARTICLE = """<!doctype html><title>Café</title><style>body { margin: 0 } #box { width: 200px; height: 100px; overflow: auto; background: red }</style>
<link rel=stylesheet href=data:text/css,><script>var answer = 42</script><nav>Menu</nav>
<main><p>One <svg></svg><noscript>x</noscript></p><p role=note hidden>  Two  </p><div id=box><div style="height: 1000px"></div></div>
<a id=next href=/next>Next</a> <a id=aside href=/aside target=_blank>Aside</a>
<button onclick="document.title = event.isTrusted">Press</button>
<x-outer></x-outer><div style="height: 3000px"></div></main>
<script>const outer = document.querySelector("x-outer").attachShadow({ mode: "open" });
outer.innerHTML = "<p></p><x-inner></x-inner>";
outer.lastChild.attachShadow({ mode: "open" }).innerHTML = "<b></b><b><input class=deep></b>"</script>"""

FORM = """<div id=root></div><div id=rich contenteditable><b>old</b></div><input id=locked disabled><script>
const e = React.createElement;
function Form() {
  const [state, set] = React.useState({ name: "old", story: "", size: "s", agree: false });
  window.state = state;
  const bind = (id, key = "value") => ({ id, [key]: state[id],
    onChange: (event) => { window.trusted = event.nativeEvent.isTrusted; set({ ...state, [id]: event.target[key] }); } });
  return e("form", null, e("input", bind("name")), e("textarea", bind("story")), e("input", { type: "checkbox", ...bind("agree", "checked") }),
    e("select", bind("size"), e("option", { value: "s" }, "Small"), e("option", { value: "l" }, "Large")));
}
ReactDOM.createRoot(root).render(e(Form))</script>"""

SIZE = """const size = async ({ dataUrl }) => {
    const image = await createImageBitmap(await (await fetch(dataUrl)).blob());
    const pen = new OffscreenCanvas(9, 9).getContext("2d");
    pen.drawImage(image, 0, 0);
    const [red, green] = pen.getImageData(5, 5, 1, 1).data;
    return [image.width, image.height, red > 200 && green < 50];
};"""


@pytest.fixture
def visit(tab, shared_browser, provider):
    """Opens markup in a second tab by `navigate`. The script's `at` then names that tab."""
    before = list(shared_browser.context.pages)

    def visit(markup=ARTICLE, **headers):
        url = serve(provider, "/visited", markup, "text/html; charset=utf-8", **headers)
        with shared_browser.context.expect_page() as opened:
            tab.run(
                f'globalThis.opened = await dom.navigate("{url}"); globalThis.at = {{ tabId: opened.tabId }}'
            )
        return opened.value

    yield visit
    for page in shared_browser.context.pages:
        if page not in before:
            page.close()


def attached(browser):
    """Whether the extension's own debugger is on any tab."""
    return browser.worker().evaluate("""async () => (await Promise.all((await chrome.tabs.query({})).map(({ id }) =>
        chrome.debugger.sendCommand({ tabId: id }, "Page.getFrameTree").then(() => true, () => false)))).includes(true)""")


def test_navigating_and_listing(tab, visit, provider):
    visit()
    opened, listed = tab.run(
        "return [opened, (await dom.listTabs()).find(({ tabId }) => tabId === at.tabId)]"
    )
    assert opened == {"tabId": opened["tabId"], "url": f"{provider.origin}/visited", "title": "Café"}
    assert listed == {**opened, "active": True, "discarded": False, "windowId": listed["windowId"]}
    assert tab.run("return (await dom.readPage()).title") == "Café"
    assert tab.run(f'return dom.navigate("{provider.origin}/b", at)') == {
        **opened,
        "url": f"{provider.origin}/b",
        "title": "Test",
    }

    provider.pages["/endless"] = Answer([b"<p>", HANG], headers={"content-type": "text/html"})
    slow = f'dom.navigate("{provider.origin}/endless", {{ ...at, timeout: 300'
    assert "timeout" in tab.run(f"return failure({slow} }}))")["message"]
    assert tab.run(f"return {slow}, waitUntil: false }})")["url"].endswith("/endless")
    assert tab.run(f'return failure(dom.navigate("{closed_port_url()}", at))')["errorCode"] == "network_error"


def test_reading_a_page(tab, visit):
    visit()
    whole, part, cut, missing = (
        tab.run("""return Promise.all([{}, { selector: "p" }, { maxLength: 9, removeTags: ["nav"] }, { selector: ".no" }]
        .map((options) => dom.readPage({ ...at, ...options })))""")
    )
    assert [
        tag for tag in ("<script", "<style", "<svg", "<noscript", "<link", "<nav") if tag in whole["html"]
    ] == ["<nav"]
    assert (whole["truncated"], whole["totalLength"], part["html"]) == (
        False,
        len(whole["html"]),
        "<p>One </p>",
    )
    assert (cut["html"], cut["truncated"], cut["totalLength"]) == (
        whole["html"][:9],
        True,
        whole["totalLength"] - len("<nav>Menu</nav>"),
    )
    assert missing["html"] == "<error>Element not found: .no</error>"


def test_waiting_describes_an_element_by_a_selector_that_finds_it_again(tab, visit):
    page = visit()
    note, deep, none = tab.run(
        """return Promise.all(["[role]", ".deep", ".no"].map((s) => dom.waitFor(s, { ...at, timeout: 200 })))"""
    )
    described = {
        "selector": "body > main > p:nth-of-type(2)",
        "tag": "p",
        "text": "Two",
        "role": "note",
        "visible": False,
    }
    assert (note, none) == ({"found": True, "element": described}, {"found": False})
    tab.run(f'await dom.fill({json.dumps(deep["element"]["selector"])}, "inside", at)')
    assert page.locator(".deep").input_value() == "inside"
    tab.run('globalThis.waiting = dom.waitFor("body > p", at)')
    page.click("#next")
    assert tab.run("return waiting")["element"]["text"] == "A page."


@pytest.mark.parametrize("trusted", ["false", "true"])
def test_clicking_in_a_background_tab(tab, visit, shared_browser, provider, trusted):
    page = visit()
    tab.page.bring_to_front()

    def click(selector):
        return tab.run(f'return dom.click("{selector}", {{ ...at, trusted: {trusted} }})')

    assert click("button") == {"success": True, "navigated": False, "url": page.url}
    assert page.title() == trusted
    if trusted == "true":  # A page opens no tab for a synthetic click.
        assert click("#aside")["newTab"]["url"] == f"{provider.origin}/aside"
    assert click("#next") == {"success": True, "navigated": True, "url": f"{provider.origin}/next"}
    assert not attached(shared_browser)


def test_real_input_never_lands_in_a_frame(tab, visit, provider):
    serve(provider, "/inner", "<body onclick='document.title = 1' style='height: 100vh'>", "text/html")
    page = visit(
        "<div onclick='document.title = event.isTrusted'><iframe src=/inner width=100%></iframe></div>"
    )
    tab.run('await dom.click("div", { ...at, trusted: true })')
    assert (page.title(), page.frames[1].title()) == ("false", "")


@pytest.mark.parametrize("trusted", ["false", "true"])
def test_filling_a_react_form(tab, visit, provider, trusted):
    libraries = [
        serve_library(provider, f"{name}/umd/{name}.production.min.js") for name in ("react", "react-dom")
    ]
    page = visit("".join(f"<script src={url}></script>" for url in libraries) + FORM)
    fill = f"const fill = (selector, value) => dom.fill(selector, value, {{ ...at, trusted: {trusted} }});"
    tab.run(
        fill
        + """await dom.waitFor("form", at); await fill("#size", "Large"); await fill("#agree", true); await fill("#agree", "true");
        await fill("#rich", "<new>"); await fill("#name", ""); await fill("#story", "Zoë 😀\\nTwo")"""
    )
    assert page.evaluate("state") == {"name": "", "story": "Zoë 😀\nTwo", "size": "l", "agree": True}
    assert (page.inner_text("#rich"), json.dumps(page.evaluate("trusted"))) == ("<new>", trusted)
    for arguments, cause in [
        ('"#size", "Huge"', "not found"),
        ('"#locked", "x"', "locked"),
        ('"#root", "x"', "not a field"),
    ]:
        assert cause in tab.run(f"{fill} return failure(fill({arguments}))")["message"]


def test_scrolling(tab, visit):
    visit()
    box = tab.run("""const seen = [];
        for (const direction of ["down", "down", "up", "bottom", "top"]) seen.push(await dom.scroll(direction, { ...at, selector: "#box" }));
        return seen""")
    assert [(each["scrollTop"], each["atBottom"]) for each in box] == [
        (80, False),
        (160, False),
        (80, False),
        (900, True),
        (0, False),
    ]
    assert tab.run('return dom.scroll("bottom", at)')["atBottom"]


def test_screenshots_of_a_background_tab(tab, visit, shared_browser):
    page = visit()
    width, height, full = page.evaluate("[innerWidth, innerHeight, document.documentElement.scrollHeight]")
    tab.page.bring_to_front()
    sizes = tab.run(
        SIZE
        + """const sizes = [];
        for (const options of [{}, { fullPage: true }, { selector: "#box" }]) sizes.push(await size(await dom.screenshot({ ...at, ...options })));
        return sizes"""
    )
    assert sizes == [[width, height, False], [width, full, False], [200, 100, True]]
    saved, size = (
        tab.run("""const { dataUrl, ...saved } = await dom.screenshot({ ...at, quality: 5, saveTo: "/shots//a.jpg" });
        return [saved, (await CAT.agent.opfs.read("shots/a.jpg", "blob")).size]""")
    )
    assert saved == {"path": "shots/a.jpg", "size": size}
    assert not attached(shared_browser)


def test_scripts_run_among_the_pages_globals_under_a_strict_policy(tab, visit):
    visit(
        "<script nonce=n>const mine = { list: [1] }</script>",
        content_security_policy="default-src 'none'; script-src 'nonce-n'; require-trusted-types-for 'script'",
    )
    seen = tab.run("""const run = (code) => dom.executeScript(code, at);
        const object = await run("await null; return Promise.resolve(mine) // end");
        return [object, object.result === object, object.tabId === at.tabId, await run("return { result: 1 }"), await run("return 0"), typeof await run("")]""")
    assert seen == [{"list": [1]}, True, True, {"result": 1}, 0, "undefined"]
    for code, cause in [
        ("throw new Error('Mine')", "Mine"),
        ("not code", "syntax error"),
        ("return 1n", "BigInt"),
    ]:
        assert cause in tab.run(f'return failure(dom.executeScript("{code}", at))')["message"]


def test_a_monitor_records_and_accepts_and_ends_with_its_caller(tab, open_tab, visit, shared_browser):
    script = """document.title = confirm("Sure?"); document.body.insertAdjacentHTML("beforeend", "<p id=a class=b role=alert>Saved</p><p hidden>No</p><hr>")"""
    page = visit(f"<button onclick='{script}'>Go</button>")
    page.on("dialog", lambda dialog: None)  # Or Playwright would dismiss it.
    nothing = {"hasChanges": False, "dialogCount": 0, "nodeCount": 0}
    seen = tab.run("""const before = await dom.peekMonitor(at.tabId);
        await dom.startMonitor(at.tabId); await dom.click("button", at);
        await dom.startMonitor(at.tabId); await dom.click("button", at); await dom.waitFor("hr + p + p + hr", at);
        return [before, await dom.peekMonitor(at.tabId), await dom.stopMonitor(at.tabId), await dom.stopMonitor(at.tabId)]""")
    added = {"tag": "p", "id": "a", "class": "b", "role": "alert", "text": "Saved"}
    assert seen == [
        nothing,
        {"hasChanges": True, "dialogCount": 1, "nodeCount": 3},
        {"dialogs": [{"type": "confirm", "message": "Sure?"}], "addedNodes": [added]},
        {"dialogs": [], "addedNodes": []},
    ]
    assert (page.title(), attached(shared_browser)) == ("true", False)
    caller = open_tab()
    caller.run(f"await dom.startMonitor({tab.run('return at.tabId')})")
    assert (attached(shared_browser), tab.run("return dom.peekMonitor(at.tabId)")) == (True, nothing)
    caller.page.close()
    eventually(lambda: not attached(shared_browser))


def test_what_cannot_be_done_is_a_clear_error(tab, visit, shared_browser):
    page = visit()

    def refusal(call):
        return tab.run(f"return failure(dom.{call})")["message"]

    for call in (
        'click(".no", at)',
        'click(".no", { ...at, trusted: true })',
        'fill(".no", "", at)',
        'scroll("up", { ...at, selector: ".no" })',
        'screenshot({ ...at, selector: ".no" })',
    ):
        assert refusal(call) == "Element not found: .no"
    assert "not a valid CSS selector" in refusal('waitFor("::", at)')
    assert "direction" in refusal('scroll("left", at)')
    for url in ("chrome://version/", "javascript:1", shared_browser.worker().url):
        assert f'"{url}"' in refusal(f'navigate("{url}", at)')
    page.goto("chrome://version/")
    assert '"chrome://version/"' in refusal("screenshot(at)")
    page.close()
    assert "not found" in refusal("readPage(at)")


def test_an_empty_page(tab, visit):
    visit()
    seen = tab.run("""globalThis.at = { tabId: (await dom.navigate("about:blank")).tabId };
        await dom.executeScript("document.body.innerHTML = '<input>'", at); await dom.fill("input", "x", at);
        return [await dom.executeScript("return document.querySelector('input').value", at), (await dom.readPage(at)).html]""")
    assert seen == ["x", "<html><head></head><body><input></body></html>"]


def test_a_discarded_tab_is_loaded_again(home, launch, provider):
    add_driver(home, grants=["CAT.agent.dom", "GM_xmlhttpRequest"])
    # A debugger cannot follow a tab that is discarded, so this one is in a window that it has not seen.
    browser = launch()
    discarded = browser.worker().evaluate(
        """async (url) => {
        const { id } = await chrome.tabs.create({ url, active: false });
        while ((await chrome.tabs.get(id)).status !== "complete") await new Promise((go) => setTimeout(go, 20));
        return chrome.tabs.discard(id) }""",
        f"{provider.origin}/resting",
    )
    assert discarded["discarded"]
    assert browser.first.run(f"return dom.readPage({{ tabId: {discarded['id']} }})")["title"] == "Test"


@pytest.mark.usefixtures("no_skills")
def test_a_skill_script_works_a_page_and_shows_it_to_the_model(tab, visit, provider):
    visit()
    body = """const { dom, conversation } = CAT.agent, at = { tabId: args.tab };
        await dom.startMonitor(args.tab);
        const inner = await conversation.create({ ephemeral: true, maxIterations: 5,
          tools: [{ name: "press", description: "", parameters: {}, handler: () => dom.click("button", { ...at, trusted: true }) }] });
        await inner.chat("Press it");
        const seen = await dom.executeScript("document.body.append(Object.assign(document.createElement('p'), { innerText: 'New' })); return Promise.resolve(answer + document.title)", at);
        const { addedNodes } = await dom.stopMonitor(args.tab);
        return { content: seen + addedNodes[0].text, attachments: [await dom.screenshot(at)] }"""
    tab.run(
        f"await {install_code('s', look=[body, '@param tab number', '@grant CAT.agent.dom', '@grant CAT.agent.conversation'])}"
    )
    provider.will(
        calls(use("load_skill", skill_name="s"), use("look", tab=tab.run("return at.tabId"))),
        calls(use("press")),
    )
    _, call = tab.run('return (await create({ skills: "auto" })).chat("Go")')["toolCalls"]
    assert (call["result"], call["attachments"][0]["mimeType"]) == ("42trueNew", "image/jpeg")


def test_a_script_needs_consent_off_its_own_sites_and_for_the_site_that_the_tab_has_then(
    start, home, provider, tmp_path
):
    browser = start()
    bank = provider.origin.replace("127.0.0.1", "localhost")
    page = browser.open(f"{bank}/account").page
    browser.first.run('globalThis.at = (await dom.listTabs()).find(({ url }) => url.includes("account"))')
    read = "dom.readPage(at).then(({ url }) => url)"
    assert f"read your tabs on {bank}" in asked(browser, read, "Always allow")[0]
    assert asked(browser, 'dom.executeScript("return 1", at)', "Not now")[1] == "permission_denied"

    # While the user thinks about one site, the tab goes to another.
    browser.first.run('globalThis.outcome = failure(dom.executeScript("document.title = 1", at))')
    browser.dialog()
    file = tmp_path / "private.html"
    file.write_text("<title>Private</title>")
    page.goto(file.as_uri())
    browser.answer("Allow once")
    assert file.as_uri() in browser.answer("Not now")
    assert (browser.first.run("return outcome")["errorCode"], page.title()) == (
        "permission_denied",
        "Private",
    )

    page.goto(bank)
    with page.expect_popup():
        page.evaluate("open()")
    blank = 'dom.listTabs().then((tabs) => dom.executeScript("return opener.origin", tabs.find(({ url }) => url === "about:blank")))'
    assert bank in asked(browser, blank, "Not now")[0]
    home.run("permission", "revoke", "main")
    away = serve(provider, "/away", "", status=302, location=bank)
    assert asked(browser, f'dom.navigate("{away}")', "Not now")[1] == "permission_denied"
