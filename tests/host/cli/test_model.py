import pytest

from catagent.errors import HostError
from catagent.providers.config import read_config
from support.home import closed_port_url

FORM = {"id": "m", "provider": "openai", "model": "name"}


def test_the_default_is_the_chosen_model_or_else_the_oldest(home, provider):
    def ids():
        return [(model["id"], model["default"]) for model in home.json("model", "list")]

    home.add_model("a", provider.url)
    home.add_model("b", provider.url, "--context-window", "9000")
    assert ids() == [("a", True), ("b", False)]
    home.add_model("c", provider.url, "--default")
    assert ids()[0] == ("c", True)
    home.run("model", "default", "b")
    assert home.json("model", "list")[0]["contextWindow"] == 9000
    assert "b (default)" in home.run("model", "list").stdout
    home.run("model", "remove", "b")
    assert ids() == [("a", True), ("c", False)]
    assert "Models set up: a, c" in home.run("model", "remove", "", ok=False).stderr


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"url": "localhost:11434"}, "address must be an http"),
        ({"url": "http://me:hunter2@h/"}, "user name, password or key"),
        ({"url": "http://h/v1?key=hunter2"}, "user name, password or key"),
        ({"header": ["hunter2"]}, "Name: value"),
        ({"header": ["A: hunter2\r\nB: 1"]}, "line break"),
        ({"max_tokens": "many"}, "must be a whole number"),
        ({"price": "cheap"}, "like 0.25/2"),
        ({"can": ["fly"]}, "vision"),
        ({"body": "[1]"}, "must be a JSON object"),
        ({"provider": "nobody"}, "must be one of openai"),
        ({"id": "two words"}, "id must be"),
        ({"key": "hunter2\nX-Other: 1"}, "line break"),
        ({"key": "\n"}, "key is empty"),
        ({"key_env": "sk-hunter2"}, "not its value"),
        ({"key": "hunter2", "no_key": True}, "Choose only one"),
        ({"context_window": 0}, "greater than 0"),
    ],
)
def test_a_wrong_setting_is_named_and_no_secret_is_quoted(fields, cause):
    with pytest.raises(HostError, match=cause) as caught:
        read_config({**FORM, **fields})
    assert "hunter2" not in caught.value.message


def test_a_key_is_kept_for_the_same_server_and_deleted_with_its_model(home, keyring, provider):
    home.add_model("m", provider.url, "--key-stdin", stdin="\ufeffone\n")
    home.add_model("m", f"{provider.origin}/v2")
    assert "another server" in home.add_model("m", closed_port_url(), ok=False).stderr
    home.run("chat", "hi")
    assert (provider.requests[0].path, provider.requests[0].headers["authorization"]) == (
        "/v2/chat/completions",
        "Bearer one",
    )
    home.add_model("m", provider.url, "--key-stdin", stdin="two")
    assert keyring.secrets() == ["two"]
    home.add_model("m", provider.url, "--no-key")
    home.add_model("n", provider.url, "--key-stdin", stdin="three")
    home.run("model", "remove", "n")
    assert keyring.secrets() == []


def test_a_locked_keyring_is_not_reported_as_a_missing_key(home, keyring, provider):
    home.add_model("m", provider.url, "--key-stdin", stdin="one")
    keyring.lock()
    error = home.json("chat", "hi", ok=False)
    assert (error["errorCode"], provider.requests) == ("keyring_unavailable", [])
    assert "locked" in error["message"]


@pytest.mark.parametrize("backend", [None, "keyring.backends.null.Keyring"])
def test_without_a_keyring_no_key_is_saved_and_the_remedy_works(home, provider, backend):
    home.env |= {"PYTHON_KEYRING_BACKEND": backend} if backend else {}
    assert "--key-env" in home.add_model("m", provider.url, "--key-stdin", stdin="hunter2", ok=False).stderr
    assert home.json("model", "list") == []
    home.add_model("m", provider.url, "--key-env", "MY_KEY")
    assert home.json("chat", "hi", ok=False)["errorCode"] == "auth"
    home.env["MY_KEY"] = "hunter2 "
    home.run("chat", "hi")
    assert provider.requests[0].headers["authorization"] == "Bearer hunter2"
    assert home.files_holding("hunter2") == []
