"""Detects media types, and decodes text files, base64 and data URLs."""

import base64
import codecs
import io
import re
from pathlib import Path, PurePosixPath
from typing import Literal

from catagent.errors import HostError, invalid

MediaKind = Literal["image", "pdf", "audio", "text", "other"]

UNKNOWN = "application/octet-stream"
OLD_OFFICE_SIGNATURE = b"\xd0\xcf\x11\xe0"

# Python's own table differs between machines, and scripts depend on these values.
BY_EXTENSION = {
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".png": "image/png",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".svg": "image/svg+xml",
    ".mp3": "audio/mpeg",
    ".wav": "audio/wav",
    ".mp4": "video/mp4",
    ".pdf": "application/pdf",
    ".json": "application/json",
    ".zip": "application/zip",
    ".wasm": "application/wasm",
    ".js": "application/javascript",
    ".mjs": "application/javascript",
    ".txt": "text/plain",
    ".md": "text/markdown",
    ".html": "text/html",
    ".htm": "text/html",
    ".css": "text/css",
    ".csv": "text/csv",
    ".xml": "text/xml",
    ".yaml": "text/yaml",
    ".yml": "text/yaml",
}

_MODEL_INPUT_TYPES: dict[str, MediaKind] = {
    **dict.fromkeys(("image/jpeg", "image/png", "image/apng", "image/gif", "image/webp"), "image"),
    **dict.fromkeys(("image/bmp", "image/tiff", "image/avif"), "image"),  # These are converted first.
    **dict.fromkeys(
        ("audio/mpeg", "audio/wav", "audio/ogg", "audio/flac", "audio/aac", "audio/aiff"), "audio"
    ),
    "application/pdf": "pdf",
}
_SNIFFED_BYTES = 100_000
_DATA_URL = re.compile(r"data:([\w.+-]+/[\w.+-]+)?(?:;[\w-]+=[^;,]*)*;base64,", re.I)


def type_by_name(name: str) -> str:
    return BY_EXTENSION.get(PurePosixPath(name).suffix.lower(), UNKNOWN)


def extension_for(mime_type: str, name: str) -> str:
    from_name = re.search(r"\.[A-Za-z0-9]{1,8}$", name)
    return next(
        (ext for ext, known in BY_EXTENSION.items() if known == mime_type),
        from_name[0] if from_name else ".bin",
    )


def sniff(data: bytes) -> tuple[MediaKind, str | None]:
    """Detect an image, audio or PDF file from its bytes, and return its kind and media type.

    The declared type is not enough: providers reject a whole request if one image is labelled wrongly.
    """
    import filetype

    mime_type = (filetype.guess_mime(data) or "").replace("/x-", "/")
    if mime_type == "image/bmp" and b"\0" not in data[:18]:  # Text can start with the signature "BM" too.
        return "other", None
    return (_MODEL_INPUT_TYPES[mime_type], mime_type) if mime_type in _MODEL_INPUT_TYPES else ("other", None)


def decode_text(data: bytes) -> str:
    """Decode UTF-8, dropping any BOM and converting line ends to LF. Raises UnicodeDecodeError."""
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()


def read_text(data: bytes) -> str:
    try:
        return decode_text(data)
    except UnicodeDecodeError:
        raise invalid("It is not UTF-8 text. Save the file as UTF-8 and try again.") from None


def decode_lossy(data: bytes | bytearray) -> str:
    return data.decode("utf-8-sig", errors="replace")


def is_binary(data: bytes) -> bool:
    """Return whether the data is binary. Text in another encoding, such as UTF-16, does not count."""
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return (b"\0" in data[:_SNIFFED_BYTES] and not utf16) or data.startswith(b"%PDF-")


def is_document(data: bytes) -> bool:
    """Return whether the file starts like a PDF or an Office file."""
    return data.startswith((b"%PDF-", b"PK\x03\x04", OLD_OFFICE_SIGNATURE))


def read_file(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise HostError("not_found", f"Cannot read the file: {error.strerror}.") from error
    if len(data) > limit:
        raise invalid(f"The file is over the limit of {limit // 2**20} MiB.")
    return data


def split_data_url(text: str) -> tuple[str, str] | None:
    """Split a base64 data URL into its media type and its data. Return None for any other text."""
    found = _DATA_URL.match(text)
    return (found[1] or "", text[found.end() :]) if found else None


def decode_base64(text: str) -> bytes:
    try:
        return base64.b64decode("".join(text.split()), validate=True)
    except ValueError as error:
        raise HostError("invalid_argument", "The data is not valid base64.") from error


def text_or_data(content: bytes | bytearray) -> bytes | bytearray:
    """Return the bytes to write to a file: a data URL is decoded, and anything else is unchanged."""
    encoded = content[:5].lower() == b"data:" and split_data_url(decode_lossy(content))
    return decode_base64(encoded[1]) if encoded else content
