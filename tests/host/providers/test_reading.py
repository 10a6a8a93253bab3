"""Quirks and failures of the Responses, Anthropic and Gemini streams."""

import pytest

from catagent.providers import retry
from support.provider import Answer
from support.wires import ANSWERS, anthropic, events, gemini_parts


@pytest.fixture(autouse=True)
def _no_retries(monkeypatch):
    monkeypatch.setattr(retry, "RETRIES", 0)


@pytest.mark.parametrize("wire", ANSWERS)
def test_a_truncated_stream_fails_and_a_length_limit_is_reported(ask, wire):
    assert "middle of its answer" in ask(Answer(ANSWERS[wire]("Half").steps[:-1]), vendor=wire)[1].message
    assert ask(ANSWERS[wire]("Half", cut=True), vendor=wire)[0].finish == "length"


@pytest.mark.parametrize(
    ("wire", "event", "code", "retried"),
    [
        (
            "anthropic",
            {"type": "error", "error": {"type": "overloaded_error", "message": "Theirs"}},
            "api_error",
            True,
        ),
        (
            "anthropic",
            {"type": "error", "error": {"type": "rate_limit_error", "message": "Theirs"}},
            "rate_limit",
            True,
        ),
        (
            "anthropic",
            {"type": "error", "error": {"message": "Theirs: credit balance is too low"}},
            "rate_limit",
            False,
        ),
        (
            "openai-responses",
            {"type": "error", "code": "server_error", "message": "Theirs"},
            "api_error",
            True,
        ),
        (
            "openai-responses",
            {"type": "error", "error": {"code": "insufficient_quota", "message": "Theirs"}},
            "rate_limit",
            False,
        ),
        (
            "openai-responses",
            {
                "type": "response.failed",
                "response": {"error": {"code": "context_length_exceeded", "message": "Theirs"}},
            },
            "context_too_large",
            False,
        ),
        ("gemini", {"error": {"code": 503, "message": "Theirs"}}, "api_error", True),
        (
            "gemini",
            {"error": {"code": 429, "message": "Theirs", "details": ["RequestsPerDay"]}},
            "rate_limit",
            False,
        ),
        ("gemini", {"promptFeedback": {"blockReason": "Theirs"}}, "api_error", False),
        (
            "gemini",
            {"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL", "finishMessage": "Theirs"}]},
            "api_error",
            True,
        ),
        (
            "openai",
            {"error": {"message": "Failed", "metadata": {"raw": '{"error": "Theirs"}'}}},
            "api_error",
            False,
        ),
    ],
)
def test_an_error_inside_a_stream_has_a_code_and_the_providers_message(ask, wire, event, code, retried):
    _, error = ask(events(event), vendor=wire)
    assert (error.code, error.retry, "Theirs" in error.message) == (code, retried, True)


def test_responses_items_are_matched_by_index_and_not_read_twice(ask):
    call = {"type": "function_call", "call_id": "c", "name": "t"}
    response, _ = ask(
        events(
            {"type": "response.output_text.delta", "output_index": 0, "item_id": "a", "delta": "Once"},
            {
                "type": "response.output_item.done",
                "output_index": 0,
                "item": {"type": "message", "id": "b", "content": [{"text": "Once"}]},
            },
            {"type": "response.output_item.added", "output_index": 1, "item": call},
            {
                "type": "response.output_item.done",
                "output_index": 1,
                "item": {**call, "arguments": '{"a":1}'},
            },
            {"type": "response.something.new", "delta": {"x": 1}},
            {"type": "response.completed", "response": {"output": [call]}},
        ),
        vendor="openai-responses",
    )
    assert (response.text, [(c.id, c.arguments) for c in response.calls]) == ("Once", [("c", '{"a":1}')])


def test_anthropic_server_tools_are_not_treated_as_tool_calls(ask):
    answer = anthropic("Hi")
    answer.steps[-1:-1] = events(
        {
            "type": "content_block_start",
            "index": 9,
            "content_block": {"type": "server_tool_use", "id": "s", "name": "bash"},
        },
        {
            "type": "content_block_delta",
            "index": 9,
            "delta": {"type": "input_json_delta", "partial_json": "{}"},
        },
    ).steps
    response, error = ask(answer, vendor="anthropic")
    assert (response.text, response.calls, error) == ("Hi", [], None)


def test_gemini_arguments_may_come_a_value_at_a_time(ask):
    values = [
        {"jsonPath": "$.city.name", "stringValue": "Os"},
        {"jsonPath": "$.city.name", "stringValue": "lo"},
        {"jsonPath": "$.days[0]", "numberValue": 0},
        {"jsonPath": "$.days[1]['a.b']", "boolValue": False},
        {"jsonPath": "$.none", "nullValue": "NULL_VALUE"},
    ]
    calls = [
        {"name": "t", "willContinue": True},
        *({"partialArgs": [v], "willContinue": True} for v in values),
        {},
    ]
    response, _ = ask(gemini_parts(*({"functionCall": call} for call in calls)), vendor="gemini")
    assert response.calls[0].parse_arguments() == {
        "city": {"name": "Oslo"},
        "days": [0, {"a.b": False}],
        "none": None,
    }
    assert ask(gemini_parts({"functionCall": calls[0]}), vendor="gemini")[0].finish == "length"
