"""A request as the engine takes it."""

import json
from typing import Any

from catagent.providers.local.files import Traits
from catagent.providers.parts import Writer, tool_name, without_none
from catagent.providers.wires.openai_chat.writing import tool_schema
from catagent.types.messages import Message
from catagent.util import jsontext

MAX_TOKENS = 4096
"""Small models can repeat themselves until their window is full."""


class OptionsWriter(Writer):
    def options(self, traits: Traits) -> dict[str, Any]:
        request = self.request
        messages = [{"role": "system", "content": request.system}] if request.system else []
        for step in request.history.steps:
            messages += [self._message(message, traits) for message in (step.message, *step.results)]
        options: dict[str, Any] = {
            "messages": messages,
            "tool_schemas": [jsontext.encode(tool_schema(tool)) for tool in request.tools] or None,
            "max_tokens": self.max_tokens or MAX_TOKENS,
            "enable_thinking": self.reasoning and self.reasoning != "off",
            "temperature": request.temperature,
        }
        if request.schema and not request.tools:
            options |= {"grammar": jsontext.encode(request.schema), "grammar_type": "json_schema"}
        return traits.sampling | without_none(options)

    def _message(self, message: Message, traits: Traits) -> dict[str, str]:
        # The library drops `tool_calls` from a history, so they go in as the model would have written them.
        calls = [
            traits.call_format.format(
                json.dumps({"name": tool_name(call.name), "arguments": call.arguments_object()})
            )
            for call in message.toolCalls or ()
        ]
        role = "user" if message.role == "tool" and not traits.calls_tools else message.role
        return {"role": role, "content": "\n".join(filter(None, [self.text(message), *calls]))}
