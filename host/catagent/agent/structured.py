"""Answers that must fit a JSON Schema."""

import contextlib
import re
from typing import Any

import msgspec

from catagent import limits
from catagent.errors import HostError
from catagent.util import jsontext
from catagent.util.worker_pool import WorkerEndedError, WorkerPool

_any = msgspec.json.Decoder()
_FENCED = re.compile(r"```(?:json)?(.*?)```", re.I | re.S)


class SchemaMismatchError(Exception):
    """An answer does not match the schema. The message is sent to the model, so that it can correct it."""


def instruction(schema: dict[str, Any]) -> str:
    return f"Give your final answer as JSON alone, valid for this schema: {jsontext.encode(schema)}"


async def check_schema(workers: WorkerPool, schema: dict[str, Any]) -> None:
    await _problems(workers, schema, None)


async def read_answer(workers: WorkerPool, schema: dict[str, Any], answer: str) -> object:
    value = _extract(answer)
    if problems := await _problems(workers, schema, value):
        raise SchemaMismatchError("; ".join(problems))
    return value


async def _problems(workers: WorkerPool, schema: dict[str, Any], value: object) -> list[str]:
    """This validates in a worker process, since a schema of a few lines can take years to check."""
    try:
        both = msgspec.json.encode([schema, value])
        verdict = await workers.run("catagent.agent.schema_check:judge", both, seconds=limits.SCHEMA_SECONDS)
    except WorkerEndedError as error:
        verdict = (
            f"checking it takes over {limits.SCHEMA_SECONDS} s" if error.timed_out else f"its check {error}"
        )
    if isinstance(verdict, str):
        raise HostError("invalid_argument", f"`schema` is not a usable JSON Schema: {verdict}")
    return list(verdict)


def _extract(answer: str) -> object:
    """Find the JSON in an answer. Models often wrap it in a code fence or a sentence."""
    start = min((at for at in map(answer.find, "{[") if at >= 0), default=0)
    end = max(map(answer.rfind, "}]")) + 1
    for candidate in (answer, *_FENCED.findall(answer)[-1:], answer[start:end]):
        with contextlib.suppress(ValueError):
            return jsontext.decode(_any, candidate)
    raise SchemaMismatchError("it is not JSON")
