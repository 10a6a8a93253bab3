"""The GM functions, in userscripts and in SkillScripts."""

import gzip
import json
import threading
from pathlib import Path

import pytest

from support.home import closed_port_url, eventually
from support.provider import HANG, Answer
from support.skills import install_code, serve

pytestmark = pytest.mark.firefox

XHR = """const xhr = (details) => new Promise((resolve) => {
    const events = [], on = (name) => (state) => { events.push(name); if (name === "loadend") resolve({ ...state, events }); };
    const names = ["load", "error", "timeout", "abort", "loadend"];
    globalThis.request = GM_xmlhttpRequest({ ...Object.fromEntries(names.map((name) => [`on${name}`, on(name)])), ...details });
});"""


def gm(tab, code):
    return tab.run(XHR + code, "gm")


def test_values_are_json_synchronous_and_there_at_the_start(tab):
    seen = gm(
        tab,
        """for (const key of GM_listValues()) GM_deleteValue(key);
        const mine = { list: [1, null, "é😀"] };
        GM_setValue("__proto__", mine); mine.list.pop(); GM_getValue("__proto__").list.pop();
        GM_setValue("null", null); GM_setValue("gone", 1); GM_setValue("gone", undefined);
        await GM.setValue(7, false);
        return [GM_getValue("__proto__"), GM_getValue("null", 1), GM_getValue("gone", "default"), await GM.getValue("7")]""",
    )
    assert seen == [{"list": [1, None, "é😀"]}, None, "default", False]
    tab.page.reload()
    assert gm(tab, "return GM_listValues().sort()") == ["7", "__proto__", "null"]
    assert tab.run("return [typeof GM_getValue, typeof GM.getValue]") == ["undefined"] * 2


@pytest.mark.parametrize("size", [1, 2_000_000])
def test_a_value_written_as_the_page_leaves_is_kept(tab, provider, size):
    for number in range(3):
        gm(
            tab,
            f"""document.documentElement.dataset.old = 1; addEventListener("pagehide", () => GM_setValue("last", {number}));
            setTimeout(() => {{ GM_setValue("big", "{number}".repeat({size})); location.reload(); }})""",
        )
        tab.page.wait_for_selector("html:not([data-old])")
        read = 'return [GM_getValue("last"), GM_getValue("big")?.[0], GM_getValue("big")?.length]'
        eventually(lambda read=read, number=number: gm(tab, read) == [number, str(number), size])
    gm(tab, 'await GM.deleteValue("big"); await GM.deleteValue("last")')


def test_listeners_hear_every_change_and_tabs_agree_in_the_end(tab, open_tab):
    other = open_tab()
    listen = 'globalThis.heard = []; globalThis.listener = GM_addValueChangeListener("k", (...change) => heard.push(change))'
    for each in (tab, other):
        gm(each, listen)
    gm(tab, 'GM_setValue("k", 1); GM_setValue("k", 1); GM_setValue("k", 2); await GM.deleteValue("k")')
    changes = [["k", None, 1], ["k", 1, 2], ["k", 2, None]]
    assert gm(tab, "return heard") == [[*change, False] for change in changes]
    eventually(lambda: len(gm(other, "return heard")) > 2)
    assert gm(other, "return heard") == [[*change, True] for change in changes]

    race = """globalThis.done = (async () => { for (let i = 0; i < 200; i++) await GM.setValue("k", Math.random()); })()"""
    for code in ("GM_removeValueChangeListener(listener)", race, "await done"):
        for each in (tab, other):
            gm(each, code)
    final = gm(open_tab(), 'return GM_getValue("k")')
    eventually(
        lambda: (
            [gm(each, 'return [GM_getValue("k"), heard.length]') for each in (tab, other)] == [[final, 3]] * 2
        )
    )


def test_a_value_past_the_limit_is_refused_and_the_old_one_stays(tab):
    code = 'GM_setValue("v", 1); return [(await failure(GM.setValue("v", "x".repeat(2 ** 24)))).message, GM_getValue("v")]'
    assert gm(tab, code) == ["The value is over the limit of 16 MiB.", 1]


