"""Requests in the Chat Completions format."""

from functools import partial

from msgspec import Raw
from msgspec.json import encode

from catagent.messages import Message, ToolCall, ToolSpec, text_of
from catagent.providers.request import Request
from catagent.storage.models import Model

OPENAI_URL = "https://api.openai.com/"


def path(model: Model) -> str:
    return "/chat/completions"


def headers(key: str) -> dict[str, str]:
    return {"authorization": f"Bearer {key}"} if key else {}


def body(model: Model, request: Request) -> bytes:
    messages = request.history.encoded(model, partial(_message, model))
    if request.system:
        messages = [encode({"role": "system", "content": request.system}), *messages]
    fields: dict[str, object] = {
        "model": model.model,
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    if model.max_tokens:
        # OpenAI's reasoning models refuse the old name, and other vendors the new one.
        fields["max_completion_tokens" if model.url.startswith(OPENAI_URL) else "max_tokens"] = (
            model.max_tokens
        )
    if request.tools:
        fields["tools"] = [tool_schema(tool) for tool in request.tools]
    fields["messages"] = Raw(b"[%b]" % b",".join(messages))
    return encode(fields)


def tool_schema(tool: ToolSpec) -> object:
    return {"type": "function", "function": tool}


def _message(model: Model, message: Message) -> bytes:
    fields: dict[str, object] = {"role": message.role, "content": text_of(message.content)}
    if message.role == "tool":
        fields["tool_call_id"] = message.toolCallId
    elif message.toolCalls:
        fields["tool_calls"] = [_call(call) for call in message.toolCalls]
        # A model that reasoned before calling tools needs that reasoning back, under its own name for it.
        name = message.private and message.private.reasoning_field
        if name and message.thinking and message.modelId == model.id:
            fields[name] = message.thinking.content
    return encode(fields)


def _call(call: ToolCall) -> object:
    return {
        "id": call.id,
        "type": "function",
        "function": {"name": call.name, "arguments": call.valid_arguments()},
    }
