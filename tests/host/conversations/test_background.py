"""Turns that outlive their page."""

import json
import threading

from support.extension import LEAVE_OPEN
from support.provider import HANG, Answer, calls, ending, event, text, use
from support.script import error_of, tool


def test_a_turn_finishes_after_its_page_is_closed_and_other_pages_can_follow_it(script, provider):
    go = threading.Event()
    second = [
        event({"reasoning_content": "Hm"}),
        event({"content": "So far"}),
        go,
        *calls(use("here"), use("gone")).steps,
    ]
    provider.will(calls(use("create_task", subject="Plan")), Answer(second), text("The end"))
    starter = script.in_new_page()
    started = starter.create(id="long", background=True, tools=[tool("here"), tool("gone")])
    started.start("Go", stream=True).read_until("content_delta")
    starter.close_page()

    conversation = script.create(id="long", tools=[tool("here", lambda _: "served")])
    server, reader = conversation.attach(), script.in_new_page().get("long").attach()
    assert error_of(conversation.chat, "More")["errorCode"] == "conversation_busy"
    assert error_of(conversation.clear)["errorCode"] == "conversation_busy"
    go.set()
    assert server.finish()["usage"]["inputTokens"] == reader.finish()["usage"]["inputTokens"] == 30

    sync, *live = server.events
    todo = {"id": "1", "subject": "Plan", "status": "pending"}
    so_far = {"content": "So far", "thinking": "Hm", "toolCalls": []}
    assert sync == {"type": "sync", "status": "running", "tasks": [todo], "streamingMessage": so_far}
    served, missing = [event["result"] for event in live if "result" in event]
    assert (served, live[-1]["type"]) == ("served", "content_delta")
    assert '"gone"' in json.loads(missing)["error"]
    assert reader.events == server.events
    assert conversation.messages()[-1]["content"] == "The end"
    assert conversation.attach().events == [{"type": "sync", "status": "done", "tasks": [todo]}]
    assert script.create().attach().events == [{"type": "sync", "status": "done", "tasks": []}]


def test_a_page_that_attaches_sees_an_open_question_and_a_cancellation(script, provider, extension):
    provider.will(calls(use("ask_user", question="Which?")), Answer([HANG, ending()]))
    extension.choices.append(LEAVE_OPEN)
    conversation = script.create(background=True)
    turn = conversation.start("Go")
    extension.wait_until(lambda: extension.open_dialogs)
    follower = conversation.attach()
    extension.press("no")
    assert provider.hanging.wait(20)

    assert turn.cancel()["errorCode"] == error_of(follower.finish)["errorCode"] == "cancelled"
    sync = follower.events[0]
    assert sync["pendingAskUser"]["question"] == "Which?"
    assert sync["streamingMessage"]["toolCalls"][0]["status"] == "running"
    assert conversation.attach().events[0]["status"] == "error"
