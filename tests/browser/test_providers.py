"""Every wire format, from a userscript."""

import json
from itertools import pairwise

import pytest

from support.browser import add_driver
from support.home import ALL_GRANTS
from support.provider import failure
from support.wires import (
    ANSWERS,
    HISTORY_FIELD,
    SIGNATURE,
    anthropic,
    check_request,
    without_reasoning_details,
)

EACH_WIRE = pytest.mark.parametrize("wire", ANSWERS)
TOOLS = 'tools: [tool("add", ({ a }) => a + 1), tool("other", () => 0)]'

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
def test_a_turn_with_tools_and_reasoning_is_streamed_stored_and_priced(tab, provider, wire):
    provider.will(*tool_turn(wire))
    chunks, messages = tab.run(f"""
        const conv = await create({{ model: "{wire}", {TOOLS} }});
        return [await collect(conv.chatStream("1+1")), await conv.getMessages()]""")
    assert "".join(c["content"] for c in chunks if c["type"] == "content_delta") == "Adding.Two."
    assert "".join(c["thinking"] for c in chunks if c["type"] == "thinking_delta") == "HmHm"
    usage = chunks[-1]["usage"]
    assert (usage["inputTokens"], usage["outputTokens"], usage["cost"]) == (20, 10, 0.04)
    assert (messages[1]["thinking"], messages[1]["toolCalls"][0]["result"]) == ({"content": "Hm"}, "2")
    assert SIGNATURE not in json.dumps([chunks, messages])
    assert {request.path for request in provider.requests} == {PATHS[wire]}


def test_keys_and_signatures_reach_each_provider_also_after_a_restart(home, launch, provider):
    home.env["KEY"] = "sk-test"
    for wire in ANSWERS:
        home.add_model(wire, provider.origin, "--provider", wire, "--key-env", "KEY")
    add_driver(home)
    turn = f'await (await create({{ id: "WIRE", model: "WIRE", {TOOLS} }})).chat("go")'
    before = launch()
    for wire in ANSWERS:
        provider.will(*tool_turn(wire))
        before.first.run(turn.replace("WIRE", wire))
    before.close()
    after = launch()
    keys = {"anthropic": ("x-api-key", "sk-test"), "gemini": ("x-goog-api-key", "sk-test")}
    for wire in ANSWERS:
        provider.will(ANSWERS[wire]("Again."))
        after.first.run(turn.replace("WIRE", wire))
        request = provider.requests[-1]
        history = [item for item in request.body[HISTORY_FIELD[wire]] if item.get("role") != "system"]
        assert history[1 : 1 + len(REPLAYED[wire])] == REPLAYED[wire]
        assert keys.get(wire, ("authorization", "Bearer sk-test")) in request.headers.items()
        check_request(wire, without_reasoning_details(request.body) if wire == "openai" else request.body)


@pytest.mark.parametrize(("old", "new"), [(old, new) for old in ANSWERS for new in ANSWERS if old != new])
def test_a_conversation_goes_on_with_another_provider(tab, provider, old, new):
    provider.will(tool_turn(old)[0], *tool_turn(old), ANSWERS[new]("Moved."))
    reply = tab.run(f"""
        const conv = await create({{ model: "{old}", {TOOLS} }});
        await conv.chat("go");
        return (await create({{ id: conv.id, model: "{new}", {TOOLS} }})).chat("on")""")
    assert reply["content"] == "Moved."
    request = provider.requests[-1]
    check_request(new, request.body)
    assert request.raw.count(b"Adding.") == 2
    # No signature of the other provider, and not its one id for two calls.
    assert SIGNATURE.encode() not in request.raw
    assert b"id-1" not in request.raw
    assert request.raw.count(b"skip_thought_signature_validator") == (2 if new == "gemini" else 0)


@EACH_WIRE
def test_each_request_starts_with_the_bytes_of_the_one_before(tab, open_tab, provider, wire):
    provider.will(*tool_turn(wire), *tool_turn(wire))
    for page, order in ((tab, ""), (open_tab(), ".reverse()")):
        page.run(
            f'await (await create({{ id: "prefix {wire}", model: "{wire}", {TOOLS}{order} }})).chat("go")'
        )
    # Anthropic's marks move with the end of the history, and are no part of what it caches.
    bodies = [
        request.raw.replace(b',"cache_control":{"type":"ephemeral"}', b"") for request in provider.requests
    ]
    assert [later.startswith(earlier[:-2]) for earlier, later in pairwise(bodies)] == [True] * 3


