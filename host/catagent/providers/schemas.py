"""Which JSON Schemas a provider can be told to enforce."""

from collections.abc import Iterator
from typing import Any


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
