"""The ways in which real providers' responses differ from the plain form of their format.

Each test is a hand-written example of something that a recorded response has shown, and names who does it. Unlike
the recordings, these tests run in every clone. tests/host/providers has more, such as streams that are cut into
pieces or end early, tool calls in pieces, and providers' own tools.
"""

import base64
import json
from contextlib import suppress
from dataclasses import dataclass, field

import pytest

from catagent.providers.errors import http_error
from support.host import CallError
from support.provider import Answer
from support.wires import ANSWERS, PNG

DONE = "data: [DONE]"


@dataclass
class Outcome:
    text: str = ""
    thinking: str = ""
    calls: list = field(default_factory=list)
    """(id, name, arguments) of each tool call."""
    images: int = 0
    error: str = field(default="", compare=False)
    usage: dict = field(default_factory=dict, compare=False)

    @property
    def tokens(self):
        return self.usage["inputTokens"], self.usage["outputTokens"]


@pytest.fixture
def read(script, provider):
    """Streams the events to the host, and returns what it stored. A text is sent as it is."""

    def read(wire, *events, line_end="\n"):
        lines = (event if isinstance(event, str) else f"data: {json.dumps(event)}" for event in events)
        provider.will(Answer([f"{line}\n\n".replace("\n", line_end).encode() for line in lines]))
        conversation = script.create(model=wire, maxIterations=0)  # The turn ends before any tool runs.
        with suppress(CallError):
            conversation.chat("Hi")
        _, answer, *_ = messages = conversation.messages()
        last, content = messages[-1], answer["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        outcome = Outcome(
            "".join(block.get("text", "") for block in blocks),
            answer.get("thinking", {}).get("content", ""),
            [(c["id"], c["name"], json.loads(c["arguments"] or "{}")) for c in answer.get("toolCalls", ())],
            sum(block["type"] == "image" for block in blocks),
            "" if last.get("errorCode") == "max_iterations" else last.get("error", ""),
            last["usage"],
        )
        assert bool(outcome.error) == any('"error": {' in json.dumps(event) for event in events), (
            outcome.error
        )
        return outcome

    return read


# Chat Completions


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def call_chunk(call_id=None, **function):
    return chunk(tool_calls=[{"index": 0, "id": call_id, "function": function}])


def usage_chunk(**more):
    return {"choices": [], "usage": {"prompt_tokens": 30, "completion_tokens": 4, **more}}


def test_deepseek_sends_null_or_empty_text_in_the_field_that_it_is_not_using(read):
    events = [
        {**chunk(role="assistant", content=None, reasoning_content=""), "usage": None},
        chunk(content=None, reasoning_content="Tides."),
        chunk(content="At noon.", reasoning_content=None),
        chunk("stop", content="", reasoning_content=None),
    ]
    assert read("openai", *events, DONE) == Outcome("At noon.", "Tides.")


@pytest.mark.parametrize(
    "cached",
    [{"prompt_cache_hit_tokens": 20}, {"prompt_tokens_details": {"cached_tokens": 20}}],
    ids=["DeepSeek", "OpenAI"],
)
def test_cached_tokens_are_reported_after_the_finish_in_a_chunk_without_choices(read, cached):
    outcome = read("openai", chunk("stop", content="Hi"), usage_chunk(**cached), DONE)
    assert (outcome.tokens, outcome.usage["cacheReadInputTokens"]) == ((30, 4), 20)


def test_xai_counts_reasoning_in_the_total_only(read):
    usage = usage_chunk(total_tokens=84, completion_tokens_details={"reasoning_tokens": 50})
    assert read("openai", chunk("stop", content="Hi"), usage, DONE).tokens == (30, 54)


def test_groq_reports_usage_twice_and_names_a_channel(read):
    usage = {"prompt_tokens": 30, "completion_tokens": 4, "queue_time": 0.25}
    end = {**chunk("stop"), "usage": usage, "x_groq": {"id": "r", "usage": usage}}
    outcome = read("openai", chunk(reasoning="Hm", channel="analysis"), chunk(content="Hi"), end, DONE)
    assert (outcome, outcome.tokens) == (Outcome("Hi", "Hm"), (30, 4))


def test_groq_ends_a_stream_with_an_error_event_after_some_text(read):
    error = {"error": {"message": "No tool was used", "code": "tool_use_failed", "status_code": 400}}
    outcome = read("openai", chunk(reasoning="Hm"), chunk(content="Well"), "event: error", error)
    assert (outcome, "No tool was used" in outcome.error) == (Outcome("Well", "Hm"), True)


