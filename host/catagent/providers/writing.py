"""Code that the request writers of all API formats share: message parts, tool names, ids and schemas."""

import base64
import functools
import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from msgspec import Raw
from msgspec.json import encode
from msgspec.structs import replace

from catagent.providers.profile import Profile
from catagent.providers.request import Request
from catagent.storage.attachments import attachment_path
from catagent.types.history import Encode, Step
from catagent.types.messages import Media, Message, TextBlock, ToolCall, blocks_of
from catagent.util import jsontext
from catagent.util.filetypes import MediaKind


@dataclass(frozen=True, slots=True)
class Binary:
    """An image, PDF or audio file that is sent to the model."""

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
    """The base class for the writers that encode a request in one API format."""

    profile: Profile
    request: Request

    def transcript(self, write: Encode, *first: object) -> Raw:
        """Return a JSON array of the items in `first`, followed by the history as encoded by `write`."""
        omissions = self.request.omissions

        def write_step(step: Step, previous: Step | None, last: bool) -> bytes:
            private = step.message.private
            # Gemini's replay includes the images that it made.
            if private.replay and (
                step.position < omissions.replay_from or any(m.copy in omissions.files for m in private.media)
            ):
                step = step._replace(message=replace(step.message, private=replace(private, replay=None)))
            return write(step, previous, last)

        key = (self.profile.model, self.request.replay, self.request.cache, omissions)
        pieces = [*map(encode, first), *self.request.history.encoded(key, write_step)]
        # Add the brackets to the pieces, so that the long result is copied only once.
        pieces[0] = b"[" + pieces[0]
        pieces[-1] += b"]"
        return Raw(b",".join(pieces))

    def encode_body(self, fields: dict[str, Any]) -> bytes:
        """Encode the request body. Fields that are None are dropped, and the user's extra fields are merged
        in.
        """
        fields = without_none(fields)
        for path, new_name in self.profile.model.adjustments.fields.items():
            _rename(fields, path, new_name)
        self.request.body_fields = fields
        return encode(_deep_merge(dict(fields), self.profile.model.extra_body))

    @property
    def max_tokens(self) -> int | None:
        requested = [limit for limit in (self.request.max_tokens, self.profile.model.max_tokens) if limit]
        return self.within_output_limit(min(requested)) if requested else None

    def within_output_limit(self, tokens: int) -> int:
        known = (
            self.profile.facts.output_limit,
            self.profile.model.adjustments.output_limit,
            self.request.room,
        )
        return min([tokens, *filter(None, known)])

    @property
    def reasoning(self) -> str | None:
        return self.request.reasoning if self.profile.can("reasoning") else None

    def replay(self, message: Message) -> Any:
        """Return the signatures and reasoning that must be sent back with an assistant message.

        Return None if a different model wrote the message, because its signatures would be rejected.
        """
        same_model = self.request.replay and message.private.origin == self.profile.origin
        return message.private.replay if same_model else None

    def call_id(self, message: Message, call: ToolCall) -> str:
        """Return the id to send for a tool call.

        A model gets back the ids that it issued. Any other id is replaced by nine letters and digits, a form
        that every provider accepts.
        """
        valid = not self.profile.vendor.short_call_ids or re.fullmatch(r"[A-Za-z0-9]{9}", call.id)
        if valid and message.private.origin == self.profile.origin:
            return call.id
        return base64.b32encode(hashlib.sha256(f"{message.id} {call.id}".encode()).digest())[:9].decode()

    def tool_results(self, step: Step) -> list[tuple[str, Message]]:
        """Return each tool result of a step, paired with the id of its call."""
        pairs = zip(step.message.toolCalls or (), step.results, strict=True)
        return [(self.call_id(step.message, call), result) for call, result in pairs]

    def parts(self, message: Message) -> list[Part]:
        """Return a message's text and files in order. An assistant's files are described, not sent."""
        if isinstance(message.content, str) and not (message.private.media or message.private.instruction):
            return [message.content]
        media = iter(message.private.media)
        parts: list[Part] = []
        for block in blocks_of(message.content):
            parts += [block.text] if isinstance(block, TextBlock) else self._file_parts(message, next(media))
        for attached in media:
            parts += [] if attached.named else self._file_parts(message, attached)
        return [
            part
            for part in (*parts, message.private.instruction)
            if not isinstance(part, str) or part.strip()
        ]

    def text(self, message: Message) -> str:
        return text_in(self.parts(message))

    def binary(self, media: Media) -> Binary:
        data = base64.b64encode(self.request.read_copy(media.copy or "")).decode()
        return Binary(media.kind, media.sent_type, media.attachment.name, data)

    def _file_parts(self, message: Message, media: Media) -> list[Part]:
        if message.role == "assistant" or not media.copy:
            return [attachment_note(media)]
        if media.copy in self.request.omissions.files:
            return [f"{attachment_note(media)} (Not shown: the provider could not take it in this request.)"]
        if not self.profile.takes(media.kind, media.attachment.mimeType):
            return [f"{attachment_note(media)} (Not shown: this model cannot take it.)"]
        if media.kind == "text":
            return [f"{attachment_note(media)}\n{self.request.read_copy(media.copy).decode()}"]
        return [attachment_note(media), self.binary(media)]


