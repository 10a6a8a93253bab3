"""Answers in the Gemini format."""

import re
from typing import Any

import msgspec

from catagent.providers.errors import ProviderError, stream_failure
from catagent.providers.profile import Profile
from catagent.providers.response import CallDraft, Payload, Reader, Response
from catagent.providers.writing import without_none
from catagent.types.messages import Usage
from catagent.util import jsontext

MISTAKES = (
    "MALFORMED_FUNCTION_CALL",
    "MALFORMED_RESPONSE",
    "UNEXPECTED_TOOL_CALL",
    "MISSING_THOUGHT_SIGNATURE",
)

_SEGMENT = re.compile(r"""\.([^.\[]+)|\[(\d+)\]|\[['"](.*?)['"]\]""")


class PartialArgument(Payload):
    jsonPath: str = ""
    stringValue: str | None = None
    numberValue: int | float | None = None
    boolValue: bool | None = None


def apply(arguments: dict[str, Any], argument: PartialArgument) -> None:
    """Set the value at its path; a string is added to what is there. Raises ValueError for a bad path."""
    keys = [
        int(index) if index else name or quoted for name, index, quoted in _SEGMENT.findall(argument.jsonPath)
    ]
    holder: Any = arguments
    try:
        for key, inner in zip(keys, [*keys[1:], None], strict=True):
            empty: Any = None if inner is None else [] if isinstance(inner, int) else {}
            if isinstance(holder, dict):
                holder.setdefault(key, empty)
            elif key == len(holder):
                holder.append(empty)
            if inner is not None:
                holder = holder[key]
            elif argument.stringValue is not None:
                holder[key] = (holder[key] or "") + argument.stringValue
            else:
                holder[key] = argument.boolValue if argument.numberValue is None else argument.numberValue
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError("arguments that do not fit together") from error


class _Call(Payload):
    id: str | None = None
    name: str | None = None
    args: dict[str, Any] | None = None
    partialArgs: list[PartialArgument] | None = None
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


class _Usage(Payload):
    promptTokenCount: int = 0
    toolUsePromptTokenCount: int = 0
    cachedContentTokenCount: int = 0
    candidatesTokenCount: int = 0
    thoughtsTokenCount: int = 0


class _Feedback(Payload):
    blockReason: str | None = None


class _Chunk(Payload):
    candidates: list[_Candidate] | None = None
    usageMetadata: _Usage | None = None
    promptFeedback: _Feedback | None = None
    error: Any = None


_chunk = msgspec.json.Decoder(_Chunk)


class CandidateReader(Reader):
    def __init__(self, profile: Profile, response: Response) -> None:
        super().__init__(profile, response)
        self._replay: list[dict[str, Any] | list[str]] = []
        """Parts to send back. Unsigned text is joined; a signed part must stay as it came."""
        self._open: tuple[CallDraft, dict[str, Any]] | None = None
        """A call whose arguments are still coming."""

    def feed(self, data: bytes) -> None:
        chunk = jsontext.decode(_chunk, data)
        if (usage := chunk.usageMetadata) and usage.promptTokenCount:
            self.response.usage = Usage(
                usage.promptTokenCount + usage.toolUsePromptTokenCount,
                usage.candidatesTokenCount + usage.thoughtsTokenCount,
                usage.cachedContentTokenCount,
            )
        if chunk.error:
            raise stream_failure(data)
        if chunk.promptFeedback and (blocked := chunk.promptFeedback.blockReason):
            raise ProviderError(
                "api_error", f"The provider's filter blocked the request ({blocked}). Reword it."
            )
        if chunk.candidates:
            candidate = chunk.candidates[0]
            for part in (candidate.content and candidate.content.parts) or ():
                self._part(part)
            if candidate.finishReason:
                self._finish(candidate.finishReason, candidate.finishMessage or "")

    def flush(self) -> None:
        if self._open:
            self.response.finish = "length"
        parts = [{"text": "".join(part)} if isinstance(part, list) else part for part in self._replay]
        if any(part.keys() != {"text"} for part in parts):
            self.response.replay = parts

    def _part(self, part: _Part) -> None:
        kept: dict[str, Any] = {}
        if part.functionCall:
            kept = self._call(part.functionCall)
        elif part.inlineData:
            # A thought's image is a draft of the answer's.
            if part.inlineData.mimeType.startswith("image/") and not part.thought:
                kept = {"image": len(self.response.images)}
                self.response.images.append(part.inlineData.data)
        elif part.text is not None or part.thoughtSignature:
            text = part.text or ""
            (self.response.add_thinking if part.thought else self.response.add_text)(text)
            if part.thoughtSignature:
                kept = {"text": text, "thought": part.thought}
            elif text and not part.thought:
                if self._replay and isinstance(joined := self._replay[-1], list):
                    joined.append(text)
                else:
                    self._replay.append([text])
        if kept:
            self._replay.append(without_none({**kept, "thoughtSignature": part.thoughtSignature}))

    def _call(self, piece: _Call) -> dict[str, Any]:
        """Returns what stands for a call that begins here."""
        begun = {}
        if piece.name:
            draft = CallDraft(piece.id or "", piece.name)
            self.response.extend_call(draft, "")
            self._open, begun = (draft, {}), {"call": draft.index, "id": piece.id}
        if self._open:
            draft, arguments = self._open
            arguments.update(piece.args or {})
            for argument in piece.partialArgs or ():
                apply(arguments, argument)
            if not piece.willContinue:
                self.response.extend_call(draft, jsontext.encode(arguments))
                self._open = None
        return begun

    def _finish(self, reason: str, said: str) -> None:
        if reason in MISTAKES:
            raise ProviderError(
                "api_error", f"The model failed ({reason}). Try again. {said[:600]}", retry=True
            )
        if reason not in ("STOP", "FINISH_REASON_UNSPECIFIED"):
            self.response.finish = "length" if reason in ("MAX_TOKENS", "CONTINUATION") else "filter"
        self.complete = True
