"""Keeps tool results from filling the context window. A long one is saved as a file."""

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
    """Split text into lines, keeping the line ends. A very long line is split too, so it can be paged."""
    return _LINE.findall(text)


def result_limit(context: RunContext) -> int:
    """How many characters a result may have. For a small model, that is about a quarter of its window."""
    return max(min(limits.RESULT_CHARACTERS, context.profile.window), LINE_CHARACTERS + 1)


def lines_that_fit(lines: list[str], characters: int) -> list[str]:
    for count, line in enumerate(lines):
        characters -= len(line)
        if characters < 0:
            return lines[:count]
    return lines


async def limit_result(context: RunContext, work: Awaitable[object]) -> Result:
    try:
        return _shorten(context, await work)
    except HostError as error:  # A page or a server can fail with a message of any length.
        raise HostError(error.code, error.message[:LINE_CHARACTERS]) from error


def _shorten(context: RunContext, value: object) -> Result:
    """Convert any value to a result. Of an object with `content`, only that field is shortened."""
    if isinstance(value, ResultWithFiles):
        inner = _shorten(context, value.content)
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
    start = lines_that_fit(lines_of(text[: characters + 2 * LINE_CHARACTERS]), characters)
    rest = {"path": attachment_path(stored), "offset": len(start) + 1, "totalCharacters": len(text)}
    cut = {**fields, "content": "".join(start), "truncated": True, "read_on_with_opfs_read": rest}
    return ResultWithFiles(jsontext.encode(cut), [GeneratedFile(attachmentId=stored)])
