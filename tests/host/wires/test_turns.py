"""Whole turns in each wire format."""

import json
from itertools import pairwise

import pytest

from support.provider import failure
from support.script import Script, joined, tool
from support.wires import (
    ANSWERS,
    HISTORY_FIELD,
    SIGNATURE,
    anthropic,
    check_request,
    without_reasoning_details,
)

EACH_WIRE = pytest.mark.parametrize("wire", ANSWERS)
TOOLS = [tool("add", lambda args: args["a"] + 1), tool("other")]

PATHS = {
    "openai": "/v1/chat/completions",
    "openai-responses": "/v1/responses",
    "anthropic": "/v1/messages",
    "gemini": "/v1beta/models/gemini-name:streamGenerateContent?alt=sse",
}
# How the round that called `add` must come back.
REPLAYED = {
    "openai": [
        {
            "role": "assistant",
            "content": "Adding.",
            "reasoning_details": [
                {"type": "reasoning.text", "index": 0, "text": "Hm", "signature": SIGNATURE}
            ],
            "tool_calls": [
                {"id": "id-1", "type": "function", "function": {"name": "add", "arguments": '{"a": 1}'}}
            ],
        },
        {"role": "tool", "content": "2", "tool_call_id": "id-1"},
    ],
    "openai-responses": [
        {
            "type": "reasoning",
            "id": "rs_1",
            "summary": [{"type": "summary_text", "text": "Hm"}],
            "encrypted_content": SIGNATURE,
        },
        {
            "type": "message",
            "id": "msg_1",
            "role": "assistant",
            "status": "completed",
            "phase": "commentary",
            "content": [{"type": "output_text", "text": "Adding.", "annotations": []}],
        },
        {"type": "function_call", "id": "fc_1", "call_id": "id-1", "name": "add", "arguments": '{"a": 1}'},
        {"type": "function_call_output", "call_id": "id-1", "output": "2"},
    ],
    "anthropic": [
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "Hm", "signature": SIGNATURE},
                {"type": "redacted_thinking", "data": "opaque"},
                {"type": "text", "text": "Adding."},
                {"type": "tool_use", "id": "id-1", "name": "add", "input": {"a": 1}},
            ],
        },
        {
            "role": "user",
            "content": [
                {"type": "tool_result", "tool_use_id": "id-1", "content": [{"type": "text", "text": "2"}]}
            ],
        },
    ],
    "gemini": [
        {
            "role": "model",
            "parts": [
                {"text": "Adding."},
                {"functionCall": {"name": "add", "args": {"a": 1}}, "thoughtSignature": SIGNATURE},
            ],
        },
        {"role": "user", "parts": [{"functionResponse": {"name": "add", "response": {"output": "2"}}}]},
    ],
}


def tool_turn(wire):
    return ANSWERS[wire]("Adding.", ("add", {"a": 1})), ANSWERS[wire]("Two.")


@EACH_WIRE
def test_a_turn_with_tools_and_reasoning_is_streamed_stored_and_priced(script, provider, wire):
    provider.will(*tool_turn(wire))
    conversation = script.create(model=wire, tools=TOOLS)
    events, reply = conversation.stream("1+1")
    messages, usage = conversation.messages(), reply["usage"]
    assert (joined(events), joined(events, "thinking_delta")) == ("Adding.Two.", "HmHm")
    assert (usage["inputTokens"], usage["outputTokens"], usage["cost"]) == (20, 10, 0.04)
    assert (messages[1]["thinking"], messages[1]["toolCalls"][0]["result"]) == ({"content": "Hm"}, "2")
    assert SIGNATURE not in json.dumps([events, reply, messages])
    assert {request.path for request in provider.requests} == {PATHS[wire]}


def test_keys_and_signatures_reach_each_provider_after_a_restart(home, provider, start_extension):
    for wire in ANSWERS:
        home.add_model(wire, provider.origin, "--provider", wire, "--key-env", "KEY")
    before = Script(start_extension(KEY="sk-test"), "main")
    for wire in ANSWERS:
        provider.will(*tool_turn(wire))
        before.create(id=wire, model=wire, tools=TOOLS).chat("go")
    before.extension.close()

    after = before.in_new_page(start_extension(KEY="sk-test"))
    keys = {"anthropic": ("x-api-key", "sk-test"), "gemini": ("x-goog-api-key", "sk-test")}
    for wire in ANSWERS:
        provider.will(ANSWERS[wire]("Again."))
        after.create(id=wire, model=wire, tools=TOOLS).chat("go")
        request = provider.requests[-1]
        history = [item for item in request.body[HISTORY_FIELD[wire]] if item.get("role") != "system"]
        assert history[1 : 1 + len(REPLAYED[wire])] == REPLAYED[wire]
        assert keys.get(wire, ("authorization", "Bearer sk-test")) in request.headers.items()
        check_request(wire, without_reasoning_details(request.body) if wire == "openai" else request.body)


