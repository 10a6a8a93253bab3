"""The YAML at the top of SKILL.cat.md or SKILL.md."""

import re
from typing import Annotated, Literal

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from catagent import limits
from catagent.errors import HostError, error_prefix, invalid
from catagent.skills.settings import read_value
from catagent.storage.skills import ConfigField

_OPEN = re.compile(r"\s*^---[^\S\n]*\n", re.M)
_CLOSE = re.compile(r"^---[^\S\n]*$", re.M)
_PROSE = re.compile(r"^( *)(description|title):[ \t]+([^\s'\"|>].*(?:\n\1 +\S.*)*)", re.I | re.M)
_NULLS = ("", "~", "null", "Null", "NULL")
_PROBLEMS = {
    "missing": "it is required",
    "model_type": "it must hold `key: value` lines",
    "dict_type": "it must hold `key: value` lines",
    "list_type": "it must be a list, such as [a, b]",
    "string_type": "it must be text",
    "string_too_short": "it must not be empty",
    "string_too_long": "it must be at most 200 characters long",
    "string_pattern_mismatch": "it must be a single line",
    "bool_parsing": "it must be true or false",
    "bool_type": "it must be true or false",
    "literal_error": "it must be text, number, select or switch",
}
"""What to tell the author, by the type of pydantic's error."""


class _Written(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, given: object) -> object:
        if not isinstance(given, dict):
            return {} if given is None else given
        return {key.lower(): value for key, value in given.items() if value is not None}


_Names = Annotated[list[str], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]


class _Field(_Written):
    title: str = ""
    type: Annotated[
        Literal["text", "number", "select", "switch"], BeforeValidator(lambda given: str(given).lower())
    ] = "text"
    secret: bool | None = None
    required: bool | None = None
    default: str | None = None
    values: list[str] | None = None


class Frontmatter(_Written):
    name: str = Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$")
    description: str = ""
    version: str = ""
    scripts: _Names = []
    references: _Names = []
    config: dict[str, _Field] = {}

    def schema_of_config(self) -> dict[str, ConfigField]:
        return {key: _config_field(key, written) for key, written in self.config.items()}


def parse(text: str) -> tuple[Frontmatter, str]:
    """The frontmatter and the prompt of a text whose lines end in LF."""
    start = _OPEN.match(text)
    if not start:
        raise invalid("Line 1: it has no frontmatter. Start it with ---, then `name: …`, then --- again.")
    above = text.count("\n", 0, start.end())
    end = _CLOSE.search(text, start.end())
    if not end:
        raise invalid(f"Line {above}: its frontmatter is not closed. The second --- is missing.")
    if end.start() > limits.FRONTMATTER_CHARACTERS:
        raise invalid(f"Its frontmatter is over the limit of {limits.FRONTMATTER_CHARACTERS:,} characters.")
    source = "\n".join(map(str.rstrip, text[start.end() : end.start()].replace("\xa0", " ").split("\n")))
    reader = _Reader()
    try:
        document = reader.read(_compose("\n" * above + source), ())
        return Frontmatter.model_validate(document), text[end.end() :].strip()
    except RecursionError:
        raise invalid("Its frontmatter is nested too deeply, or contains itself.") from None
    except ValidationError as error:
        first = error.errors()[0]
        path = tuple(map(str, first["loc"]))
        line = reader.lines.get(tuple(part.lower() for part in path), above + 1)
        problem = _PROBLEMS.get(first["type"], "this value is not allowed here")
        raise invalid(f"Line {line}: `{'.'.join(path) or 'frontmatter'}`: {problem}.") from None


def _compose(source: str) -> yaml.Node | None:
    """The base loader builds no objects, and leaves `1.10` and `no` as the text they are."""
    try:
        try:
            node: yaml.Node | None = yaml.compose(source, yaml.BaseLoader)
        except yaml.YAMLError:  # People write "description: Use when: …", which YAML does not allow.
            source = _PROSE.sub(_quoted, source)
            node = yaml.compose(source, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark if "scanning" in (error.context or "") else None
        mark = mark or error.problem_mark
        raise invalid(f"Line {mark.line + 1 if mark else 1}: not valid YAML: {error.problem}.") from None
    except yaml.reader.ReaderError as error:
        line = source.count("\n", 0, error.position) + 1
        raise invalid(f"Line {line}: not valid YAML: {error.reason}.") from None
    except (ValueError, OverflowError):
        raise invalid("Not valid YAML: it has a number that is too large, as in a \\U escape.") from None
    return node


def _quoted(line: re.Match[str]) -> str:
    return "{}{}: '{}'".format(line[1], line[2], line[3].replace("'", "''"))


class _Reader:
    """Turns nodes into values. It counts them, since a few aliases can stand for billions."""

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
            raise _at(node, "the frontmatter expands past the limit. Use fewer aliases")
        if isinstance(node, yaml.ScalarNode):
            return None if node.style is None and node.value in _NULLS else _text(node)
        if isinstance(node, yaml.SequenceNode):
            return [self.read(item, (*path, str(index))) for index, item in enumerate(node.value)]
        entries: dict[str, object] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _at(key, "a key must be text")
            if _text(key) in entries:
                raise _at(key, f"`{key.value}` is given twice")
            entries[_text(key)] = self.read(value, (*path, key.value.lower()))
        merged = entries.pop("<<", None)
        return merged | entries if isinstance(merged, dict) else entries


def _text(node: yaml.ScalarNode) -> str:
    """An emoji may be written as JSON does, in two escaped halves."""
    return str(node.value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _at(node: yaml.Node, problem: str) -> HostError:
    return invalid(f"Line {node.start_mark.line + 1}: {problem}.")


def _config_field(key: str, written: _Field) -> ConfigField:
    default = None
    if written.default is not None and (written.default or written.type in ("text", "select")):
        with error_prefix(f"`config.{key}.default`"):
            default = read_value(ConfigField(key, written.type), written.default)
    return ConfigField(
        written.title or key, written.type, written.secret, written.required, default, written.values
    )
