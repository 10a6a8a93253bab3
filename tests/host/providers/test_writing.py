"""Options and vendors' quirks in request bodies."""

import json
import re

import pytest

from catagent.providers.profile import Profile
from catagent.providers.request import Request
from catagent.providers.vendors import VENDORS
from catagent.providers.wires import WIRES
from catagent.storage.models import Facts, Model
from catagent.types.history import History
from catagent.types.messages import Message, Private, Thinking, ToolCall, ToolSpec
from support.wires import check_request

CLOSED = {
    "type": "object",
    "properties": {"a": {"type": "string"}},
    "required": ["a"],
    "additionalProperties": False,
}
OPEN = {"type": "object", "properties": {"a": {"type": "string"}}}


def profile(vendor, name="name", **more):
    return Profile(Model("m", vendor, name, VENDORS[vendor].url, **more))


def body(model, *messages, **options):
    history = History(*(messages or [Message("user", "hi")]))
    return json.loads(WIRES[model.vendor.wire].body(model, Request("System", history, **options)))


def tool_round(model, call_id="id-1", **replay):
    private = Private(origin=model.origin, replay=replay)
    asked = Message(
        "assistant", "", thinking=Thinking("Hm"), toolCalls=[ToolCall(call_id, "t", "")], private=private
    )
    return [Message("user", "hi"), asked, Message("tool", "r", toolCallId=call_id)]


@pytest.mark.parametrize(
    ("vendor", "name", "options", "wanted"),
    [
        (
            "openai-chat",
            "gpt-5",
            {"max_tokens": 9, "reasoning": "off", "temperature": 0},
            {"max_completion_tokens": 9, "max_tokens": None, "reasoning_effort": "none", "temperature": 0},
        ),
        (
            "openai-chat",
            "gpt-4o",
            {"reasoning": "high", "schema": CLOSED},
            {
                "reasoning_effort": None,
                "response_format": {
                    "type": "json_schema",
                    "json_schema": {"name": "answer", "schema": CLOSED, "strict": True},
                },
            },
        ),
        (
            "openai-responses",
            "gpt-5",
            {"reasoning": "low", "max_tokens": 99},
            {
                "reasoning": {"effort": "low", "summary": "auto"},
                "max_output_tokens": 99,
                "store": False,
                "include": ["reasoning.encrypted_content"],
            },
        ),
        (
            "openai-responses",
            "gpt-4o",
            {"schema": OPEN},
            {
                "include": None,
                "text": {
                    "format": {"type": "json_schema", "name": "answer", "schema": OPEN, "strict": False}
                },
            },
        ),
        ("openai-responses", "gpt-4o", {"schema": {"type": "array"}}, {"text": None}),
        (
            "anthropic",
            "claude-haiku-4-5",
            {"reasoning": "medium", "schema": OPEN},
            {
                "max_tokens": 16384,
                "thinking": {"type": "enabled", "budget_tokens": 4096},
                "output_config": None,
            },
        ),
        (
            "anthropic",
            "claude-sonnet-4-20250514",
            {"reasoning": "high", "max_tokens": 2000},
            {"thinking": {"type": "enabled", "budget_tokens": 1500}},
        ),
        ("anthropic", "claude-haiku-4-5", {"reasoning": "low", "max_tokens": 1024}, {"thinking": None}),
        (
            "anthropic",
            "claude-opus-4-7",
            {"reasoning": "high", "schema": CLOSED},
            {
                "thinking": {"type": "adaptive", "display": "summarized"},
                "output_config": {"effort": "high", "format": {"type": "json_schema", "schema": CLOSED}},
            },
        ),
        (
            "gemini",
            "gemini-2.5-flash",
            {"reasoning": "off", "schema": OPEN, "tools": [ToolSpec("t")]},
            {"generationConfig": {"thinkingConfig": {"includeThoughts": False, "thinkingBudget": 0}}},
        ),
        (
            "gemini",
            "gemini-3-pro",
            {"reasoning": "low", "schema": OPEN, "max_tokens": 9, "temperature": 1},
            {
                "generationConfig": {
                    "temperature": 1,
                    "maxOutputTokens": 9,
                    "responseMimeType": "application/json",
                    "responseJsonSchema": OPEN,
                    "thinkingConfig": {"includeThoughts": True, "thinkingLevel": "LOW"},
                }
            },
        ),
        (
            "gemini",
            "gemini-2.5-flash-image",
            {},
            {"generationConfig": {"responseModalities": ["TEXT", "IMAGE"]}},
        ),
    ],
)
def test_options_match_the_vendors_sdk_types(vendor, name, options, wanted):
    sent = body(profile(vendor, name), **options)
    check_request(VENDORS[vendor].wire, sent)
    assert {field: sent.get(field) for field in wanted} == wanted


