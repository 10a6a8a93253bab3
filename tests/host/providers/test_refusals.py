"""What catagent makes of providers' errors, including errors that only look like another kind."""

import json
from pathlib import Path

import pytest
from msgspec import Raw

from catagent.agent.adjusting import digest
from catagent.agent.recovery import Recovery
from catagent.providers.errors import ContextOverflowError, RejectionError, http_error
from catagent.providers.profile import Profile
from catagent.providers.request import Request
from catagent.providers.tool_schemas import adapted
from catagent.providers.wires import WIRES
from catagent.storage.models import Facts, Model
from catagent.types.history import History
from catagent.types.messages import Attachment, Media, Message, Private, ToolSpec

LINES = Path(__file__).with_name("refusals.txt").read_text(encoding="utf-8").splitlines()[1:]
TOOLS = [ToolSpec(f"mcp_s_t{index}") for index in range(150)]
IMAGES = tuple(Media(Attachment("a", "a", "image", "a", "image/png", 1), "image", f"{n}") for n in range(11))


def outcome(status, message):
    error = http_error(
        status, {}, message if message[0] == "{" else json.dumps({"error": {"message": message}})
    )
    if isinstance(error, ContextOverflowError):
        return f"window {error.window}" if error.window else "overflow"
    if not isinstance(error, RejectionError):
        return (
            "wait"
            if error.retry
            else "spent"
            if "is spent" in error.message
            else error.code.replace("_", " ")
        )
    profile = Profile(Model("m", "openai", "vision", "https://model.test", chosen=Facts(10**6)))
    history = History(Message("user", "Look", private=Private(IMAGES)), Message("user", "Hi"))
    options = {"temperature": 0.5, "max_tokens": 32_000, "reasoning": "off", "needs_tools": False}
    recovery = Recovery(profile, Request("", history, TOOLS, **options))
    WIRES["openai"].body(profile, recovery.prepare())
    if not recovery.adjust(error):
        return "moderation" if error.cause.is_moderation else "failure"
    known = recovery.profile.model.adjustments
    changes = [
        *known.options,
        *(f"{old} {new}".strip() for old, new in known.fields.items()),
        *(f"reasoning {level}" for level in known.reasoning.values()),
        *(f"tool {index}" for index, tool in enumerate(TOOLS) if digest(tool) in known.tools),
        known.output_limit and f"output {known.output_limit}",
        known.most_tools and f"most tools {known.most_tools}",
        known.most_images is not None and f"most images {known.most_images}",
    ]
    return ", ".join(filter(None, changes)) or ("files" if recovery.prepare().omissions.files else "other")


@pytest.mark.parametrize("line", LINES, ids=range(2, len(LINES) + 2))
def test_an_error_is_understood(line):
    status, expected, message = line.split(" | ", 2)
    assert outcome(int(status), message) == expected


def schema_of(schema, **options):
    return json.loads(
        bytes(adapted(ToolSpec("t", "", Raw(json.dumps(schema).encode())), **options).parameters)
    )


def test_alternatives_at_the_root_become_one_object():
    def form(kind, field):
        return {
            "properties": {"kind": {"const": kind}, field: {"type": "string"}},
            "required": ["kind", field],
        }

    schema = schema_of({"oneOf": [{"$ref": "#/$defs/a"}, form("b", "y")], "$defs": {"a": form("a", "x")}})
    assert (schema["type"], schema["required"], "oneOf" in schema) == ("object", ["kind"], False)
    assert schema["properties"].keys() == {"kind", "x", "y"}
    assert schema["properties"]["kind"] == {"anyOf": [{"const": "a"}, {"const": "b"}]}
    assert schema_of({"allOf": [form("a", "x"), form("a", "y")]})["required"] == ["kind", "x", "y"]


def test_a_schema_is_changed_only_where_providers_would_refuse_it():
    valid = {"type": "object", "properties": {"oneOf": {"anyOf": [{"type": "string"}, {"type": "null"}]}}}
    assert schema_of(valid) == valid
    assert schema_of({"type": "object"}) == {"type": "object", "properties": {}}
    assert schema_of({"properties": {"a": {"type": "array"}}})["properties"]["a"]["items"] == {}


def test_a_recursive_or_invalid_schema_can_be_simplified():
    tree = {
        "type": "object",
        "properties": {"child": {"$ref": "#"}, "url": {"type": "string", "format": "uri"}},
    }
    simple = json.dumps(schema_of(tree, simplify=True))
    assert ("$ref" in simple, "format" in simple, "url" in simple) == (False, False, True)
    assert schema_of({"oneOf": 7}, simplify=True) == {"type": "object", "properties": {}}
