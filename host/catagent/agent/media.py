"""Loads a turn's attachments: those that the script sends, and those that tools and models produce."""

import re

from catagent import limits
from catagent.errors import HostError
from catagent.providers.profile import Profile
from catagent.storage.attachments import AttachmentStore
from catagent.types.messages import (
    Attachment,
    AttachmentType,
    AudioBlock,
    Block,
    Content,
    ImageBlock,
    Media,
    MediaBlock,
    TextBlock,
)
from catagent.types.results import GeneratedFile, ResultFile, Screenshot
from catagent.util import filetypes, new_id
from catagent.util.filetypes import MediaKind

_MARKDOWN_IMAGE = re.compile(r"!\[[^\]\n]{0,200}\]\(data:image/[\w.+-]+;base64,([\w+/=\s]+)\)")
_NOUNS = {"image": "images", "pdf": "PDFs", "audio": "this audio"}


class MediaLoader:
    def __init__(self, store: AttachmentStore, owner: str) -> None:
        self.copies: dict[str, bytes] = {}
        """The bytes behind each `Media.copy`, for the conversation to store with its message."""
        self.warnings: list[str] = []
        self._store = store
        self._owner = owner

    def from_block(self, block: MediaBlock, profile: Profile, *, or_note: bool) -> Media:
        """Raises if the model cannot take the file. With `or_note`, the model is told its path instead."""
        data = self._store.read(self._owner, block.attachmentId)
        name = block.name or block.attachmentId
        kind, sniffed = filetypes.sniff(data)
        mime_type = sniffed or block.mimeType or filetypes.type_by_name(name)
        attachment = Attachment(
            block.attachmentId, block.attachmentId, _label(block), name, mime_type, len(data)
        )
        is_unclaimed = self._store.is_temporary(self._owner, block.attachmentId)
        try:
            kind, data = _sendable(attachment, kind, data, profile)
        except HostError:
            if not or_note:
                raise
            self.warnings.append(
                f'The model cannot take "{name}". It was told where the file is, for a skill to read.'
            )
            return Media(attachment, kind, generated=is_unclaimed)
        return Media(attachment, kind, self._copy(data), generated=is_unclaimed)

    def from_tool(self, entry: ResultFile) -> Media:
        given = entry.data.dataUrl if isinstance(entry.data, Screenshot) else entry.data or entry.dataUrl
        if given is not None:
            declared, encoded = filetypes.split_data_url(given) or ("", given)
            entry.mimeType = entry.mimeType or declared
            return self._attach(entry, filetypes.decode_base64(encoded), None)
        if entry.attachmentId is None:
            raise HostError("invalid_argument", "An attachment needs `data` or an `attachmentId`.")
        return self._attach(entry, self._store.read(self._owner, entry.attachmentId), entry.attachmentId)

    def from_model(self, text: str, images: list[str]) -> tuple[Content, tuple[Media, ...]]:
        """Build an answer's content. Images that are embedded in its text as data URLs become blocks too."""
        try:
            media = [
                self._attach(ResultFile("image"), filetypes.decode_base64(image), None) for image in images
            ]
        except HostError as error:
            if error.code != "invalid_argument":
                raise
            raise HostError(
                "api_error", f"The provider sent an image that cannot be used. {error.message}"
            ) from error

        def extract_image(found: re.Match[str]) -> str:
            try:
                data = filetypes.decode_base64(found[1])
            except HostError:
                return found[0]
            if filetypes.sniff(data)[0] != "image":
                return found[0]
            media.append(self._attach(ResultFile("image"), data, None))
            return ""

        if "](data:image/" in text:
            text = _MARKDOWN_IMAGE.sub(extract_image, text)
        if not media:
            return text, ()
        blocks: list[Block] = [TextBlock(text.strip())] if text.strip() else []
        blocks += [ImageBlock(m.attachment.id, m.attachment.mimeType, m.attachment.name) for m in media]
        return blocks, tuple(media)

    def _attach(self, entry: ResultFile, data: bytes, known_id: str | None) -> Media:
        kind, sniffed = filetypes.sniff(data)
        name = entry.name or known_id or ""
        mime_type = sniffed or entry.mimeType or filetypes.type_by_name(name)
        stored = known_id or self._store.generate(self._owner, data, filetypes.extension_for(mime_type, name))
        attachment = Attachment(
            stored, stored, entry.type or _type(kind), name or stored, mime_type, len(data)
        )
        generated_by_host = isinstance(entry, GeneratedFile)
        shown = kind == "image" and len(data) <= limits.ATTACHMENT_BYTES
        return Media(
            attachment,
            kind,
            self._copy(data) if shown else None,
            generated=known_id is None or generated_by_host,
            named=generated_by_host,
        )

    def _copy(self, data: bytes) -> str:
        name = new_id()
        self.copies[name] = data
        return name


def _sendable(
    attachment: Attachment, kind: MediaKind, data: bytes, profile: Profile
) -> tuple[MediaKind, bytes]:
    name, label = attachment.name, attachment.type
    if len(data) > limits.ATTACHMENT_BYTES:
        raise _unsupported(name, f"it is over the limit of {limits.ATTACHMENT_BYTES // 2**20} MiB")
    if kind == "other":
        if label != "file" and not attachment.mimeType.endswith("svg+xml"):
            formats = "PNG, JPEG, GIF or WebP" if label == "image" else "WAV or MP3"
            raise _unsupported(name, f"it is not in a format that models take. Convert it to {formats}")
        return "text", _text(name, data)
    if not profile.takes(kind, attachment.mimeType):
        raise _unsupported(name, f'model "{profile.model.id}" is not known to take {_NOUNS[kind]}')
    return kind, data


def _label(block: MediaBlock) -> AttachmentType:
    return "image" if isinstance(block, ImageBlock) else "audio" if isinstance(block, AudioBlock) else "file"


def _type(kind: MediaKind) -> AttachmentType:
    return kind if kind in ("image", "audio") else "file"


def _text(name: str, data: bytes) -> bytes:
    try:
        if b"\0" not in data:
            return filetypes.decode_text(data).encode()
    except UnicodeDecodeError:
        pass
    raise _unsupported(
        name, "it is not UTF-8 text, a PDF, an image or audio. If it is text, save it as UTF-8"
    )


def _unsupported(name: str, reason: str) -> HostError:
    return HostError("unsupported_content", f'Cannot send "{name}": {reason}.')
