"""The text that a model gets for each kind of file."""

import asyncio
import datetime
import io
import zipfile

import openpyxl
import pptx
import pytest
import xlsxwriter
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from catagent import limits
from catagent.documents.converter import Converter
from catagent.documents.text import read
from catagent.errors import HostError
from catagent.util import filetypes
from support.documents import paragraph, pdf, saved, word, workbook

OLD_OFFICE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "name,city\nJosé,São Paulo\nMüller,Köln\n"),
        ("cp1252", "a,b\n" * 60_000 + "Le garçon a mangé une crème brûlée.\n"),
        ("gbk", "姓名,城市\n张三,北京\n"),
        ("shift_jis", "名前,住所\n山田太郎,東京都\n"),
        ("utf-16", "é,你\n"),
        ("utf-8-sig", "é"),
        ("utf-8", "€ \x1b[31m°C\x1b[0m"),
        ("utf-8", "BMI,age\n22,40\n"),
    ],
    ids=lambda value: value[:9],
)
def test_text_is_decoded(encoding, text):
    data = text.encode(encoding)
    assert (filetypes.sniff(data)[0], read(data)) == ("other", text)


def test_a_word_document_keeps_its_structure_and_the_text_outside_its_body():
    cells = "".join(f"<w:tc>{paragraph(text)}</w:tc>" for text in ("Tea", "3"))
    box = f"<w:pict><v:shape><v:textbox><w:txbxContent>{paragraph('Boxed')}</w:txbxContent></v:textbox></v:shape></w:pict>"
    body = (
        paragraph("Report", "Heading1")
        + f"<w:tbl><w:tr>{cells}</w:tr></w:tbl>"
        + f'<w:p><w:r><w:t>Claim</w:t><w:footnoteReference w:id="2"/>{box}</w:r>'
        + "<w:del><w:r><w:delText>Deleted</w:delText></w:r></w:del></w:p>"
    )
    footnotes = f'<w:footnote w:id="2">{paragraph("Source")}</w:footnote>'
    text = read(word(body, footnotes=footnotes, header1=paragraph("Acme")))
    for part in ("# Report", "| Tea | 3 |", "Claim[1]", "Boxed", "1. Source", "Page header: Acme"):
        assert part in text
    assert "Deleted" not in text


def test_a_workbook_gives_every_sheet_with_dates_and_formulas():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet("Sales")
        sheet.merge_range("A1:B1", "Year, total")
        sheet.write("C1", True)
        sheet.write("A3", datetime.date(2024, 1, 2), book.add_format({"num_format": "d/m/yy"}))
        sheet.write("B3", 0.256, book.add_format({"num_format": "0%"}))
        sheet.write("C3", 501, book.add_format({"num_format": "00000"}))
        sheet.write_formula("B4", "=B3*2", value=0.512)
        other = book.add_worksheet("Rates")
        other.write("B2", 0.1 + 0.2)
        other.hide()
    assert read(file.getvalue()).splitlines() == [
        "Sheets: Sales, Rates",
        "",
        "## Sheet: Sales",
        "Row,A,B,C",
        '1,"Year, total",,TRUE',
        "3,2024-01-02,25.6%,00501",
        "4,,0.512 [=B3*2]",
        "",
        "## Sheet: Rates (hidden)",
        "Row,A,B",
        "2,,0.3",
    ]


def test_a_formula_without_a_result_and_a_distant_cell_are_shown():
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A90000"] = "=1+1", "far"
    assert read(saved(book.save)).endswith("1,[=1+1]\n90000,far")


def test_a_presentation_gives_slides_with_tables_charts_and_notes():
    deck = pptx.Presentation()
    first, second = (deck.slides.add_slide(deck.slide_layouts[layout]) for layout in (1, 6))
    first.shapes.title.text, first.placeholders[1].text = "Plan", "Grow"
    first.placeholders[1].text_frame.paragraphs[0].runs[0].hyperlink.address = "https://a.test/"
    first.notes_slide.notes_text_frame.text = "Smile"
    second.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "Grouped"
    second.shapes.add_table(1, 2, 0, 0, 9, 9).table.cell(0, 1).text = "Cell"
    data = CategoryChartData()
    data.categories = ["May"]
    data.add_series("Tea", [1.5])
    second.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, data)
    assert read(saved(deck.save)) == (
        "## Slide 1: Plan\nGrow <https://a.test/>\nSpeaker notes: Smile\n\n"
        "## Slide 2\nGrouped\nTable:\n,Cell\nChart:\nSeries,May\nTea,1.5"
    )


def test_a_pdf_gives_its_pages_and_marks_those_without_text():
    assert read(pdf("One", "", password="")) == (
        "[Page 1 of 2]\nOne\n\n[Page 2 of 2]\n[This page has no text. It may be a scan.]"
    )


def test_a_ligature_in_a_pdf_is_spelled_out():
    assert read(pdf(r"\256nd")) == "find"


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (pdf("", ""), "may be a scan"),
        (pdf("One", password="secret"), "password"),
        (OLD_OFFICE + "EncryptedPackage".encode("utf-16-le"), "password"),
        (OLD_OFFICE, "old Office format"),
        (pdf("One")[:99], "damaged"),
        (word(paragraph("One"))[:99], "damaged"),
        (word("<unclosed>"), "damaged"),
        (saved(lambda file: zipfile.ZipFile(file, "w").close()), "binary data"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_without_readable_text_says_why(data, words):
    with pytest.raises(HostError, match=words) as raised:
        read(data)
    assert raised.value.code == "unsupported_content"


def test_a_document_that_is_too_long_says_where_it_was_cut(monkeypatch):
    monkeypatch.setattr(limits, "DOCUMENT_CHARACTERS", 40)
    text = read(workbook([["some words"]] * 9))
    assert text.endswith(
        "2,some words\n\n[The Excel workbook continues, but it is too long to read any further.]"
    )


def test_a_document_is_converted_once_until_it_changes():
    converted = []

    class Workers:
        async def run(self, function, data, seconds):
            converted.append(data)
            return read(data)

    async def read_all(files):
        converter = Converter(Workers())
        return [await converter.text(data) for data in files]

    one, two = pdf("One"), pdf("Two")
    assert (asyncio.run(read_all([one, one, two, one])), converted) == (
        ["One", "One", "Two", "One"],
        [one, two],
    )


def test_a_saved_page_is_not_decoded_by_an_outdated_declaration():
    page = '<meta charset="gbk"><p>这个页面已经另存为别的编码了。'
    assert [read(page.encode(encoding)) for encoding in ("utf-8", "utf-16")] == [page, page]


def test_the_values_of_a_filled_pdf_form_are_included():
    form = (
        b"%PDF-1.4\n1 0 obj <</Type /Catalog /Pages 2 0 R /AcroForm <</Fields [4 0 R]>>>> endobj\n"
        b"2 0 obj <</Type /Pages /Kids [3 0 R] /Count 1>> endobj\n"
        b"3 0 obj <</Type /Page /Parent 2 0 R /MediaBox [0 0 200 200] /Annots [4 0 R]>> endobj\n"
        b"4 0 obj <</Type /Annot /Subtype /Widget /FT /Tx /T (City) /V (Oslo) /Rect [9 9 99 29]>> endobj\n"
        b"trailer <</Root 1 0 R>>"
    )
    assert read(form) == "[Form fields]\nCity: Oslo"
