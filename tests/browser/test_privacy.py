"""What must not leave the browser: secret fields, and requests to sites without consent."""

import json

import pytest

from support.browser import asked
from support.home import eventually, userscript
from support.provider import Provider, calls, use
from support.skills import install_code, serve

HTML = "text/html"
pytestmark = pytest.mark.firefox


@pytest.fixture
def elsewhere():
    """A server on another site, which no script matches."""
    server = Provider()
    server.origin = server.origin.replace("127.0.0.1", "localhost")
    yield server
    server.close()


@pytest.fixture
def browser(shared_browser, provider):
    shared_browser.first.page.goto(provider.origin)
    return shared_browser


def paths(server):
    return [visit.path for visit in server.visits]


def test_secret_fields_are_never_read(tab, provider):
    form = """<form><input name=city value=Paris><input type=password value=77001>
        <input autocomplete="billing cc-number" value=77002><input name=cardCvc value=77003>
        <label>Verification code <input value=77004></label><input name=x value="4242 4242 4242 4242">
        <textarea autocomplete=one-time-code>77005</textarea><input autocomplete=current-password value=77006></form>"""
    url = serve(provider, "/pay", form, HTML)
    tab_id, *read = tab.run(f"""const at = globalThis.at = {{ tabId: (await dom.navigate("{url}")).tabId }};
        await dom.startMonitor(at.tabId);
        await dom.executeScript("document.body.append(document.forms[0].cloneNode(true))", at);
        return [at.tabId, await dom.stopMonitor(at.tabId), await dom.readPage(at), await dom.waitFor("form", at)]""")
    pictures = tab.run("""const shot = async (selector, value) => {
          await dom.executeScript(`document.querySelector("${selector}").value = "${value}"`, at);
          return (await dom.screenshot({ ...at, selector: "form" })).dataUrl;
        };
        return [await shot("[name=cardCvc]", 111), await shot("[name=cardCvc]", 888), await shot("[name=city]", "Rome")]""")
    assert pictures[0] == pictures[1] != pictures[2]
    provider.will(calls(use("get_tab_content", tab_id=tab_id), use("close_tab", tab_id=tab_id)))
    view = tab.run('return (await create()).chat("Go")')["toolCalls"][0]["result"]
    everything = json.dumps(read) + view
    assert ("7700" in everything, "4242 " in everything) == (False, False)
    assert ("Paris" in view, "Paris" in read[1]["html"], view.count("(hidden)")) == (True, True, 14)


def test_a_redirect_to_a_site_without_consent_sends_it_nothing(browser, provider, elsewhere):
    target = f"{elsewhere.origin}/in"
    moved = serve(provider, "/moved", "", status=302, location=target)
    refresh = serve(provider, "/refresh", f'<meta http-equiv=refresh content="0;url={target}">', HTML)
    script = serve(provider, "/script", f'<script>location = "{target}"</script>', HTML)
    for url in (moved, refresh, script):
        said, outcome = asked(browser, f'dom.navigate("{url}")', "Not now", script="other")
        assert (elsewhere.origin in said, outcome) == (True, "permission_denied")
    asked(browser, f'dom.navigate("{moved}", {{ waitUntil: false }})', "Not now", script="other")
    assert paths(elsewhere) == []


def test_a_sign_in_goes_on_after_a_yes(browser, provider, elsewhere):
    done = serve(provider, "/done", "<title>Signed in</title>", HTML)
    sign_in = serve(elsewhere, "/sso", "", status=303, location=done)
    form = f"<form method=post action={sign_in}><input name=token value=1></form><script>document.forms[0].submit()</script>"
    for start in (
        serve(provider, "/get", "", status=302, location=sign_in),
        serve(provider, "/post", form, HTML),
    ):
        code = f'dom.navigate("{start}").then(({{ title }}) => title)'
        assert asked(browser, code, "Allow once", script="other")[1] == "Signed in"
    assert [(visit.method, visit.raw) for visit in elsewhere.visits] == [("GET", b""), ("POST", b"token=1")]


def test_the_user_can_leave_a_tab_that_is_waiting_for_an_answer(browser, provider, elsewhere):
    moved = serve(provider, "/moved", "", status=302, location=f"{elsewhere.origin}/in")
    tab = browser.open(f"{provider.origin}/mine")
    find = '(await dom.listTabs()).find(({ url }) => url.endsWith("/mine"))'
    tab.run(f'failure(dom.navigate("{moved}", {find}))', "other")
    browser.dialog()
    browser.type_address(tab.page, f"{elsewhere.origin}/typed")
    eventually(lambda: not browser.dialogs() and paths(elsewhere) == ["/typed"])
    tab.page.close()


def test_a_skill_scripts_tabs_and_downloads_are_held_too(browser, no_skills, tab, provider, elsewhere):
    target = serve(elsewhere, "/file.txt", "x" * 3_000_000)
    moved = serve(provider, "/moved", "", status=302, location=target)
    opening = [f'GM_openInTab("{moved}")', "@grant GM_openInTab"]
    saving = [f'await GM.download("{moved}"); return "saved"', "@grant GM_download"]
    tab.run(f"await {install_code('s', open=opening, save=saving)}")
    for name in ("open", "save"):
        said, _ = asked(browser, f'skills.call("s", "{name}")', "Allow once", "Not now", script="other")
        assert elsewhere.origin in said
    assert paths(elsewhere) == []
    assert tab.run('return skills.call("s", "save")') == "saved"


def test_same_site_cookies_stay_behind_after_a_cross_site_redirect(browser, provider, elsewhere):
    other = browser.open(elsewhere.origin).page
    other.evaluate(
        "['Strict', 'Lax'].map((kind) => document.cookie = `${kind}=1; SameSite=${kind}; path=/in`)"
    )
    other.close()
    target = f"{elsewhere.origin}/in"
    serve(elsewhere, "/in", "")

    def sent(url, method="GET"):
        browser.first.run(f'await GM.xmlHttpRequest({{ url: "{url}", method: "{method}" }})', "gm")
        return sorted(
            elsewhere.visits[-1].headers.get("cookie", "").replace("=1", "").replace(";", "").split()
        )

    across = serve(provider, "/across", "", status=307, location=target)
    assert sent(serve(elsewhere, "/within", "", status=307, location=target)) == ["Lax", "Strict"]
    assert sent(across) == ["Lax"]
    assert sent(serve(elsewhere, "/round", "", status=307, location=across)) == ["Lax"]
    assert sent(across, "POST") == []


def test_only_the_user_can_make_the_host_fetch_a_script_from_a_private_address(browser, provider):
    own, followed = (
        serve(provider, f"/{name}.user.js", userscript(name, "")) for name in ("own", "followed")
    )
    page = browser.open(
        serve(provider, "/links", f"<a href={own}>1</a> <a id=real href={followed}>2</a>", HTML)
    ).page
    page.evaluate("void setTimeout(() => document.links[0].click())")
    eventually(lambda: "/own.user.js" in paths(provider))
    second = browser.open(f"{provider.origin}/links").page
    second.click("#real")
    assert "Install “followed”?" in browser.answer("Cancel")
    browser.first.run("await new Promise((resolve) => setTimeout(resolve, 1200))")  # The wait for a click.
    by_host = [visit.path for visit in provider.visits if "catagent" in visit.headers["user-agent"]]
    assert (by_host, browser.dialogs()) == (["/followed.user.js"], [])
    page.close()
    second.close()
