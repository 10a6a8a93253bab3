"""The tools that a turn offers, and running one."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec
from msgspec import Struct

from catagent.agent.media import ResultFile
from catagent.errors import HostError, invalid
from catagent.types.messages import Message, Private, ToolCall, ToolSpec
from catagent.util import jsontext

P = TypeVar("P", bound=Struct)


class ResultWithFiles(Struct):
    """A result that comes with files."""

    content: str
    attachments: list[ResultFile]


class Pinned(NamedTuple):
    """A result that the model must keep seeing after the conversation is summarised."""

    content: str
    key: str


Result = str | ResultWithFiles | Pinned

Lane = tuple[str, ...]
"""Two calls of a round keep their order if the lane of one starts with that of the other."""


def alone(arguments: dict[str, Any]) -> Lane:
    """For code that may touch anything."""
    return ()


class _Packed(Struct):
    value: msgspec.Raw = msgspec.Raw(b"null")
    enclosed: bool = False


_packed = msgspec.json.Decoder(_Packed)
_value: msgspec.json.Decoder[str | ResultWithFiles] = msgspec.json.Decoder(str | ResultWithFiles)


def unpack(answer: str) -> str | ResultWithFiles:
    """What a handler or SkillScript returned: text as it is, and anything else but files as JSON."""
    try:
        packed = jsontext.decode(_packed, answer)
        text = bytes(packed.value).decode()
        return jsontext.decode(_value, text) if packed.enclosed or text.startswith('"') else text
    except ValueError as error:
        raise HostError("tool_error", f"The result is invalid: {error}") from error


@dataclass(frozen=True, slots=True)
class Tool:
    spec: ToolSpec
    run: Callable[[dict[str, Any]], Awaitable[Result]]
    """Takes the parsed arguments, and keeps its own time limit. The model reads its HostError."""
    lane: Callable[[dict[str, Any]], Lane] = alone


@dataclass(frozen=True)
class ToolDefinition(Generic[P]):
    """A tool of our own. One struct both describes its parameters and checks them."""

    name: str
    description: str
    params: type[P]
    lane: Callable[[dict[str, Any]], Lane] = alone

    @cached_property
    def spec(self) -> ToolSpec:
        (described,) = msgspec.json.schema(self.params)["$defs"].values()
        properties = {name: _plain(schema) for name, schema in described["properties"].items()}
        required = {"required": described["required"]} if described["required"] else {}
        schema = {"type": "object", "properties": properties, **required}
        return ToolSpec(self.name, self.description, msgspec.Raw(msgspec.json.encode(schema)))

    def bind(self, run: Callable[[P], Awaitable[Result]]) -> Tool:
        return Tool(self.spec, lambda arguments: run(self._read(arguments)), self.lane)

    def _read(self, arguments: dict[str, Any]) -> P:
        try:  # Models write "3" for 3, and null for what they leave out.
            given = {name: value for name, value in arguments.items() if value is not None}
            return msgspec.convert(given, self.params, strict=False)
        except msgspec.ValidationError as error:
            raise invalid(f"Invalid arguments: {error}.") from error


def _plain(schema: dict[str, Any]) -> dict[str, Any]:
    """Without the `null` of an optional parameter, which costs tokens and which some providers refuse."""
    merged = schema.get("anyOf", [{}])[0] | schema
    kept = {key: value for key, value in merged.items() if key != "anyOf" and value is not None}
    return {"type": "string", **kept}  # Some providers want an enum's type stated too.


@dataclass(frozen=True, slots=True)
class ToolGroup:
    """Tools from one source, and what comes with them."""

    tools: Sequence[Tool] = ()
    prompt: str = ""
    """For the system prompt."""
    unlisted: Callable[[str], Tool | None] = lambda name: None
    """Finds a tool that the model may call although it was not offered."""
    reads_files: bool = False
    """One of them may make sense of a file that the model cannot take."""
    warning: str = ""
    unasked: bool = False
    """Nobody asked for them, so a model that cannot call tools goes without and nobody is warned."""


class Toolset:
    def __init__(self, kits: Iterable[ToolGroup] = ()) -> None:
        """Of two tools with one name, the later counts."""
        self._kits = list(kits)
        self._tools = {tool.spec.name: tool for kit in self._kits for tool in kit.tools}
        # Sorted, so that a provider's cache hits whatever order a script lists them in.
        self.specs = [tool.spec for _, tool in sorted(self._tools.items())]
        self.asked_for = any(kit.tools and not kit.unasked for kit in self._kits)
        self.warnings = [kit.warning for kit in self._kits]
        self.prompts = [kit.prompt for kit in self._kits]
        self.reads_files = any(kit.reads_files for kit in self._kits)

    def find(self, name: str) -> Tool | None:
        return self._tools.get(name) or next(filter(None, (kit.unlisted(name) for kit in self._kits)), None)

    def lane(self, call: ToolCall) -> Lane:
        tool = self.find(call.name)
        return tool.lane(call.arguments_object()) if tool else ()

    async def run(self, call: ToolCall) -> Result:
        tool = self.find(call.name)
        if tool is None:
            raise HostError(
                "not_found", f'Tool "{call.name}" not found. Tools: {", ".join(self._tools) or "none"}.'
            )
        try:
            arguments = call.parse_arguments()
        except ValueError as error:
            raise invalid(f"The arguments are not a valid JSON object: {error}") from error
        return await tool.run(arguments)


def failed_call(call: ToolCall, reason: str) -> Message:
    return Message(
        "tool", jsontext.encode({"error": reason}), toolCallId=call.id, private=Private(failed=True)
    )
