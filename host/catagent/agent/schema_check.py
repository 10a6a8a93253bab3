"""Checks a value against a JSON Schema. This runs in a worker, which enforces the time limit."""

import functools
import itertools
import json
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import jsonschema
import regex
from jsonschema_specifications import REGISTRY
from referencing import Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

REPORTED_PROBLEMS = 5
PROBLEM_CHARACTERS = 400
VALUE_CHARACTERS = 100

# In later drafts `format` is only a description.
_CHECKING_FORMATS = (jsonschema.Draft4Validator, jsonschema.Draft6Validator, jsonschema.Draft7Validator)
_ASCII_CLASSES = {r"\d": "0-9", r"\w": "A-Za-z0-9_"}
_OUTSIDE_CLASSES = {
    "$": r"\Z",
    r"\d": "[0-9]",
    r"\D": "[^0-9]",
    r"\w": "[A-Za-z0-9_]",
    r"\W": "[^A-Za-z0-9_]",
}


def judge(both: bytes) -> list[str] | str:
    """Takes `[schema, value]` as JSON. Returns the value's problems, or what is wrong with the schema."""
    try:
        schema, value = json.loads(both)
        errors = itertools.islice(_validator(schema).iter_errors(value), REPORTED_PROBLEMS)
        return [_describe(error) for error in errors]
    except jsonschema.SchemaError as error:
        return _describe(error)
    except Unresolvable as error:
        return f"a $ref may only point inside the schema, and {error.ref} does not"[:PROBLEM_CHARACTERS]
    except RecursionError:
        return "it is nested too deeply, or refers to itself without end"
    except Exception as error:  # A bad pattern, or a $ref to something that is not a schema.
        return str(error).partition("\n")[0][:PROBLEM_CHARACTERS]


def _validator(schema: dict[str, Any]) -> Any:
    draft = jsonschema.validators.validator_for(schema, default=jsonschema.Draft202012Validator)
    draft.check_schema(schema, format_checker=None)
    schema.pop("$schema", None)  # Or a $ref to the root would switch back to the library's own keywords.
    resource = specification_with(draft.ID_OF(draft.META_SCHEMA)).create_resource(schema)
    _check_parts(resource, REGISTRY.resolver_with_root(resource))
    keywords = {"pattern": _pattern, "multipleOf": _multiple_of, "uniqueItems": _unique_items}
    ours = jsonschema.validators.extend(draft, keywords)
    formats = draft.FORMAT_CHECKER if draft in _CHECKING_FORMATS else None
    # This registry holds only the standard's own schemas. Without one, the library would fetch any URL.
    return ours(schema, registry=REGISTRY, format_checker=formats)


def _check_parts(resource: Resource[Any], resolver: Any) -> None:
    """The library would notice a bad $ref or pattern only after the model has been paid for an answer."""
    if isinstance(part := resource.contents, dict):
        for reference in filter(None, map(part.get, ("$ref", "$dynamicRef"))):
            resolver.lookup(reference)
        _compile(part.get("pattern", ""))
        for child in resource.subresources():
            _check_parts(child, resolver.in_subresource(child))


@functools.lru_cache(1024)
def _compile(pattern: str) -> regex.Pattern[str]:
    """Patterns are written for JavaScript, where `$` is the very end and `\\d` and `\\w` are ASCII."""

    def translate(token: regex.Match[str]) -> str:
        if token[0].startswith("["):
            return regex.sub(r"\\.", lambda escape: _ASCII_CLASSES.get(escape[0], escape[0]), token[0])
        return _OUTSIDE_CLASSES.get(token[0], token[0])

    try:
        return regex.compile(regex.sub(r"\\.|\[(?:\\.|[^]\\])*\]|\$", translate, pattern))
    except regex.error as error:
        raise ValueError(f"the pattern {json.dumps(pattern)} is not a regular expression") from error


def _pattern(validator: Any, pattern: str, value: Any, schema: object) -> Iterator[Exception]:
    if isinstance(value, str) and not _compile(pattern).search(value):
        yield jsonschema.ValidationError(f"{value!r} does not match {pattern!r}")


def _multiple_of(validator: Any, step: float, value: Any, schema: object) -> Iterator[Exception]:
    """The library divides binary fractions, and so refuses 19.99 as a multiple of 0.01."""
    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield jsonschema.ValidationError(f"{value!r} is not a multiple of {step!r}")


def _unique_items(validator: Any, wanted: bool, value: Any, schema: object) -> Iterator[Exception]:
    """The library compares every pair of objects, which passes the time limit at about 1,500 of them."""
    if wanted and isinstance(value, list) and len(set(map(_hashable, value))) < len(value):
        yield jsonschema.ValidationError(f"{value!r} has non-unique elements")


def _hashable(value: object) -> object:
    if isinstance(value, dict):
        return frozenset((key, _hashable(item)) for key, item in value.items())
    if isinstance(value, list):
        return tuple(map(_hashable, value))
    return (bool, value) if isinstance(value, bool) else value  # In Python, True equals 1.


def _describe(error: Any) -> str:
    """The model reads this, so values are shown as JSON, and a long one must not push out the reason."""
    value, wanted = (json.dumps(each, ensure_ascii=False) for each in (error.instance, error.validator_value))
    shown = value if len(value) <= VALUE_CHARACTERS else f"{value[:VALUE_CHARACTERS]}…"
    message = error.message
    if message.endswith(ending := f" {error.validator_value!r}"):
        message = f"{message.removesuffix(ending)} {wanted}"
    if message.startswith(start := f"{error.instance!r} "):
        message = f"{shown} {message.removeprefix(start)}"
    return f"at /{'/'.join(map(str, error.absolute_path))}: {message}"[:PROBLEM_CHARACTERS]
