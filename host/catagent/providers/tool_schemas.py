"""Rewrites a tool's JSON Schema into a form that providers accept. The tool still validates its arguments."""

import functools
import json
from typing import Any

from msgspec import Raw
from msgspec.json import encode

from catagent.types.messages import NO_PARAMETERS, ToolSpec

Schema = dict[str, Any]

_COMBINATORS = ("allOf", "anyOf", "oneOf")
_NOT_AT_ROOT = (*_COMBINATORS, "not", "enum", "const", "$ref")
_NAMED_SCHEMAS = ("properties", "$defs", "definitions")
_DEEPEST_REFERENCE = 3


def adapted(tool: ToolSpec, *, simplify: bool = False) -> ToolSpec:
    """Return the tool with an object at the root of its schema. A schema that has one is left unchanged.

    With `simplify`, only the keywords that every provider knows are kept.
    """
    change = _adapt(bytes(tool.parameters), simplify)
    return ToolSpec(tool.name, tool.description + change[1], change[0]) if change else tool


@functools.lru_cache(512)
def _adapt(encoded: bytes, simplify: bool) -> tuple[Raw, str] | None:
    """Return the new schema and a note for the tool's description, or None if nothing changes."""
    try:
        original = json.loads(encoded)
        schema = _with_items(_as_object(original, original))
        if simplify:
            schema = {"properties": {}, **_simplified(schema, original)}
        if schema == original:
            return None
        rules = {name: original[name] for name in (*_COMBINATORS, "not") if name in original}
        note = f"\nThe arguments must also match: {encode(rules).decode()}" if rules else ""
        return Raw(encode(schema)), note if len(note) < 600 else ""
    except (TypeError, ValueError, AttributeError, LookupError, RecursionError):
        # This is not a valid schema. The provider decides what to do with it.
        return (NO_PARAMETERS, "") if simplify else None


def _resolved(schema: Schema, root: Schema) -> Schema:
    reference = schema.get("$ref", "")
    target = root if reference.startswith("#") else {}
    for name in reference.split("/")[1:]:
        target = target.get(name.replace("~1", "/").replace("~0", "~"), {})
    return target | {name: value for name, value in schema.items() if name != "$ref"}


def _as_object(schema: Schema, root: Schema, depth: int = 0) -> Schema:
    """Merge the alternatives into one object, which requires only what all of them require."""
    schema = _resolved(schema, root)
    properties, required = dict(schema.get("properties") or {}), list(schema.get("required") or ())
    for combinator in _COMBINATORS if depth < _DEEPEST_REFERENCE else ():
        branches = [_as_object(b, root, depth + 1) for b in schema.get(combinator, ()) if isinstance(b, dict)]
        for name in dict.fromkeys(name for branch in branches for name in branch["properties"]):
            forms = [branch["properties"][name] for branch in branches if name in branch["properties"]]
            distinct = list({encode(form): form for form in forms}.values())
            joined = {"allOf" if combinator == "allOf" else "anyOf": distinct}
            properties.setdefault(name, joined if distinct[1:] else distinct[0])
        needs = [branch.get("required", ()) for branch in branches]
        holds = any if combinator == "allOf" else all
        required += [name for names in needs for name in names if holds(name in other for other in needs)]
    kept = {name: value for name, value in schema.items() if name not in _NOT_AT_ROOT}
    merged = {**kept, "type": "object", "properties": properties}
    return merged | {"required": list(dict.fromkeys(required))} if required else merged


def _with_items(schema: Any) -> Any:
    """Give every array an `items` keyword, without which OpenAI refuses it."""
    if isinstance(schema, list):
        return [_with_items(inner) for inner in schema]
    if not isinstance(schema, dict):
        return schema
    result = dict(schema)
    for name, value in schema.items():
        if name in _NAMED_SCHEMAS and isinstance(value, dict):
            result[name] = {key: _with_items(inner) for key, inner in value.items()}
        elif name in (*_COMBINATORS, "items", "additionalProperties"):
            result[name] = _with_items(value)
    if "array" in _types(schema):
        result.setdefault("items", {})
    return result


def _types(schema: Schema) -> list[str]:
    kind = schema.get("type") or []
    return kind if isinstance(kind, list) else [kind]


def _simplified(schema: Any, root: Schema, references: int = 0) -> Schema:
    if not isinstance(schema, dict):
        return {"type": "string"}
    references += "$ref" in schema
    if references > _DEEPEST_REFERENCE:
        return {"type": "object"}
    schema = _resolved(schema, root)
    forms = [form for name in _COMBINATORS for form in schema.get(name, ()) if form != {"type": "null"}]
    if forms and not _types(schema):
        simple = [_simplified(form, root, references) for form in forms]
        schema = simple[0] | {name: value for name, value in schema.items() if name == "description"}
        if all("enum" in form for form in simple):
            schema["enum"] = [value for form in simple for value in form["enum"]]
    guess = "object" if "properties" in schema else "string"
    result: Schema = {"type": next((kind for kind in _types(schema) if kind != "null"), guess)}
    if "description" in schema:
        result["description"] = schema["description"]
    values = [schema["const"]] if "const" in schema else schema.get("enum")
    if values and all(isinstance(value, str) for value in values):
        result["enum"] = values
    if result["type"] == "array":
        result["items"] = _simplified(schema.get("items"), root, references)
    if properties := schema.get("properties"):
        result["properties"] = {
            key: _simplified(inner, root, references) for key, inner in properties.items()
        }
        if required := [name for name in schema.get("required", ()) if name in properties]:
            result["required"] = required
    return result
