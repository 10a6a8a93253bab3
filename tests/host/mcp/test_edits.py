"""Editing and importing MCP servers."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from catagent.mcp.importing import project_folder, read_settings
from catagent.util.redaction import redact
from support import mcp_server
from support.home import closed_port_url
from support.host import CallError


@pytest.fixture
def page(keyring, start_host):
    """The options page, with the server "s" saved and switched off so that no edit starts it."""
    page = start_host().open("", "page")
    paste(page, command="npx", args=["one"], env={"TOKEN": "old-token", "B": "2"}, disabled=True)
    return page


def paste(page, accepted=(), **entry):
    page.call("mcp.paste", text=json.dumps({"s": entry}), accepted=accepted)


def described(page):
    (server,) = page.call("mcp.describe")
    return server


def saved(keyring):
    return json.loads(" ".join(keyring.secrets()) or "{}")


def sql(home, statement, *values):
    with closing(sqlite3.connect(home.data / "catagent.db")) as connection, connection:
        return connection.execute(statement, values).fetchall()


def remember_answers(home, server_id):
    for kind, subject in [
        ("mcp", server_id),
        ("mcp_tool", f"{server_id} a"),
        ("mcp_tool", f"{server_id}2 a"),
    ]:
        columns = "owner, kind, subject, allowed, level, text"
        sql(home, f"INSERT INTO answers ({columns}) VALUES ('o', ?, ?, 1, 0, '')", kind, subject)


def test_variables_are_edited_one_at_a_time(keyring, page):
    server_id = described(page)["id"]
    page.call("mcp.save", id=server_id, secrets="C=3\r\nB=4", name="renamed")
    assert saved(keyring) == {"TOKEN": "old-token", "B": "4", "C": "3"}
    page.call("mcp.save", id=server_id, forget=["B"])
    assert (saved(keyring), described(page)["command"]) == ({"TOKEN": "old-token", "C": "3"}, ["npx", "one"])


@pytest.mark.parametrize("change", [{"where": "npx two"}, {"cwd": "~"}, {"where": "http://127.0.0.1/mcp"}])
def test_a_new_destination_inherits_no_secrets_or_permissions(home, keyring, page, change):
    before = described(page)
    remember_answers(home, before["id"])
    with pytest.raises(CallError, match="TOKEN, B and your remembered") as caught:
        page.call("mcp.save", id=before["id"], **change)
    assert described(page) == before
    page.call("mcp.save", id=before["id"], accepted=caught.value.args[0]["losses"], **change)
    assert (saved(keyring), sql(home, "SELECT subject FROM answers")) == ({}, [(f"{before['id']}2 a",)])


def test_pasted_json_replaces_a_server_of_the_same_name_only_after_confirmation(keyring, page):
    paste(page, command="npx", args=["one"])
    with pytest.raises(CallError, match="will be replaced"):
        page.call("mcp.paste", text='{"new": {"command": "x"}, "S": {"command": "npx", "args": ["two"]}}')
    entry = {"command": "npx", "args": ["one"], "env": {"API_URL": "elsewhere"}}
    with pytest.raises(CallError, match="lose its saved TOKEN, B") as caught:
        paste(page, **entry)
    assert (described(page)["name"], saved(keyring)["TOKEN"]) == ("s", "old-token")
    paste(page, caught.value.args[0]["losses"], **entry)
    assert saved(keyring) == {"API_URL": "elsewhere"}


def test_a_removed_server_leaves_nothing_and_a_stale_form_does_not_restore_it(home, keyring, page):
    server_id = described(page)["id"]
    with pytest.raises(CallError, match="changed somewhere else"):
        page.call("mcp.save", id=server_id, secrets="A=1", shown=["", ["npx", "earlier"], ""])
    remember_answers(home, server_id)
    page.call("mcp.remove", id=server_id)
    with pytest.raises(CallError, match="has been removed"):
        page.call("mcp.save", id=server_id, name="s", where="npx one")
    assert (page.call("mcp.describe"), saved(keyring), len(sql(home, "SELECT * FROM answers"))) == ([], {}, 1)


def test_an_imported_server_starts_in_its_project_with_only_the_allowed_tools(home):
    program, script, *arguments = mcp_server.COMMAND
    project = home.folder / "project"
    (project / ".cursor").mkdir(parents=True)
    (project / "main.py").write_text(Path(script).read_text())
    servers = {
        "s": {
            "command": program,
            "args": ["main.py", *arguments],
            "includeTools": ["add", "hang"],
            "excludeTools": ["hang"],
        },
        "off": {"url": closed_port_url(), "enabled": False},
    }
    (file := project / ".cursor" / "mcp.json").write_text(json.dumps({"mcpServers": servers}), "utf-8-sig")
    assert 'Saved "off", switched off.' in home.run("mcp", "import", file).stdout
    server, _ = home.json("mcp", "list")
    assert [tool["name"] for tool in server["tools"] if tool["mode"] == "on"] == ["add"]
    assert (server["cwd"], len(server["tools"])) == (str(project), 6)


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        ({"args": ["."]}, "needs a working folder"),
        ({"args": ["--root=../data"]}, "needs a working folder"),
        ({"args": ["build/index.js"]}, "needs a working folder"),
        ({"command": "./run"}, "needs a working folder"),
        ({"cwd": "${workspaceFolder}"}, "needs a working folder"),
        ({"working_directory": "/no/such/folder"}, "does not exist"),
        ({"envFile": "/a/.env"}, '"envFile" is not supported'),
        ({"disabled_tools": ["delete_*"]}, "patterns"),
        ({"env": {"KEY": "${input:key}"}}, "${input:key}"),
    ],
)
def test_unsupported_settings_are_reported(entry, reason):
    (form,) = read_settings(json.dumps({"s": {"command": "npx", **entry}})).configs
    assert reason in form.problem


def test_other_programs_field_names_are_understood():
    entry = {"command": ["npx", "@a/b", "~/x"], "tools": ["*"], "disabledTools": ["a"], "autoApprove": ["b"]}
    (form,) = read_settings(json.dumps({"mcpServers": {"s": entry}, "mcp": {"excluded": ["s"]}})).configs
    assert (form.args, form.only_tools, form.tools_off) == (["@a/b", f"{Path.home()}/x"], None, ["a"])
    assert (form.disabled, form.problem, form.cwd) == (True, "", "")
    assert project_folder(Path.home() / ".cursor" / "mcp.json") is None


def test_redaction_finds_a_token_without_its_scheme_and_inside_a_longer_secret():
    secrets = ["abcdef", "Token abcdef-more", "1"]
    assert redact("1 abcdef-more abcdef", secrets) == "1 (secret) (secret)"
