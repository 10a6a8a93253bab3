"""Running the tools that a model asks for."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Any

from msgspec import Struct

from catagent import jsontext, limits
from catagent.agent.media import Enclosure, Intake
from catagent.errors import HostError
from catagent.messages import Message, Private, ToolCall, ToolSpec


class Enclosed(Struct):
    """A result that comes with files."""

    content: str
    attachments: list[Enclosure]


@dataclass(frozen=True, slots=True)
class Tool:
    spec: ToolSpec
    run: Callable[[dict[str, Any]], Awaitable[str | Enclosed]]
    """Takes the parsed arguments. Raises a `tool_error` for a failure that the model should read."""


class Toolbox:
    def __init__(self, tools: Iterable[Tool] = ()) -> None:
        """Of two tools with one name, the later counts."""
        self._tools = {tool.spec.name: tool for tool in tools}
        # Sorted, so that a provider's cache hits whatever order a script lists them in.
        self.specs = [tool.spec for _, tool in sorted(self._tools.items())]

    async def run(self, call: ToolCall, intake: Intake) -> Message:
        """Return the message that answers `call`. Only running out of time is the turn's failure."""
        tool = self._tools.get(call.name)
        if tool is None:
            return failed_call(
                call, f'Tool "{call.name}" not found. Tools: {", ".join(self._tools) or "none"}.'
            )
        try:
            arguments = call.parse_arguments()
        except ValueError as error:
            return failed_call(call, f"The arguments are not a valid JSON object: {error}")
        try:
            async with asyncio.timeout(limits.TOOL_SECONDS):
                result = await tool.run(arguments)
            if isinstance(result, str):
                return Message("tool", result, toolCallId=call.id)
            media = tuple(map(intake.from_tool, result.attachments))
            return Message("tool", result.content, toolCallId=call.id, private=Private(media))
        except TimeoutError:
            raise HostError(
                "tool_timeout",
                f'Tool "{call.name}" hit its timeout of {limits.TOOL_SECONDS:g} s. '
                "Make its handler return sooner.",
            ) from None
        except HostError as error:
            return failed_call(call, error.message)


def failed_call(call: ToolCall, reason: str) -> Message:
    return Message(
        "tool", jsontext.encode({"error": reason}), toolCallId=call.id, private=Private(failed=True)
    )
