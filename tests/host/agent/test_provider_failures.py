"""What a script sees when the provider fails."""

import time

import pytest

from support.provider import DROP, Answer, call_delta, event, failure, text
from support.script import error_of, tool


@pytest.mark.parametrize(
    ("answer", "code", "attempts", "fact"),
    [
        (failure(401, "Bad key"), "auth", 1, "API key"),
        (failure(403), "auth", 1, "API key"),
        (failure(400, "API key not valid."), "auth", 1, "API key"),
        (failure(429, "Slow down", retry_after="0"), "rate_limit", 6, "Slow down"),
        (failure(429, retry_after="61"), "rate_limit", 1, "61 seconds"),
        (failure(429, code="insufficient_quota", retry_after="0"), "rate_limit", 1, "credit"),
        (failure(402), "rate_limit", 1, "credit"),
        (failure(400, code="context_length_exceeded"), "context_too_large", 1, "too long"),
        (failure(400, "Bad temperature"), "api_error", 1, "Bad temperature"),
        (failure(404), "api_error", 1, "URL"),
        (failure(503, retry_after="0"), "api_error", 6, "HTTP 503"),
        (Answer([b"<!doctype html><h1>Sign in</h1>"], headers={}), "api_error", 1, "a web page"),
        (Answer([b"<html>Bad gateway"], 502, {"retry-after": "0"}), "api_error", 6, "a web page"),
    ],
)
def test_a_refusal_has_its_code_and_is_retried_only_where_that_helps(
    script, provider, answer, code, attempts, fact
):
    provider.otherwise = answer
    error = error_of(script.create().chat, "hi")
    assert fact in error["message"]
    assert (error["errorCode"], error["usage"]) == (code, {"inputTokens": 0, "outputTokens": 0})
    assert len(provider.requests) == attempts


def test_temporary_failures_are_retried_until_the_answer_comes(script, provider):
    temporary = [failure(status, retry_after="0") for status in (408, 425, 500)]
    provider.will(Answer([DROP]), *temporary, failure(429, retry_after="0.5"), text("At last."))
    start = time.monotonic()
    reply = script.create().chat("hi")
    assert (reply["content"], "warning" in reply) == ("At last.", False)
    assert time.monotonic() - start >= 1.5  # The first back-off, and the wait that the provider asked for.


def test_a_connection_that_the_server_closed_is_replaced_silently(script, provider):
    provider.will(DROP)
    events, _ = script.create().stream("hi")
    assert [event["type"] for event in events] == ["started", "content_delta"]


def test_a_local_server_that_is_down_is_reported_without_retries(script):
    turn = script.create(model="down").start("hi", stream=True)
    error = error_of(turn.finish)
    assert ([event["type"] for event in turn.events], error["errorCode"]) == (["started"], "api_error")
    assert "not running" in error["message"]


@pytest.mark.parametrize(
    "rest",
    [[DROP], [], [b'data: {"choices": [{"del'], [b'data: {"error": {"code": 503, "message": "Busy"}}\n\n']],
)
def test_an_answer_that_breaks_off_fails_that_turn_and_runs_no_tool(script, provider, rest):
    provider.will(Answer([event({"content": "Half"}), call_delta(0, "c", "t", "{}"), *rest]))
    ran = []
    conversation = script.create(tools=[tool("t", ran.append)])
    turn = conversation.start("first", stream=True)
    error = error_of(turn.finish)
    conversation.chat("second")

    assert [event["type"] for event in turn.events] == ["started", "content_delta", "tool_delta"]
    assert (error["errorCode"], ran) == ("api_error", [])
    _, partial, record, *_ = conversation.messages()
    assert (partial["content"], partial["stopped"]) == ("Half", True)
    assert (record["role"], record["content"], record["error"]) == ("assistant", "", error["message"])
    (request,) = provider.requests[1:]
    first, (role, content), second = request.said
    assert (first, role, content[:4], second) == (("user", "first"), "assistant", "Half", ("user", "second"))
    assert "tool_calls" not in request.body["messages"][-2]
