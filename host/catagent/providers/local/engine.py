"""Runs local models on threads, loading each on first use, and converts their requests and output."""

import asyncio
import json
import os
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from catagent.errors import HostError
from catagent.providers.errors import RejectionError, context_overflow
from catagent.providers.local.files import CALL_TAG, Traits, read_traits, require_extra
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


@dataclass(frozen=True)
class _LoadedModel:
    runner: Any
    traits: Traits


class LocalEngine:
    def __init__(self) -> None:
        self._loaded: dict[str, asyncio.Future[_LoadedModel]] = {}

    async def ask(self, profile: Profile, request: Request, response: Response) -> None:
        loaded = await self._load(profile.model.folder)
        options = LocalWriter(profile, request).options(loaded.traits)
        response.accepted = True
        loop = asyncio.get_running_loop()
        reader = LocalReader(response)
        stopped = threading.Event()

        def deliver(chunk: Any) -> None:
            if not stopped.is_set():
                reader.feed(chunk)

        def generate() -> None:
            from mistralrs import ChatCompletionRequest, ToolChoice

            choice = ToolChoice.Auto if request.tools else None
            chat = ChatCompletionRequest(model="default", stream=True, tool_choice=choice, **options)
            # The engine stops generating when its iterator is dropped.
            for chunk in loaded.runner.send_chat_completion_request(chat):
                if stopped.is_set():
                    return
                loop.call_soon_threadsafe(deliver, chunk)

        try:
            await in_thread(generate)
        except ValueError as error:
            if "sequence length" in str(error):
                raise context_overflow() from error
            raise RejectionError("api_error", f"The local model failed: {error}") from error
        finally:
            stopped.set()
        reader.flush()

    async def _load(self, folder: str) -> _LoadedModel:
        if folder not in self._loaded:
            self._loaded[folder] = in_thread(lambda: _load(Path(folder)))
        try:
            return await asyncio.shield(self._loaded[folder])
        except HostError:
            self._loaded.pop(folder, None)
            raise


def _load(folder: Path) -> _LoadedModel:
    require_extra()
    traits = read_traits(folder)
    os.environ.setdefault("RUST_LOG", "off")
    from mistralrs import Runner, Which

    try:
        which: Any = Which.Plain(model_id=str(folder))
        return _LoadedModel(Runner(which=which, token_source="none"), traits)
    except ValueError as error:
        raise HostError(
            "api_error", f"Cannot load the local model. Try a different one. The engine reported: {error}"
        ) from error


class LocalWriter(Writer):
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
        # mistral.rs ignores `tool_calls` in the history, so write them into the text as the model would have.
        calls = [
            traits.call_format.format(
                json.dumps({"name": tool_name(call.name), "arguments": call.arguments_object()})
            )
            for call in message.toolCalls or ()
        ]
        role = "user" if message.role == "tool" and not traits.calls_tools else message.role
        return {"role": role, "content": "\n".join(filter(None, [self.text(message), *calls]))}


class LocalReader:
    def __init__(self, response: Response) -> None:
        self._response = response
        self._text = ThinkTags(response)
        self._pending = ""
        """Text that may be a tool call's opening tag. The engine streams the tag before it sees the call."""

    def feed(self, chunk: Any) -> None:
        choice = chunk.choices[0]
        self._response.add_thinking(choice.delta.reasoning_content or "")
        text, self._pending = self._pending + (choice.delta.content or ""), ""
        tag = text.rfind("<")
        if tag >= 0 and CALL_TAG.startswith(text[tag:].rstrip()):
            text, self._pending = text[:tag], text[tag:]
        self._text.feed(text)
        for call in choice.delta.tool_calls or ():
            self._pending = ""
            self._response.extend_call(CallDraft(call.id, call.function.name), call.function.arguments)
        if choice.finish_reason == "length":
            self._response.finish = "length"
        if chunk.usage:
            self._response.usage = Usage(chunk.usage.prompt_tokens, chunk.usage.completion_tokens)

    def flush(self) -> None:
        self._text.feed(self._pending)
        self._text.flush()
