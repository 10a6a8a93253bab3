"""Validates user input with pydantic, and rewrites its errors in plain words."""

from collections.abc import Mapping
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from catagent.errors import invalid

Form = TypeVar("Form", bound=BaseModel)

_MESSAGES = {
    "value_error": "{error}",
    "missing": "is required",
    "extra_forbidden": "is not a known setting",
    "string_type": "must be text",
    "string_too_short": "is required",
    "string_too_long": "must have at most {max_length} characters",
    "int_type": "must be a whole number",
    "int_parsing": "must be a whole number",
    "int_from_float": "must be a whole number",
    "greater_than": "must be greater than {gt}",
    "less_than": "is too large",
    "bool_type": "must be true or false",
    "bool_parsing": "must be true or false",
    "list_type": "must be a list",
    "dict_type": "must be a JSON object",
    "json_invalid": "is not valid JSON",
    "literal_error": "must be one of {expected}",
}


def read_form(shape: type[Form], given: object, labels: Mapping[str, str]) -> Form:
    """Validate `given` as a `shape`. `labels` gives the words that name each field in an error message.

    The message never quotes the input, because the input may be a key.
    """
    try:
        return shape.model_validate(given)
    except ValidationError as error:
        problem = error.errors()[0]
        field, *inner = map(str, problem["loc"] or ["input"])
        subject = labels.get(field, f'"{field}"')
        subject = f"each value in {subject}" if inner else subject
        rule = _MESSAGES.get(problem["type"], "is not valid").format_map(problem.get("ctx", {}))
        raise invalid(f"{subject[0].upper()}{subject[1:]} {rule}.", field=field) from None