def attachment_note(media: Media) -> str:
    """Return the text that tells the model an attachment's name, id and workspace path."""
    name, attachment_id = media.attachment.name, media.attachment.id
    quoted = map(jsontext.encode, (name, attachment_id, attachment_path(attachment_id)))
    return "[Attachment {}, id {}, path {}]".format(*quoted) + (f" ({media.note})" if media.note else "")


def text_in(parts: list[Part]) -> str:
    return "\n".join(part for part in parts if isinstance(part, str))


def binaries_in(parts: list[Part]) -> list[Binary]:
    return [part for part in parts if isinstance(part, Binary)]


def json_items(*values: object) -> bytes:
    """Encode values as the comma-separated items of a JSON array, without the brackets."""
    return b",".join(map(encode, values))


def without_none(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


@functools.lru_cache(1024)
def tool_name(name: str) -> str:
    """Return a tool name that every provider accepts. Long or unusual names get a hash suffix."""
    if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name):
        return name
    readable = re.sub(r"[^A-Za-z0-9_-]+", "_", name)[:54]
    return f"_{readable}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def _rename(fields: dict[str, Any], path: str, new_name: str) -> None:
    """Rename the field at a dotted path, or remove it if `new_name` is empty."""
    name, _, rest = path.partition(".")
    if rest and isinstance(fields.get(name), dict):
        _rename(fields[name], rest, new_name)
    elif not rest and name in fields:
        value = fields.pop(name)
        if new_name:
            fields[new_name] = value


def _deep_merge(fields: dict[str, Any], extra: dict[str, Any]) -> dict[str, Any]:
    for name, value in extra.items():
        both_objects = isinstance(value, dict) and isinstance(fields.get(name), dict)
        fields[name] = _deep_merge(dict(fields[name]), value) if both_objects else value
    return without_none(fields) if extra else fields


def is_closed(schema: dict[str, Any]) -> bool:
    """Return whether every object in the schema sets `additionalProperties` to false."""
    return all(part.get("additionalProperties") is False for part in _object_schemas(schema))


def openai_format(schema: dict[str, Any] | None) -> dict[str, Any] | None:
    """Return OpenAI's structured-output format for a schema, or None if OpenAI cannot enforce it.

    The root must be an object. Strict mode also needs every property to be required and no others allowed.
    """
    if not schema or schema.get("type") != "object":
        return None
    all_required = all(
        {*part.get("properties", ())} == {*part.get("required", ())} for part in _object_schemas(schema)
    )
    return {"name": "answer", "schema": schema, "strict": all_required and is_closed(schema)}


def _object_schemas(value: object) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        if value.get("type") in ("object", ["object", "null"]):
            yield value
        value = [
            inner for name, inner in value.items() if name not in ("const", "default", "enum", "examples")
        ]
    for inner in value if isinstance(value, list) else ():
        yield from _object_schemas(inner)
