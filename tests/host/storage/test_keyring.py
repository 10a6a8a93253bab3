"""Settings with secrets, while the keyring is locked or missing."""

import pytest

from support.home import ROOT, closed_port_url
from support.host import CallError
from support.keyring import gnome_keyring

NO_KEYRING = {"PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring"}


def settings(page):
    return [
        page.call(name) for name in ("models.describe", "mcp.describe", "skills.describe", "setup.search")
    ]


def test_without_a_keyring_saves_change_nothing_and_removals_are_finished_later(home, keyring, start_host):
    home.run("skill", "add", ROOT / "examples" / "skills" / "github-issues")
    page = start_host().open("", "page")
    model = {"id": "m", "provider": "openai", "url": closed_port_url(), "model": "x", "key": "one"}
    page.call("models.save", fields=model, new=True)
    page.call("mcp.paste", text='{"s": {"command": "x", "env": {"A": "two"}, "disabled": true}}')
    page.call("skills.configure", name="github-issues", changes={"TOKEN": "three"})
    page.call("setup.chooseSearch", engine="brave", key="four")
    before, stored_secrets = settings(page), sorted(keyring.secrets())
    server_id = before[1][0]["id"]

    working = home.env
    home.env = working | NO_KEYRING
    page = start_host().open("", "page")
    for method, params in {
        "models.save": {"fields": {"id": "m", "key": "new", "price": "1/2"}},
        "mcp.save": {"id": server_id, "name": "t", "secrets": "B=new"},
        "skills.configure": {"name": "github-issues", "changes": {"TOKEN": "new"}},
        "setup.chooseSearch": {"key": "new"},
    }.items():
        with pytest.raises(CallError, match="No OS keyring") as caught:
            page.call(method, **params)
        assert "--" not in caught.value.message
    assert settings(page) == before

    assert "will be deleted when" in home.run("model", "remove", "m").stderr
    page.call("mcp.remove", id=server_id)
    page.call("skills.configure", name="github-issues", changes={"TOKEN": None})
    home.run("search", "baidu", "--yes")
    assert sorted(keyring.secrets()) == stored_secrets

    home.env = working
    assert start_host().open("", "page").call("setup.keyring")["ok"]
    assert keyring.secrets() == []


def test_a_locked_keyring_does_not_stop_a_removal(home, keyring, provider):
    home.add_model("m", provider.url, "--key-stdin", stdin="one")
    keyring.lock()
    assert "will be deleted when" in home.run("model", "remove", "m").stderr
    assert home.json("model", "list") == []


def test_a_keyring_that_starts_after_the_host_is_noticed(home, start_host):
    address = home.env["DBUS_SESSION_BUS_ADDRESS"].removeprefix("unix:path=")
    page = start_host().open("", "page")
    assert not page.call("setup.keyring")["ok"]
    with gnome_keyring(home):
        socket = home.env["DBUS_SESSION_BUS_ADDRESS"].removeprefix("unix:path=").partition(",")[0]
        (home.folder / address).symlink_to(socket)
        assert page.call("setup.keyring")["ok"]
