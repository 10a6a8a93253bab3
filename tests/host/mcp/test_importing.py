"""Importing the settings files of other programs, as they are saved."""

import json
import zipfile
from pathlib import Path

import pytest

from catagent.errors import HostError
from catagent.mcp.importing import read_settings
from support.changing_mcp_server import COMMAND, make_server, serving
from support.home import closed_port_url, userscript
from support.provider import calls, use

ENTRY = '"a": {"command": "npx", "args": ["http://x//y,]", /* why */ 1,], "env": {"ON": true, "OFF": null},},'
SECRET = "hunter2-from-the-shell"


@pytest.mark.parametrize(
    "text",
    [
        f'// Mine\r\n{{"mcpServers": {{{ENTRY}}},}} // End',
        f'{{"editor.fontSize": 12, "mcp": {{"inputs": [], "servers": {{{ENTRY}}}}}}}',
        f'{{"mcp.servers": {{{ENTRY}}}, "[python]": {{}}}}',
        f'{{"folders": [], "settings": {{"mcp": {{"servers": {{{ENTRY}}}}}}}}}',
        f'{{"mcp": {{{ENTRY}}}}}',
        f'{{"mcpServers": {{}}, "projects": {{"/p": {{"mcpServers": {{{ENTRY}}}}}}}}}',
        f'Run:\n```sh\nnpm i\n```\nThen add:\n```jsonc\n{{"servers": {{{ENTRY}}}}}\n```\nDone.',
        f"// Only the entry\n{ENTRY} // End",
    ],
)
def test_settings_are_read_as_they_are_saved(text):
    (form,) = read_settings(text).configs
    assert (form.name, form.args, form.env, form.problem) == ("a", ["http://x//y,]", "1"], {"ON": "true"}, "")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('/* One\ntwo */\n{"a":\n  {"command": "C:\\Users"}}', "line 4 .* each backslash twice"),
        ('{"editor.fontSize": 12, "[python]": {"tabSize": 4}}', "lists no servers"),
    ],
)
def test_an_unusable_file_is_refused_with_the_cause(text, cause):
    with pytest.raises(HostError, match=cause):
        read_settings(text)


def test_placeholders_are_resolved_or_named(monkeypatch):
    monkeypatch.setenv("WORD", SECRET)
    monkeypatch.setenv("EMPTY", "")
    arguments = ["${env:WORD}", "${NO_SUCH:-${WORD}}", "${EMPTY:-plain}", "--root=~/a", "${userHome}"]
    servers = {
        "set": {"command": "x", "args": arguments},
        "unset": {"command": "x", "env": {"A": "${NO_SUCH}", "B": "${input:key}"}},
        "url": {"url": "${NO_URL}"},
    }
    imported = read_settings(json.dumps(servers))
    resolved, unresolved = imported.configs
    assert resolved.args == ["${WORD}", "${WORD}", "plain", f"--root={Path.home()}/a", str(Path.home())]
    assert (resolved.variables, resolved.problem) == ({"${WORD}": SECRET}, "")
    assert "${NO_SUCH}, ${input:key}" in unresolved.problem
    assert "${NO_URL}" in imported.skipped[0]


def import_servers(home, servers, *more, **options):
    return home.run("mcp", "import", "-", *more, stdin=json.dumps({"mcpServers": servers}), **options)


def test_bad_entries_do_not_stop_the_others(home):
    servers = {
        "text": "npx",
        "empty": {},
        "needs keyring": {"command": "x", "env": {"A": "b"}},
        "good": {"command": "x", "disabled": True},
        "GOOD": {"command": "y"},
    }
    warnings = import_servers(home, servers).stderr
    assert [name for name in servers if f"skipped {name}: " not in warnings] == ["good"]
    assert [server["name"] for server in home.json("mcp", "list")] == ["good"]
    assert "empty: Give either" in import_servers(home, {"empty": {}}, ok=False).stderr


@pytest.mark.slow
def test_a_value_from_the_environment_is_kept_only_in_the_keyring(home, keyring, provider, start_host):
    inner, seen = make_server().streamable_http_app(), set()

    async def app(scope, receive, send):
        if scope["type"] == "http":
            seen.add((scope["query_string"].decode(), dict(scope["headers"])[b"x-word"].decode()))
        await inner(scope, receive, send)

    home.add_model("m", provider.url)
    with serving(app) as origin:
        servers = {
            "near": {"command": COMMAND[0], "args": [COMMAND[1], "${WORD}"]},
            "far": {"url": origin + "/mcp?k=${env:WORD}", "headers": {"X-Word": "is ${WORD}"}},
            "down": {"url": closed_port_url() + "/${WORD}"},
            "missing": {"command": "${WORD}"},
        }
        home.env["WORD"] = SECRET
        said = [import_servers(home, servers)]
        del home.env["WORD"]
        said += [home.run("mcp", "test", ok=False), home.run("mcp", "list", "--json")]
    assert seen == {(f"k={SECRET}", f"is {SECRET}")}

    port = start_host().open(home.add_script("s", userscript("s"), "--trust"))
    port.call("conversation.create", id="c")
    provider.will(calls(use("mcp_near_arguments")))
    port.chat("c", "Go")
    said += [home.run("mcp", "log", "near")]
    assert provider.requests[-1].said[-1] == ("tool", f"['${{WORD}}'] [{len(SECRET)}]")
    home.run("export", backup := home.folder / "backup.zip")
    with zipfile.ZipFile(backup) as archive:
        archive.extractall(home.folder / "unpacked")
    assert home.files_holding(SECRET) == []
    assert [done.args for done in said if SECRET in done.stdout + done.stderr] == []


@pytest.mark.slow
def test_secrets_follow_neither_a_new_url_nor_a_new_value_in_the_url(home, keyring):
    servers = {"s": {"url": "http://127.0.0.1:${PORT}/mcp", "disabled": True}}
    home.env["PORT"] = closed_port_url().split(":")[2].removesuffix("/v1")
    import_servers(home, servers)
    home.run("mcp", "edit", "s", "--header", "Key: typed")
    import_servers(home, servers)
    assert json.loads(" ".join(keyring.secrets())) == {"Key": "typed", "${PORT}": home.env["PORT"]}

    home.env["PORT"] = "1"
    assert "will lose its saved Key" in import_servers(home, servers, ok=False).stderr
    import_servers(home, servers, "--yes")
    assert keyring.secrets() == ['{"${PORT}":"1"}']

    edited = home.run("mcp", "edit", "s", "--url", closed_port_url() + "?${PORT}", "--yes")
    assert ("will lose its saved ${PORT}" in edited.stderr, keyring.secrets()) == (True, [])
    assert "No value is saved for ${PORT}" in home.run("mcp", "test", "s", ok=False).stderr
