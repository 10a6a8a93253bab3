"""What all wire formats need from a message: its parts, and names and ids that every provider accepts."""

import base64
import functools
import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from msgspec import Raw
from msgspec.json import encode

from catagent.providers.profile import Profile
from catagent.providers.request import Request
from catagent.storage.attachments import attachment_path
from catagent.types.history import Encode, Step
from catagent.types.messages import Media, Message, TextBlock, ToolCall, blocks_of
from catagent.util import jsontext
from catagent.util.filetypes import MediaKind


@dataclass(frozen=True, slots=True)
class Binary:
    kind: MediaKind
    mime_type: str
    name: str
    base64: str

    @property
    def url(self) -> str:
        return f"data:{self.mime_type};base64,{self.base64}"


Part = str | Binary


@dataclass(frozen=True, slots=True)
class Writer:
    """The base of each wire format's request."""

    profile: Profile
    request: Request

    def transcript(self, write: Encode, *first: object) -> Raw:
        """The JSON array of `first` and the history's items."""
        key = (self.profile.model, self.request.replay, self.request.cache)
        pieces = [*map(encode, first), *self.request.history.encoded(key, write)]
        pieces[0] = b"[" + pieces[0]  # The whole is long, and is copied only once.
        pieces[-1] += b"]"
        return Raw(b",".join(pieces))

    def finish(self, fields: dict[str, Any]) -> bytes:
        """Encode the body, without the fields that are None and with those that the user added."""
        return encode(_merged(without_none(fields), self.profile.model.extra_body))

    @property
    def max_tokens(self) -> int | None:
        asked = [limit for limit in (self.request.max_tokens, self.profile.model.max_tokens) if limit]
        return min(*asked, self.profile.facts.output_limit or asked[0]) if asked else None

    @property
    def reasoning(self) -> str | None:
        return self.request.reasoning if self.profile.can("reasoning") else None

    def replay(self, message: Message) -> Any:
        """What the model needs back of a message. Another model's signatures would be refused."""
        own = self.request.replay and message.private.origin == self.profile.origin
        return message.private.replay if own else None

    def call_id(self, message: Message, call: ToolCall) -> str:
        """A provider's own id, or for another's call nine letters and digits, which all of them take."""
        fits = not self.profile.vendor.short_call_ids or re.fullmatch(r"[A-Za-z0-9]{9}", call.id)
        if fits and message.private.origin == self.profile.origin:
            return call.id
        return base64.b32encode(hashlib.sha256(f"{message.id} {call.id}".encode()).digest())[:9].decode()

    def answers(self, step: Step) -> list[tuple[str, Message]]:
        """Each tool result of a step, with the id of its call."""
        pairs = zip(step.message.toolCalls or (), step.results, strict=True)
        return [(self.call_id(step.message, call), result) for call, result in pairs]

    def parts(self, message: Message) -> list[Part]:
        """A message's text and files, in order. An assistant's files are only named."""
        if isinstance(message.content, str) and not (message.private.media or message.private.instruction):
            return [message.content]
        media = iter(message.private.media)
        parts: list[Part] = []
        for block in blocks_of(message.content):
            parts += [block.text] if isinstance(block, TextBlock) else self._file(message, next(media))
        for attached in media:
            parts += [] if attached.named else self._file(message, attached)
        return [
            part
            for part in (*parts, message.private.instruction)
            if not isinstance(part, str) or part.strip()
        ]

    def text(self, message: Message) -> str:
        return text_in(self.parts(message))

    def binary(self, media: Media) -> Binary:
        data = base64.b64encode(self.request.read_copy(media.copy or "")).decode()
        return Binary(media.kind, media.attachment.mimeType, media.attachment.name, data)

    def _file(self, message: Message, media: Media) -> list[Part]:
        if message.role == "assistant" or not media.copy:
            return [attachment_note(media)]
        if not self.profile.takes(media.kind, media.attachment.mimeType):
            return [f"{attachment_note(media)} (Not shown: this model cannot take it.)"]
        if media.kind == "text":
            return [f"{attachment_note(media)}\n{self.request.read_copy(media.copy).decode()}"]
        return [attachment_note(media), self.binary(media)]


def attachment_note(media: Media) -> str:
    name, known_as = media.attachment.name, media.attachment.id
    quoted = map(jsontext.encode, (name, known_as, attachment_path(known_as)))
    return "[Attachment {}, id {}, path {}]".format(*quoted)


def text_in(parts: list[Part]) -> str:
    return "\n".join(part for part in parts if isinstance(part, str))


def binaries_in(parts: list[Part]) -> list[Binary]:
    return [part for part in parts if isinstance(part, Binary)]


def items(*values: object) -> bytes:
    """Values as they stand inside a JSON array."""
    return b",".join(map(encode, values))


def without_none(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


@functools.lru_cache(1024)
def tool_name(name: str) -> str:
    """A tool's name in the characters that every provider allows."""
    if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name):
        return name
    readable = re.sub(r"[^A-Za-z0-9_-]+", "_", name)[:54]
    return f"_{readable}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def _merged(fields: dict[str, Any], extra: dict[str, Any]) -> dict[str, Any]:
    for name, value in extra.items():
        both_objects = isinstance(value, dict) and isinstance(fields.get(name), dict)
        fields[name] = _merged(dict(fields[name]), value) if both_objects else value
    return without_none(fields) if extra else fields


def is_closed(schema: dict[str, Any]) -> bool:
    """No object in it may have other properties than those it lists."""
    return all(part.get("additionalProperties") is False for part in _objects(schema))


def openai_format(schema: dict[str, Any] | None) -> dict[str, Any] | None:
    """OpenAI takes only an object at the root, and is strict only where every property is required."""
    if not schema or schema.get("type") != "object":
        return None
    all_required = all(
        {*part.get("properties", ())} == {*part.get("required", ())} for part in _objects(schema)
    )
    return {"name": "answer", "schema": schema, "strict": all_required and is_closed(schema)}


def _objects(value: object) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        if value.get("type") in ("object", ["object", "null"]):
            yield value
        value = [
            inner for name, inner in value.items() if name not in ("const", "default", "enum", "examples")
        ]
    for inner in value if isinstance(value, list) else ():
        yield from _objects(inner)
