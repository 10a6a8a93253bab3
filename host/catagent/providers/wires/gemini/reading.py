"""Parses streamed answers from the Gemini API."""

import re
from typing import Any

import msgspec

from catagent.providers.errors import ProviderError, content_refused, stream_error
from catagent.providers.profile import Profile
from catagent.providers.response import CallDraft, Payload, Reader, Response
from catagent.providers.writing import without_none
from catagent.types.messages import Usage
from catagent.util import jsontext

RETRYABLE_FINISH_REASONS = (
    "MALFORMED_FUNCTION_CALL",
    "MALFORMED_RESPONSE",
    "UNEXPECTED_TOOL_CALL",
    "MISSING_THOUGHT_SIGNATURE",
)

_SEGMENT = re.compile(r"""\.([^.\[]+)|\[(\d+)\]|\[['"](.*?)['"]\]""")


class _PartialArgument(Payload):
    """Vertex AI can stream function arguments one value at a time, each with its JSON path."""

    jsonPath: str = ""
    stringValue: str | None = None
    numberValue: int | float | None = None
    boolValue: bool | None = None


def _apply_partial_argument(arguments: dict[str, Any], argument: _PartialArgument) -> None:
    """Set a value at its path, or append it if it is a string. Raises ValueError for an invalid path."""
    keys = [
        int(index) if index else name or quoted for name, index, quoted in _SEGMENT.findall(argument.jsonPath)
    ]
    container: Any = arguments
    try:
        for key, next_key in zip(keys, [*keys[1:], None], strict=True):
            empty: Any = None if next_key is None else [] if isinstance(next_key, int) else {}
            if isinstance(container, dict):
                container.setdefault(key, empty)
            elif key == len(container):
                container.append(empty)
            if next_key is not None:
                container = container[key]
            elif argument.stringValue is not None:
                container[key] = (container[key] or "") + argument.stringValue
            else:
                container[key] = argument.boolValue if argument.numberValue is None else argument.numberValue
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError("a partial argument has an invalid path") from error


class _Call(Payload):
    id: str | None = None
    name: str | None = None
    args: dict[str, Any] | None = None
    partialArgs: list[_PartialArgument] | None = None
    willContinue: bool = False


class _Inline(Payload):
    mimeType: str = ""
    data: str = ""


class _Part(Payload):
    text: str | None = None
    thought: bool | None = None
    thoughtSignature: str | None = None
    functionCall: _Call | None = None
    inlineData: _Inline | None = None


class _Content(Payload):
    parts: list[_Part] | None = None


class _Candidate(Payload):
    content: _Content | None = None
    finishReason: str | None = None
    finishMessage: str | None = None
    continuationToken: str | None = None


class _ModalityCount(Payload):
    modality: str = ""
    tokenCount: int = 0


class _Usage(Payload):
    promptTokenCount: int = 0
    toolUsePromptTokenCount: int = 0
    cachedContentTokenCount: int = 0
    candidatesTokenCount: int = 0
    thoughtsTokenCount: int = 0
    candidatesTokensDetails: list[_ModalityCount] | None = None


class _Feedback(Payload):
    blockReason: str | None = None


class _Chunk(Payload):
    candidates: list[_Candidate] | None = None
    usageMetadata: _Usage | None = None
    promptFeedback: _Feedback | None = None
    error: Any = None


_chunk_decoder = msgspec.json.Decoder(_Chunk)


class GeminiReader(Reader):
    def __init__(self, profile: Profile, response: Response) -> None:
        super().__init__(profile, response)
        self._replay: list[dict[str, Any] | list[str]] = []
        """The parts to send back in later requests. Unsigned text is joined; signed parts stay unchanged."""
        self._token: str | None = None
        self._open_call: tuple[CallDraft, dict[str, Any]] | None = None
        """The tool call whose arguments are still being streamed."""

    def feed(self, data: bytes) -> None:
        chunk = jsontext.decode(_chunk_decoder, data)
        if (usage := chunk.usageMetadata) and usage.promptTokenCount:
            self.response.usage = Usage(
                usage.promptTokenCount + usage.toolUsePromptTokenCount,
                usage.candidatesTokenCount + usage.thoughtsTokenCount,
                usage.cachedContentTokenCount,
            )
            if counts := usage.candidatesTokensDetails:
                self.response.image_tokens = sum(c.tokenCount for c in counts if c.modality == "IMAGE")
        if chunk.error:
            raise stream_error(data)
        if chunk.promptFeedback and (blocked := chunk.promptFeedback.blockReason):
            raise content_refused(f"Its reason: {blocked}.")
        if chunk.candidates:
            candidate = chunk.candidates[0]
            for part in (candidate.content and candidate.content.parts) or ():
                self._part(part)
            self._token = candidate.continuationToken or self._token
            if candidate.finishReason:
                self.continuation = self._token if candidate.finishReason == "CONTINUATION" else None
                self._token = None
                self._finish(candidate.finishReason, candidate.finishMessage or "")

    def flush(self) -> None:
        if self._open_call:
            self.response.finish = "length"
        parts = [{"text": "".join(part)} if isinstance(part, list) else part for part in self._replay]
        if any(part.keys() != {"text"} for part in parts):
            self.response.replay = parts

    def _part(self, part: _Part) -> None:
        replay_part: dict[str, Any] = {}
        if part.functionCall:
            replay_part = self._call(part.functionCall)
        elif part.inlineData:
            # An image inside a thought is only a draft of the final image, so skip it.
            if part.inlineData.mimeType.startswith("image/") and not part.thought:
                replay_part = {"image": len(self.response.images)}
                self.response.images.append(part.inlineData.data)
        elif part.text is not None or part.thoughtSignature:
            text = part.text or ""
            (self.response.add_thinking if part.thought else self.response.add_text)(text)
            if part.thoughtSignature:
                replay_part = {"text": text, "thought": part.thought}
            elif text and not part.thought:
                if self._replay and isinstance(joined := self._replay[-1], list):
                    joined.append(text)
                else:
                    self._replay.append([text])
        if replay_part:
            self._replay.append(without_none({**replay_part, "thoughtSignature": part.thoughtSignature}))

    def _call(self, piece: _Call) -> dict[str, Any]:
        """Process one piece of a tool call. If it starts a new call, return that call's replay entry."""
        replay_part = {}
        if piece.name:
            draft = CallDraft(piece.id or "", piece.name)
            self.response.extend_call(draft, "")
            self._open_call, replay_part = (draft, {}), {"call": draft.index, "id": piece.id}
        if self._open_call:
            draft, arguments = self._open_call
            arguments.update(piece.args or {})
            for argument in piece.partialArgs or ():
                _apply_partial_argument(arguments, argument)
            if not piece.willContinue:
                self.response.extend_call(draft, jsontext.encode(arguments))
                self._open_call = None
        return replay_part

    def _finish(self, reason: str, detail: str) -> None:
        if reason in RETRYABLE_FINISH_REASONS:
            raise ProviderError(
                "api_error", f"The model failed ({reason}). Try again. {detail[:600]}", retry=True
            )
        if reason not in ("STOP", "FINISH_REASON_UNSPECIFIED"):
            self.response.finish = "length" if reason in ("MAX_TOKENS", "CONTINUATION") else "filter"
        self.complete = True
