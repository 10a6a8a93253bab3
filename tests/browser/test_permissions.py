"""What the user is asked, and what their answers do."""

import json
import threading

from support.browser import add_driver, asked
from support.home import ROOT, eventually
from support.provider import Answer, calls, json_page, text
from support.skills import entry, install_code, serve, skill_script, write_folder


def add_skill(home, body, *tags, more=""):
    files = {"SKILL.cat.md": entry("s", more), "scripts/go.js": skill_script("go", body, *tags)}
    home.run("skill", "add", write_folder(home.folder / "skill", files))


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


def test_site_consent_is_per_owner_origin_and_level_and_can_be_revoked(start, home, provider):
    body = "return (args.signedIn ? await GM.xmlHttpRequest(args) : (await fetch(args.url), await fetch(args.url))).status"
    add_skill(home, body, "@param url string", "@param signedIn boolean", "@grant GM_xmlhttpRequest")
    browser = start()
    browser.first.page.evaluate("document.cookie = 'session=1'")
    elsewhere = provider.origin.replace("127.0.0.1", "localhost")

    def call(path="/a", **more):
        return f'skills.call("s", "go", {json.dumps({"url": provider.origin + path, **more})})'

    said, outcome = asked(browser, call(), "Not now")
    assert f"send requests, without your cookies, to {provider.origin}" in said
    assert (outcome, [visit for visit in provider.visits if visit.path == "/a"]) == ("permission_denied", [])
    assert asked(browser, call(), "Allow once")[1] == 200
    assert asked(browser, f"Promise.all([{call()}, {call()}])", "Always allow")[1] == [200, 200]
    assert asked(browser, call())[1] == 200
    assert asked(browser, call(), "Always deny", script="other")[1] == "permission_denied"
    assert asked(browser, call(), script="other")[1] == "permission_denied"
    assert "act as you" in asked(browser, call(signedIn=True), "Always deny")[0]
    assert asked(browser, call())[1] == 200

    serve(provider, "/away", "", status=302, location=f"{elsewhere}/there")
    said, outcome = asked(browser, call("/away"), "Not now")
    assert (elsewhere in said, outcome) == (True, "permission_denied")
    assert len(home.json("permission", "list")) == 3
    home.run("permission", "revoke", "main", provider.origin, "--denied")
    assert asked(browser, call(signedIn=True), "Allow once")[1] == 200


def test_a_name_that_leads_to_a_private_address_is_asked_about_though_all_sites_are_allowed(
    start, home, provider
):
    # The system reads each of these as 127.0.0.1 without asking a name server.
    names = [provider.origin.replace("127.0.0.1", host) for host in ("0x7f.1", "0x7f000001")]
    urls = [
        serve(provider, f"/{i}", "", status=302, location=f"{name}/inside") for i, name in enumerate(names)
    ]
    add_skill(home, "return (await fetch(args.url)).status", "@param url string")
    browser = start()
    first, second = (f'skills.call("s", "go", {{ url: "{url}" }})' for url in urls)
    said, outcome = asked(browser, first, "Always allow", "Allow on all sites", "Not now")
    assert ("0x7f.1, which leads to your computer" in said, outcome) == (True, "permission_denied")
    assert asked(browser, second, "Not now")[1] == "permission_denied"
    assert "/inside" not in [visit.path for visit in provider.visits]
    assert asked(browser, first, "Allow once")[1] == 200


def test_the_same_question_is_asked_by_way_of_a_model_and_stops_the_clock(start, home, provider):
    add_skill(home, f'return (await fetch("{provider.origin}")).status', "@timeout 4")
    browser = start()
    provider.will(calls(("load_skill", '{"skill_name": "s"}'), ("go", "{}")))
    browser.first.run('globalThis.outcome = (await create({ skills: "auto" })).chat("Go")')
    browser.dialog().wait_for_timeout(4500)
    browser.answer("Allow once")
    assert browser.first.run("return outcome")["toolCalls"][1]["result"] == "200"


def test_a_host_outside_connect_is_asked_about_and_an_unanswered_question_denies(start, home, provider):
    home.env["CATAGENT_PROMPT_TIMEOUT"] = "8"
    browser = start(more=["@connect *"])
    elsewhere = provider.origin.replace("127.0.0.1", "localhost")
    serve(provider, "/away", "", status=302, location=elsewhere)
    request = 'GM.xmlHttpRequest({ url: "/away" }).then((r) => r.status)'
    browser.first.run(f"globalThis.outcome = failure({request})")
    browser.dialog().close()
    assert browser.first.run("return outcome")["errorCode"] == "permission_denied"
    assert asked(browser, request)[1] == "permission_denied"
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


def test_at_its_budget_even_a_trusted_script_needs_the_users_word(start, home):
    browser = start("--trust", "--budget", "20")
    chat = 'create().then((conv) => conv.chat("hi")).then((reply) => reply.content)'
    assert [asked(browser, chat)[1] for _ in range(2)] == ["ok", "ok"]
    said, outcome = asked(browser, chat, "Allow up to 40 today")
    assert ("used 30 tokens" in said, outcome) == (True, "ok")
    assert asked(browser, chat, "Stop it for today")[1] == "budget_exceeded"
    assert asked(browser, chat)[1] == "budget_exceeded"
    assert asked(browser, chat, script="other")[1] == "ok"
    home.run("script", "budget", "main", "none")
    assert asked(browser, chat)[1] == "ok"
    used = {
        row["name"]: (row["model"], row["inputTokens"], row["outputTokens"]) for row in home.json("usage")
    }
    assert used == {"main": ("m", 40, 20), "other": ("m", 10, 5)}


def test_turns_started_together_cannot_run_past_the_budget(start, provider):
    browser = start("--budget", "1000")
    provider.will(*[text("ok", tokens=(600, 0))] * 100)
    burst = """Promise.allSettled(Array.from({ length: 100 }, async () => (await create({ ephemeral: true })).chat("word ".repeat(480))))
        .then((all) => all.filter((each) => each.reason?.errorCode === "budget_exceeded").length)"""
    assert asked(browser, burst, "Stop it for today")[1] == 98
    assert len(provider.requests) == 2


def test_more_than_200_turns_wait_and_nested_ones_never_deadlock(tab, provider):
    go = threading.Event()
    provider.will(*[Answer([go, *calls(("inner", "{}")).steps])] * 200)
    tab.run("""const chat = async (options) => (await (await create({ ephemeral: true, ...options })).chat("hi")).content;
        globalThis.all = Promise.all(Array.from({ length: 210 }, () => chat({ tools: [tool("inner", () => chat())] })))""")
    eventually(lambda: len(provider.requests) == 200)
    assert tab.run('return (await (await create()).chat("hi")).content', "other") == "ok"
    assert len(provider.requests) == 201
    go.set()
    assert tab.run("return all") == ["ok"] * 210
