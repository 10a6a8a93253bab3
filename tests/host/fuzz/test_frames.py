"""Fuzzes the protocol between the host and the browser: frames, packet parts and calls."""

import io
import json
from collections import defaultdict

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from catagent.api.methods import METHODS
from catagent.messaging import packets
from catagent.messaging.frames import MAX_OUTGOING_BYTES, Frames, framed
from catagent.messaging.packets import Inbox, Outbox, Packet, WithPayload
from catagent.util.quota import Quota
from support import fuzz
from support.home import ALL_GRANTS, userscript
from support.host import CallError, inflated
from support.skills import entry, skill_script


def unlimited():
    return Quota(2**60, int, "")


@given(st.lists(st.binary(max_size=20)), st.binary(min_size=1, max_size=20), st.data())
def test_complete_frames_are_read_and_a_truncated_one_ends_the_input(whole, last, data):
    cut = framed(last)[: data.draw(st.integers(0, len(last) + 3))]
    frames = Frames(io.BytesIO(b"".join(map(framed, whole)) + cut), io.BytesIO())
    assert list(iter(frames.read, None)) == whole


@given(st.lists(st.tuples(st.integers(1, 3), st.text(), st.integers(1, 30), st.binary(), st.integers(0, 3))))
def test_packets_arrive_complete_and_in_lane_order_for_any_ack_timing(sends):
    wire, expected, acknowledged = [], defaultdict(list), 0
    outbox = Outbox(wire.append, unlimited())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(packets, "PART_BYTES", 50)
        patch.setattr(packets, "DEFLATED_FROM_BYTES", 30)
        for lane, text, repeats, payload, acks in [*sends, (0, "", 1, b"", 10**6)]:
            outbox.send(lane, Packet("event", lane), WithPayload(text * repeats, payload * repeats))
            expected[lane].append((text * repeats, payload * repeats))
            while acks and (owed := sum(part.more for part in wire) - acknowledged):
                assert owed <= packets.WINDOW
                outbox.acknowledge()
                acks, acknowledged = acks - 1, acknowledged + 1
    arrived, bodies, payloads = defaultdict(list), defaultdict(str), defaultdict(bytes)
    for part in wire:
        plain = inflated(msgspec.to_builtins(part))
        bodies[part.id] += plain.get("body", "")
        payloads[part.id] += plain.get("data", b"")
        if not part.more:
            arrived[part.id].append((json.loads(bodies.pop(part.id)), payloads.pop(part.id)))
    assert (arrived, outbox.held) == (expected, 0)


def test_a_part_fits_a_frame_however_it_is_escaped(monkeypatch):
    monkeypatch.setattr(packets, "DEFLATED_FROM_BYTES", 2**30)
    wire = []
    Outbox(wire.append, unlimited()).send(1, Packet("result", 1), '"' * packets.PART_BYTES)
    assert len(msgspec.json.encode(wire[0])) < MAX_OUTGOING_BYTES - 100


@given(st.lists(st.lists(st.tuples(st.text(), st.binary()), min_size=1), max_size=4), st.randoms())
def test_parts_that_interleave_are_joined(transfers, order):
    inbox, left, joined = Inbox(unlimited()), {i: list(parts) for i, parts in enumerate(transfers)}, {}
    while left:
        key = order.choice(list(left))
        body, data = left[key].pop(0)
        if whole := inbox.add(Packet("call", key, body, data, more=bool(left[key]))):
            joined[key] = (whole.body.decode(), bytes(whole.payload))
            del left[key]
    wholes = [
        ("".join(body for body, _ in parts), b"".join(data for _, data in parts)) for parts in transfers
    ]
    assert (joined, inbox.held) == (dict(enumerate(wholes)), 0)


TASK = {
    "name": "t",
    "crontab": "0 0 1 1 *",
    "mode": "internal",
    "skills": ["s"],
    "maxIterations": 1,
    "enabled": False,
}
BLOCKS = [{"type": "text", "text": "a"}, {"type": "file", "attachmentId": "a", "name": "n", "size": 1}]
TOOL = {"name": "t", "description": "d", "parameters": {"type": "object"}}
# None of these methods takes a URL, so fuzzing them cannot cause a network request.
CALLS = {
    "conversation.create": {"id": "d", "system": "s", "model": "m", "maxIterations": 1, "skills": ["s"], "builtinTools": ["a"], "tools": [TOOL]},
    "conversation.get": {"id": "c"},
    "conversation.chat": {"id": "d", "tools": [TOOL], "prompt": {"content": BLOCKS, "maxTokens": 9, "temperature": 1}},
    "conversation.attach": {"id": "c", "tools": [TOOL]},
    "conversation.clear": {"id": "d", "handle": None, "owner": "user"},
    "model.get": {"id": "m"},
    "opfs.write": {"path": "uploads/a", "binary": False},
    "opfs.read": {"path": "uploads/a"},
    "opfs.list": {"path": ""},
    "opfs.readAttachment": {"id": "a"},
    "skills.install": {"skillMd": entry("s"), "scripts": [{"name": "a.js", "code": skill_script("a", "", "@param n number")}], "references": [{"name": "r", "content": "c"}]},
    "skills.call": {"skillName": "s", "scriptName": "a", "params": {"n": 1}},
    "task.create": {"options": TASK},
    "task.update": {"id": "", "patch": TASK},
    "values.set": {"key": "k", "value": "1", "writer": "w"},
    "dom.waitFor": {"selector": "p", "timeout": 1, "tabId": 1},
    "dom.screenshot": {"saveTo": "a", "quality": 1},
}  # fmt: skip


def test_a_damaged_call_never_causes_an_internal_error(home, provider, start_host):
    assert CALLS.keys() <= METHODS.keys()
    home.add_model("m", provider.url)
    script = userscript("s", grants=[*ALL_GRANTS, "GM_setValue"])
    port = start_host().open(home.add_script("s", script, "--trust", "--budget", "none"))
    for name in "cd":
        port.call("conversation.create", id=name)
    port.call("opfs.write", "text", path="uploads/a")
    valid = CALLS | {"task.update": {"id": port.call("task.create", options=TASK)["id"], "patch": TASK}}

    @given(st.data())
    def check(data):
        for method in data.draw(st.lists(st.sampled_from(list(valid)), min_size=5, max_size=5)):
            params = data.draw(fuzz.damaged_json(valid[method]))
            port.send(kind="call", id=1000, method=method, body=json.dumps(params))
            try:
                port.finish(1000)
                code = None
            except CallError as error:
                code = error.code
            assert code not in ("internal_error", "storage_error"), home.log()[-600:]
        provider.requests.clear()

    check()


def test_damaged_frames_do_not_disturb_another_port(home, port):
    call = {
        "kind": "call",
        "id": 1,
        "method": "conversation.get",
        "body": '{"id":"c"}',
        "parent": 0,
        "more": False,
    }
    frame = {
        "port": 77,
        "packets": [call, {"kind": "error", "id": 1, "body": "{}", "data": "AA==", "text": "a"}],
    }

    @given(fuzz.damaged_json(frame["packets"]), fuzz.damaged_bytes(json.dumps(frame).encode()))
    def check(damaged, noise):
        port.host.write({"port": 77, "open": {"kind": "script", "id": "nobody"}})
        port.host.write({"port": 77, "packets": damaged})
        port.host.write(noise)
        port.host.write({"port": 77, "close": True})
        assert port.call("conversation.get", id="c")["id"] == "c"

    check()
    assert "unexpected" not in home.log()
