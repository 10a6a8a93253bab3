"""Gets the text of a file: plain text in any encoding, a PDF, or a Word, Excel or PowerPoint file."""

import ctypes
import io
import time
import unicodedata
import zipfile
from collections.abc import Callable, Iterator

from catagent import limits
from catagent.documents import office
from catagent.errors import HostError
from catagent.util import filetypes

_ENCRYPTED_OFFICE_STREAM = "EncryptedPackage".encode("utf-16-le")
_OFFICE_FOLDERS = {
    "word": ("Word document", office.word),
    "xl": ("Excel workbook", office.excel),
    "ppt": ("PowerPoint presentation", office.powerpoint),
}
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
"""Typesetting joins letters such as "fi" into one character."""
_READING_SECONDS = limits.CONVERSION_SECONDS / 2
"""A long document is cut off after this time, well before its worker would be stopped."""


def decode(data: bytes, content_type: str | None = None, url: str | None = None) -> str:
    """Decode text as a browser does.

    A saved file, which has no `url`, is judged by its bytes alone. Its `<meta charset>` may be out of date.
    """
    from frostwork.encoding import autodetect_encoding
    from w3lib.encoding import html_to_unicode

    content_type = content_type if url else f"text/plain; charset={autodetect_encoding(data)}"
    return html_to_unicode(content_type, data, url=url)[1]


def read(data: bytes, content_type: str = "", url: str | None = None) -> str:
    """This runs in a worker. The format is detected from the content, because file names can be wrong."""
    if data.startswith(b"%PDF-"):
        return _collect("PDF", _pdf, data)
    if data.startswith(filetypes.OLD_OFFICE_SIGNATURE):
        if _ENCRYPTED_OFFICE_STREAM in data:
            raise _needs_password()
        raise _unsupported(
            "The file is in an old Office format, such as .doc, .xls or .ppt. "
            "Save it as .docx, .xlsx or .pptx."
        )
    if filetypes.is_document(data) and (found := _office_format(data)):
        return _collect(*found, data)
    if filetypes.is_binary(data) and "utf-16" not in content_type.lower():
        raise _unsupported("The file is binary data, not text, a PDF, or a Word, Excel or PowerPoint file.")
    return decode(data, content_type, url)


def _office_format(data: bytes) -> tuple[str, Callable[[bytes], Iterator[str]]] | None:
    try:
        entries = zipfile.ZipFile(io.BytesIO(data)).infolist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise _unsupported("The file is damaged or incomplete.") from None
    folders = {entry.filename.partition("/")[0] for entry in entries}
    found = next((_OFFICE_FOLDERS[name] for name in _OFFICE_FOLDERS if name in folders), None)
    if not found or "[Content_Types].xml" not in folders:
        return None
    if sum(entry.file_size for entry in entries) > limits.UNPACKED_DOCUMENT_BYTES:
        raise _unsupported(f"The {found[0]} is too large to read. Split it into smaller files.")
    return found


def _collect(format_name: str, reader: Callable[[bytes], Iterator[str]], data: bytes) -> str:
    """Join the pieces of text that a reader yields, up to the limits on time and size."""
    pieces: list[str] = []
    size, deadline = 0, time.monotonic() + _READING_SECONDS
    try:
        for piece in reader(data):
            if pieces and (size > limits.DOCUMENT_CHARACTERS or time.monotonic() > deadline):
                pieces.append(f"\n[The {format_name} continues, but it is too long to read any further.]")
                break
            pieces.append(piece)
            size += len(piece)
    except HostError:
        raise
    except MemoryError:
        raise _unsupported(f"The {format_name} is too large to read. Split it into smaller files.") from None
    except Exception as error:  # The libraries raise many types of exception for damaged files.
        raise _unsupported(f"The {format_name} cannot be read. It may be damaged.") from error
    # A PDF's fonts can map a character to half of a surrogate pair, which UTF-8 cannot encode.
    text = "\n".join(pieces).strip().encode(errors="replace").decode()
    return text or f"[The {format_name} contains no text.]"


def _pdf(data: bytes) -> Iterator[str]:
    import pypdfium2

    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
            raise _needs_password() from None
        raise
    document.init_forms()
    count, has_text = len(document), False
    for number, page in enumerate(document, 1):
        text = page.get_textpage().get_text_bounded().replace("\r\n", "\n").translate(_LIGATURES).strip()
        if document.formenv and (fields := "\n".join(_form_fields(document.formenv, page))):
            text += f"\n[Form fields]\n{fields}"
        has_text = has_text or bool(text)
        heading = f"[Page {number} of {count}]\n" if count > 1 else ""
        yield f"{heading}{text or '[This page has no text. It may be a scan.]'}\n"
    if not has_text:
        raise _unsupported("The PDF contains no text. It may be a scan, which needs text recognition (OCR).")


def _form_fields(form: object, page: object) -> Iterator[str]:
    """The filled fields of a page, which are not part of its text."""
    from pypdfium2 import raw

    def string(getter: Callable[..., int], field: object) -> str:
        buffer = (ctypes.c_ushort * (getter(form, field, None, 0) // 2))()
        getter(form, field, buffer, ctypes.sizeof(buffer))
        return bytes(buffer).decode("utf-16-le", "replace").rstrip("\0")

    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        field = raw.FPDFPage_GetAnnot(page, index)
        if value := string(raw.FPDFAnnot_GetFormFieldValue, field):
            yield f"{string(raw.FPDFAnnot_GetFormFieldName, field)}: {value}"
        raw.FPDFPage_CloseAnnot(field)


def _needs_password() -> HostError:
    return _unsupported("The file is protected with a password. Save a copy without the password.")


def _unsupported(message: str) -> HostError:
    return HostError("unsupported_content", message)
