"""Converts downloaded pages and files to text for a model. This runs in a worker."""

import json
import re

from catagent.errors import HostError
from catagent.util.filetypes import is_binary

_BOILERPLATE_SELECTORS = [
    "nav",
    "footer",
    "aside",
    "[role=navigation]",
    "[role=banner]",
    "[role=contentinfo]",
]
_SELECTOR_MARKER = re.compile(r"\ue000(\d+)\ue001")
_SNIFFED_BYTES = 100_000


def readable(data: bytes, content_type: str, url: str) -> str:
    """Convert HTML to Markdown, extract a PDF's text, indent JSON, and decode any other text."""
    mime_type = content_type.partition(";")[0].strip().lower()
    if data.startswith(b"%PDF-"):
        return _pdf_text(data)
    if is_binary(data[:_SNIFFED_BYTES]) and "utf-16" not in content_type.lower():
        raise HostError("unsupported_content", f"It is binary data ({mime_type}), not text, HTML or a PDF.")
    from w3lib.encoding import html_to_unicode

    _, text = html_to_unicode(content_type, data, auto_detect_fun=_guess_encoding)
    if "html" in mime_type or (not mime_type and text.lstrip().startswith("<")):
        return _markdown(text, url, _BOILERPLATE_SELECTORS)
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
        lambda marker: f"<!-- {selectors[int(marker[1])]} -->", _markdown(html, url, [])
    )


def _markdown(html: str, url: str, excluded: list[str]) -> str:
    from html_to_markdown import ConversionOptions, PreprocessingOptions, convert

    options = ConversionOptions(
        # Some sites wrap the whole page in a form.
        preprocessing=PreprocessingOptions(enabled=bool(excluded), remove_forms=False),
        exclude_selectors=[*excluded, "svg", "iframe", 'img[src^="data:"]'],
        extract_metadata=False,
        compact_tables=True,
        base_url=url,
    )
    return (convert(html, options).content or "").strip()


def _guess_encoding(data: bytes) -> str | None:
    from charset_normalizer import from_bytes

    best = from_bytes(data[:_SNIFFED_BYTES].rpartition(b" ")[0] or data[:_SNIFFED_BYTES]).best()
    return best.encoding if best and best.encoding != "ascii" else None


def _pdf_text(data: bytes) -> str:
    import pypdfium2

    try:
        pages = [page.get_textpage().get_text_bounded() for page in pypdfium2.PdfDocument(data)]
    except pypdfium2.PdfiumError as error:
        raise HostError(
            "unsupported_content", "The PDF cannot be read. It may be damaged or need a password."
        ) from error
    if not any(map(str.strip, pages)):
        raise HostError("unsupported_content", "The PDF holds no text. It may be a scan.")
    return "\n\n".join(pages).replace("\r\n", "\n")
