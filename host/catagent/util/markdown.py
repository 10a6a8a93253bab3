"""Parses Markdown into a tree that a page can render without parsing HTML. This runs in a worker."""

import re

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

Tree = list["str | list[object]"]
"""A list of nodes. Each is a string or `[tag, attribute, children]`.

The attribute is a link's URL or a numbered list's start.
"""

_parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])


def trees(texts: list[str]) -> list[Tree]:
    return [_children(SyntaxTreeNode(_parser.parse(text))) for text in texts]


def _children(node: SyntaxTreeNode) -> Tree:
    return [part for child in node.children for part in _parts(child)]


def _parts(node: SyntaxTreeNode) -> Tree:
    if node.type == "inline" or node.hidden:
        return _children(node)
    if node.type == "text":
        return [node.content]
    if node.type in ("softbreak", "hardbreak"):
        return [["br", "", []]]
    if node.type in ("fence", "code_block", "code_inline"):
        return [["code" if node.type == "code_inline" else "pre", "", [node.content]]]
    # Images become links, because loading one would send a request to its server.
    if node.type in ("link", "image"):
        target = str(node.attrs.get("href") or node.attrs.get("src") or "")
        label = ["Image: ", *_children(node)] if node.type == "image" else _children(node)
        return [["a", target, label]] if re.match("https?://|mailto:", target, re.I) else label
    return [[node.tag, node.attrs.get("start", ""), _children(node)]]
