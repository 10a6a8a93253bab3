"""Editing models and the search engine, with the options page's methods and on the command line."""

import pytest

from support.home import closed_port_url
from support.host import CallError
from support.provider import failure, json_page


@pytest.fixture
def page(start_host):
    return start_host().open("", "page")


def save(page, *, new=False, accepted=(), shown=None, **fields):
    return page.call("models.save", fields={"id": "m", **fields}, new=new, accepted=accepted, shown=shown)


def add(page, url, **fields):
    save(page, new=True, provider="openai", url=url, model="x", **fields)


def described(page):
    (model,) = page.call("models.describe")["models"]
    return model


def losses_of(edit):
    with pytest.raises(CallError, match="needs your confirmation") as caught:
        edit()
    return caught.value.args[0]["losses"]


def test_an_edit_changes_only_its_fields_even_while_the_server_is_down(keyring, page, provider):
    entry = {"id": "x", "context_length": 9000, "pricing": {"prompt": "0.000001", "completion": "0.000002"}}
    provider.pages["/v1/models"] = json_page({"data": [entry]})
    add(page, provider.url, key="first-key", header=["A: 1"], can=["vision"], body='{"a": 1}')
    before = described(page)
    provider.pages["/v1/models"] = failure(500)
    assert "Could not ask" in save(page, key="second-key", header=["B: 2"])[0]
    save(page, max_tokens="50")
    assert described(page) == before | {"maxTokens": 50, "headers": ["a", "b"]}
    assert (before["contextWindow"], before["prices"]) == (9000, [{"input": 1, "output": 2}])

    save(page, remove_header=["a"], max_tokens="", detect=["vision"])
    page.call("models.test", id="m")
    sent = provider.requests[0].headers
    assert (sent["authorization"], sent["b"], "a" in sent) == ("Bearer second-key", "2", False)
    assert (described(page)["maxTokens"], described(page)["chosen"]) == (None, {})
    assert "first-key" not in keyring.secrets()


@pytest.mark.parametrize("change", ["address", "provider"])
def test_changing_the_server_deletes_secrets_only_after_confirmation(keyring, page, provider, change):
    add(page, provider.url, key="old-key", header=["A: old-header"])
    fields = {"url": closed_port_url()} if change == "address" else {"provider": "groq", "url": provider.url}
    before = described(page)
    (loss,) = losses_of(lambda: save(page, **fields))
    assert ("API key" in loss, "headers" in loss, described(page)) == (True, True, before)
    provider.visits.clear()
    save(page, **fields, accepted=[loss])
    assert (described(page)["key"], keyring.secrets(), "old-" in str(provider.visits)) == ("none", [], False)


def test_a_new_provider_does_not_inherit_the_old_address(page, provider):
    add(page, provider.url)
    (loss,) = losses_of(lambda: save(page, provider="anthropic", key="new-key"))
    assert (provider.url in loss, "new-key" in str(provider.visits)) == (True, False)
    with pytest.raises(CallError, match="address of your resource"):
        save(page, provider="azure")


def test_a_stale_form_restores_nothing_and_sends_no_key_elsewhere(page, provider):
    add(page, provider.url)
    with pytest.raises(CallError, match="changed somewhere else"):
        save(page, key="a-key", shown=["openai", closed_port_url()])
    page.call("models.remove", id="m")
    with pytest.raises(CallError, match="not found"):
        save(page, provider="openai", url=provider.url, model="x")
    with pytest.raises(CallError, match="not found"):
        page.call("models.choose", id="m", role="default")


def test_has_answered_reflects_the_current_settings(home, page, provider):
    def answered_after(answer):
        provider.will(answer)
        with pytest.raises(CallError):
            page.call("models.test", id="m")
        return described(page)["answered"]

    add(page, provider.url)
    assert not described(page)["answered"]
    page.call("models.test", id="m")
    save(page, price="1/2")
    assert described(page)["answered"]
    assert not answered_after(failure(404))
    page.call("models.test", id="m")
    provider.will(failure(401))
    home.run("chat", "hi", ok=False)
    assert not described(page)["answered"]
    page.call("models.test", id="m")
    save(page, model="another")
    assert not described(page)["answered"]


def test_the_command_line_keeps_omitted_settings_and_asks_before_deleting(home, provider):
    home.add_model("m", provider.url, "--price", "1/2", "--key-env", "ONE")
    home.add_model("m", provider.url, "--key-env", "TWO")
    moving = ["model", "edit", "m", "--url", closed_port_url()]
    assert "$TWO" in home.run(*moving, stdin="n\n", ok=False).stderr
    (model,) = home.json("model", "list")
    assert (model["url"], model["key"], len(model["prices"])) == (provider.url, "$TWO", 1)
    home.run("model", "edit", "m", "--key-env", "", "--price", "")
    assert home.json("model", "list") == [
        model | {"key": "none", "prices": [], "chosen": {"context_window": 10**9}}
    ]
    assert "Examples" in home.run("model", "add").stdout


def test_a_search_key_is_never_sent_to_a_new_address(keyring, page, provider):
    page.call("setup.chooseSearch", engine="brave", url=provider.url, key="search-key")
    page.call("setup.chooseSearch", engine="brave")
    with pytest.raises(CallError, match="never sent to another address"):
        page.call("setup.chooseSearch", url=closed_port_url())
    losses = losses_of(lambda: page.call("setup.chooseSearch", engine="baidu"))
    assert (len(losses), keyring.secrets()) == (2, ["search-key"])
    page.call("setup.chooseSearch", engine="baidu", accepted=losses)
    assert page.call("setup.search") == {"engine": "baidu", "url": "", "hasKey": False}
    assert keyring.secrets() == []
