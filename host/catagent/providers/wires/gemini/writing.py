"""Encodes requests for the Gemini API."""

import re
from typing import Any

from catagent.providers.writing import Part, Writer, binaries_in, json_items, text_in, tool_name, without_none
from catagent.types.history import Step
from catagent.types.messages import Message

PLACEHOLDER_SIGNATURE = "skip_thought_signature_validator"
"""The signature that Google says to send for a tool call that a different model made."""

THINKING_BUDGETS = {"off": 0, "minimal": 128, "low": 1024, "medium": 8192, "high": 24_576}


class GeminiWriter(Writer):
    def body(self) -> bytes:
        request = self.request
        # Models before Gemini 3 cannot use a schema and tools in the same request.
        schema = None if request.tools and self._is_before_gemini_3() else request.schema
        generation = {
            "temperature": request.temperature,
            "maxOutputTokens": self.max_tokens,
            "responseMimeType": "application/json" if schema else None,
            "responseJsonSchema": schema or None,
            "responseModalities": ["TEXT", "IMAGE"] if self.profile.can("image-output") else None,
            "thinkingConfig": self._thinking(),
        }
        functions = [
            {
                "name": tool_name(tool.name),
                "description": tool.description,
                "parametersJsonSchema": tool.parameters,
            }
            for tool in request.tools
        ]
        return self.encode_body(
            {
                "generationConfig": without_none(generation),
                "tools": [{"functionDeclarations": functions}] if functions else None,
                "systemInstruction": {"parts": [{"text": request.system}]} if request.system else None,
                "contents": self.transcript(self._step),
                "continuationToken": request.continuation,
            }
        )

    def _is_before_gemini_3(self) -> bool:
        return bool(re.search(r"gemini-[12]\b", self.profile.model.model))

    def _thinking(self) -> dict[str, object] | None:
        if not self.profile.can("reasoning"):
            return None
        config: dict[str, object] = {"includeThoughts": self.reasoning != "off"}
        if self.reasoning and self._is_before_gemini_3():
            config["thinkingBudget"] = THINKING_BUDGETS[self.reasoning]
        elif self.reasoning:
            config["thinkingLevel"] = "MINIMAL" if self.reasoning == "off" else self.reasoning.upper()
        return config

    def _step(self, step: Step, previous: Step | None, last: bool) -> bytes:
        message = step.message
        if message.role == "user":
            return json_items({"role": "user", "parts": [_part(part) for part in self.parts(message)]})
        model_parts = self._model_parts(message)
        calls = [part["functionCall"] for part in model_parts if "functionCall" in part]
        answers: list[object] = []
        images: list[Part] = []
        for call, result in zip(calls, step.results, strict=True):
            parts = self.parts(result)
            outcome = {"error" if result.private.failed else "output": text_in(parts)}
            answer = {"id": call.get("id"), "name": call["name"], "response": outcome}
            answers.append({"functionResponse": without_none(answer)})
            images += binaries_in(parts)
        # A turn with function responses cannot contain anything else, so images get a turn of their own.
        turns = [("model", model_parts), ("user", answers), ("user", [_part(image) for image in images])]
        return json_items(*({"role": role, "parts": parts} for role, parts in turns if parts))

    def _model_parts(self, message: Message) -> list[dict[str, Any]]:
        calls = [{"name": tool_name(c.name), "args": c.arguments_object()} for c in message.toolCalls or ()]
        if replay := self.replay(message):
            return [self._replayed(message, calls, dict(part)) for part in replay]
        parts: list[dict[str, Any]] = [{"functionCall": call} for call in calls]
        if parts:
            parts[0]["thoughtSignature"] = PLACEHOLDER_SIGNATURE
        text = self.text(message)
        return [{"text": text}, *parts] if text.strip() else parts

    def _replayed(
        self, message: Message, calls: list[dict[str, Any]], part: dict[str, Any]
    ) -> dict[str, Any]:
        if "call" in part:
            part["functionCall"] = without_none({"id": part.pop("id", None), **calls[part.pop("call")]})
        elif "image" in part:  # Send generated images back, so that the model can edit them.
            part |= _part(self.binary(message.private.media[part.pop("image")]))
        return part


def _part(part: Part) -> dict[str, Any]:
    if isinstance(part, str):
        return {"text": part}
    return {"inlineData": {"mimeType": part.mime_type, "data": part.base64}}
