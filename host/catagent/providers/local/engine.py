"""Sends requests to local models, loading each on first use, and converts their requests and output."""

import asyncio
import json
from pathlib import Path
from typing import Any

import msgspec

from catagent.providers.local.files import CALL_TAG, Traits, read_traits, require_extra
from catagent.providers.local.process import ModelProcess
from catagent.providers.local.process_main import Chunk
from catagent.providers.profile import Profile
from catagent.providers.request import Request
from catagent.providers.response import CallDraft, Response
from catagent.providers.think_tags import ThinkTags
from catagent.providers.wires.openai_chat.writing import tool_schema
from catagent.providers.writing import Writer, tool_name, without_none
from catagent.types.messages import Message, Usage
from catagent.util import jsontext
from catagent.util.aio import in_thread

MAX_TOKENS = 4096
"""The default answer limit. Small models can repeat themselves until their context window is full."""

# For a model whose chat template has no place for tools. Most were trained on a prompt of this form.
TOOLS_PROMPT = """You have access to the following tools:
<tools>{tools}</tools>

If a tool can help with the question, answer only with calls in this format:
<tool_call>[{{"name": "func_name1", "arguments": {{"argument1": "value1"}}}}]</tool_call>
The result comes back in <tool_response> tags. Then answer the question in plain words."""


class LocalEngine:
    def __init__(self) -> None:
        self._processes: dict[str, ModelProcess] = {}

    async def ask(self, profile: Profile, request: Request, response: Response) -> None:
        require_extra()
        folder = profile.model.folder
        traits = await in_thread(lambda: read_traits(Path(folder)))
        options = LocalWriter(profile, request).options(traits)
        if folder not in self._processes or self._processes[folder].ended:
            self._processes[folder] = ModelProcess(folder)
        reader = LocalReader(response, parses_calls=bool(request.tools) and not traits.calls_tools)
        await self._processes[folder].generate(options, reader.feed)
        reader.flush()

    async def close(self) -> None:
        for process in self._processes.values():
            process.stop()
        await asyncio.gather(*(process.task for process in self._processes.values()), return_exceptions=True)


class LocalWriter(Writer):
    def options(self, traits: Traits) -> dict[str, Any]:
        request = self.request
        system, tools = request.system, [tool_schema(tool) for tool in request.tools]
        if tools and not traits.calls_tools:
            system, tools = f"{system}\n\n{TOOLS_PROMPT.format(tools=jsontext.encode(tools))}".strip(), []
        messages = [{"role": "system", "content": system}] if system else []
        for step in request.history.steps:
            messages += [self._message(message, traits) for message in (step.message, *step.results)]
        options: dict[str, Any] = {
            "messages": messages,
            "tool_schemas": [jsontext.encode(tool) for tool in tools] or None,
            "max_tokens": self.max_tokens or MAX_TOKENS,
            "enable_thinking": self.reasoning and self.reasoning != "off",
            "temperature": request.temperature,
        }
        if request.schema and not request.tools:
            options |= {"grammar": jsontext.encode(request.schema), "grammar_type": "json_schema"}
        return traits.sampling | without_none(options)

    def _message(self, message: Message, traits: Traits) -> dict[str, str]:
        # mistral.rs ignores `tool_calls` in the history, so write them into the text as the model would have.
        calls = [
            json.dumps({"name": tool_name(call.name), "arguments": call.arguments_object()})
            for call in message.toolCalls or ()
        ]
        role, text = message.role, self.text(message)
        if traits.calls_tools:
            calls = [traits.call_format.format(call) for call in calls]
        elif calls:
            calls = [f"{CALL_TAG}[{', '.join(calls)}]</tool_call>"]
        elif role == "tool":
            role, text = "user", f"<tool_response>{text}</tool_response>"
        return {"role": role, "content": "\n".join(filter(None, [text, *calls]))}


class LocalReader:
    def __init__(self, response: Response, *, parses_calls: bool = False) -> None:
        """Set `parses_calls` if the tools are only described in the prompt, and not passed to the engine."""
        self._response = response
        self._parses_calls = parses_calls
        self._text = ThinkTags(response)
        self._pending = ""
        """Text that may be a tool call's opening tag. The engine streams the tag before it sees the call."""

    def feed(self, chunk: Chunk) -> None:
        self._response.accepted = True
        self._response.add_thinking(chunk.thinking)
        text, self._pending = self._pending + chunk.text, ""
        tag = text.rfind("<")
        if self._parses_calls and CALL_TAG in text:
            tag = text.index(CALL_TAG)
            text, self._pending = text[:tag], text[tag:]
        elif tag >= 0 and CALL_TAG.startswith(text[tag:].rstrip()):
            text, self._pending = text[:tag], text[tag:]
        self._text.feed(text)
        for call_id, name, arguments in chunk.calls:
            self._pending = ""
            self._response.extend_call(CallDraft(call_id, name), arguments)
        if chunk.hit_limit:
            self._response.finish = "length"
        if chunk.usage:
            self._response.usage = Usage(*chunk.usage)

    def flush(self) -> None:
        calls = _parse_calls(self._pending) if self._parses_calls else None
        self._text.feed(self._pending if calls is None else "")
        self._text.flush()
        for call in calls or ():
            self._response.extend_call(CallDraft(name=call.name), jsontext.encode(call.arguments))


class _WrittenCall(msgspec.Struct):
    name: str
    arguments: dict[str, Any] = {}


def _parse_calls(text: str) -> list[_WrittenCall] | None:
    """Parse <tool_call> tags, each of which holds one call or a list. Return None if one is invalid."""
    calls: list[_WrittenCall] = []
    for part in text.split(CALL_TAG)[1:]:
        try:
            found = msgspec.json.decode(
                part.partition("</tool_call>")[0], type=_WrittenCall | list[_WrittenCall]
            )
        except msgspec.DecodeError:
            return None
        calls += found if isinstance(found, list) else [found]
    return calls if CALL_TAG in text else None