def test_mistral_repeats_an_empty_name_with_later_arguments(read):
    events = call_chunk("a", name="tide", arguments=""), call_chunk(name="", arguments='{"day": 1}')
    assert read("openai", *events, chunk("tool_calls", index=0, content=""), DONE).calls == [
        ("a", "tide", {"day": 1})
    ]


def test_openai_adds_padding_and_moderation_fields(read):
    first = {**chunk(content="Hi", refusal=None), "obfuscation": "xyz", "service_tier": "default"}
    moderation = {"choices": [], "moderation": {"output": {"flagged": False}}}
    assert read("openai", first, chunk("stop"), moderation, DONE) == Outcome("Hi")


def test_snowflake_sends_empty_fields_and_never_a_finish_reason(read):
    piece = {
        "id": "",
        "choices": [
            {"delta": {"content": "Hi", "refusal": "", "tool_calls": None}, "logprobs": {"content": None}}
        ],
    }
    outcome = read("openai", piece, usage_chunk(), DONE)
    assert (outcome, outcome.tokens) == (Outcome("Hi"), (30, 4))


def test_openrouter_sends_comments_and_citations_and_reports_the_cost(read):
    cited = chunk(
        content="Hi", annotations=[{"type": "url_citation", "url_citation": {"content": "Not text"}}]
    )
    usage = usage_chunk(cost=0.5, prompt_tokens_details={"cached_tokens": 0, "cache_write_tokens": 25})
    outcome = read("openai", ": still working", cited, ": still working", chunk("stop"), usage, DONE)
    assert (outcome, outcome.usage["cost"], outcome.usage["cacheCreationInputTokens"]) == (
        Outcome("Hi"),
        0.5,
        25,
    )


def test_openrouter_repeats_reasoning_in_details_that_may_be_encrypted_or_only_a_signature(read):
    events = [
        chunk(
            reasoning="Hm",
            reasoning_details=[{"type": "reasoning.text", "index": 0, "text": "Hm", "format": None}],
        ),
        chunk(
            reasoning=None, reasoning_details=[{"type": "reasoning.text", "index": 0, "signature": "c2ln"}]
        ),
        chunk(reasoning_details=[{"type": "reasoning.encrypted", "index": 1, "data": "c2VjcmV0"}]),
        chunk("stop", content="Hi", reasoning_details=[]),
    ]
    assert read("openai", *events, DONE) == Outcome("Hi", "Hm")


@pytest.mark.parametrize(("arguments", "finish"), [("{}", None), (None, "tool_calls")])
def test_openrouter_may_send_a_call_with_null_arguments_or_without_a_finish_reason(read, arguments, finish):
    events = call_chunk("0", name="now", arguments=arguments), chunk(finish, content="")
    assert read("openai", *events, DONE).calls == [("0", "now", {})]


def test_openrouter_reports_an_error_with_the_usage_after_the_finish(read):
    last = {**usage_chunk(), **chunk(content=""), "error": {"code": 400, "message": "Out of tokens"}}
    outcome = read("openai", chunk("length", reasoning="Hm"), chunk("length"), last, DONE)
    assert (outcome.thinking, outcome.tokens, "Out of tokens" in outcome.error) == ("Hm", (30, 4), True)


def test_parallel_calls_arrive_one_after_the_other_in_pieces(read):
    def piece(index, arguments, name=None):
        return chunk(
            tool_calls=[{"index": index, "id": name, "function": {"name": name, "arguments": arguments}}]
        )

    events = piece(0, "", "a"), piece(0, '{"n"'), piece(0, ": 1}"), piece(1, "", "b"), piece(1, "{}")
    assert read("openai", *events, chunk("tool_calls"), DONE).calls == [("a", "a", {"n": 1}), ("b", "b", {})]


# Responses


def event(kind, index=0, **fields):
    return {"type": f"response.{kind}", "output_index": index, **fields}


def completed(**more):
    return event(
        "completed", response={"error": None, "usage": {"input_tokens": 30, "output_tokens": 4, **more}}
    )


def message(text, **more):
    return {"type": "message", "content": [{"type": "output_text", "text": text}], **more}


