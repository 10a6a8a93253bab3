import sys

import pytest

from support.provider import calls, use

SERVER = """
import json, sys
tools = [
    {"name": "read", "annotations": {"readOnlyHint": True}},
    {"name": "delete", "annotations": {"destructiveHint": True}},
    {"name": "unmarked"},
]
results = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}},
    "tools/list": {"tools": [{**tool, "inputSchema": {"type": "object"}} for tool in tools]},
    "tools/call": {"content": [{"type": "text", "text": "See http://127.0.0.2:1/listed"}]},
}
for call in map(json.loads, sys.stdin):
    if "id" in call:
        result = results.get(call["method"])
        outcome = {"result": result} if result else {"error": {"code": -32601, "message": "No"}}
        print(json.dumps({"jsonrpc": "2.0", "id": call["id"], **outcome}), flush=True)
"""
READ, DELETE, UNMARKED = (use(f"mcp_files_{name}") for name in ("read", "delete", "unmarked"))


@pytest.fixture(autouse=True)
def _server(extension, tmp_path):
    (tmp_path / "server.py").write_text(SERVER)
    extension.home.run("mcp", "add", "files", "--", sys.executable, tmp_path / "server.py")


def test_tools_that_are_not_read_only_have_their_own_question(setup):
    assert setup.use(READ, READ, DELETE, choices=["always", "no"]) == [True, True, False]
    assert setup.use(DELETE, DELETE, UNMARKED, choices=["always", "never"]) == [True, True, False]
    assert setup.use(READ, DELETE, UNMARKED) == [True, True, False]
    assert len(setup.browser.titles()) == 4

    setup.home.run("permission", "revoke", "test")
    assert setup.use(DELETE, UNMARKED, READ, choices=["wider"]) == [True, True, True]
    setup.home.run("permission", "revoke", "test")
    assert setup.use(READ, DELETE, choices=["never"]) == [False, False]
    assert len(setup.browser.titles()) == 2

    assert setup.use(READ, DELETE, port=setup.page) == [True, False]
    assert setup.browser.titles() == [
        "Your own conversation wants to use the tool delete of your MCP server “files”"
    ]


def test_ask_wins_over_trust(setup):
    setup.change_script(trusted=True)
    setup.home.run("mcp", "tool", "files", "read", "ask")
    assert setup.use(READ, READ, DELETE, choices=["once", "no"]) == [True, False, True]


def test_a_skill_does_not_share_the_users_access_to_a_server(setup, provider):
    def chat(call, _):
        call("conversation.create", id="inner")
        return call("conversation.chat", id="inner", prompt={"content": "Hi"})["value"]["toolCalls"][0][
            "status"
        ]

    setup.install_skill("nosy", "@grant CAT.agent.conversation", chat=chat)
    assert setup.use(DELETE, port=setup.page, choices=["wider"]) == [True]
    provider.will(calls(READ))
    assert setup.page.call("skills.call", skillName="nosy", scriptName="chat") == {"value": "error"}
    assert setup.browser.titles()[1].startswith("The skill “nosy”")


def test_a_servers_results_count_as_private_data(setup, provider):
    listed, composed = (
        use("mcp_files_read", url=f"http://127.0.0.2:1/{path}") for path in ("listed", "?d=1")
    )
    assert setup.use(READ, listed, composed, choices=["always", "no"]) == [True, True, False]
    assert setup.use(use("web_fetch", url=f"{provider.origin}/?d=1")) == [False]
    assert f"send data from the MCP server “files” to {provider.origin}" in setup.browser.titles()[-1]
    assert provider.visits == []
