"""Deleted conversations leave no trace in any file."""

import asyncio
import json

import pytest

from catagent.storage.vacuum import vacuum
from support.provider import calls, text, use
from support.skills import serve


@pytest.mark.parametrize("method", ["conversations.delete", "conversation.clear"])
def test_a_deleted_conversation_leaves_no_trace_however_its_rows_were_mixed_with_others(
    home, port, provider, chance, times, method
):
    page, script = port.host.open("", "page"), home.json("script", "list")[0]["id"]
    names = [f"n{i}" for i in range(times(60, 200))]
    marks = {name: f"mark{chance.randbytes(5).hex()}" for name in names}
    for name in names:
        port.call("conversation.create", id=name)
    for name in chance.choices(names, k=8 * len(names)):
        provider.will(text(f"{marks[name]} " * chance.choice([1, 10, 40, 400])))
        port.chat(name, f"{marks[name]} " * chance.choice([1, 5, 30]))
    chance.shuffle(names)
    for name in names:
        if port.messages(name):
            assert home.files_holding(marks[name])
        page.call(method, id=name, owner=script)
        if method == "conversation.clear":  # The host does this within minutes.
            asyncio.run(vacuum(home.data))
        assert home.files_holding(marks[name]) == []
    assert page.call("conversations.search", query="mark")["found"] == []


def test_deleting_a_conversation_deletes_its_attachments_results_notes_and_permissions(
    home, provider, start_host
):
    home.add_model("m", provider.url)
    note = home.folder / "note.txt"
    note.write_text("private words")
    home.run("chat", "--id", "c", "--file", note, "private title")
    note.unlink()
    host = start_host()
    page, background = host.open("", "page"), host.open("", "background")
    url = serve(provider, "/long", "private page " * 10_000)
    page.call("opfs.write", "kept", path="kept.txt")
    tool_calls = [use("web_fetch", url=url), use("create_task", subject="private plan")]
    provider.will(calls(*tool_calls), calls(use("opfs_write", path="kept.txt", content="changed")))
    turn = page.start_chat("c", "Go on")
    for _ in range(2):
        while (asked := host.packet(background.number))["kind"] != "call":
            pass
        background.send(kind="result", id=asked["id"], body=json.dumps("always"))
    page.finish(turn)
    assert len([file for file in home.files_holding("private ") if "uploads" in file.parts]) == 2
    page.call("conversations.delete", id="c")
    assert [
        file
        for words in ("words", "title", "page", "plan")
        for file in home.files_holding(f"private {words}")
    ] == []
    assert page.call("opfs.read", path="kept.txt")["payload"] == b"changed"
