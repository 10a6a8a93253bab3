"""Encodes and decodes JSON, tolerating strings that were cut in the middle of a character."""

import json
from typing import TypeVar

import msgspec

T = TypeVar("T")


def encode(value: object) -> str:
    return msgspec.json.encode(value).decode()


def decode(decoder: msgspec.json.Decoder[T], data: bytes | bytearray | str) -> T:
    """Decode `data`, replacing any lone surrogate with U+FFFD. Every failure raises ValueError."""
    try:
        try:
            return decoder.decode(data)
        except msgspec.ValidationError:
            raise
        except msgspec.DecodeError:
            # msgspec rejects lone surrogates. JavaScript makes one when `slice` cuts an emoji in half.
            text = json.dumps(json.loads(data), ensure_ascii=False)
            return decoder.decode(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
    except RecursionError:
        raise ValueError("The value is nested too deeply") from None
