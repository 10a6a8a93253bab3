"""Checks that a real host process follows docs/protocol.md."""

import json
import re

import pytest

from catagent import __version__
from catagent.messaging.frames import MAX_INCOMING_BYTES
from catagent.messaging.packets import PART_BYTES, WINDOW
from support.home import ROOT, userscript
from support.host import CallError
from support.provider import HANG, Answer, event


def test_host_and_extension_agree_on_their_versions(start_host):
    extension = ROOT / "extension-stub"
    protocol = re.search(r"const PROTOCOL = (\d+);", (extension / "background" / "host.js").read_text())[1]
    assert start_host().hello == {"protocol": int(protocol), "version": __version__}
    assert json.loads((extension / "manifest.json").read_text())["version"] == __version__


@pytest.mark.parametrize(
    "frame",
    [
        b"",
        b"not json",
        b"\xff\xfe",
        b"[]",
        b'{"port": "x"}',
        b'{"port": 1}',
        b'{"port": 1, "packets": 7}',
        b'{"port": 1, "packets": [7]}',
        b" " * (MAX_INCOMING_BYTES + 1),
        b'{"port": 9, "close": true}',
        b"[" * 100_000,
    ],
    ids=range(11),
)
def test_an_unreadable_frame_is_dropped_and_the_host_goes_on(port, frame):
    port.host.write(frame)
    assert port.chat("c", "hi")["content"] == "ok"


def test_a_malformed_call_does_not_affect_other_calls(port):
    deep = '{"id": "c", "x": ' + "[" * 100_000
    for fields, code in [
        ({"method": "conversation.get", "body": "{"}, "invalid_argument"),
        ({"method": "conversation.get", "body": "[]"}, "invalid_argument"),
        ({"method": "conversation.get", "body": deep}, "invalid_argument"),
        ({"method": "conversation.get", "body": {}}, "invalid_argument"),
        ({"method": "nothing.known", "body": "{}"}, "not_found"),
    ]:
        port.send(kind="call", id=99, **fields)
        with pytest.raises(CallError) as caught:
            port.finish(99)
        assert caught.value.code == code
    assert port.chat("c", "hi")["content"] == "ok"


def test_a_large_result_waits_for_acks_and_lets_small_ones_pass(port):
    large = "😀" * (PART_BYTES * 3)
    port.chat("c", large)
    slow = port.start("conversation.getMessages", id="c")
    parts = [port.host.packet(port.number) for _ in range(WINDOW)]
    assert port.call("conversation.get", id="none") is None
    while parts[-1].get("more"):
        port.send(kind="ack")
        parts.append(port.host.packet(port.number))
    assert {part["id"] for part in parts} == {slow}
    assert json.loads("".join(part["body"] for part in parts))["value"][0]["content"] == large


def test_a_turn_cancelled_while_it_queues_leaves_no_trace(port, provider):
    provider.will(Answer([HANG]))
    running, queued = (port.start_chat("c", text) for text in ("running", "queued"))
    assert provider.hanging.wait(20)
    for call_id in (queued, running):
        port.send(kind="cancel", id=call_id)
        with pytest.raises(CallError, match="cancelled"):
            port.finish(call_id)
    assert [message["content"] for message in port.messages("c")] == ["running", ""]


def test_an_ephemeral_handle_works_only_on_its_own_port_until_released(home, port):
    info = port.call("conversation.create", ephemeral=True)
    assert port.call("conversation.getMessages", **info)["value"] == []
    stranger = port.host.open(home.add_script("stranger", userscript("stranger")))
    with pytest.raises(CallError, match="not_found"):
        stranger.call("conversation.getMessages", **info)
    port.call("conversation.release", **info)
    with pytest.raises(CallError, match="not_found"):
        port.call("conversation.getMessages", **info)


def test_the_host_exits_when_its_pipe_closes_and_records_the_running_turn(
    port, provider, script_id, start_host
):
    provider.will(Answer([event({"content": "a"}), HANG]))
    port.start_chat("c", "hi")
    assert provider.hanging.wait(20)
    port.host.close()
    assert port.host.process.returncode == 0
    assert start_host().open(script_id).messages("c")[-1]["errorCode"] == "cancelled"
