"""The tools of servers that are built with the official MCP SDK, in a script's conversations."""

import json
from pathlib import Path

import pytest

from support import mcp_server
from support.home import closed_port_url, eventually, linux_only
from support.provider import calls, use
from support.script import Script


@pytest.fixture(autouse=True)
def _model(home, provider):
    home.add_model("m", provider.url)


def tool_calls(script):
    return script.create().chat("Go")["toolCalls"]


def is_running(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and stat.read_text().split()[2] != "Z"


def test_an_http_server_with_a_key_works_beside_a_dead_one(keyring, home, provider, start_extension):
    with mcp_server.running("bearer-secret") as server:
        assert "key" in home.run("mcp", "add", "web", "--url", server.url).stderr
        home.run("mcp", "add", "web", "--url", server.url, "--key-stdin", stdin="bearer-secret\n")
        assert "no tools" in home.run("mcp", "add", "dead", "--url", closed_port_url()).stderr
        assert "resources: note\n  prompts: greeting" in home.run("mcp", "test", "web").stdout
        script = Script(start_extension(), "main", "--trust")

        def draw(request):
            (name,) = [tool for tool in request.tools if tool.startswith("mcp_web_odd_name_")]
            return calls(
                use("mcp_web_add", a=1, b=2), use(name), use(name, size=50_000), use("mcp_web_add", a="x")
            )

        provider.will(draw)
        added, drawn, long, failed = tool_calls(script)
    assert (added["result"], drawn["result"], drawn["attachments"][0]["type"]) == ("3", "A picture", "image")
    assert (json.loads(long["result"])["truncated"], len(long["attachments"])) == (True, 2)
    assert failed["status"] == "error"
    assert 'MCP server "web"' in script.results(provider, use("mcp_web_add", a=1, b=2))[0]["error"]
    script.extension.close()
    assert home.files_holding("bearer-secret") == []
    home.run("mcp", "add", "web", "--url", closed_port_url(), "--yes")
    assert keyring.secrets() == []


@linux_only
def test_a_server_that_crashes_or_hangs_costs_one_call_and_ends_with_the_host(
    keyring, home, provider, start_extension
):
    home.env |= {"CATAGENT_TOOL_TIMEOUT": "8", "UNRELATED": "1", "API_KEY": "env-secret"}
    home.run("mcp", "add", "local", "--env", "API_KEY", "--", *mcp_server.COMMAND)
    script = Script(start_extension(), "main", "--trust")
    tools = [use(f"mcp_local_{name}") for name in ("refuse", "crash", "about", "hang", "about")]
    refused, crashed, about, hung, again = script.results(provider, *tools)
    assert "No, (secret) is wrong" in refused["error"]
    assert "failed" in crashed["error"]
    assert "timeout" in hung["error"]
    assert (about == again, "API_KEY" in about["names"], "UNRELATED" in about["names"]) == (True, True, False)
    assert "Dying with (secret)" in home.run("mcp", "log", "local").stdout
    script.extension.process.kill()
    script.extension.process.wait()
    eventually(lambda: not is_running(about["pid"]))
