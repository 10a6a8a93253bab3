"""Keeps tools from flooding the model's window. A long result is stored, and the model reads on."""

import re
from collections.abc import Awaitable

from catagent import limits
from catagent.agent.context import RunContext
from catagent.errors import HostError
from catagent.storage.attachments import attachment_path
from catagent.types.results import GeneratedFile, Result, ResultWithFiles
from catagent.util import jsontext

LINE_CHARACTERS = 2000
_LINE = re.compile(rf"[^\n]{{1,{LINE_CHARACTERS}}}\n?|\n")


def lines_of(text: str) -> list[str]:
    """They join to `text` again. A very long line counts as several, so that it can be read in pages."""
    return _LINE.findall(text)


def result_limit(context: RunContext) -> int:
    """The characters that a result may have: about a quarter of a small window."""
    return max(min(limits.RESULT_CHARACTERS, context.profile.window), LINE_CHARACTERS + 1)


def fitting(lines: list[str], characters: int) -> list[str]:
    for count, line in enumerate(lines):
        characters -= len(line)
        if characters < 0:
            return lines[:count]
    return lines


async def limit_result(context: RunContext, work: Awaitable[object]) -> Result:
    try:
        return _bounded(context, await work)
    except HostError as error:  # A page or a server can fail with a message of any length.
        raise HostError(error.code, error.message[:LINE_CHARACTERS]) from error


def _bounded(context: RunContext, value: object) -> Result:
    """Any value as a result. An object's long `content` is cut in place, so that its other fields stay."""
    if isinstance(value, ResultWithFiles):
        inner = _bounded(context, value.content)
        return (
            ResultWithFiles(inner.content, inner.attachments + value.attachments)
            if isinstance(inner, ResultWithFiles)
            else value
        )
    whole = value if isinstance(value, str) else jsontext.encode(value)
    fields = value if isinstance(value, dict) and "content" in value else {"content": whole}
    text: str = fields["content"]
    if len(text) <= LINE_CHARACTERS or len(text) <= (characters := result_limit(context)):
        return whole
    stored = context.app.attachments_for(context.actor).generate(context.actor.owner, text.encode(), ".txt")
    start = fitting(lines_of(text[: characters + 2 * LINE_CHARACTERS]), characters)
    rest = {"path": attachment_path(stored), "offset": len(start) + 1, "totalCharacters": len(text)}
    cut = {**fields, "content": "".join(start), "truncated": True, "read_on_with_opfs_read": rest}
    return ResultWithFiles(jsontext.encode(cut), [GeneratedFile(attachmentId=stored)])