def test_anthropic_requests_are_marked_for_caching_unless_cache_is_false(tab, provider):
    provider.will(*tool_turn("anthropic"), anthropic("Plain."))
    usage = tab.run(f"""
        const conv = await create({{ model: "anthropic", {TOOLS} }});
        await conv.chat("go");
        return (await (await create({{ id: conv.id, cache: false, {TOOLS} }})).chat("on")).usage""")
    assert (usage["cacheReadInputTokens"], usage["cacheCreationInputTokens"]) == (5, 1)
    assert [request.raw.count(b"cache_control") for request in provider.requests] == [3, 3, 0]
    marked = provider.requests[1].body
    check_request("anthropic", marked)
    assert all(
        "cache_control" in blocks[-1]
        for blocks in (marked["system"], marked["tools"], marked["messages"][-1]["content"])
    )


@EACH_WIRE
def test_what_was_cut_off_says_so_and_is_not_run(tab, provider, wire):
    provider.will(ANSWERS[wire]("A", ("add", {"a": 1}), cut=True), ANSWERS[wire]("Half", cut=True))
    reply, stored = tab.run(f"""
        const conv = await create({{ model: "{wire}", {TOOLS} }});
        return [await conv.chat("go"), (await conv.getMessages()).at(-1)]""")
    assert "not run" in reply["toolCalls"][0]["result"]
    assert reply["warning"] == stored["warning"] == "The answer was cut off at the model's output limit."


@EACH_WIRE
def test_any_tool_name_works(tab, provider, wire):
    turn = f'return (await create({{ model: "{wire}", tools: [tool("1 天气.now", () => "Sun", {{ description: "d" }})] }})).chat("go")'
    provider.will(ANSWERS[wire]("No."))
    tab.run(turn)
    offered = provider.requests[0].raw.split(b'"name":"')[1].split(b'"')[0].decode()
    assert offered.isascii()
    assert offered.isidentifier()
    provider.will(ANSWERS[wire]("Look.", (offered, {})), ANSWERS[wire]("Sunny."))
    (call,) = tab.run(turn)["toolCalls"]
    assert (call["name"], call["result"]) == ("1 天气.now", "Sun")
    assert "天气".encode() not in provider.requests[-1].raw


def test_signatures_that_a_provider_no_longer_takes_are_left_out(tab, provider):
    provider.will(
        anthropic("One."), failure(400, "Invalid `signature` in `thinking` block"), anthropic("Two.")
    )
    reply = tab.run(
        'const conv = await create({ model: "anthropic" }); await conv.chat("1"); return conv.chat("2")'
    )
    assert (reply["content"], "warning" in reply) == ("Two.", False)
    assert [SIGNATURE.encode() in request.raw for request in provider.requests] == [False, True, False]


def test_scripts_see_the_models_without_their_secrets(home, launch, provider):
    add_driver(home, grants=ALL_GRANTS)
    tab = launch().first
    everything = 'const m = CAT.agent.model; return [await m.list(), await m.get(""), await m.get("no"), await m.getDefault(), await m.getSummary()]'
    assert tab.run(everything) == [[], None, None, "", ""]
    home.run(
        "model",
        "add",
        "a",
        "--provider",
        "zhipu",
        "--url",
        f"{provider.url}?token=x",
        "--model",
        "glm-4.5v",
        "--max-tokens",
        "7",
        "--key-env",
        "KEY",
    )
    a = {
        "id": "a",
        "name": "a",
        "provider": "zhipu",
        "apiBaseUrl": provider.url,
        "model": "glm-4.5v",
        "maxTokens": 7,
        "contextWindow": 128_000,
        "supportsVision": True,
        "supportsImageOutput": False,
    }
    assert tab.run(everything) == [[a], a, None, "", ""]
    home.run(
        "model",
        "add",
        "b",
        "--provider",
        "ollama",
        "--url",
        provider.url,
        "--model",
        "flux-image",
        "--default",
    )
    home.run("model", "summary", "a")
    listed, b, _, default, summary = tab.run(everything)
    assert (listed, default, summary) == ([b, a], "b", "a")
    assert (b["provider"], b["contextWindow"], b["supportsImageOutput"]) == ("openai", 4096, True)
