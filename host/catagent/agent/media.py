"""Loads a turn's attachments: those that the script sends, and those that tools and models produce."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from catagent import limits
from catagent.agent.tokens import text_tokens
from catagent.documents.converter import Converter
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
    Message,
    TextBlock,
)
from catagent.types.results import GeneratedFile, ResultFile, Screenshot
from catagent.util import filetypes, new_id
from catagent.util.filetypes import MediaKind

_MARKDOWN_IMAGE = re.compile(r"!\[[^\]\n]{0,200}\]\(data:image/[\w.+-]+;base64,([\w+/=\s]+)\)")
_NOUNS = {"image": "images", "audio": "this audio"}


class LoadedFile(NamedTuple):
    """An attachment and its original content."""

    media: Media
    data: bytes


class MediaLoader:
    def __init__(self, store: AttachmentStore, converter: Converter, owner: str) -> None:
        self.warnings: list[str] = []
        self._copies: dict[str, bytes] = {}
        self._store = store
        self._converter = converter
        self._owner = owner

    def take_copies(self, messages: Iterable[Message]) -> dict[str, bytes]:
        """Hand over the bytes behind each `Media.copy`, for the conversation to store with the messages."""
        names = [media.copy for message in messages for media in message.private.media if media.copy]
        return {name: self._copies.pop(name) for name in names}

    def load(self, block: MediaBlock) -> LoadedFile:
        data = self._store.read(self._owner, block.attachmentId)
        name = block.name or block.attachmentId
        kind, sniffed = filetypes.sniff(data)
        mime_type = sniffed or block.mimeType or filetypes.type_by_name(name)
        attachment = Attachment(
            block.attachmentId, block.attachmentId, _label(block), name, mime_type, len(data)
        )
        is_unclaimed = self._store.is_temporary(self._owner, block.attachmentId)
        return LoadedFile(Media(attachment, kind, generated=is_unclaimed), data)

    async def from_user(
        self, files: list[LoadedFile], profile: Profile, *, or_note: bool
    ) -> tuple[Media, ...]:
        """Raises if the model cannot take a file. With `or_note`, the model is told its path instead."""
        document_tokens = min(profile.window // 2, limits.ATTACHED_DOCUMENT_TOKENS)
        tokens_each = document_tokens // max(sum(filetypes.is_document(file.data) for file in files), 1)
        for media, data in files:
            try:
                await self._convert(media, data, profile, tokens_each)
            except HostError as error:
                name = media.attachment.name
                if not or_note:
                    raise HostError(error.code, f'Cannot send "{name}". {error.message}') from error
                media.note = f"Not shown. {error.message}"
                self.warnings.append(
                    f'The model cannot take "{name}". It was told where the file is, for a skill to read.'
                )
        return tuple(file.media for file in files)

    async def from_tool(self, entry: ResultFile) -> Media:
        given = entry.data.dataUrl if isinstance(entry.data, Screenshot) else entry.data or entry.dataUrl
        if given is not None:
            declared, encoded = filetypes.split_data_url(given) or ("", given)
            entry.mimeType = entry.mimeType or declared
            media, data = self._attach(entry, filetypes.decode_base64(encoded), None)
        elif entry.attachmentId is not None:
            stored = self._store.read(self._owner, entry.attachmentId)
            media, data = self._attach(entry, stored, entry.attachmentId)
        else:
            raise HostError("invalid_argument", "An attachment needs `data` or an `attachmentId`.")
        if media.kind == "image":
            try:
                await self._copy_image(media, data)
            except HostError as error:  # The rest of the tool's result is still useful.
                media.note = f"Not shown. {error.message}"
        return media

    def from_model(self, text: str, images: list[str]) -> tuple[Content, tuple[Media, ...]]:
        """Build an answer's content. Images that are embedded in its text as data URLs become blocks too."""
        try:
            media = [self._generated_image(filetypes.decode_base64(image)) for image in images]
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
            media.append(self._generated_image(data))
            return ""

        if "](data:image/" in text:
            text = _MARKDOWN_IMAGE.sub(extract_image, text)
        if not media:
            return text, ()
        blocks: list[Block] = [TextBlock(text.strip())] if text.strip() else []
        blocks += [ImageBlock(m.attachment.id, m.attachment.mimeType, m.attachment.name) for m in media]
        return blocks, tuple(media)

    def _generated_image(self, data: bytes) -> Media:
        """The copy is not scaled, because Gemini needs its own image back unchanged, with its signature."""
        media = self._attach(ResultFile("image"), data, None).media
        if media.kind == "image" and len(data) <= limits.ATTACHMENT_BYTES:
            self._copy(media, data)
        return media

    def _attach(self, entry: ResultFile, data: bytes, known_id: str | None) -> LoadedFile:
        kind, sniffed = filetypes.sniff(data)
        name = entry.name or known_id or ""
        mime_type = sniffed or entry.mimeType or filetypes.type_by_name(name)
        stored = known_id or self._store.generate(self._owner, data, filetypes.extension_for(mime_type, name))
        attachment = Attachment(
            stored, stored, entry.type or _type(kind), name or stored, mime_type, len(data)
        )
        generated_by_host = isinstance(entry, GeneratedFile)
        generated = known_id is None or generated_by_host
        return LoadedFile(Media(attachment, kind, generated=generated, named=generated_by_host), data)

    async def _convert(self, media: Media, data: bytes, profile: Profile, document_tokens: int) -> None:
        """Give `media` a copy of the file in a form that the model takes."""
        label, mime_type = media.attachment.type, media.attachment.mimeType
        if len(data) > limits.ATTACHMENT_BYTES:
            raise _unsupported(f"It is over the limit of {limits.ATTACHMENT_BYTES // 2**20} MiB.")
        if profile.takes(media.kind, mime_type):
            if media.kind == "image":
                await self._copy_image(media, data)
            else:
                self._copy(media, data)
        elif media.kind in _NOUNS:
            raise _unsupported(f'Model "{profile.model.id}" is not known to take {_NOUNS[media.kind]}.')
        elif label == "file" or media.kind == "pdf" or mime_type.endswith("svg+xml"):
            text = await self._converter.text(data)
            if filetypes.is_document(data):
                text = self._shorten(media, text, document_tokens)
            media.kind = "text"
            self._copy(media, text.replace("\r\n", "\n").replace("\r", "\n").encode())
        else:
            formats = "PNG, JPEG, GIF or WebP" if label == "image" else "WAV or MP3"
            raise _unsupported(f"It is not in a format that models take. Convert it to {formats}.")

    def _shorten(self, media: Media, text: str, tokens: int) -> str:
        """A small file can hold far more text than the model's window, so send only the start of it."""
        start = text[: tokens * 8]
        while text_tokens(start) > tokens:
            start = start[: len(start) * 9 // 10]
        if len(start) == len(text):
            return text
        start = start[: start.rfind("\n") + 1] or start
        share, next_line = f"{100 * len(start) / len(text):.2g}%", start.count("\n") + 1
        media.note = f"Only the first {share} is shown. For more, use opfs_read with offset {next_line}."
        self.warnings.append(f'"{media.attachment.name}" is long, so the model got only its first {share}.')
        return start

    async def _copy_image(self, media: Media, data: bytes) -> None:
        image = await self._converter.image(data, media.attachment.mimeType)
        self._copy(media, image.data)
        media.note = image.note
        if image.mime_type != media.attachment.mimeType:
            media.copy_type = image.mime_type

    def _copy(self, media: Media, data: bytes) -> None:
        media.copy = new_id()
        self._copies[media.copy] = data
        if len(data) != media.attachment.size:
            media.copy_size = len(data)


def _label(block: MediaBlock) -> AttachmentType:
    return "image" if isinstance(block, ImageBlock) else "audio" if isinstance(block, AudioBlock) else "file"


def _type(kind: MediaKind) -> AttachmentType:
    return kind if kind in ("image", "audio") else "file"


def _unsupported(message: str) -> HostError:
    return HostError("unsupported_content", message)
