"""Converts downloaded pages and files to text for a model. This runs in a worker."""

import json
import re

from catagent.documents.html import to_markdown
from catagent.documents.text import read
from catagent.util.filetypes import is_document

_BOILERPLATE_SELECTORS = [
    "nav",
    "footer",
    "aside",
    "[role=navigation]",
    "[role=banner]",
    "[role=contentinfo]",
]
_SELECTOR_MARKER = re.compile(r"\ue000(\d+)\ue001")


def readable(data: bytes, content_type: str, url: str) -> str:
    """Convert HTML to Markdown, extract a document's text, indent JSON, and decode any other text."""
    mime_type = content_type.partition(";")[0].strip().lower()
    text = read(data, content_type, url)
    if is_document(data):
        return text
    if "html" in mime_type or (not mime_type and text.lstrip().startswith("<")):
        return to_markdown(text, url, _BOILERPLATE_SELECTORS)
    if mime_type.endswith("json"):
        try:
            return (
                json.dumps(json.loads(text), indent=2, ensure_ascii=False).encode(errors="replace").decode()
            )
        except (ValueError, RecursionError):
            pass
    return text


def annotated(html: str, selectors: list[str], url: str) -> str:
    """Convert a page outline from extension-stub/injected/outline.js to Markdown.

    Each numbered marker in the outline becomes a comment with that element's CSS selector.
    """
    return _SELECTOR_MARKER.sub(
        lambda marker: f"<!-- {selectors[int(marker[1])]} -->", to_markdown(html, url)
    )
