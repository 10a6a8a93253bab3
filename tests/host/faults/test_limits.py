"""The limits of docs/limits.md, tested with the host's memory capped."""

import asyncio
import gc
import json
import sys

import pytest

from catagent import limits
from catagent.app import App
from catagent.errors import HostError
from catagent.storage.values import ValueScope
from catagent.storage.workspace import Workspace
from catagent.types.messages import Message
from support.home import ALL_GRANTS, userscript
from support.host import FRAME_LIMIT, CallError
from support.provider import HANG, Answer, calls

MEMORY_CAP = 2**30
MIB = 2**20


@pytest.fixture
def script_id(home, provider):
    home.add_model("m", provider.url)
    grants = [*ALL_GRANTS, "GM_getValue", "GM_setValue", "GM_registerMenuCommand"]
    script_id = home.add_script("s", userscript("s", grants=grants), "--trust", "--budget", "none")
    if sys.platform == "linux":  # Elsewhere the limits are checked without the cap.
        home.prefix = ["prlimit", f"--data={MEMORY_CAP}"]
    return script_id


@pytest.fixture
def bystander(home, port):
    """Another script, which must still be served afterwards."""
    other = port.host.open(home.add_script("other", userscript("other")))
    other.call("conversation.create", id="c")
    yield
    assert other.chat("c", "hi")["content"] == "ok"
    assert "unexpected" not in home.log()


def first_error(port):
    """Wait for the first error, without acknowledging any packets."""
    while (packet := port.host.packet(port.number))["kind"] != "error":
        pass
    error = json.loads(packet["body"])
    assert "ran out of memory" not in error["message"]
    return error


def test_a_script_that_never_reads_its_answers_is_refused_in_all_its_pages(port, script_id, bystander):
    port.call("opfs.write", "x" * (80 * MIB), path="a")
    second = port.host.open(script_id)
    for each in (port, second):
        for _ in range(50):
            each.start("opfs.read", path="a")
        assert "512 MiB" in first_error(each)["message"]
    port.host.write({"port": port.number, "close": True})
    assert port.host.open(script_id).call("opfs.read", path="a")["size"] == 80 * MIB


def test_a_script_that_never_reads_a_stream_of_events_loses_that_stream(port, script_id, bystander):
    watchers = [port.host.open(script_id) for _ in range(40)]
    for watcher in watchers:
        watcher.start("values.watch", writer="")
    port.call("values.set", key="a", value=json.dumps("x" * (15 * MIB)), writer="other")
    for watcher in watchers[-3:]:
        assert first_error(watcher)["errorCode"] == "quota_exceeded"


def test_transfers_that_never_end_are_refused(port, bystander):
    for call_id in range(100, 106):
        for _ in range(100):
            port.send(kind="call", id=call_id, body="x" * FRAME_LIMIT, more=True)
    assert first_error(port)["errorCode"] == "quota_exceeded"


