"""chatStream."""

import threading
from itertools import groupby

import pytest

from support.home import eventually
from support.provider import HANG, Answer, call_delta, calls, ending, event, text

pytestmark = pytest.mark.firefox


def test_chunks_tell_the_whole_turn_in_order(tab, provider):
    start = [event({"reasoning": "Hm."}), event({"content": "Look."})]
    call = [call_delta(0, "c1", "t"), call_delta(0, arguments='{"a"'), call_delta(0, arguments=":1}")]
    provider.will(Answer([*start, *call, ending("tool_calls")]), text("Do", "ne"))
    chunks = tab.run('return collect((await create({ tools: [tool("t", () => "r")] })).chatStream("go"))')
    assert [kind for kind, _ in groupby(chunk["type"] for chunk in chunks)] == [
        "thinking_delta",
        "content_delta",
        "tool_call",
        "tool_call_complete",
        "new_message",
        "content_delta",
        "done",
    ]
    assert chunks[0] == {"type": "thinking_delta", "thinking": "Hm.", "content": "Hm."}
    assert "".join(chunk["content"] for chunk in chunks if chunk["type"] == "content_delta") == "Look.Done"
    *growing, running, finished, complete = (chunk["toolCall"] for chunk in chunks if "toolCall" in chunk)
    whole = {"id": "c1", "name": "t", "arguments": '{"a":1}'}
    assert all(c["status"] == "pending" and whole["arguments"].startswith(c["arguments"]) for c in growing)
    assert growing[-1] == {**whole, "status": "pending"}
    assert running == {**whole, "status": "running"}
    assert finished == complete == {**whole, "status": "completed", "result": "r"}
    assert chunks[-1].pop("durationMs") >= 0
    assert chunks[-1] == {"type": "done", "usage": {"inputTokens": 20, "outputTokens": 10}}


def test_each_piece_arrives_while_the_model_is_still_answering(tab, provider):
    gates = [threading.Event(), threading.Event()]
    provider.will(Answer([event({"content": "a"}), gates[0], event({"content": "b"}), gates[1], ending()]))
    tab.run('globalThis.stream = await (await create()).chatStream("go")')
    for gate, piece in zip(gates, "ab", strict=True):
        assert tab.run("return (await stream.next()).value") == {"type": "content_delta", "content": piece}
        gate.set()
    assert [chunk["type"] for chunk in tab.run("return collect(stream)")] == ["done"]


def test_thousands_of_pieces_arrive_whole_and_in_order(tab, provider):
    pieces = [f"{n}é😀\u2028" for n in range(5000)]
    provider.will(text(*pieces))
    chunks = tab.run('return collect((await create()).chatStream("go"))')
    assert "".join(chunk["content"] for chunk in chunks[:-1]) == "".join(pieces)


def test_the_turn_runs_whether_or_not_anyone_reads(tab, provider):
    provider.will(calls(("t", "{}")), text("Unread."))
    tab.run('await (await create({ id: "unread", tools: [tool("t", () => 1)] })).chatStream("go")')
    eventually(
        lambda: tab.run('return (await (await get("unread")).getMessages()).at(-1).content') == "Unread."
    )


def test_leaving_the_loop_cancels_the_turn(tab, provider):
    provider.will(Answer([event({"content": "a"}), HANG]))
    last, after = tab.run("""
        const conv = await create();
        for await (const chunk of await conv.chatStream("go")) break;
        return [(await conv.getMessages()).at(-1), (await conv.chat("next")).content]""")
    assert (last["content"], last["errorCode"], after) == ("", "cancelled", "ok")
    assert provider.abandoned.wait(20)


def test_leaving_the_loop_aborts_a_running_handler(tab, provider):
    provider.will(calls(("t", "{}")))
    aborted, call = tab.run("""
        const began = Promise.withResolvers();
        const conv = await create({ tools: [tool("t", (_, signal) => new Promise(() => began.resolve(signal)))] });
        for await (const chunk of await conv.chatStream("go")) {
          if (chunk.toolCall?.status === "running") { await began.promise; break; }
        }
        return [(await began.promise).aborted, (await conv.getMessages())[1].toolCalls[0]]""")
    assert (aborted, call["status"]) == (True, "error")


def test_leaving_the_page_cancels_the_turn(tab, provider):
    provider.will(Answer([event({"content": "a"}), HANG]))
    tab.run('await (await (await create({ id: "left" })).chatStream("go")).next()')
    tab.page.goto(f"{provider.origin}/elsewhere")
    assert provider.abandoned.wait(20)
    eventually(
        lambda: tab.run('return (await (await get("left")).getMessages()).at(-1).errorCode') == "cancelled"
    )