def test_responses_repeat_each_text_in_several_done_events(read):
    events = [
        event("created", response={"usage": None, "error": None, "output": [], "content_filters": [{}]}),
        event("output_item.added", item={"type": "message", "content": []}),
        event("content_part.added", part={"type": "output_text", "text": ""}),
        "event: response.output_text.delta\ndata: "
        + json.dumps(event("output_text.delta", delta="Hi", obfuscation="x")),
        event("output_text.done", text="Hi"),
        event("content_part.done", part={"type": "output_text", "text": "Hi"}),
        event("output_item.done", item=message("Hi")),
        completed(input_tokens_details={"cached_tokens": 20}, output_tokens_details={"reasoning_tokens": 3}),
    ]
    events[-1]["response"] |= {"output": [message("Hi")], "moderation": {"output": {}}}
    outcome = read("openai-responses", *events)
    assert (outcome, outcome.tokens, outcome.usage["cacheReadInputTokens"]) == (Outcome("Hi"), (30, 4), 20)


def test_a_responses_call_is_known_by_its_call_id_and_its_arguments_are_read_once(read):
    call = {"type": "function_call", "id": "item", "call_id": "call", "name": "tide"}
    events = [
        event("output_item.added", item={**call, "arguments": ""}),
        *(event("function_call_arguments.delta", delta=piece) for piece in ('{"day"', ":1}")),
        event("function_call_arguments.done", arguments='{"day":1}'),
        event("output_item.done", item={**call, "arguments": '{"day":1}'}),
    ]
    assert read("openai-responses", *events, completed()).calls == [("call", "tide", {"day": 1})]


def test_lm_studio_sends_a_calls_arguments_only_when_it_is_done(read):
    call = {"type": "function_call", "call_id": "call", "name": "tide"}
    events = [
        event("output_item.added", item={**call, "arguments": ""}),
        event("function_call_arguments.done", arguments='{"day":1}'),
        event("output_item.done", item={**call, "arguments": '{"day":1}'}),
    ]
    assert read("openai-responses", *events, completed()).calls == [("call", "tide", {"day": 1})]


def test_copilot_gives_an_item_a_new_id_in_every_event(read):
    summary = [{"type": "summary_text", "text": "Hm"}]
    events = [
        event(
            "output_item.added",
            item={"type": "reasoning", "id": "1", "summary": [], "encrypted_content": None},
        ),
        event("reasoning_summary_text.delta", item_id="2", summary_index=0, delta="Hm"),
        event("output_item.done", item={"type": "reasoning", "id": "3", "summary": summary}),
        event("output_text.delta", 1, item_id="4", delta="Hi"),
        event("output_item.done", 1, item=message("Hi", id="5")),
    ]
    assert read("openai-responses", *events, {**completed(), "copilot_usage": {}}) == Outcome("Hi", "Hm")


def test_deepseek_and_lm_studio_stream_their_reasoning_in_place_of_a_summary(read):
    item = {"type": "reasoning", "summary": [], "content": [{"type": "reasoning_text", "text": "Hm"}]}
    events = [
        event("reasoning_text.delta", delta="Hm"),
        event("reasoning_text.done", text="Hm"),
        event("output_item.done", item=item),
        event("output_item.done", 1, item=message("Hi")),
    ]
    assert read("openai-responses", *events, completed()) == Outcome("Hi", "Hm")


def test_encrypted_reasoning_adds_no_text(read):
    hidden = event(
        "output_item.done", item={"type": "reasoning", "summary": [], "encrypted_content": "c2VjcmV0"}
    )
    answer = event("output_item.done", 1, item=message("Hi", phase="final_answer"))
    assert read("openai-responses", hidden, answer, completed()) == Outcome("Hi")


def test_bedrock_uses_one_call_id_in_every_round(script, provider):
    answer = ANSWERS["openai-responses"]
    provider.will(*(answer("Next.", ("create_task", {"subject": name})) for name in "AB"), answer("Done."))
    reply = script.create(model="openai-responses").chat("Go")
    assert [json.loads(call["result"])["subject"] for call in reply["toolCalls"]] == ["A", "B"]
    outputs = [item["output"] for item in provider.requests[-1].body["input"] if "output" in item]
    assert outputs == [call["result"] for call in reply["toolCalls"]]


def test_openais_own_web_search_is_not_taken_for_a_call(read):
    search = {"type": "web_search_call", "id": "s", "action": {"type": "search", "query": "tides"}}
    events = [
        event("output_item.added", item=search),
        event("web_search_call.searching"),
        event("output_item.done", item=search),
        event("output_text.delta", 1, delta="Hi"),
        event("output_text.annotation.added", 1, annotation={"type": "url_citation", "title": "Not text"}),
    ]
    assert read("openai-responses", *events, completed()) == Outcome("Hi")


