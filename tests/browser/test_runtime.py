"""When and with what a userscript starts."""

import asyncio
import hashlib
from concurrent.futures import ThreadPoolExecutor

from catagent.app import App
from catagent.userscripts.install import read
from support.browser import MARKS, add_driver, mark
from support.home import eventually, userscript
from support.skills import serve, serve_library


def test_libraries_resources_expressions_and_the_body(home, launch, provider):
    library = "const twice = (n) => 2 * n; var saw = typeof GM_log // end"
    pinned = f"{serve(provider, '/twice.js', library)}#sha256={hashlib.sha256(library.encode()).hexdigest()}"
    papa = serve_library(provider, "papaparse/papaparse.min.js")
    (home.folder / "beside.js").write_text("const four = twice(2)")
    needs = [f"@require {pinned}", "@require beside.js", f"@require {papa}"]
    resource = "@resource note " + serve(provider, "/note", "\ufeffé", "text/css")
    uses = "[four, saw, Papa.parse('a,b').data, /uses.user.js:(\\d+)/.exec(new Error().stack)[1]]"
    reads = "[GM_getResourceText('note'), await GM.getResourceUrl('note'), GM_getResourceText('none')]"
    scripts = {
        "uses": userscript("uses", mark("uses", uses), grants=["GM_log"], more=needs),
        "bare": userscript("bare", mark("bare", "typeof Papa.parse"), grants=[], more=[f"@require {papa}"]),
        "reads": userscript(
            "reads", mark("reads", reads), grants=["GM_getResourceText", "GM.getResourceUrl"], more=[resource]
        ),
        "fits": userscript(
            "fits", mark("fits"), match=None, more=[r"@include /^https?:\/\/[\d.:]+\/PAGE\d+$/i"]
        ),
        "misfits": userscript("misfits", mark("misfits"), match=None, more=[r"@include /page\d\d/"]),
        "barred": userscript("barred", mark("barred"), grants=[], more=[r"@exclude /e\d/"]),
        "spared": userscript("spared", mark("spared"), more=[r"@exclude /\d\d\d\d\d\d/"]),
        "unreadable": userscript("unreadable", mark("unreadable"), more=["@exclude /(/"]),
        "body": userscript(
            "body", mark("body", "[!!document.body, document.readyState]"), more=["@run-at document-body"]
        ),
    }
    for name, code in scripts.items():
        home.add_script(name, code)
    provider.pages.clear()
    loader = "<script>window.define = Object.assign(() => {}, { amd: true })</script><body><script></script>"
    page = launch(serve(provider, "/page1", loader, "text/html")).first.page
    expected = {"uses": "4,function,a,b,9", "bare": "function", "reads": "é,data:text/css;base64,77u/w6k=,"}
    expected |= {"fits": "ran", "spared": "ran", "body": "true,loading"}
    page.wait_for_selector("html[data-reads][data-uses]")
    assert page.evaluate(MARKS) == expected


def test_a_script_runs_from_the_context_menu_each_time(home, launch):
    body = mark("runs", "Number(document.documentElement.dataset.runs ?? 0) + 1")
    script_id = home.add_script(
        "menu", userscript("menu", body, grants=["GM_getValue"], more=["@run-at context-menu"])
    )
    browser = launch()
    page = browser.first.page
    assert page.evaluate(MARKS) == {}
    click = """async ([menuItemId, pageUrl]) => {
        await chrome.contextMenus.update(menuItemId, {});
        chrome.contextMenus.onClicked.dispatch({ menuItemId, pageUrl }, (await chrome.tabs.query({ active: true }))[0]) }"""
    for runs in (1, 2):
        browser.worker().evaluate(click, [script_id, page.url])
        page.wait_for_selector(f"html[data-runs='{runs}']")


def test_a_page_back_from_the_cache_has_current_values_and_a_working_api(home, launch, provider):
    home.add_model("m", provider.url)
    add_driver(
        home, grants=["CAT.agent.conversation", "GM_getValue", "GM_setValue", "GM_addValueChangeListener"]
    )
    tab = launch().first
    tab.run("""GM_setValue("k", 1); globalThis.conv = await create();
        GM_addValueChangeListener("k", async (key, old, value) => {
          document.title = `${old} ${value} ${(await conv.chat("hi")).content}`; await fetch(`/heard/${document.title}`); })""")
    tab.page.goto(f"{provider.origin}/next")
    tab.run('await GM.setValue("k", 2); setTimeout(() => history.back())')
    # Only the cached page has the listener.
    eventually(lambda: "/heard/1%202%20ok" in [visit.path for visit in provider.visits])


def test_past_100_worlds_a_script_is_named_and_does_not_run(home, launch, provider):
    async def install_all():
        home.data.mkdir()
        app = App(home.data)
        for number in range(101):
            code = userscript(
                f"s{number}", mark(f"s{number}"), match=f"http://127.0.0.1/{'*' if number > 98 else number}"
            )
            await app.installer.install(read(str(number), code.encode()))
        await app.close()

    with ThreadPoolExecutor() as pool:  # Playwright has this thread's event loop.
        pool.submit(asyncio.run, install_all()).result()
    browser = launch()
    browser.first.page.wait_for_selector("html[data-s99]")
    assert list(browser.first.page.evaluate(MARKS)) == ["s99"]
    status = browser.open_page("popup.html").evaluate("chrome.runtime.sendMessage({ about: 'status' })")
    assert [s["name"] for s in status["scripts"] if "at most 100 scripts" in s.get("problem", "")] == ["s100"]
