"""Requests in the Chat Completions format."""

from typing import Any

from catagent.providers.wires.anthropic.writing import CACHE_MARK
from catagent.providers.writing import (
    Binary,
    Part,
    Writer,
    binaries_in,
    items,
    openai_format,
    text_in,
    tool_name,
    without_none,
)
from catagent.types.history import Step
from catagent.types.messages import Message, ToolSpec

FILLER = {"role": "assistant", "content": "(No answer.)"}
"""For servers that refuse a user message after another, or after a tool's."""


class ChatWriter(Writer):
    def body(self) -> bytes:
        request, vendor = self.request, self.profile.vendor
        system = {"role": "system", "content": self._content([request.system], marked=True)}
        return self.finish(
            {
                "model": self.profile.model.model,
                "stream": True,
                "stream_options": {"include_usage": True} if vendor.usage_option else None,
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
        described = openai_format(self.request.schema)
        # Most compatible servers force the format from the first token, which leaves no way to call a tool.
        if not described or (
            self.request.tools and self.profile.model.provider not in ("openai-chat", "azure-chat")
        ):
            return None
        if self.profile.vendor.schemas == "json_object":
            return {"type": "json_object"}
        return {"type": "json_schema", "json_schema": described}

    def _step(self, step: Step, previous: Step | None, last: bool) -> bytes:
        message = step.message
        alternates = self.profile.vendor.alternates
        if message.role == "user":
            unanswered = previous and (previous.results or previous.message.role == "user")
            user = {"role": "user", "content": self._content(self.parts(message), marked=last)}
            return items(FILLER, user) if unanswered and alternates else items(user)

        written: list[object] = [self._assistant(message)]
        images: list[Part] = []
        for call_id, result in self.answers(step):
            parts = self.parts(result)
            content = self._content([text_in(parts)], marked=last and result is step.results[-1])
            written.append({"role": "tool", "content": content, "tool_call_id": call_id})
            images += binaries_in(parts)
        if images:  # A tool message holds only text.
            shown = {"role": "user", "content": self._content(["The images from those results:", *images])}
            written += [FILLER, shown] if alternates else [shown]
        return items(*written)

    def _assistant(self, message: Message) -> dict[str, Any]:
        replay = self.replay(message) or {}
        fields: dict[str, Any] = {"role": "assistant", "content": self.text(message)}
        thinking = message.thinking.content if message.thinking and replay else ""
        if self.profile.vendor.always_reasoning_content:
            fields["reasoning_content"] = thinking
        elif replay.get("details"):
            fields["reasoning_details"] = replay["details"]
        elif message.toolCalls and thinking and replay.get("field"):
            # A model that reasoned before calling tools needs that back, under its own name for it.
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

    def _content(self, parts: list[Part], *, marked: bool = False) -> object:
        marks = (
            self.profile.vendor.cache_marks and self.request.cache and "claude" in self.profile.model.model
        )
        if not binaries_in(parts) and not (marks and text_in(parts)):
            return text_in(parts)
        content = [{"type": "text", "text": p} if isinstance(p, str) else self._binary(p) for p in parts]
        if marks and marked:
            next(part for part in reversed(content) if part["type"] == "text").update(CACHE_MARK)
        return content

    def _binary(self, part: Binary) -> dict[str, Any]:
        if part.kind == "image":
            return {"type": "image_url", "image_url": {"url": part.url}}
        if part.kind == "pdf":
            return {"type": "file", "file": {"filename": part.name, "file_data": part.url}}
        data = part.url if self.profile.vendor.audio_as_url else part.base64
        form = "wav" if part.mime_type == "audio/wav" else "mp3"
        return {"type": "input_audio", "input_audio": {"data": data, "format": form}}


def tool_schema(tool: ToolSpec) -> object:
    return {"type": "function", "function": ToolSpec(tool_name(tool.name), tool.description, tool.parameters)}
