"""Readers for Word, Excel and PowerPoint files. Each yields the file's text, a line or more at a time."""

import csv
import datetime
import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any
from xml.etree import ElementTree

from catagent.documents.html import to_markdown

_WORD_STYLES = """
p[style-name='Title'] => h1:fresh
comment-reference => sup
"""
_WORD_HEADER_OR_FOOTER = re.compile(r"word/(header|footer)\d*\.xml")
_WORD_NOTE_LINK = re.compile(r'<a href="#(?:footnote|endnote|comment)-[^>]*>(.*?)</a>')
_QUOTED_IN_NUMBER_FORMAT = re.compile(r'"[^"]*"|\\.')


def word(data: bytes) -> Iterator[str]:
    import mammoth

    pictures = mammoth.images.img_element(lambda image: {"src": "picture"})
    html = mammoth.convert_to_html(io.BytesIO(data), style_map=_WORD_STYLES, convert_image=pictures).value
    # Keep the numbers of footnotes, without the links to them and back.
    yield to_markdown(_WORD_NOTE_LINK.sub(lambda link: link[1].strip("↑"), html)) + "\n"
    yield from dict.fromkeys(_word_headers_and_footers(zipfile.ZipFile(io.BytesIO(data))))


def _word_headers_and_footers(archive: zipfile.ZipFile) -> Iterator[str]:
    """Mammoth leaves these out, but a letter may give its sender nowhere else."""
    for part in filter(None, map(_WORD_HEADER_OR_FOOTER.fullmatch, archive.namelist())):
        for paragraph in ElementTree.fromstring(archive.read(part[0])).iterfind(".//{*}p"):
            if text := _xml_text(paragraph):
                yield f"Page {part[1]}: {text}"


def _xml_text(paragraph: ElementTree.Element) -> str:
    return "".join(node.text or "" for node in paragraph.iterfind(".//{*}t")).strip()


def excel(data: bytes) -> Iterator[str]:
    """Write each sheet as CSV. A line starts with its row number, so that formulas can be followed."""
    import openpyxl

    # openpyxl reads either the formulas or their results.
    book, results = (
        openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=data_only, keep_links=False)
        for data_only in (False, True)
    )
    if len(book.worksheets) > 1:
        yield "Sheets: " + ", ".join(sheet.title for sheet in book.worksheets) + "\n"
    for sheet in book.worksheets:
        yield f"## Sheet: {sheet.title}" + ("" if sheet.sheet_state == "visible" else " (hidden)")
        yield from _sheet(sheet, results[sheet.title])
        yield ""


def _sheet(sheet: Any, results: Any) -> Iterator[str]:
    from openpyxl.utils import get_column_letter

    sheet.reset_dimensions()  # Some programs write a size that is too small.
    results.reset_dimensions()
    result_rows, width = enumerate(results.iter_rows(), 1), 0
    for number, cells in enumerate(sheet.iter_rows(), 1):
        computed = cells
        if any(cell.data_type == "f" for cell in cells):  # A sheet without formulas is parsed only once.
            computed = next(row for other, row in result_rows if other == number)
        texts = [_cell(cell, result) for cell, result in zip(cells, computed, strict=True)]
        while texts and not texts[-1]:
            texts.pop()
        if len(texts) > width:
            width = len(texts)
            yield _csv_line(["Row", *map(get_column_letter, range(1, width + 1))])
        if texts:
            yield _csv_line([number, *texts])


def _cell(cell: Any, result: Any) -> str:
    if cell.data_type != "f":
        return _cell_value(cell)
    # An array formula is an object. A file that no spreadsheet program has saved contains no results.
    formula = cell.value if isinstance(cell.value, str) else getattr(cell.value, "text", "")
    return f"{_cell_value(result)} [{formula}]".lstrip() if formula else _cell_value(result)


def _cell_value(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if not isinstance(value, int | float):
        return str(value)
    number_format = cell.number_format
    if "%" in number_format and "%" in _QUOTED_IN_NUMBER_FORMAT.sub("", number_format):
        return f"{value * 100:.15g}%"
    if isinstance(value, int):  # A format such as 00000 keeps the leading zeros of a postcode.
        return str(value).zfill(0 if number_format.strip("0") else len(number_format))
    return f"{value:.15g}"  # Excel keeps 15 digits.


def powerpoint(data: bytes) -> Iterator[str]:
    from pptx.package import Package

    # `pptx.Presentation` would refuse slide shows and templates, which have the same structure.
    presentation = Package.open(io.BytesIO(data)).presentation_part.presentation
    for number, slide in enumerate(presentation.slides, 1):
        title = slide.shapes.title
        name = " ".join(title.text.split()) if title is not None and title.has_text_frame else ""
        hidden = " (hidden)" if slide.element.get("show") == "0" else ""
        yield f"## Slide {number}{hidden}: {name}".removesuffix(": ")
        yield from _shapes(shape for shape in slide.shapes if not name or shape != title)
        notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
        if notes is not None and notes.text.strip():
            yield "Speaker notes: " + notes.text.replace("\v", "\n")
        yield ""


def _shapes(shapes: Iterable[Any]) -> Iterator[str]:
    for shape in shapes:
        if hasattr(shape, "shapes"):
            yield from _shapes(shape.shapes)
        elif shape.has_text_frame:
            for paragraph in shape.text_frame.paragraphs:
                links = dict.fromkeys(filter(None, (run.hyperlink.address for run in paragraph.runs)))
                if text := paragraph.text.replace("\v", "\n").strip():
                    yield "  " * paragraph.level + text + "".join(f" <{link}>" for link in links)
        elif getattr(shape, "has_table", False):
            yield "Table:"
            yield from (_csv_line(cell.text for cell in row.cells) for row in shape.table.rows)
        elif getattr(shape, "has_chart", False):
            yield from _chart(shape.chart)
        elif diagram := shape.element.xpath(".//@r:dm"):  # SmartArt keeps its text in a separate part.
            root = ElementTree.fromstring(shape.part.related_part(diagram[0]).blob)
            yield from filter(None, map(_xml_text, root.iterfind(".//{*}p")))
        elif description := "".join(shape.element.xpath(".//p:cNvPr/@descr")):
            yield f"Picture: {description}"


def _chart(chart: Any) -> Iterator[str]:
    has_title = chart.has_title and chart.chart_title.has_text_frame
    yield f"Chart: {chart.chart_title.text_frame.text}" if has_title else "Chart:"
    try:
        for plot in chart.plots:
            yield _csv_line(["Series", *plot.categories])
            yield from (_csv_line([series.name, *series.values]) for series in plot.series)
    except (ValueError, NotImplementedError):  # python-pptx does not know every type of chart.
        yield "[The data of this chart cannot be read.]"


def _csv_line(values: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(values)
    return line.getvalue().removesuffix("\r\n")