def test_a_call_past_the_limit_is_refused_before_its_end_and_the_next_is_not(port):
    for _ in range(limits.TRANSFER_CHARACTERS // FRAME_LIMIT + 1):
        port.send(kind="call", id=100, body="x" * FRAME_LIMIT, more=True)
    assert "134,217,728" in first_error(port)["message"]
    port.send(kind="call", id=100, method="conversation.get", body="x")
    assert port.call("conversation.get", id="c")["id"] == "c"


def test_a_flood_of_turns_is_cut_off(port, provider, bystander):
    provider.will(Answer([HANG]))
    port.start_chat("c", "first")
    assert provider.hanging.wait(20)
    body = json.dumps({"id": "c", "prompt": {"content": "x"}})
    for start in range(100, 33_100, 1000):
        packets = [
            {"kind": "call", "id": i, "method": "conversation.chat", "body": body}
            for i in range(start, start + 1000)
        ]
        port.host.write({"port": port.number, "packets": packets})
    assert first_error(port)["errorCode"] == "quota_exceeded"


@pytest.mark.parametrize("depth", [100, 300, 450, 900, 980, 100_000])
def test_deep_nesting_is_served_or_refused_as_invalid(port, provider, bystander, depth):
    nested = '{"type":"object","not":' * depth + "{}" + "}" * depth
    bodies = [
        f'{{"id":"c","prompt":{{"content":"x","schema":{nested}}}}}',
        f'{{"id":"c","prompt":{{"content":"x"}},"tools":[{{"name":"t","parameters":{nested}}}]}}',
        '{"id":"c","prompt":{"content":"x"},"tools":[{"name":"t"}]}',
        '{"id":"c","prompt":{"content":"x"}}',
    ]
    port.tool_result, codes = "Done.", []
    for call_id, body in enumerate(bodies, 100):
        if call_id == 102:
            provider.will(calls(("t", nested)))
        port.send_whole(body, kind="call", id=call_id, method="conversation.chat")
        try:
            codes.append(port.finish(call_id) and "served")
        except CallError as error:
            codes.append(error.code)
    assert set(codes[:2]) <= {"served", "invalid_argument", "invalid_output"}
    assert codes[2:] == ["served", "served"]
    assert depth > 300 or codes[1] == "served"


def refused(work, *arguments, **options):
    with pytest.raises(HostError) as caught:
        work(*arguments, **options)
    assert caught.value.code == "quota_exceeded"


@pytest.fixture
def app(home, provider, monkeypatch):
    """An app in this process, with every quota reduced to a few MiB."""
    home.add_model("m", provider.url)
    for name, mebibytes in {
        "HELD_BYTES": 3,
        "STORED_BYTES": 3,
        "VALUES_BYTES": 3,
        "CONVERSATION_BYTES": 2,
    }.items():
        monkeypatch.setattr(limits, name, mebibytes * MIB)
    return App(home.data)


@pytest.mark.parametrize("ephemeral", [False, True])
def test_conversations_have_single_and_total_limits_and_clearing_frees_space(app, ephemeral):
    def said():
        return Message("user", "x" * 900_000)

    first, second = (app.conversations.create("a", None, {}, ephemeral=ephemeral) for _ in range(2))
    first.append(said(), said())
    refused(first.append, said())
    second.append(said())
    refused(second.append, said())
    refused(app.conversations.create, "a", None, {"system": "x" * 900_000}, ephemeral=ephemeral)
    assert (len(first.messages()), len(second.messages())) == (2, 1)
    app.conversations.create("b", None, {}, ephemeral=ephemeral).append(said())
    if ephemeral:
        del first
        gc.collect()
    else:
        asyncio.run(first.clear())
    second.append(said())


def test_a_full_workspace_still_takes_replacements_and_deletions(app):
    workspace = Workspace(app.folder, "a")
    for name in "abc":
        workspace.write(name, bytes(1_000_000))
    refused(workspace.write, "d", bytes(1_000_000))
    refused(workspace.write, "deep/" * 100 + "d", b"")
    workspace.write("a", b"1" * 1_000_000)
    workspace.delete("b")
    workspace.write("d", bytes(1_000_000))
    assert [entry.name for entry in workspace.list("")] == ["a", "c", "d"]


def test_full_values_still_take_replacements_and_deletions(app):
    scope, value = ValueScope("a"), json.dumps("x" * 1_000_000)
    for key in "abc":
        app.values.put(scope, key, value)
    refused(app.values.put, scope, "d", value)
    app.values.put(scope, "a", value)
    app.values.put(scope, "b", None)
    app.values.put(scope, "d", value)
    assert [*app.values.all(scope)] == ["a", "c", "d"]


def test_deleting_keys_that_never_existed_does_not_fill_the_disk(app):
    for i in range(100):
        app.values.put(ValueScope("a"), f"{i}" + "x" * 100_000, None)
    assert app.database.read("SELECT count(*) FROM script_values")[0][0] < 33