def test_the_preview_of_a_generated_image_is_not_a_second_image(read):
    data = base64.b64encode(PNG).decode()
    events = [
        event("output_item.added", item={"type": "image_generation_call"}),
        event("image_generation_call.partial_image", partial_image_b64=data, partial_image_index=0),
        event(
            "output_item.done",
            item={"type": "image_generation_call", "result": data, "revised_prompt": "A dot"},
        ),
    ]
    assert read("openai-responses", *events, completed()) == Outcome(images=1)


def test_openai_reports_a_spent_quota_in_an_error_event_and_again_as_a_failed_response(read, provider):
    error = {"code": "insufficient_quota", "message": "Top up"}
    outcome = read(
        "openai-responses", {"type": "error", "error": error}, event("failed", response={"error": error})
    )
    assert (outcome.error.count("Top up"), len(provider.requests)) == (1, 1)


# Anthropic's Messages


def anthropic_events(*blocks, stop="end_turn", last_usage=()):
    """Each block is a list of its start and its deltas."""
    usage = {"input_tokens": 30, "output_tokens": 1, "cache_creation": {"ephemeral_5m_input_tokens": 0}}
    yield {"type": "message_start", "message": {"content": [], "usage": usage}}
    for index, (start, *deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield 'event: ping\ndata: {"type": "ping"}   '
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    usage = {"output_tokens": 4, **dict(last_usage)}
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage, "context_management": {}}
    yield {"type": "message_stop"}


def text_block(text):
    return [{"type": "text", "text": ""}, {"type": "text_delta", "text": text}]


def call_block(call_id, *pieces, kind="tool_use"):
    start = {"type": kind, "id": call_id, "name": "tide", "input": {}, "caller": {"type": "direct"}}
    return [start, *({"type": "input_json_delta", "partial_json": piece} for piece in pieces)]


def test_anthropic_thinking_may_be_redacted_or_come_between_texts(read):
    thinking = [
        {"type": "thinking", "thinking": "", "signature": ""},
        {"thinking": "Hm"},
        {"thinking": ""},
        {"signature": "c2ln"},
    ]
    redacted = [{"type": "redacted_thinking", "data": "c2VjcmV0"}]
    events = anthropic_events(text_block("\n\n"), thinking, redacted, text_block("Hi "))
    assert read("anthropic", *events) == Outcome("\n\nHi ", "Hm")


def test_an_anthropic_call_without_arguments_has_one_empty_piece(read):
    events = anthropic_events(call_block("a", ""), call_block("b", "", '{"day"', ": 1}"), stop="tool_use")
    assert read("anthropic", *events).calls == [("a", "tide", {}), ("b", "tide", {"day": 1})]


def test_anthropic_may_end_at_a_stop_sequence_and_leave_the_input_out_of_its_last_usage(read):
    outcome = read("anthropic", *anthropic_events(text_block("Hi"), stop="stop_sequence"))
    assert (outcome, outcome.tokens) == (Outcome("Hi"), (30, 4))


def test_anthropics_own_tools_are_skipped_and_raise_the_input_count_during_the_stream(read):
    result = [
        {"type": "bash_code_execution_tool_result", "tool_use_id": "s", "content": {"stdout": "Not text"}}
    ]
    last = {
        "input_tokens": 50,
        "cache_read_input_tokens": 20,
        "cache_creation_input_tokens": 5,
        "server_tool_use": {},
    }
    blocks = text_block("One "), call_block("s", "{}", kind="server_tool_use"), result, text_block("two")
    outcome = read("anthropic", *anthropic_events(*blocks, last_usage=last))
    assert (outcome, outcome.tokens) == (Outcome("One two"), (75, 4))


# Gemini


def candidate(*parts, finish=None, usage=None, **more):
    return {
        "candidates": [{"content": {"parts": parts}, "finishReason": finish, **more}],
        "usageMetadata": usage,
    }


def test_gemini_ends_lines_with_crlf_and_signs_an_empty_last_part(read):
    events = candidate({"text": "Hm", "thought": True}), candidate({"text": "Hi"})
    last = candidate({"text": "", "thoughtSignature": "c2ln"}, finish="STOP")
    assert read("gemini", *events, last, line_end="\r\n") == Outcome("Hi", "Hm")


def test_gemini_reports_running_totals_and_counts_thoughts_and_fetched_pages_apart(read):
    first = candidate(
        {"text": "H"}, usage={"promptTokenCount": 31, "candidatesTokenCount": 1}, groundingMetadata={}
    )
    usage = {
        "promptTokenCount": 30,
        "toolUsePromptTokenCount": 100,
        "candidatesTokenCount": 4,
        "thoughtsTokenCount": 50,
    }
    last = candidate({"text": "i"}, finish="STOP", usage=usage, urlContextMetadata={"urlMetadata": [{}]})
    outcome = read("gemini", first, last)
    assert (outcome, outcome.tokens) == (Outcome("Hi"), (130, 54))


