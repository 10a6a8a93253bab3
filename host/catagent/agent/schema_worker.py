"""The child process of `structured.Validator`.

It reads lines of [schema, value], and answers each with the value's problems, or with a string that says what
is wrong with the schema.
"""

import faulthandler
import itertools
import json
import sys
from typing import Any, NoReturn

import jsonschema_rs

from catagent import limits

REPORTED_PROBLEMS = 5
PROBLEM_CHARACTERS = 400


def _refuse(uri: str) -> NoReturn:
    # By default the library would fetch URLs and read files for a stranger's script.
    raise ValueError("a $ref may only point inside the schema")


def _judge(schema: dict[str, Any], value: object) -> list[str] | str:
    try:
        validator = jsonschema_rs.validator_for(schema, retriever=_refuse)
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        return str(error).partition("\n")[0][:PROBLEM_CHARACTERS]
    try:
        errors = list(itertools.islice(validator.iter_errors(value), REPORTED_PROBLEMS))
    except ValueError as error:
        return [str(error)[:PROBLEM_CHARACTERS]]
    return [f"at /{'/'.join(map(str, e.instance_path))}: {e.message}"[:PROBLEM_CHARACTERS] for e in errors]


def main() -> None:
    for line in sys.stdin.buffer:
        # This timer ends the process even inside native code, and even if the host has died.
        faulthandler.dump_traceback_later(limits.SCHEMA_SECONDS, exit=True)
        print(json.dumps(_judge(*json.loads(line))), flush=True)
        faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    main()
