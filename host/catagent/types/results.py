"""What a tool can return: text, text with files, or text that survives compaction."""

from typing import NamedTuple

import msgspec
from msgspec import Struct

from catagent.errors import HostError
from catagent.types.messages import AttachmentType
from catagent.util import jsontext


class Screenshot(Struct):
    dataUrl: str


class ResultFile(Struct):
    """An entry of a tool result's `attachments`: new data, or the id of an existing attachment."""

    type: AttachmentType | None = None
    name: str | None = None
    mimeType: str | None = None
    data: str | Screenshot | None = None
    dataUrl: str | None = None
    attachmentId: str | None = None


class GeneratedFile(ResultFile):
    """An attachment that the host has just generated. A script cannot return one."""


class ResultWithFiles(Struct):
    content: str
    attachments: list[ResultFile]


class Pinned(NamedTuple):
    """A result that the model must keep seeing after the conversation is summarised."""

    content: str
    key: str


Result = str | ResultWithFiles | Pinned


class _Returned(Struct):
    value: msgspec.Raw = msgspec.Raw(b"null")
    enclosed: bool = False
    """True if the value has attachments."""


_returned = msgspec.json.Decoder(_Returned)
_value: msgspec.json.Decoder[str | ResultWithFiles] = msgspec.json.Decoder(str | ResultWithFiles)


def read_result(answer: str) -> str | ResultWithFiles:
    """Decode what a tool handler or SkillScript returned. A value that is not a string stays JSON text."""
    try:
        returned = jsontext.decode(_returned, answer)
        text = bytes(returned.value).decode()
        return jsontext.decode(_value, text) if returned.enclosed or text.startswith('"') else text
    except ValueError as error:
        raise HostError(
            "tool_error",
            "The result is invalid. A result with attachments must look like "
            '{ content: "text", attachments: [{ type: "image", name, mimeType, data }] }.',
        ) from error
