"""Tools: how one is defined, and the set of them that a turn gives its model."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct

from catagent.agent.context import RunContext
from catagent.errors import HostError, invalid
from catagent.types.messages import Message, Private, ToolCall, ToolSpec
from catagent.types.results import Result
from catagent.util import jsontext

P = TypeVar("P", bound=Struct)

Arguments = dict[str, Any]
OrderKey = tuple[str, ...]
"""What a call touches. Two calls of a round run in order if one's key starts with the other's."""


def in_order(arguments: Arguments) -> OrderKey:
    """The order key for code that may touch anything."""
    return ()


@dataclass(frozen=True, slots=True)
class Tool:
    spec: ToolSpec
    run: Callable[[RunContext, Arguments], Awaitable[Result]]
    """Enforces its own time limit. If it raises a HostError, the model is given the message."""
    order_key: Callable[[Arguments], OrderKey] = in_order
    short_name: str = ""
    """For an MCP tool, its name without the prefix for its server."""


def define_tool(
    name: str,
    description: str,
    params: type[P],
    run: Callable[[RunContext, P], Awaitable[Result]],
    order_key: Callable[[Arguments], OrderKey] = in_order,
) -> Tool:
    """A tool of our own. The struct `params` both describes its parameters and validates them."""
    (described,) = msgspec.json.schema(params)["$defs"].values()
    properties = {key: _without_null(schema) for key, schema in described["properties"].items()}
    required = {"required": described["required"]} if described["required"] else {}
    schema = msgspec.json.encode({"type": "object", "properties": properties, **required})

    def validate_and_run(context: RunContext, arguments: Arguments) -> Awaitable[Result]:
        try:  # Models write "3" for 3, and null for a parameter that they leave out.
            given = {key: value for key, value in arguments.items() if value is not None}
            return run(context, msgspec.convert(given, params, strict=False))
        except msgspec.ValidationError as error:
            raise invalid(f"Invalid arguments: {error}.") from error

    return Tool(ToolSpec(name, description, msgspec.Raw(schema)), validate_and_run, order_key)


def _without_null(schema: dict[str, Any]) -> dict[str, Any]:
    """Remove the `null` of an optional parameter, which costs tokens and which some providers refuse."""
    merged = schema.get("anyOf", [{}])[0] | schema
    kept = {key: value for key, value in merged.items() if key != "anyOf" and value is not None}
    return {"type": "string", **kept}  # Some providers require a type even for an enum.


@dataclass(frozen=True, slots=True)
class ToolGroup:
    """The tools from one source."""

    source: Literal["built-in", "mcp", "skills", "script", "history"]
    tools: Sequence[Tool] = ()
    prompt: str = ""
    """Text for the system prompt."""
    current_tools: Callable[[RunContext], Sequence[Tool]] = lambda context: ()
    """Further tools to list in the next request. Unlike `tools`, these can change during a turn."""
    find_unlisted: Callable[[RunContext, str], Tool | None] = lambda context, name: None
    """Finds a tool that the model may call although it was not told about it."""
    warning: str = ""
    by_default: bool = False
    """The caller did not ask for these tools, so they are dropped silently if the model cannot use them."""


class Toolset:
    def __init__(self, groups: Iterable[ToolGroup] = ()) -> None:
        """If two tools have the same name, the later one is used."""
        self.groups = list(groups)
        self._tools = {tool.spec.name: tool for group in self.groups for tool in group.tools}
        self.requested = any(group.tools and not group.by_default for group in self.groups)
        self.has_skills = any(group.tools and group.source == "skills" for group in self.groups)

    def specs(self, context: RunContext) -> list[ToolSpec]:
        """The tools to list in the next request. They are sorted, so that the provider's cache can hit."""
        return [tool.spec for _, tool in sorted(self._listed(context).items())]

    def order_key(self, context: RunContext, call: ToolCall) -> OrderKey:
        tool = self._find(context, call.name)
        return tool.order_key(call.arguments_object()) if tool else ()

    async def run(self, context: RunContext, call: ToolCall) -> Result:
        tool = self._find(context, call.name)
        if tool is None:
            known = ", ".join(self._listed(context)) or "none"
            raise HostError("not_found", f'Tool "{call.name}" not found. Tools: {known}.')
        try:
            arguments = call.parse_arguments()
        except ValueError as error:
            raise invalid(f"The arguments are not a valid JSON object: {error}") from error
        return await tool.run(context, arguments)

    def _find(self, context: RunContext, name: str) -> Tool | None:
        unlisted = (group.find_unlisted(context, name) for group in self.groups)
        return self._tools.get(name) or self._listed(context).get(name) or next(filter(None, unlisted), None)

    def _listed(self, context: RunContext) -> dict[str, Tool]:
        current = {tool.spec.name: tool for group in self.groups for tool in group.current_tools(context)}
        return current | self._tools if current else self._tools


def failed_call(call: ToolCall, reason: str) -> Message:
    content = jsontext.encode({"error": reason})
    return Message("tool", content, toolCallId=call.id, private=Private(failed=True))
