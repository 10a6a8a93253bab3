"""Scripted answers in each wire format, with signed reasoning, and the vendors' own checks of a request."""

import base64
import json
from copy import deepcopy
from functools import cache

import pydantic

from support import provider
from support.provider import Answer

SIGNATURE = base64.b64encode(b"a signature").decode()
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
PDF = b"%PDF-1.4\n%%EOF\n"
WAV = b"RIFF\x24\0\0\0WAVEfmt " + bytes(28)


def events(*values):
    return Answer([f"data: {json.dumps(value)}\n\n".encode() for value in values])


def openai(text, call=None, cut=False):
    details = (
        [{"type": "reasoning.text", "index": 0, "text": "H"}],
        [{"type": "reasoning.text", "index": 0, "text": "m", "signature": SIGNATURE}],
    )
    steps = [provider.event({"reasoning_details": piece}) for piece in details] + [
        provider.event({"content": text})
    ]
    if call:
        steps.append(provider.call_delta(0, "id-1", call[0], json.dumps(call[1])))
    return Answer([*steps, provider.ending("length" if cut else "stop")])


def responses(text, call=None, cut=False):
    items = [
        {
            "type": "reasoning",
            "id": "rs_1",
            "summary": [{"type": "summary_text", "text": "Hm"}],
            "encrypted_content": SIGNATURE,
        },
        {
            "type": "message",
            "id": "msg_1",
            "content": [{"type": "output_text", "text": text}],
            "phase": "commentary",
        },
    ]
    if call:
        items.append(
            {
                "type": "function_call",
                "id": "fc_1",
                "call_id": "id-1",
                "name": call[0],
                "arguments": json.dumps(call[1]),
            }
        )
    done = [
        {"type": "response.output_item.done", "output_index": i, "item": item} for i, item in enumerate(items)
    ]
    whole = {"usage": {"input_tokens": 10, "output_tokens": 5}}
    return events(*done, {"type": "response.incomplete" if cut else "response.completed", "response": whole})


def anthropic(text, call=None, cut=False):
    blocks = [
        ({"type": "thinking", "thinking": ""}, [{"thinking": "Hm"}, {"signature": SIGNATURE}]),
        ({"type": "redacted_thinking", "data": "opaque"}, []),
        ({"type": "text", "text": ""}, [{"text": text}]),
    ]
    if call:
        blocks.append(
            (
                {"type": "tool_use", "id": "id-1", "name": call[0], "input": {}},
                [{"partial_json": json.dumps(call[1])}],
            )
        )
    usage = {
        "input_tokens": 4,
        "cache_read_input_tokens": 5,
        "cache_creation_input_tokens": 1,
        "output_tokens": 1,
    }
    values = [{"type": "message_start", "message": {"usage": usage}}, {"type": "ping"}]
    for index, (start, deltas) in enumerate(blocks):
        values.append({"type": "content_block_start", "index": index, "content_block": start})
        values += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
    stop = {"stop_reason": "max_tokens" if cut else "end_turn"}
    return events(*values, {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 5}})


def gemini_parts(*parts, finish="STOP"):
    usage = {"promptTokenCount": 10, "candidatesTokenCount": 3, "thoughtsTokenCount": 2}
    chunks = [{"candidates": [{"content": {"parts": [part]}}]} for part in parts]
    return events(*chunks, {"candidates": [{"finishReason": finish}], "usageMetadata": usage})


def gemini(text, call=None, cut=False):
    signed = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": ""}
    parts = [
        {"text": "Hm", "thought": True},
        {"text": text[:1]},
        {"text": text[1:]},
        {**signed, "thoughtSignature": SIGNATURE},
    ]
    return gemini_parts(*parts, finish="MAX_TOKENS" if cut else "STOP")


ANSWERS = {"openai": openai, "openai-responses": responses, "anthropic": anthropic, "gemini": gemini}
"""By wire format: an answer that thinks "Hm", says `text`, may make a (name, arguments) call, and uses 10 + 5 tokens."""

HISTORY_FIELD = {
    "openai": "messages",
    "openai-responses": "input",
    "anthropic": "messages",
    "gemini": "contents",
}


def check_request(wire, body):
    """Fails unless the vendor's SDK types accept `body`, and know each of its fields."""
    if wire == "gemini":
        from google.genai import types

        assert body.keys() <= {"contents", "systemInstruction", "tools", "generationConfig"}
        for content in [*body["contents"], body.get("systemInstruction", {})]:
            types.Content.model_validate_json(json.dumps(content))
        for tool in body.get("tools", ()):
            types.Tool.model_validate(tool)
        types.GenerationConfig.model_validate(body["generationConfig"])
    else:
        assert _settled(_adapter(wire).validate_python(body)) == body


def without_reasoning_details(body):
    """For a request that replays `ANSWERS["openai"]`. OpenAI's own SDK does not know that field of OpenRouter's."""
    body = deepcopy(body)
    for message in body.get("messages", ()):
        message.pop("reasoning_details", None)
    return body


@cache
def _adapter(wire):
    if wire == "anthropic":
        from anthropic.types.message_create_params import MessageCreateParamsStreaming as Params
    elif wire == "openai":
        from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming as Params
    else:
        from openai.types.responses.response_create_params import ResponseCreateParamsStreaming as Params
    return pydantic.TypeAdapter(Params)


def _settled(value):
    """pydantic checks an Iterable only as it is read, and leaves out the fields it does not know."""
    if isinstance(value, dict):
        return {name: _settled(inner) for name, inner in value.items()}
    return (
        value
        if isinstance(value, str) or not hasattr(value, "__iter__")
        else [_settled(inner) for inner in value]
    )


def wire_of(request):
    ends = {"/responses": "openai-responses", "/messages": "anthropic", "alt=sse": "gemini"}
    return next((wire for end, wire in ends.items() if request.path.endswith(end)), "openai")


def check_history(wire, body):
    """Fails unless it starts with the user, holds no empty message, and answers each call before it goes on."""
    history, waiting = [item for item in body[HISTORY_FIELD[wire]] if item.get("role") != "system"], []
    assert history[0]["role"] == "user"
    for item in history:
        parts = item.get("parts") or item.get("content")
        parts = [item, *(parts if isinstance(parts, list) else ()), *item.get("tool_calls", ())]
        calls, results = (
            [found for part in parts if (found := pick(part))] for pick in (_call_in, _result_in)
        )
        assert calls or results or item.get("type") == "reasoning" or item.get("parts") or item["content"]
        assert results == waiting[: len(results)]
        waiting = waiting[len(results) :]
        assert not waiting or results or item.get("type") == "function_call"
        waiting += calls
    assert not waiting


def _call_in(part):
    if part.get("type") in ("function", "tool_use", "function_call"):
        return part.get("call_id") or part["id"]
    return part.get("functionCall", {}).get("name")


def _result_in(part):
    if part.get("type") == "function_call_output":
        return part["call_id"]
    return part.get("tool_call_id") or part.get("tool_use_id") or part.get("functionResponse", {}).get("name")
