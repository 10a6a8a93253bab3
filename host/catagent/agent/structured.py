"""Answers that must fit a JSON Schema."""

import itertools
import re
from typing import Any, NoReturn

import msgspec

from catagent import jsontext
from catagent.errors import HostError

REPORTED_PROBLEMS = 5

_any = msgspec.json.Decoder()
_FENCED = re.compile(r"```(?:json)?(.*?)```", re.I | re.S)


class Expected:
    def __init__(self, schema: dict[str, Any]) -> None:
        import jsonschema_rs

        self.instruction = (
            f"Give your final answer as JSON alone, valid for this schema: {jsontext.encode(schema)}"
        )
        try:
            self._validator = jsonschema_rs.validator_for(schema, retriever=_refuse)
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            reason = str(error).partition("\n")[0]
            raise HostError("invalid_argument", f"`schema` is not a usable JSON Schema: {reason}") from error

    def read(self, answer: str) -> object:
        """The answer's value. Raises ValueError, with words that the model can act on."""
        value = _extract(answer)
        errors = itertools.islice(self._validator.iter_errors(value), REPORTED_PROBLEMS)
        if problems := [f"at /{'/'.join(map(str, e.instance_path))}: {e.message[:300]}" for e in errors]:
            raise ValueError("; ".join(problems))
        return value


def _extract(answer: str) -> object:
    """Models that were only asked in words like to wrap their JSON in a code fence or a sentence."""
    start = min((at for at in map(answer.find, "{[") if at >= 0), default=0)
    end = max(map(answer.rfind, "}]")) + 1
    for candidate in (answer, *_FENCED.findall(answer)[-1:], answer[start:end]):
        try:
            return jsontext.decode(_any, candidate)
        except ValueError:
            continue
    raise ValueError("it is not JSON")


def _refuse(uri: str) -> NoReturn:
    # By default the library would fetch URLs and read files for a stranger's script.
    raise ValueError("a $ref may only point inside the schema")