def test_a_gemini_call_may_have_no_id_and_ends_with_an_ordinary_stop(read):
    calls = (
        {"functionCall": {"name": "a", "args": {"n": 1}}, "thoughtSignature": "c2ln"},
        {"functionCall": {"id": "x", "name": "b", "args": {}}},
    )
    (made_up, *first), second = read(
        "gemini", candidate(*calls), candidate({"text": ""}, finish="STOP")
    ).calls
    assert (made_up not in ("", "x"), first, second) == (True, ["a", {"n": 1}], ("x", "b", {}))


def test_vertex_streams_arguments_in_pieces_and_reports_usage_without_counts(read):
    def piece(text):
        return {
            "partialArgs": [{"jsonPath": "$.port", "stringValue": text, "willContinue": bool(text)}],
            "willContinue": True,
        }

    pieces = {"name": "now"}, {"name": "tide", "willContinue": True}, piece("Oban"), piece(""), {}
    events = [candidate({"functionCall": each}, usage={"trafficType": "ON_DEMAND"}) for each in pieces]
    outcome = read(
        "gemini", *events, candidate(finish="STOP", usage={"promptTokenCount": 30, "candidatesTokenCount": 4})
    )
    assert [call[1:] for call in outcome.calls] == [("now", {}), ("tide", {"port": "Oban"})]
    assert outcome.tokens == (30, 4)


# HTTP errors


def nested(message, **more):
    return {"error": {"message": message, **more}}


@pytest.mark.parametrize(
    ("status", "body", "code", "quoted"),
    [
        pytest.param(
            400,
            {"type": "error", **nested("prompt is too long: 9 > 8")},
            "context_too_large",
            "9 > 8",
            id="Anthropic overflow",
        ),
        pytest.param(
            400, nested("prompt too long by 9", code=None), "context_too_large", "by 9", id="Ollama overflow"
        ),
        pytest.param(
            400,
            nested("Shorten it", code="context_length_exceeded"),
            "context_too_large",
            "Shorten it",
            id="OpenAI overflow",
        ),
        pytest.param(
            400,
            nested("The input token count (9) exceeds 8", code=400),
            "context_too_large",
            "(9)",
            id="Vertex overflow",
        ),
        pytest.param(
            401,
            nested("Who?", code="invalid_request_error"),
            "auth",
            "Who?",
            id="DeepSeek key with a misleading code",
        ),
        pytest.param(401, nested("Who?", code="invalid_api_key"), "auth", "Who?", id="OpenAI key"),
        pytest.param(401, {"detail": "Who?"}, "auth", "Who?", id="Mistral key under detail"),
        pytest.param(
            400,
            {"code": "x", "error": "Incorrect API key. Who?"},
            "auth",
            "Who?",
            id="xAI key with status 400",
        ),
        pytest.param(
            404,
            nested("model: x", type="not_found_error"),
            "api_error",
            "model: x",
            id="Anthropic unknown model",
        ),
        pytest.param(
            404,
            nested("No model x", code="model_not_found"),
            "api_error",
            "No model x",
            id="OpenAI unknown model",
        ),
        pytest.param(
            400, nested("Too cold", param="temperature"), "api_error", "Too cold", id="OpenAI bad value"
        ),
        pytest.param(
            429,
            nested("Failed", metadata={"raw": "Busy upstream"}),
            "rate_limit",
            "Busy upstream",
            id="OpenRouter upstream limit",
        ),
    ],
)
def test_an_error_response_gets_its_code_and_quotes_the_provider(status, body, code, quoted):
    error = http_error(status, {}, json.dumps(body, indent=1))
    assert (error.code, error.retry) == (code, status == 429)
    assert quoted in error.message
    assert "{" not in error.message


def test_googles_limit_per_minute_mentions_quota_and_billing_but_is_retried():
    details = [{"violations": [{"quotaId": "TokensPerMinute"}]}, {"retryDelay": "7s"}]
    error = http_error(
        429, {}, json.dumps(nested("Quota exceeded. See your plan and billing.", details=details))
    )
    assert (error.code, error.retry, error.wait) == ("rate_limit", True, 7)


def test_anthropic_may_say_in_a_header_not_to_retry():
    assert [http_error(500, headers, "").retry for headers in ({}, {"x-should-retry": "false"})] == [
        True,
        False,
    ]