@pytest.mark.parametrize(("old", "new"), [(old, new) for old in ANSWERS for new in ANSWERS if old != new])
def test_a_conversation_continues_with_another_provider(script, provider, old, new):
    provider.will(tool_turn(old)[0], *tool_turn(old), ANSWERS[new]("Moved."))
    script.create(id="c", model=old, tools=TOOLS).chat("go")
    assert script.create(id="c", model=new, tools=TOOLS).chat("on")["content"] == "Moved."
    request = provider.requests[-1]
    check_request(new, request.body)
    assert request.raw.count(b"Adding.") == 2
    # The old provider's signature is left out, and so is the id that it gave to two different calls.
    assert SIGNATURE.encode() not in request.raw
    assert b"id-1" not in request.raw
    assert request.raw.count(b"skip_thought_signature_validator") == (2 if new == "gemini" else 0)


@EACH_WIRE
def test_each_request_starts_with_the_bytes_of_the_one_before(script, provider, wire):
    provider.will(*tool_turn(wire), *tool_turn(wire))
    script.create(id="c", model=wire, tools=TOOLS).chat("go")
    script.in_new_page().create(id="c", model=wire, tools=TOOLS[::-1]).chat("go")
    # Anthropic's cache marks move with the end of the history, and are not part of what it caches.
    bodies = [
        request.raw.replace(b',"cache_control":{"type":"ephemeral"}', b"") for request in provider.requests
    ]
    assert [later.startswith(earlier[:-2]) for earlier, later in pairwise(bodies)] == [True] * 3


def test_anthropic_requests_are_marked_for_caching_unless_cache_is_false(script, provider):
    provider.will(*tool_turn("anthropic"), anthropic("Plain."))
    script.create(id="c", model="anthropic", tools=TOOLS).chat("go")
    usage = script.create(id="c", cache=False, tools=TOOLS).chat("on")["usage"]
    assert (usage["cacheReadInputTokens"], usage["cacheCreationInputTokens"]) == (5, 1)
    assert [request.raw.count(b"cache_control") for request in provider.requests] == [3, 3, 0]
    marked = provider.requests[1].body
    check_request("anthropic", marked)
    for blocks in (marked["system"], marked["tools"], marked["messages"][-1]["content"]):
        assert "cache_control" in blocks[-1]


@EACH_WIRE
def test_an_answer_that_was_cut_off_has_a_warning_and_its_calls_are_not_run(script, provider, wire):
    provider.will(ANSWERS[wire]("A", ("add", {"a": 1}), cut=True), ANSWERS[wire]("Half", cut=True))
    conversation = script.create(model=wire, tools=TOOLS)
    reply = conversation.chat("go")
    assert "not run" in reply["toolCalls"][0]["result"]
    assert "output limit" in reply["warning"]
    assert conversation.messages()[-1]["warning"] == reply["warning"]


@EACH_WIRE
def test_any_tool_name_works(script, provider, wire):
    tools = [tool("1 天气.now", lambda _: "Sun", description="d")]
    provider.will(ANSWERS[wire]("No."))
    script.create(model=wire, tools=tools).chat("go")
    offered = provider.requests[0].raw.split(b'"name":"')[1].split(b'"')[0].decode()
    assert offered.isascii()
    assert offered.isidentifier()
    provider.will(ANSWERS[wire]("Look.", (offered, {})), ANSWERS[wire]("Sunny."))
    (call,) = script.create(model=wire, tools=tools).chat("go")["toolCalls"]
    assert (call["name"], call["result"]) == ("1 天气.now", "Sun")
    assert "天气".encode() not in provider.requests[-1].raw


def test_signatures_that_a_provider_no_longer_accepts_are_left_out(script, provider):
    provider.will(
        anthropic("One."), failure(400, "Invalid `signature` in `thinking` block"), anthropic("Two.")
    )
    conversation = script.create(model="anthropic")
    conversation.chat("1")
    reply = conversation.chat("2")
    assert (reply["content"], "warning" in reply) == ("Two.", False)
    assert [SIGNATURE.encode() in request.raw for request in provider.requests] == [False, True, False]
