"""Encodes requests for the Chat Completions API."""

from typing import Any

from catagent.providers.wires.anthropic.writing import CACHE_CONTROL
from catagent.providers.writing import (
    Binary,
    Part,
    Writer,
    binaries_in,
    json_items,
    openai_format,
    text_in,
    tool_name,
    without_none,
)
from catagent.types.history import Step
from catagent.types.messages import Message, ToolSpec

PLACEHOLDER_REPLY = {"role": "assistant", "content": "(No answer.)"}
"""Inserted for servers that reject a user message directly after another user message or a tool result."""


class ChatWriter(Writer):
    def body(self) -> bytes:
        request, vendor = self.request, self.profile.vendor
        system = {"role": "system", "content": self._content([request.system], cache_here=True)}
        return self.encode_body(
            {
                "model": self.profile.model.model,
                "stream": True,
                "stream_options": {"include_usage": True} if vendor.accepts_stream_options else None,
                vendor.limit_field: self.max_tokens,
                "temperature": request.temperature,
                "modalities": ["image", "text"] if self.profile.can("image-output") else None,
                "response_format": self._format(),
                **self._reasoning(),
                "tools": [tool_schema(tool) for tool in request.tools] or None,
                "messages": self.transcript(self._step, *([system] if request.system else [])),
            }
        )

    def _reasoning(self) -> dict[str, object]:
        if not self.reasoning:
            return {}
        on = self.reasoning != "off"
        effort = self.reasoning if on else "none"
        switches: dict[str, dict[str, object]] = {
            "effort": {"reasoning_effort": effort},
            "nested": {"reasoning": {"effort": effort}},
            "type": {"thinking": {"type": "enabled" if on else "disabled"}},
            "flag": {"enable_thinking": on},
            "template": {"chat_template_kwargs": {"enable_thinking": on}},
        }
        return switches[self.profile.vendor.reasoning_switch]

    def _format(self) -> object:
        schema_format = openai_format(self.request.schema)
        # Most compatible servers enforce the format from the first token, so the model could not call a tool.
        if not schema_format or (
            self.request.tools and self.profile.model.provider not in ("openai-chat", "azure-chat")
        ):
            return None
        if self.profile.vendor.schemas == "json_object":
            return {"type": "json_object"}
        return {"type": "json_schema", "json_schema": schema_format}

    def _step(self, step: Step, previous: Step | None, last: bool) -> bytes:
        message = step.message
        alternating_roles = self.profile.vendor.alternating_roles
        if message.role == "user":
            unanswered = previous and (previous.results or previous.message.role == "user")
            user = {"role": "user", "content": self._content(self.parts(message), cache_here=last)}
            return (
                json_items(PLACEHOLDER_REPLY, user) if unanswered and alternating_roles else json_items(user)
            )

        messages: list[object] = [self._assistant(message)]
        images: list[Part] = []
        for call_id, result in self.tool_results(step):
            parts = self.parts(result)
            content = self._content([text_in(parts)], cache_here=last and result is step.results[-1])
            messages.append({"role": "tool", "content": content, "tool_call_id": call_id})
            images += binaries_in(parts)
        if images:  # A tool message can hold only text, so images follow in a user message.
            image_message = {
                "role": "user",
                "content": self._content(["The images from those results:", *images]),
            }
            messages += [PLACEHOLDER_REPLY, image_message] if alternating_roles else [image_message]
        return json_items(*messages)

    def _assistant(self, message: Message) -> dict[str, Any]:
        replay = self.replay(message) or {}
        fields: dict[str, Any] = {"role": "assistant", "content": self.text(message)}
        thinking = message.thinking.content if message.thinking and replay else ""
        if self.profile.vendor.always_reasoning_content:
            fields["reasoning_content"] = thinking
        elif replay.get("details"):
            fields["reasoning_details"] = replay["details"]
        elif message.toolCalls and thinking and replay.get("field"):
            # Reasoning that preceded tool calls must be sent back, in the field that the server used for it.
            fields[replay["field"]] = thinking
        if message.toolCalls:
            fields["tool_calls"] = [
                without_none(
                    {
                        "id": self.call_id(message, call),
                        "type": "function",
                        "function": {"name": tool_name(call.name), "arguments": call.valid_arguments()},
                        "extra_content": replay.get("extra", {}).get(call.id),
                    }
                )
                for call in message.toolCalls
            ]
        return fields

    def _content(self, parts: list[Part], *, cache_here: bool = False) -> object:
        supports_cache = (
            self.profile.vendor.forwards_cache_control
            and self.request.cache
            and "claude" in self.profile.model.model
        )
        if not binaries_in(parts) and not (supports_cache and text_in(parts)):
            return text_in(parts)
        content = [{"type": "text", "text": p} if isinstance(p, str) else self._binary(p) for p in parts]
        if supports_cache and cache_here:
            next(part for part in reversed(content) if part["type"] == "text").update(CACHE_CONTROL)
        return content

    def _binary(self, part: Binary) -> dict[str, Any]:
        if part.kind == "image":
            return {"type": "image_url", "image_url": {"url": part.url}}
        if part.kind == "pdf":
            return {"type": "file", "file": {"filename": part.name, "file_data": part.url}}
        data = part.url if self.profile.vendor.audio_as_url else part.base64
        audio_format = "wav" if part.mime_type == "audio/wav" else "mp3"
        return {"type": "input_audio", "input_audio": {"data": data, "format": audio_format}}


def tool_schema(tool: ToolSpec) -> object:
    return {"type": "function", "function": ToolSpec(tool_name(tool.name), tool.description, tool.parameters)}
