"""Parses the YAML frontmatter at the top of SKILL.cat.md or SKILL.md."""

import re
from contextlib import suppress
from typing import Annotated, Literal

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from catagent import limits
from catagent.errors import HostError, error_prefix, invalid
from catagent.skills.settings import read_value
from catagent.storage.skills import ConfigField

_OPEN = re.compile(r"\s*^---[^\S\n]*\n", re.M)
_CLOSE = re.compile(r"^---[^\S\n]*$", re.M)
_ENTRY = re.compile(r"^([\w-]+) *:(?!//)(.*(?:\n(?![\w-]+ *:(?!//)).*)*)", re.M)
"""A top-level key and its value, which runs up to the next such key."""
_UNQUOTED_TEXT = re.compile(r"^( +)(description|title):[ \t]+([^\s'\"|>].*(?:\n\1 +\S.*)*)", re.I | re.M)
_BLOCK_INDICATOR = re.compile(r"\A *[|>][-+]?\n")
_NULLS = ("", "~", "null", "Null", "NULL")
_PROBLEMS = {
    "missing": "is required",
    "model_type": 'must contain "key: value" lines',
    "dict_type": 'must contain "key: value" lines',
    "list_type": "must be a list, such as [a, b]",
    "string_type": "must be text",
    "string_too_short": "must not be empty",
    "string_too_long": "must be at most 200 characters long",
    "string_pattern_mismatch": "must be a single line",
    "bool_parsing": "must be true or false",
    "bool_type": "must be true or false",
    "literal_error": "must be text, number, select or switch",
}
"""The message for the skill's author, for each type of pydantic error."""


