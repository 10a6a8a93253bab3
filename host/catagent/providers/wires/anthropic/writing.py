"""Encodes requests for the Messages API."""

from typing import Any

from catagent.providers.writing import Part, Writer, is_closed, json_items, tool_name, without_none
from catagent.types.history import Step
from catagent.types.messages import Message

CACHE_CONTROL: dict[str, Any] = {"cache_control": {"type": "ephemeral"}}
DEFAULT_MAX_TOKENS = 16_384
THINKING_BUDGETS = {"low": 1024, "medium": 4096, "high": 16_000}
THINKING_OFF = {"off": "disabled", "minimal": "between_tools"}
DROP_STALE_THINKING = {"prefix_mismatch_behavior": "drop_block"}
BINDING_BETA = "thinking-binding-controls-2026-08-01"


class AnthropicWriter(Writer):
    def body(self) -> bytes:
        request, profile = self.request, self.profile
        max_tokens = self.max_tokens or self.within_output_limit(
            min(DEFAULT_MAX_TOKENS, profile.window // 4 or 1)
        )
        thinking = self._thinking(max_tokens)
        adaptive = thinking and thinking["type"] == "adaptive"
        if profile.model.adjustments.thinking_binding == "server" and (adaptive or not thinking):
            thinking = {"type": "adaptive", **(thinking or {}), "block_binding": DROP_STALE_THINKING}
        enforce_schema = request.schema and is_closed(request.schema)
        output = {
            "effort": self.reasoning if adaptive else None,
            "format": {"type": "json_schema", "schema": request.schema} if enforce_schema else None,
        }
        tools = [
            {"name": tool_name(tool.name), "description": tool.description, "input_schema": tool.parameters}
            for tool in request.tools
        ]
        return self.encode_body(
            {
                "model": profile.model.model,
                "stream": True,
                "max_tokens": max_tokens,
                "temperature": request.temperature,
                "thinking": thinking,
                "output_config": without_none(output) or None,
                "tools": self._with_cache_control(tools) or None,
                "system": self._with_cache_control(_blocks([request.system])) or None,
                "messages": self.transcript(self._step),
            }
        )

    def _thinking(self, max_tokens: int) -> dict[str, Any] | None:
        if self.reasoning is None:
            return None
        if self.reasoning in THINKING_OFF:
            return {"type": THINKING_OFF[self.reasoning]}
        if self.profile.can("adaptive-thinking"):
            return {"type": "adaptive", "display": "summarized"}
        # The thinking budget has a minimum size, and counts towards max_tokens.
        budget = max(THINKING_BUDGETS["low"], min(THINKING_BUDGETS[self.reasoning], max_tokens * 3 // 4))
        return {"type": "enabled", "budget_tokens": budget} if budget < max_tokens else None

    def _step(self, step: Step, previous: Step | None, last: bool) -> bytes:
        message = step.message
        if message.role == "user":
            return json_items(
                {"role": "user", "content": self._with_cache_control(_blocks(self.parts(message)), last)}
            )
        results = [
            without_none(
                {
                    "type": "tool_result",
                    "tool_use_id": call_id,
                    "content": _blocks(self.parts(result)) or None,
                    "is_error": result.private.failed or None,
                }
            )
            for call_id, result in self.tool_results(step)
        ]
        answers = [{"role": "user", "content": self._with_cache_control(results, last)}] if results else []
        return json_items({"role": "assistant", "content": self._assistant(message)}, *answers)

    def _assistant(self, message: Message) -> list[dict[str, Any]]:
        calls = [
            {
                "type": "tool_use",
                "id": self.call_id(message, call),
                "name": tool_name(call.name),
                "input": call.arguments_object(),
            }
            for call in message.toolCalls or ()
        ]
        if replay := self.replay(message):
            return [calls[block["call"]] if "call" in block else block for block in replay]
        return [*_blocks(self.parts(message)), *calls]

    def _with_cache_control(self, blocks: list[dict[str, Any]], enabled: bool = True) -> list[dict[str, Any]]:
        """Mark the last block with `cache_control`. Anthropic caches the request up to that block."""
        if blocks and enabled and self.request.cache:
            blocks[-1].update(CACHE_CONTROL)
        return blocks


def _blocks(parts: list[Part]) -> list[dict[str, Any]]:
    return [
        {"type": "text", "text": part}
        if isinstance(part, str)
        else {
            "type": "image" if part.kind == "image" else "document",
            "source": {"type": "base64", "media_type": part.mime_type, "data": part.base64},
        }
        for part in parts
        if not isinstance(part, str) or part.strip()  # The API rejects blank text.
    ]