def test_a_request_ignores_cors_and_reports_like_xhr(tab, provider):
    serve(
        provider,
        "/latin",
        gzip.compress("café".encode("latin-1")),
        "text/plain; charset=ISO-8859-1",
        404,
        content_encoding="gzip",
    )
    url = f"{provider.origin}/latin".replace("127.0.0.1", "localhost")
    states, seen = gm(
        tab,
        f"""const states = [];
        const seen = await xhr({{ url: "{url}", context: 5, headers: {{ Referer: "https://elsewhere.example/" }},
            onreadystatechange: ({{ readyState }}) => states.push(readyState) }});
        return [[...new Set(states)], seen]""",
    )
    assert states == [1, 2, 3, 4]
    expected = {
        "status": 404,
        "statusText": "Not Found",
        "responseText": "café",
        "response": "café",
        "context": 5,
    }
    assert seen.items() >= {**expected, "finalUrl": url, "events": ["load", "loadend"]}.items()
    assert "content-type: text/plain; charset=ISO-8859-1\r\n" in seen["responseHeaders"]
    sent = provider.visits[-1].headers
    assert (sent["referer"], sent["user-agent"]) == (
        "https://elsewhere.example/",
        tab.page.evaluate("navigator.userAgent"),
    )


def test_bodies_and_response_types(tab, provider):
    serve(provider, "/json", '{"a": "<b>é</b>"}', "application/json")
    seen = gm(
        tab,
        """const form = new FormData(); form.set("f", new Blob(["file"]), "f.txt");
        const as = async (responseType, data) => (await GM.xmlHttpRequest({ url: "/json", method: "post", responseType, data })).response;
        const blob = await as("blob", new Uint8Array([0, 255]));
        return [await as("json", "é"), blob.type, blob.size, (await as("arraybuffer", new URLSearchParams({ a: 1 }))).byteLength,
            (await as("document", form)).querySelector("b").textContent]""",
    )
    assert seen == [{"a": "<b>é</b>"}, "application/json", 18, 18, "é"]
    binary, text, query, form = provider.visits[-4:]
    assert [binary.raw, text.raw, query.raw] == [b"\0\xff", "é".encode(), b"a=1"]
    assert form.headers["content-type"].partition("boundary=")[2].encode() in form.raw


def test_an_answer_can_be_read_while_it_arrives(tab, provider):
    def first(details):
        provider.pages["/events"] = Answer([b"first", rest := threading.Event(), b"second"])
        seen = gm(
            tab,
            f'return new Promise((resolve) => xhr({{ url: "/events", {details} }}).then(({{ errorCode }}) => resolve(errorCode)))',
        )
        rest.set()
        return seen

    assert first("onprogress: ({ responseText }) => resolve(responseText)") == "first"
    read = (
        "async ({ response }) => resolve(new TextDecoder().decode((await response.getReader().read()).value))"
    )
    expected = "unsupported_browser" if "Firefox" in tab.page.evaluate("navigator.userAgent") else "first"
    assert first(f'responseType: "stream", onloadstart: {read}') == expected


def test_cookies_are_the_browsers_unless_anonymous(tab, provider):
    serve(
        provider,
        "/in",
        "",
        status=302,
        location="/after",
        set_cookie="gm=1; Path=/after; HttpOnly; Priority=High",
    )
    serve(provider, "/out", "", set_cookie="gm=; Path=/after; Expires=Thu, 01 Jan 1970 00:00:00 GMT")

    def cookies(details):
        gm(tab, f"await xhr({details})")
        return "gm=1" in provider.visits[-1].headers.get("cookie", "")

    assert not cookies('{ url: "/in", anonymous: true }')
    assert cookies('{ url: "/in" }')
    assert not cookies('{ url: "/after", anonymous: true }')
    assert tab.page.evaluate("fetch('/after').then(() => true)")
    assert "gm=1" in provider.visits[-1].headers["cookie"]
    assert not cookies('{ url: "/out" }')
    assert not cookies('{ url: "/after" }')


def test_credentials_do_not_follow_a_redirect_to_another_origin(tab, provider):
    serve(
        provider,
        "/away",
        "",
        status=302,
        location=provider.origin.replace("127.0.0.1", "localhost") + "/there",
    )
    gm(
        tab,
        'await xhr({ url: "/away", method: "POST", data: "x", headers: { Authorization: "secret" }, cookie: "a=b" })',
    )
    first, second = provider.visits[-2:]
    assert (first.headers["authorization"], "a=b" in first.headers["cookie"]) == ("secret", True)
    assert (second.method, second.raw, {"authorization", "cookie"} & set(second.headers)) == (
        "GET",
        b"",
        set(),
    )


def test_a_request_that_fails_says_how(tab, provider):
    provider.pages["/slow"] = Answer([HANG])
    serve(provider, "/round", "", status=302, location="/round")
    assert gm(tab, 'return xhr({ url: "/slow", timeout: 300 })')["events"] == ["timeout", "loadend"]
    assert gm(
        tab, 'return xhr({ url: "/slow", onreadystatechange: (s) => s.readyState === 2 && request.abort() })'
    )["events"] == ["abort", "loadend"]
    for details, cause in [
        (f'url: "{closed_port_url()}"', "127.0.0.1 failed"),
        ('url: "/round"', "redirected more than 20"),
        ('url: "file:///etc/hostname"', "not an http"),
        ('url: "/", headers: { a: "b\\r\\nc: d" }', "headers"),
    ]:
        assert cause in gm(tab, f"return failure(GM.xmlHttpRequest({{ {details} }}))")["message"]