class _LenientModel(BaseModel):
    """Accepts keys in any case, and treats a key with no value as absent."""

    model_config = ConfigDict(str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _normalize_keys(cls, given: object) -> object:
        if not isinstance(given, dict):
            return {} if given is None else given
        return {key.lower(): value for key, value in given.items() if value is not None}


_Names = Annotated[list[str], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]


class _ConfigEntry(_LenientModel):
    title: str = ""
    type: Annotated[
        Literal["text", "number", "select", "switch"], BeforeValidator(lambda given: str(given).lower())
    ] = "text"
    secret: bool | None = None
    required: bool | None = None
    default: str | None = None
    values: list[str] | None = None


class Frontmatter(_LenientModel):
    name: str = Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$")
    description: str = ""
    version: str = ""
    scripts: _Names = []
    references: _Names = []
    config: dict[str, _ConfigEntry] = {}

    def config_fields(self) -> dict[str, ConfigField]:
        return {key: _config_field(key, entry) for key, entry in self.config.items()}


def parse(text: str) -> tuple[Frontmatter, str]:
    """Split an entry file into its frontmatter and its prompt. The lines of `text` must end in LF."""
    start = _OPEN.match(text)
    if not start:
        raise invalid(
            "Line 1: the file has no frontmatter. "
            'Start it with three lines: "---", "name: my-skill" and "---".'
        )
    lines_above = text.count("\n", 0, start.end())
    end = _CLOSE.search(text, start.end())
    if not end:
        raise invalid(f'Line {lines_above}: the frontmatter is not closed. End it with a "---" line.')
    if end.start() > limits.FRONTMATTER_CHARACTERS:
        raise invalid(f"The frontmatter is over the limit of {limits.FRONTMATTER_CHARACTERS:,} characters.")
    source = "\n".join(map(str.rstrip, text[start.end() : end.start()].replace("\xa0", " ").split("\n")))
    reader = _NodeReader()
    try:
        document = reader.read(_compose("\n" * lines_above + source), ())
        return Frontmatter.model_validate(document), text[end.end() :].strip()
    except RecursionError:
        raise invalid("The frontmatter is nested too deeply, or contains itself.") from None
    except ValidationError as error:
        first = error.errors()[0]
        path = tuple(map(str, first["loc"]))
        line = reader.lines.get(tuple(part.lower() for part in path), lines_above + 1)
        problem = _PROBLEMS.get(first["type"], "has a value that is not allowed")
        subject = f'"{".".join(path)}"' if path else "the frontmatter"
        raise invalid(f"Line {line}: {subject} {problem}.") from None


def _compose(source: str) -> yaml.Node | None:
    """Parse YAML into nodes. BaseLoader builds no objects, and leaves `1.10` and `no` as text."""
    try:
        with suppress(yaml.YAMLError):
            node: yaml.Node | None = yaml.compose(source, yaml.BaseLoader)
            if _is_text(node, "description"):
                return node
        source = _UNQUOTED_TEXT.sub(_quote_value, _ENTRY.sub(_repair_entry, source))
        node = yaml.compose(source, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark if "scanning" in (error.context or "") else None
        mark = mark or error.problem_mark
        raise invalid(f"Line {mark.line + 1 if mark else 1}: not valid YAML: {error.problem}.") from None
    except yaml.reader.ReaderError as error:
        line = source.count("\n", 0, error.position) + 1
        raise invalid(f"Line {line}: not valid YAML: {error.reason}.") from None
    except (ValueError, OverflowError):
        raise invalid(
            "The frontmatter is not valid YAML: a number is too large, for example in a \\U escape."
        ) from None
    return node


def _is_text(node: yaml.Node | None, name: str) -> bool:
    """Return False if this top-level key has a list or a mapping as its value."""
    entries = node.value if isinstance(node, yaml.MappingNode) else []
    return all(isinstance(value, yaml.ScalarNode) for key, value in entries if str(key.value).lower() == name)


def _repair_entry(entry: re.Match[str]) -> str:
    """Many published skills are not valid YAML, because other programs read them line by line.

    Drop an invalid entry that is not used, and take an invalid description as plain text. The number of lines
    stays the same, for error messages.
    """
    name, line_ends = entry[1].lower(), "\n" * entry[0].count("\n")
    if name != "description" and name in Frontmatter.model_fields:
        return entry[0]
    with suppress(yaml.YAMLError):
        node = yaml.compose(entry[0], yaml.BaseLoader)
        if isinstance(node, yaml.MappingNode) and _is_text(node, "description"):
            return entry[0]
    if name != "description":
        return line_ends
    lines = _BLOCK_INDICATOR.sub("", entry[2]).split("\n")
    text = " ".join(line.strip() for line in lines if line and not line.startswith("#"))
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        text = text[1:-1]
    return "description: '{}'{}".format(text.replace("'", "''"), line_ends)


def _quote_value(line: re.Match[str]) -> str:
    return "{}{}: '{}'".format(line[1], line[2], line[3].replace("'", "''"))


class _NodeReader:
    """Converts YAML nodes to Python values, and records the line of each for error messages.

    It counts the values, because a few nested aliases can expand to billions.
    """

    def __init__(self) -> None:
        self.lines: dict[tuple[str, ...], int] = {}
        self._values = 0
        self._characters = 0

    def read(self, node: yaml.Node | None, path: tuple[str, ...]) -> object:
        if node is None:
            return None
        self.lines[path] = node.start_mark.line + 1
        self._values += 1
        self._characters += len(node.value)
        if self._values > limits.FRONTMATTER_VALUES or self._characters > 16 * limits.FRONTMATTER_CHARACTERS:
            raise _error_at(node, "the frontmatter expands past the limit. Use fewer aliases")
        if isinstance(node, yaml.ScalarNode):
            return None if node.style is None and node.value in _NULLS else _text(node)
        if isinstance(node, yaml.SequenceNode):
            return [self.read(item, (*path, str(index))) for index, item in enumerate(node.value)]
        entries: dict[str, object] = {}
        for key, value in node.value:
            if not path and str(key.value).lower() not in (*Frontmatter.model_fields, "<<"):
                continue  # A key that is meant for another program cannot make the skill invalid.
            if not isinstance(key, yaml.ScalarNode):
                raise _error_at(key, "a key must be text")
            if _text(key) in entries:
                raise _error_at(key, f'"{key.value}" is given twice')
            entries[_text(key)] = self.read(value, (*path, key.value.lower()))
        merged = entries.pop("<<", None)
        return merged | entries if isinstance(merged, dict) else entries


def _text(node: yaml.ScalarNode) -> str:
    """Return a scalar's text, joining surrogate pairs: an emoji may be written as two escapes, as in JSON."""
    return str(node.value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _error_at(node: yaml.Node, problem: str) -> HostError:
    return invalid(f"Line {node.start_mark.line + 1}: {problem}.")


def _config_field(key: str, entry: _ConfigEntry) -> ConfigField:
    default = None
    if entry.default is not None and (entry.default or entry.type in ("text", "select")):
        with error_prefix(f"config.{key}.default"):
            default = read_value(ConfigField(key, entry.type), entry.default)
    return ConfigField(entry.title or key, entry.type, entry.secret, entry.required, default, entry.values)
