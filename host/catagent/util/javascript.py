"""Reads JavaScript source: metadata headers, syntax errors and loops."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from catagent.errors import invalid

if TYPE_CHECKING:
    from tree_sitter import Node

_LOOPS = ("while_statement", "do_statement", "for_statement", "for_in_statement")
_SPACES = r"[^\S\n]*"
_TAG = re.compile(r"\s*//\s*@(\S+)(.*)")


def header_block(code: str, word: str, *, closer: str = "/") -> re.Match[str]:
    """Find the block from `// ==word==` to `// ==/word==`. The code must have LF line ends.

    `closer` is a regular expression for the slash in the closing line.
    """

    def line(prefix: str) -> str:
        return rf"^{_SPACES}//{_SPACES}=={_SPACES}(?:{prefix}{_SPACES}){word}{_SPACES}=={_SPACES}$"

    start = re.search(line("\ufeff?"), code, re.I | re.M)
    if not start:
        raise invalid(f"Line 1: the script has no header. Start it with the line // =={word}==.")
    block = re.compile(rf"{line('')}(?s:.*?){line(closer)}", re.I | re.M).match(code, start.start())
    if not block:
        number = code.count("\n", 0, start.start()) + 1
        raise invalid(f"Line {number}: the header is not closed. End it with the line // ==/{word}==.")
    return block


def header_tags(block: re.Match[str]) -> Iterator[tuple[int, str, str]]:
    """Yield the line number, lower-case key and value of each `// @key value` line."""
    for number, line in enumerate(block[0].split("\n"), block.string.count("\n", 0, block.start()) + 1):
        if tag := _TAG.match(line):
            yield number, tag[1].lower(), tag[2].strip()


def syntax_error_line(code: str) -> int | None:
    """Return the line of the first syntax error, or None.

    Browsers support newer syntax than this parser, so use the result only for a warning.
    """
    node = _parse(code.encode())
    if not node.has_error:
        return None
    while inner := next((child for child in node.children if child.has_error), None):
        node = inner
    return code.encode().count(b"\n", 0, node.start_byte) + 1


def with_loop_checks(code: str) -> str:
    """Make every loop iteration call `catagentTick`, if it is defined. Line numbers do not change."""
    source, insertions = code.encode(), []
    root = _parse(source)
    nodes = [] if root.has_error else [root]
    while nodes:
        nodes += (node := nodes.pop()).children
        if node.type in _LOOPS and (body := node.child_by_field_name("body")):
            insertions += [(body.start_byte, b"{globalThis.catagentTick?.();"), (body.end_byte, b"}")]
    pieces, copied = [], 0
    for offset, text in sorted(insertions):
        pieces += [source[copied:offset], text]
        copied = offset
    return b"".join([*pieces, source[copied:]]).decode()


def _parse(source: bytes) -> "Node":
    import tree_sitter_javascript
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_javascript.language())).parse(source).root_node