def test_a_style_applies_under_a_strict_policy(tab, provider):
    tab.page.goto(
        serve(provider, "/strict", "<p>Text", "text/html", content_security_policy="default-src 'none'")
    )
    code = 'return [GM_addStyle("p { color: rgb(1, 2, 3) }").tagName, getComputedStyle(document.querySelector("p")).color]'
    assert gm(tab, code) == ["STYLE", "rgb(1, 2, 3)"]


def test_the_clipboard(tab, shared_browser):
    shared_browser.context.grant_permissions(["clipboard-read"])
    gm(tab, 'await GM.setClipboard("<b>plain</b>")')
    assert tab.page.evaluate("navigator.clipboard.readText()") == "<b>plain</b>"
    gm(tab, 'await new Promise((done) => GM_setClipboard("<b>rich</b>", "html", done))')
    assert "text/html" in tab.page.evaluate("navigator.clipboard.read().then(([item]) => item.types)")


@pytest.mark.chromium_only
def test_a_notification_tells_of_its_click_and_its_end(tab, shared_browser):
    worker = shared_browser.worker()
    gm(
        tab,
        'globalThis.heard = []; GM_notification({ text: "Hi", image: "/none.png", onclick: () => heard.push("click"), ondone: () => heard.push("done") })',
    )
    (shown,) = eventually(lambda: worker.evaluate("chrome.notifications.getAll()"))
    worker.evaluate("(id) => chrome.notifications.onClicked.dispatch(id)", shown)
    eventually(lambda: gm(tab, "return heard") == ["click", "done"])
    assert gm(tab, 'return GM.notification({ text: "Brief", timeout: 50 })') is False


def test_downloads(tab, shared_browser, provider):
    serve(provider, "/file", "from the server")
    serve(provider, "/missing", "", status=404)
    gm(tab, 'await GM.download({ url: "/file", name: "a.txt", headers: { "x-mine": "1" } })')
    assert provider.visits[-1].headers["x-mine"] == "1"
    gm(tab, 'await GM.download(URL.createObjectURL(new Blob(["from a blob"])), "b.txt")')
    files = shared_browser.worker().evaluate("chrome.downloads.search({ orderBy: ['startTime'] })")[-2:]
    assert [Path(file["filename"]).read_text() for file in files] == ["from the server", "from a blob"]
    for arguments in ('"/missing", "c.txt"', '"/file", "../d.txt"', '"file:///etc/hostname", "e.txt"'):
        assert gm(tab, f"return failure(GM.download({arguments}))")["isError"]


@pytest.mark.chromium_only
def test_a_tab_that_a_script_opened(tab, shared_browser, provider):
    with shared_browser.context.expect_page() as opened:
        gm(tab, 'globalThis.handle = GM_openInTab("/opened", { active: true })')
    opened.value.wait_for_url(f"{provider.origin}/opened")
    assert gm(
        tab,
        "const was = handle.closed; await new Promise((go) => { handle.onclose = go; handle.close(); }); return [was, handle.closed]",
    ) == [False, True]


@pytest.mark.usefixtures("no_skills")
def test_a_skill_script_has_the_functions_and_its_own_values_for_each_owner(tab, provider):
    url = serve(provider, "/weather", json.dumps({"sky": "clear"}))
    count = [
        'GM_setValue("n", GM_getValue("n", 0) + 1); return GM.getValue("n")',
        "@grant GM.getValue",
        "@grant GM_setValue",
    ]
    ask = [
        f'return new Promise((onload) => GM_xmlhttpRequest({{ url: "{url}", responseType: "json", onload }})).then((r) => r.response)',
        "@grant GM_xmlhttpRequest",
    ]
    desk = [
        'await GM.setClipboard("x"); return GM.notification({ text: "x", timeout: 10 })',
        "@grant GM_setClipboard",
        "@grant GM_notification",
    ]
    tab.run(
        f"await {install_code('a', count=count, ask=ask, desk=desk)}; await {install_code('b', count=count)}"
    )
    turns = [("a", "main"), ("a", "main"), ("b", "main"), ("a", "other"), ("a", "main")]
    assert [tab.run(f'return skills.call("{skill}", "count")', owner) for skill, owner in turns] == [
        1,
        2,
        1,
        1,
        3,
    ]
    assert tab.run('return [await skills.call("a", "ask"), await skills.call("a", "desk")]') == [
        {"sky": "clear"},
        False,
    ]
    assert gm(tab, 'return GM_getValue("n")') is None
