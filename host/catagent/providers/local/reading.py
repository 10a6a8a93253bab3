"""Reads the engine's chunks into a response."""

from typing import Any

from catagent.providers.local.files import CALL_TAG
from catagent.providers.response import CallDraft, Response
from catagent.providers.think_tags import ThinkTags
from catagent.types.messages import Usage


class ChunkReader:
    def __init__(self, response: Response) -> None:
        self._response = response
        self._text = ThinkTags(response)
        self._held = ""
        """The engine streams a call's opening tag as text, before it knows that a call follows."""

    def feed(self, chunk: Any) -> None:
        choice = chunk.choices[0]
        self._response.add_thinking(choice.delta.reasoning_content or "")
        text, self._held = self._held + (choice.delta.content or ""), ""
        tag = text.rfind("<")
        if tag >= 0 and CALL_TAG.startswith(text[tag:].rstrip()):
            text, self._held = text[:tag], text[tag:]
        self._text.feed(text)
        for call in choice.delta.tool_calls or ():
            self._held = ""
            self._response.extend_call(CallDraft(call.id, call.function.name), call.function.arguments)
        if choice.finish_reason == "length":
            self._response.finish = "length"
        if chunk.usage:
            self._response.usage = Usage(chunk.usage.prompt_tokens, chunk.usage.completion_tokens)

    def flush(self) -> None:
        self._text.feed(self._held)
        self._text.flush()
