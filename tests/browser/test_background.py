"""Turns that outlive their page."""

import json
import threading

import pytest

from support.home import eventually
from support.provider import HANG, Answer, calls, ending, event, text, use

pytestmark = pytest.mark.firefox

FOLLOW = """globalThis.chunks = []; const stream = await conv.attach();
    globalThis.followed = (async () => { for await (const chunk of stream) chunks.push(chunk); return chunks; })();"""


def test_a_turn_finishes_after_its_tab_is_closed_and_is_read_from_another(tab, open_tab, provider):
    go = threading.Event()
    second = Answer(
        [
            event({"reasoning_content": "Hm"}),
            event({"content": "So far"}),
            go,
            *calls(use("here"), use("gone")).steps,
        ]
    )
    provider.will(calls(use("create_task", subject="Plan")), second, text("The end"))
    starter = open_tab()
    starter.run("""const conv = await create({ id: "long", background: true, tools: [tool("here", () => 1), tool("gone", () => 2)] });
        for await (const chunk of await conv.chatStream("Go")) if (chunk.content === "So far") break;""")
    starter.page.close()

    reader = open_tab()
    tab.run('globalThis.conv = await create({ id: "long", tools: [tool("here", () => "served")] });' + FOLLOW)
    reader.run('globalThis.conv = await get("long");' + FOLLOW)
    for refused in ('conv.chat("More")', "conv.clear()"):
        assert tab.run(f"return failure({refused})")["errorCode"] == "conversation_busy"
    go.set()
    sync, *live = tab.run("return followed")
    todo = {"id": "1", "subject": "Plan", "status": "pending"}
    so_far = {"content": "So far", "thinking": "Hm", "toolCalls": []}
    assert sync == {"type": "sync", "status": "running", "tasks": [todo], "streamingMessage": so_far}
    results = [chunk["toolCall"]["result"] for chunk in live if chunk["type"] == "tool_call_complete"]
    assert results == [
        "served",
        json.dumps({"error": 'No open page can run the tool "gone".'}, separators=(",", ":")),
    ]
    assert ([chunk["type"] for chunk in live[-2:]], live[-1]["usage"]["inputTokens"]) == (
        ["content_delta", "done"],
        30,
    )
    assert reader.run("return followed") == [sync, *live]
    assert tab.run("return (await conv.getMessages()).at(-1).content") == "The end"
    assert tab.run("return collect(conv.attach())") == [{"type": "sync", "status": "done", "tasks": [todo]}]
    assert tab.run("return collect((await create()).attach())") == [
        {"type": "sync", "status": "done", "tasks": []}
    ]


def test_a_page_that_left_the_stream_still_serves_its_tools_until_it_goes(tab, open_tab, provider):
    go = threading.Event()
    provider.will(Answer([event({"content": "A"}), go, *calls(use("quick"), use("slow")).steps]))
    starter = open_tab()
    starter.run("""const tools = [tool("quick", () => "served"), tool("slow", () => new Promise(() => document.title = "waiting"))];
        for await (const chunk of await (await create({ id: "served", background: true, tools })).chatStream("Go")) break;""")
    go.set()
    eventually(lambda: starter.page.title() == "waiting")
    starter.page.close()
    eventually(lambda: len(provider.requests) == 2)
    assert [content for _, content in provider.requests[1].said[-2:]] == [
        "served",
        '{"error":"The page has gone."}',
    ]


def test_a_signal_still_cancels_and_a_question_is_shown_to_who_attaches(tab, shared_browser, provider):
    provider.will(calls(use("ask_user", question="Which?")), Answer([HANG, ending()]))
    tab.run(
        'globalThis.stop = new AbortController(); globalThis.conv = await create({ background: true }); globalThis.outcome = failure(conv.chat("Go", stop))'
    )
    shared_browser.dialog()
    tab.run(FOLLOW)
    shared_browser.answer("Skip")
    assert provider.hanging.wait(20)
    assert tab.run("stop.abort(); return outcome")["errorCode"] == "cancelled"
    sync, *_, last = tab.run("return followed")
    assert (sync["pendingAskUser"]["question"], sync["streamingMessage"]["toolCalls"][0]["status"]) == (
        "Which?",
        "running",
    )
    assert (last["errorCode"], tab.run("return collect(conv.attach())")[0]["status"]) == (
        "cancelled",
        "error",
    )
