"""Checks a value against a JSON Schema. This runs in a worker."""

import itertools
import json
from typing import NoReturn

import jsonschema_rs

REPORTED_PROBLEMS = 5
PROBLEM_CHARACTERS = 400


def _refuse(uri: str) -> NoReturn:
    # By default the library would fetch URLs and read files for a stranger's script.
    raise ValueError("a $ref may only point inside the schema")


def judge(both: bytes) -> list[str] | str:
    """Takes `[schema, value]` as JSON. Gives the value's problems, or what is wrong with the schema."""
    schema, value = json.loads(both)
    try:
        validator = jsonschema_rs.validator_for(schema, retriever=_refuse)
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        return str(error).partition("\n")[0][:PROBLEM_CHARACTERS]
    try:
        errors = list(itertools.islice(validator.iter_errors(value), REPORTED_PROBLEMS))
    except ValueError as error:
        return [str(error)[:PROBLEM_CHARACTERS]]
    return [f"at /{'/'.join(map(str, e.instance_path))}: {e.message}"[:PROBLEM_CHARACTERS] for e in errors]
