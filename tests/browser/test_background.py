"""Turns that outlive their page."""

import json
import threading

import pytest

from support.home import eventually
from support.provider import HANG, Answer, calls, ending, event, text, use

pytestmark = pytest.mark.firefox

FOLLOW = """globalThis.chunks = []; const stream = await conv.attach();
    globalThis.followed = (async () => { for await (const chunk of stream) chunks.push(chunk); return chunks; })();"""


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
    served, failed = (content for _, content in provider.requests[1].said[-2:])
    assert (served, "page" in json.loads(failed)["error"]) == ("served", True)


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


def test_a_page_that_attaches_serves_its_tools_to_a_turn_whose_tab_was_closed(tab, open_tab, provider):
    go = threading.Event()
    provider.will(Answer([event({"content": "So far"}), go, *calls(use("here")).steps]), text("The end"))
    starter = open_tab()
    starter.run("""const conv = await create({ id: "long", background: true, tools: [tool("here", () => 1)] });
        for await (const chunk of await conv.chatStream("Go")) break;""")
    starter.page.close()
    tab.run('globalThis.conv = await create({ id: "long", tools: [tool("here", () => "served")] });' + FOLLOW)
    go.set()
    sync, *live, done = tab.run("return followed")
    assert (sync["status"], sync["streamingMessage"]["content"]) == ("running", "So far")
    assert [chunk["toolCall"]["result"] for chunk in live if chunk["type"] == "tool_call_complete"] == [
        "served"
    ]
    assert (done["type"], done["usage"]["inputTokens"]) == ("done", 20)
    assert tab.run("return collect(conv.attach())") == [{"type": "sync", "status": "done", "tasks": []}]
