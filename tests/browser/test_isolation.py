"""Each script has its own world, identity and data."""

import re

import pytest

from catagent.api.methods import METHODS
from catagent.api.options.methods import METHODS as OPTIONS_METHODS
from support.home import eventually, userscript


def own_token(browser, name):
    codes = browser.worker().evaluate(
        "async () => (await chrome.userScripts.getScripts()).map((s) => s.js.at(-1).code)"
    )
    return next(re.search(r'"token":"(.+?)"', code)[1] for code in codes if f"@name {name}\n" in code)


def raw_call(tab, script, token, packet):
    """Talk to the background as a script would that ignores our runtime. Returns the first answer's body."""
    code = f"""return new Promise((resolve) => {{
        const port = chrome.runtime.connect({{ name: "{token}" }});
        port.onMessage.addListener((answer) => resolve(answer.errorCode ? answer : JSON.parse(answer[0].body)));
        port.postMessage([{packet}]);
    }})"""
    return tab.run(code, script)


def test_a_script_sees_only_its_own_conversations(tab, provider):
    tab.run('await (await create({ id: "same" })).chat("private")')
    seen = tab.run(
        """const before = await get("same");
        const conv = await create({ id: "same" });
        const messages = await conv.getMessages();
        await conv.chat("other");
        await conv.clear();
        return [before, messages]""",
        "other",
    )
    assert seen == [None, []]
    assert provider.requests[1].said == [("user", "other")]
    assert tab.run('return (await (await get("same")).getMessages()).length') == 2


def test_neither_the_page_nor_another_script_sees_a_scripts_globals(tab):
    tab.run("globalThis.secret = 1")
    assert tab.run("return typeof secret", "other") == "undefined"
    probe = "[typeof secret, typeof CAT, typeof catagent, typeof GM_info, typeof chrome?.runtime?.connect]"
    assert tab.page.evaluate(probe) == ["undefined"] * 5


@pytest.mark.parametrize("method", ["conversation.create", "model.list", "opfs.list", "skills.list"])
def test_without_the_grant_the_namespace_is_undefined_and_the_host_refuses(tab, shared_browser, method):
    namespace = method.partition(".")[0]
    assert tab.run(f"return typeof CAT.agent.{namespace}", "ungranted") == "undefined"
    packet = f'{{ kind: "call", id: 1, method: "{method}", body: "{{}}" }}'
    refusal = raw_call(tab, "ungranted", own_token(shared_browser, "ungranted"), packet)
    assert refusal["errorCode"] == "permission_denied"
    assert f"@grant CAT.agent.{namespace}" in refusal["message"]


def test_identity_comes_from_the_token_and_never_from_the_request(tab, shared_browser):
    tab.run('await create({ id: "wanted" })')
    main = shared_browser.home.json("script", "list")[0]["id"]
    claims = f'owner: "{main}", port: 1, open: {{ kind: "background" }}'
    call = f'{{ kind: "call", id: 1, method: "conversation.get", body: JSON.stringify({{ id: "wanted", {claims} }}), {claims} }}'
    token = own_token(shared_browser, "other")
    assert raw_call(tab, "other", token, call) is None
    assert raw_call(tab, "other", main, call)["errorCode"] == "permission_denied"
    listing = '{ kind: "call", id: 1, method: "scripts.watch", body: "{}" }'
    assert raw_call(tab, "other", token, listing)["errorCode"] == "permission_denied"


def test_every_method_is_closed_to_a_script_without_grants(tab, shared_browser):
    token = own_token(shared_browser, "ungranted")
    for method in METHODS | OPTIONS_METHODS:
        packet = f'{{ kind: "call", id: 1, method: "{method}", body: "{{}}" }}'
        assert raw_call(tab, "ungranted", token, packet)["errorCode"] == "permission_denied"
    assert raw_call(tab, "ungranted", "page", packet)["errorCode"] == "permission_denied"


def test_a_malformed_packet_is_answered_and_harms_nobody(tab, shared_browser):
    token = own_token(shared_browser, "other")
    assert (
        raw_call(tab, "other", token, '{ id: 1, kind: 7, body: "\\ud83d" }')["errorCode"]
        == "invalid_argument"
    )
    assert tab.run('return (await (await create()).chat("hi")).content') == "ok"


def test_scripts_past_the_browsers_limit_are_refused_and_never_share_a_world(home, launch, provider):
    names = [f"s{number}" for number in range(12)]
    for name in names:
        body = f"document.documentElement.dataset.{name} = typeof mark; globalThis.mark = 1"
        home.add_script(name, userscript(name, body))
    page = launch().first.page
    errors = []
    page.on("console", lambda message: errors.append(message.text))
    page.reload()
    eventually(lambda: page.wait_for_timeout(10) or sum("at most 10 scripts" in e for e in errors) >= 2)
    assert list(page.evaluate("({ ...document.documentElement.dataset })").values()) == ["undefined"] * 10
