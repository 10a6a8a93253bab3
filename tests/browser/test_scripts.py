"""Which scripts run where, and the examples."""

import pytest

from support.browser import MARKS, add_driver, mark
from support.home import ROOT, SHARED, eventually, userscript
from support.provider import Answer, calls, failure, text


def html(markup, **headers):
    return Answer([markup.encode()], headers={"content-type": "text/html; charset=utf-8", **headers})


def test_headers_decide_where_and_how_a_script_runs(home, launch, provider):
    provider.pages["/a"] = html("<script>var pageValue = 'seen'</script><iframe src='/a/frame'></iframe>")
    scripts = {
        "awaits": userscript("awaits", "await null; const GM = 1;" + mark("awaits") + "return; // end"),
        "elsewhere": userscript("elsewhere", mark("elsewhere"), match="http://127.0.0.1/b*"),
        "nowhere": userscript("nowhere", mark("nowhere"), match=None),
        "included": userscript("included", mark("included"), match=None, more=["@include http://*/a"]),
        "excluded": userscript("excluded", mark("excluded"), more=["@exclude */a"]),
        "top": userscript("top", mark("top"), more=["@noframes"]),
        "page": userscript(
            "page", mark("page", "[window.pageValue, GM_info.script.name, typeof CAT]"), grants=["none"]
        ),
        "early": userscript("early", mark("early", "!document.body"), more=["@run-at document-start"]),
        "broken": userscript("broken", "this is not JavaScript"),
    }
    for name, code in scripts.items():
        home.add_script(name, code)
    page = launch(f"{provider.origin}/a").first.page
    everywhere = {"awaits": "ran", "early": "true"}
    in_top = {**everywhere, "included": "ran", "top": "ran", "page": "seen,page,undefined"}
    eventually(lambda: page.evaluate(MARKS) == in_top)
    in_frame = {**everywhere, "excluded": "ran", "page": ",page,undefined"}
    eventually(lambda: page.frames[-1].evaluate(MARKS) == in_frame)


def test_the_api_works_on_a_page_with_a_strict_policy(tab, provider):
    provider.pages["/strict"] = html("<p>Strict", **{"content-security-policy": "default-src 'none'"})
    tab.page.goto(f"{provider.origin}/strict")
    assert tab.run('return (await (await create()).chat("hi")).content') == "ok"


def test_a_running_browser_follows_the_command_line(home, launch, provider):
    add_driver(home)
    tab = launch().first
    assert "catagent model add" in tab.run("return failure(create())")["message"]
    home.add_model("late", provider.url)
    home.add_model("other", provider.url)
    assert tab.run('globalThis.conv = await create(); return (await conv.chat("hi")).content') == "ok"
    home.run("model", "remove", "late")
    assert tab.run('return failure(conv.chat("private"))')["errorCode"] == "not_found"
    assert len(provider.requests) == 1

    home.run("script", "disable", "main")
    assert tab.run("return failure(conv.getMessages())")["errorCode"] == "permission_denied"
    for version in ("one", "two"):
        home.add_script("live", userscript("live", mark("live", f"'{version}'")))
        tab.reload_until(f"JSON.stringify({MARKS}) === JSON.stringify({{ live: '{version}' }})")
    home.run("script", "remove", "live")
    home.run("script", "enable", "main")
    tab.reload_until(f"Object.keys({MARKS}).join() === 'main'")


def test_the_examples_show_their_results_as_text(home, launch, provider):
    home.add_model("m", provider.url)
    for example in (ROOT / "examples").glob("*.user.js"):
        home.run("script", "add", example)
    provider.pages["/article"] = html((ROOT / "examples" / "sample.html").read_text().split("<script>")[0])
    page = launch(f"{provider.origin}/article").first.page

    summary = page.locator("catagent-summary div")
    page.get_by_role("button", name="Summarise").dispatch_event("click")
    assert summary.is_hidden()
    provider.will(text("<b>Bees</b>", " dance."), failure(401))
    page.get_by_role("button", name="Summarise").click()
    eventually(lambda: summary.text_content() == "<b>Bees</b> dance.")
    assert "honey bee" in provider.requests[0].said[0][1]
    page.get_by_role("button", name="Summarise").click()
    eventually(lambda: "Check the API key" in summary.text_content())

    provider.will(calls(("get_context", "{}"), say="Let me see."), text("Bees ", "dance."))
    page.locator("[lang=fr]").click(click_count=3, position={"x": 5, "y": 5})
    page.get_by_role("button", name="Translate into").click()
    eventually(lambda: page.locator("catagent-translation div").text_content() == "Bees dance.")
    asked, _, context = provider.requests[-1].said
    assert asked[1].startswith("Les abeilles")
    assert "catagent sample page" in context[1]


def test_the_manuals_full_example_runs_unchanged(home, launch, provider):
    manual = SHARED / "spec" / "required" / "conversation-api.nl.txt"
    if not manual.exists():
        pytest.skip("ScriptCat's manual is not beside this checkout")
    code = "// ==UserScript==" + manual.read_text("utf-8").rpartition("// ==UserScript==")[2]
    home.add_model("m", provider.url)
    home.add_script("manual", code + "\nfunction updateTranslationUI(text) { document.title = text; }")
    provider.pages["/selected"] = html(
        "<p>Goedemorgen</p><script>getSelection().selectAllChildren(document.body)</script>"
    )
    provider.will(calls(("get_selection", "")), text("早上", "好"))
    page = launch(f"{provider.origin}/selected").first.page
    eventually(lambda: page.title() == "早上好")
    assert "Goedemorgen" in provider.requests[1].said[-1][1]
