"""Wrong arguments that the host finds. The extension itself checks for functions and other values that JSON lacks."""

import pytest

from support.script import error_of


def check_refused(conversation, error, fact):
    assert (error["errorCode"], conversation.messages()) == ("invalid_argument", [])
    assert fact in error["message"]
    assert conversation.chat("hi")["content"] == "ok"


@pytest.mark.parametrize(
    ("method", "params", "fact"),
    [
        ("create", {"id": 7}, "id"),
        ("create", {"id": "x" * 513}, "id"),
        ("create", {"maxIterations": "5"}, "maxIterations"),
        ("create", {"maxIterations": -1}, "maxIterations"),
        ("create", {"skills": "all"}, "skills"),
        ("create", {"ephemeral": "yes"}, "ephemeral"),
        ("create", {"tools": [{}]}, "name"),
        ("create", {"tools": [{"name": "t", "parameters": "x"}]}, "parameters"),
        ("get", {"id": 7}, "id"),
    ],
)
def test_a_wrong_option_is_named_and_fails_that_call_only(script, method, params, fact):
    check_refused(script.create(), error_of(script.call, f"conversation.{method}", **params), f"{fact}`")


@pytest.mark.parametrize(
    ("prompt", "fact"),
    [
        ({}, "`content`"),
        ({"content": None}, "`content`"),
        ({"content": 7}, "`content`"),
        ({"content": "  "}, "empty"),
        ({"content": [{"type": "text"}]}, "`text`"),
        ({"content": [{"type": "video"}]}, "`content[0].type`"),
        ({"content": "x", "temperature": 3}, "`temperature`"),
        ({"content": "x", "maxTokens": 0}, "`maxTokens`"),
        ({"content": "x", "reasoning": "lots"}, "`reasoning`"),
        ({"content": "x", "schema": {"type": "thing"}}, "`schema`"),
        ({"content": "x", "schema": {"$ref": "http://127.0.0.1:1/schema.json"}}, "only point inside"),
    ],
)
def test_a_wrong_prompt_is_named_and_nothing_is_stored(script, prompt, fact):
    conversation = script.create()
    check_refused(
        conversation, error_of(script.call, "conversation.chat", id=conversation.id, prompt=prompt), fact
    )
