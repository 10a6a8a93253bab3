"""The tool with which a model reads a result again after it was replaced by a stub (see types/history.py)."""

import re
from typing import Annotated

from msgspec import Meta, Struct

from catagent.agent.context import RunContext
from catagent.agent.tools import Tool, ToolGroup, define_tool
from catagent.errors import HostError
from catagent.tools.overflow import result_limit
from catagent.types.history import READ_RESULT_TOOL
from catagent.types.messages import text_of
from catagent.util import new_id

MOST_PASSAGES = 10
AROUND = 300


class Read(Struct):
    id: Annotated[int, Meta(ge=0)]
    offset: Annotated[int, Meta(ge=0, description="First character")] = 0
    find: Annotated[str, Meta(description="Return only the passages around this text")] = ""


async def _read(context: RunContext, args: Read) -> str:
    messages = context.conversation.history.messages
    if args.id >= len(messages) or messages[args.id].role != "tool":
        raise HostError("not_found", f"Result {args.id} not found. Use the id that a shortened result gives.")
    text = text_of(messages[args.id].content)
    if args.find:
        return _passages(text, args.find, args.offset)
    end = args.offset + result_limit(context)
    if end >= len(text):
        return text[args.offset :] or f"[The result has only {len(text):,} characters.]"
    note = f"[{len(text) - end:,} more characters follow. Continue with offset {end}.]"
    return f"{text[args.offset : end]}\n{note}"


def _passages(text: str, wanted: str, offset: int) -> str:
    passages: list[str] = []
    pattern = re.compile(re.escape(wanted), re.I)
    while len(passages) < MOST_PASSAGES and (found := pattern.search(text, offset)):
        start, offset = max(found.start() - AROUND, 0), found.end() + AROUND
        passages.append(f"[At offset {start}] {text[start:offset]}")
    more = f"\n[There may be more. Continue with offset {offset}.]" if len(passages) == MOST_PASSAGES else ""
    return "\n".join(passages) + more or "[The result does not contain that text.]"


_TOOL = define_tool(
    READ_RESULT_TOOL, "Read an earlier tool result that was shortened.", Read, _read, lambda args: (new_id(),)
)


def _when_needed(context: RunContext) -> list[Tool]:
    return [_TOOL] if context.conversation.history.stubbed_at else []


EARLIER_RESULTS = ToolGroup("history", current_tools=_when_needed)
"""Every conversation has this group, but the model is told about the tool only once there is a stub."""
