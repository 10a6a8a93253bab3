"""JSON as text, which JavaScript or a model may have cut inside a character."""

import json
from typing import TypeVar

import msgspec

T = TypeVar("T")


def encode(value: object) -> str:
    return msgspec.json.encode(value).decode()


def decode(decoder: msgspec.json.Decoder[T], data: bytes | bytearray | str) -> T:
    """Decode `data`, reading half a surrogate pair as U+FFFD. Every failure is a ValueError."""
    try:
        try:
            return decoder.decode(data)
        except msgspec.ValidationError:
            raise
        except msgspec.DecodeError:
            # msgspec refuses a lone surrogate, which `text.slice(0, n)` makes of an emoji.
            text = json.dumps(json.loads(data), ensure_ascii=False)
            return decoder.decode(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
    except RecursionError:
        raise ValueError("The value is nested too deeply") from None
