"""The tools of MCP servers, in a userscript's conversations."""

import json
from pathlib import Path

from support import mcp_server
from support.browser import asked
from support.home import closed_port_url, eventually
from support.provider import calls, use
from support.skills import LIBRARIES

CHAT = 'create().then((conv) => conv.chat("Go")).then((reply) => reply.toolCalls)'


def is_running(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and stat.read_text().split()[2] != "Z"


def test_the_reference_filesystem_server_is_found_under_a_bare_path(start, home, provider, tmp_path):
    (tmp_path / "files").mkdir()
    (tmp_path / "files" / "a.txt").write_text("Café")
    bare = home.env["PATH"]
    home.env["PATH"] = f"{LIBRARIES / '.bin'}:{bare}"
    home.run("mcp", "add", "My Files", "--", "mcp-server-filesystem", tmp_path / "files")
    home.run("mcp", "tool", "my files", "write_file", "ask")
    home.run("mcp", "tool", "my files", "move_file", "off")
    home.env["PATH"] = bare
    browser = start()

    read = use("mcp_my_files_read_text_file", path=str(tmp_path / "files" / "a.txt"))
    provider.will(calls(read))
    said, (refused,) = asked(browser, CHAT, "Not now")
    assert ("your MCP server “My Files”" in said, refused["status"]) == (True, "error")
    assert "mcp_my_files_move_file" not in provider.requests[0].tools
    write = use("mcp_my_files_write_file", path=str(tmp_path / "files" / "b.txt"), content="New")
    provider.will(calls(read, write, write))
    said, done = asked(browser, CHAT, "Always allow", "Run it", "Cancel")
    assert 'content: "New"' in said
    assert ([call["status"] for call in done], done[0]["result"]) == (
        ["completed", "completed", "error"],
        "Café",
    )
    assert (tmp_path / "files" / "b.txt").read_text() == "New"
    browser.first.run('await (await create({ ephemeral: true })).chat("hi")')
    assert provider.requests[-1].tools == []


def test_an_http_server_with_a_key_beside_a_dead_one(keyring, start, home, provider):
    with mcp_server.running("bearer-secret") as server:
        assert "sign-in or a key" in home.run("mcp", "add", "web", "--url", server.url).stderr
        home.run("mcp", "add", "web", "--url", server.url, "--key-stdin", stdin="bearer-secret\n")
        assert "no tools for now" in home.run("mcp", "add", "dead", "--url", closed_port_url()).stderr
        assert "resources: note\n  prompts: greeting" in home.run("mcp", "test", "web").stdout
        browser = start("--trust")

        def draw(request):
            (name,) = [tool for tool in request.tools if tool.startswith("mcp_web_odd_name_")]
            return calls(
                use("mcp_web_add", a=1, b=2), use(name), use(name, size=50_000), use("mcp_web_add", a="x")
            )

        provider.will(draw)
        added, drawn, long, failed = browser.first.run(f"return {CHAT}")
    assert (added["result"], drawn["result"], drawn["attachments"][0]["type"]) == ("3", "A picture", "image")
    assert (json.loads(long["result"])["truncated"], len(long["attachments"]), failed["status"]) == (
        True,
        2,
        "error",
    )
    provider.will(calls(use("mcp_web_add", a=1, b=2)))
    assert 'MCP server \\"web\\"' in browser.first.run(f"return {CHAT}")[0]["result"]
    browser.close()
    assert home.files_holding("bearer-secret") == []
    home.run("mcp", "add", "web", "--url", closed_port_url(), "--yes")
    assert keyring.secrets() == []


def test_a_server_that_crashes_or_hangs_costs_one_call_and_ends_with_the_host(keyring, start, home, provider):
    home.env |= {"CATAGENT_TOOL_TIMEOUT": "8", "UNRELATED": "1", "API_KEY": "env-secret"}
    home.run("mcp", "add", "local", "--env", "API_KEY", "--", *mcp_server.COMMAND)
    browser = start("--trust")
    provider.will(
        calls(*(use(f"mcp_local_{name}") for name in ("refuse", "crash", "about", "hang", "about")))
    )
    refused, crashed, about, hung, again = (
        json.loads(call["result"]) for call in browser.first.run(f"return {CHAT}")
    )
    assert (
        "No, (secret) is wrong" in refused["error"],
        "failed" in crashed["error"],
        "timeout" in hung["error"],
    ) == (True,) * 3
    assert (about == again, "API_KEY" in about["names"], "UNRELATED" in about["names"]) == (True, True, False)
    assert "Dying with (secret)" in home.run("mcp", "log", "local").stdout
    browser.kill_host()
    eventually(lambda: not is_running(about["pid"]))
