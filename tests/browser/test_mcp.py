"""The tools of MCP servers, in a userscript's conversations."""

from support.browser import asked
from support.provider import calls, use
from support.skills import LIBRARIES

CHAT = 'create().then((conv) => conv.chat("Go")).then((reply) => reply.toolCalls)'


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