def test_the_sdk_check_catches_a_wrong_field():
    for vendor in ("openai-chat", "openai-responses", "anthropic", "gemini"):
        sent = json.dumps(body(profile(vendor))).replace('"role"', '"speaker"')
        with pytest.raises((AssertionError, ValueError)):
            check_request(VENDORS[vendor].wire, json.loads(sent))


@pytest.mark.parametrize(
    ("vendor", "options", "wanted"),
    [
        (
            "deepseek",
            {"reasoning": "off", "schema": OPEN, "max_tokens": 9},
            {"thinking": {"type": "disabled"}, "response_format": {"type": "json_object"}, "max_tokens": 9},
        ),
        ("zhipu", {"reasoning": "low"}, {"thinking": {"type": "enabled"}}),
        ("qwen", {"reasoning": "low"}, {"enable_thinking": True}),
        ("openrouter", {"reasoning": "low"}, {"reasoning": {"effort": "low"}}),
        ("vllm", {"reasoning": "off"}, {"chat_template_kwargs": {"enable_thinking": False}}),
        ("ollama", {"schema": OPEN, "tools": [ToolSpec("t")]}, {"response_format": None}),
        ("mistral", {}, {"stream_options": None}),
    ],
)
def test_compatible_vendors_get_their_own_fields(vendor, options, wanted):
    sent = body(profile(vendor), **options)
    assert {field: sent.get(field) for field in wanted} == wanted


def test_the_users_limit_and_body_fields_win():
    model = profile(
        "gemini", max_tokens=5, extra_body={"generationConfig": {"topK": 3, "thinkingConfig": None}}
    )
    assert body(model, max_tokens=9)["generationConfig"] == {"maxOutputTokens": 5, "topK": 3}
    assert body(profile("anthropic", chosen=Facts(8000)))["max_tokens"] == 2000


def test_mistral_gets_short_ids_and_no_user_message_after_a_tool_result():
    model = profile("mistral")
    _, _, asked, answered, filler, user = body(model, *tool_round(model), Message("user", "more"))["messages"]
    assert re.fullmatch(r"[A-Za-z0-9]{9}", answered["tool_call_id"])
    assert asked["tool_calls"][0]["id"] == answered["tool_call_id"]
    assert (filler["role"], user["content"]) == ("assistant", "more")


def test_reasoning_is_sent_back_in_each_servers_format():
    groq, deepseek = profile("groq"), profile("deepseek")
    sent = body(groq, *tool_round(groq, field="reasoning", extra={"id-1": {"google": "signed"}}))["messages"][
        2
    ]
    assert (sent["reasoning"], sent["tool_calls"][0]["extra_content"]) == ("Hm", {"google": "signed"})
    assert (
        body(deepseek, *tool_round(deepseek, field="reasoning_content"))["messages"][2]["reasoning_content"]
        == "Hm"
    )
    assert body(deepseek, *tool_round(groq, field="reasoning"))["messages"][2]["reasoning_content"] == ""


def test_openrouter_gets_cache_control_only_for_claude():
    def marks(name, cache):
        model = profile("openrouter", name)
        return json.dumps(body(model, *tool_round(model), cache=cache)).count("cache_control")

    assert (marks("anthropic/claude-x", True), marks("anthropic/claude-x", False), marks("x/y", True)) == (
        2,
        0,
        0,
    )
