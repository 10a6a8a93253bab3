"""Encodes requests for the Responses API."""

from typing import Any

from catagent.providers.writing import (
    Part,
    Writer,
    binaries_in,
    json_items,
    openai_format,
    text_in,
    tool_name,
)
from catagent.types.history import Step
from catagent.types.messages import Message


class ResponsesWriter(Writer):
    def body(self) -> bytes:
        request = self.request
        # Strict mode is the default, and would make every parameter required.
        strict = {} if "strict" in self.profile.model.adjustments.fields else {"strict": False}
        tools: list[object] = [
            {
                "type": "function",
                "name": tool_name(tool.name),
                "description": tool.description,
                "parameters": tool.parameters,
                **strict,
            }
            for tool in request.tools
        ]
        if self.profile.can("image-output"):
            tools.append({"type": "image_generation"})
        schema_format = openai_format(request.schema)
        include_reasoning = request.replay and self.profile.can("reasoning")
        return self.encode_body(
            {
                "model": self.profile.model.model,
                "stream": True,
                "store": False,
                "include": ["reasoning.encrypted_content"] if include_reasoning else None,
                "max_output_tokens": self.max_tokens,
                "temperature": request.temperature,
                "reasoning": self._reasoning(),
                "text": schema_format and {"format": {"type": "json_schema", **schema_format}},
                "tools": tools or None,
                "instructions": request.system or None,
                "input": self.transcript(self._step),
            }
        )

    def _reasoning(self) -> object:
        # Request a summary only if the script asked for reasoning. OpenAI rejects summaries for organisations
        # that it has not verified.
        if self.reasoning == "off":
            return {"effort": "none"}
        return self.reasoning and {"effort": self.reasoning, "summary": "auto"}

    def _step(self, step: Step, previous: Step | None, last: bool) -> bytes:
        message = step.message
        if message.role == "user":
            return json_items({"role": "user", "content": _content(self.parts(message))})
        outputs = [
            {
                "type": "function_call_output",
                "call_id": call_id,
                "output": _content(self.parts(result)),
            }
            for call_id, result in self.tool_results(step)
        ]
        return json_items(*self._assistant(message), *outputs)

    def _assistant(self, message: Message) -> list[dict[str, Any]]:
        calls = [
            {
                "type": "function_call",
                "call_id": self.call_id(message, call),
                "name": tool_name(call.name),
                "arguments": call.valid_arguments(),
            }
            for call in message.toolCalls or ()
        ]
        if replay := self.replay(message):
            return [{**calls[item["call"]], **item["with"]} if "call" in item else item for item in replay]
        text = self.text(message)
        return [{"role": "assistant", "content": text}, *calls] if text.strip() else calls


def _content(parts: list[Part]) -> object:
    return [_part(part) for part in parts] if binaries_in(parts) else text_in(parts)


def _part(part: Part) -> object:
    if isinstance(part, str):
        return {"type": "input_text", "text": part}
    if part.kind == "image":
        return {"type": "input_image", "image_url": part.url, "detail": "auto"}
    return {"type": "input_file", "filename": part.name, "file_data": part.url}
