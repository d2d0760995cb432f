"""A released workbook passes only if it says no more than the values of its cells."""

import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.formatting.rule import CellIsRule
from openpyxl.styles import Font, PatternFill
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.table import Table

from pytest_leakage import measure_reidentification
from pytest_leakage.tables.sources import unread_contents

RED = PatternFill("solid", fgColor="FF0000")
VARIED = "formatting that differs from row to row"


def ring(path, change):
    book = openpyxl.Workbook()
    for row in [("source", "target", "weight"), *((f"n{at}", f"n{(at + 1) % 40}", 1) for at in range(40))]:
        book.active.append(row)
    change(book.active)
    book.save(path / "ring.xlsx")
    return path / "ring.xlsx"


def zipped(path, parts):
    with zipfile.ZipFile(path / "book", "w") as archive:
        for part, content in parts.items():
            archive.writestr(part, content)
    return path / "book"


def tidy(sheet):
    sheet.insert_rows(1)
    sheet["A1"], sheet.row_dimensions[1].height = "Calls", 40
    sheet.merge_cells("A1:C1")
    for cell in sheet[2]:
        cell.font = Font(bold=True)
    for cell in sheet["C"][2:]:
        cell.number_format, cell.fill = '0.00 "km"', RED
    sheet.add_table(Table(displayName="Table1", ref="A2:C42"))
    sheet.freeze_panes, sheet.print_title_rows, sheet.oddFooter.center.text = "A3", "2:2", "Page &P of &N"


@pytest.mark.parametrize(
    ("change", "verdict"), [(tidy, "pass"), (lambda sheet: setattr(sheet["A9"], "fill", RED), "inconclusive")]
)
def test_the_verdict(change, verdict, tmp_path):
    result = measure_reidentification(ring(tmp_path, change), max_fraction=1, attacker="blind", seed=0)
    assert (result.verdict, VARIED in result.reason) == (verdict, verdict != "pass")


@pytest.mark.parametrize(
    ("cause", "change"),
    [
        ("formulas", lambda sheet: sheet.cell(2, 3, '=IF(1,"","n0 is Ann")')),
        ("document properties", lambda sheet: setattr(sheet.parent.properties, "description", "n0 is Ann")),
        ("document properties", lambda sheet: setattr(sheet.parent.properties, "category", "n0 is Ann")),
        ("page headers or footers", lambda sheet: setattr(sheet.oddHeader.left, "text", "n0 is Ann")),
        ("page headers or footers", lambda sheet: setattr(sheet.evenFooter.right, "text", "&BAnn")),
        ("named ranges", lambda sheet: sheet.defined_names.add(DefinedName("Ann", attr_text="Sheet!$A$2"))),
        ("words in number formats", lambda sheet: setattr(sheet["C1"], "number_format", '[=1]"Ann";0')),
        ("words in number formats", lambda sheet: setattr(sheet["C1"], "number_format", r"\A\n\n")),
        (VARIED, lambda sheet: setattr(sheet["A2"], "fill", RED)),
        (VARIED, lambda sheet: setattr(sheet["E7"], "fill", RED)),
        (VARIED, lambda sheet: setattr(sheet.row_dimensions[5], "fill", RED)),
        (VARIED, lambda sheet: setattr(sheet.row_dimensions[5], "hidden", True)),
        (VARIED, lambda sheet: setattr(sheet.row_dimensions[5], "height", 33)),
        (VARIED, lambda sheet: sheet.row_dimensions.group(5, 9)),
        ("conditional formatting", lambda sheet: sheet.conditional_formatting.add("A2", CellIsRule("=", ['"Ann"']))),
        ("rules for valid cells", lambda sheet: sheet.add_data_validation(DataValidation(prompt="Ann", sqref="A2"))),
        ("formatting within a cell", lambda sheet: sheet.cell(2, 1, CellRichText(TextBlock(InlineFont(b=True), "n0")))),
    ],
)
def test_what_is_not_plain_is_named(cause, change, tmp_path):
    assert unread_contents(ring(tmp_path, change)) == [cause]


def test_a_column_of_a_matrix_is_a_person(tmp_path):
    ids, path = [f"n{at}" for at in range(30)], tmp_path / "matrix.xlsx"
    pd.DataFrame(np.eye(30, k=1), ids, ids).to_excel(path)
    assert unread_contents(path) == []
    book = openpyxl.load_workbook(path)
    book.active["F1"].fill = RED
    book.save(path)
    assert unread_contents(path) == [VARIED]


def sheet_of(*numbers):
    rows = "".join(f'<row><c t="s"><v>{number}</v></c></row>' for number in numbers)
    return {"xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{rows}</sheetData></worksheet>"}


def strings(*texts):
    return {"xl/sharedStrings.xml": f"<sst>{''.join(f'<si><t>{text}</t></si>' for text in texts)}</sst>"}


@pytest.mark.parametrize(
    ("parts", "causes"),
    [
        ({"customXml/item1.xml": "<key>n0 is Ann</key>"}, ["pictures or other attachments"]),
        ({"xl/worksheets/sheet2.xml": "<worksheet/>"}, ["leftover sheets"]),
        ({"xl/worksheets/sheet1.xml": "<worksheet><scenarios/></worksheet>"}, ["the element <scenarios>"]),
        ({"xl/styles.xml": "<styleSheet>"}, ["damaged parts"]),
        ({"xl/sharedStrings.xml": "<sst><si><t>n0</t><rPh><t>Ann</t></rPh></si></sst>"}, ["phonetic readings"]),
        (strings("n0", "Ann"), ["texts that no cell shows"]),
        (strings("n0", ""), []),
        (strings(*range(40)) | sheet_of(*range(40)), []),
        (strings(*range(40)) | sheet_of(*np.random.default_rng(0).permutation(40)), ["an earlier order of its rows"]),
    ],
)
def test_the_parts_of_the_archive(parts, causes, tmp_path):
    plain = {"xl/workbook.xml": '<workbook><sheets><sheet name="calls"/></sheets></workbook>'} | sheet_of(0)
    assert unread_contents(zipped(tmp_path, plain | parts)) == causes


@pytest.mark.parametrize(
    ("row", "cell", "footer", "causes"),
    [
        ("", "", "Seite <page-number>1</page-number>", []),
        ("", 'formula="of:=TRUE()"', "<sheet-name>???</sheet-name>", []),
        ('style-name="fitted"', "", "", []),
        ("", 'formula="of:=A1"', "", ["formulas"]),
        ("", 'string-value="n1"', "", ["cells that show another text than they store"]),
        ("", 'style-name="ce1"', "", [VARIED]),
        ('visibility="collapse"', "", "", [VARIED]),
        ("", "", "<span>n0 is Ann</span>", ["page headers or footers"]),
    ],
)
def test_open_document(row, cell, footer, causes, tmp_path):
    line = '<table-row {}><table-cell value-type="string" {}><p>n0</p></table-cell></table-row>'.format
    style = '<style xmlns="urn:oasis:names:tc:opendocument:xmlns:style:1.0" name="fitted">{}</style>'
    fitted = style.format('<table-row-properties use-optimal-row-height="true"/>')
    content = f"<document-content>{fitted}<table>{line('', '') * 3}{line(row, cell)}</table></document-content>"
    parts = {"content.xml": content, "styles.xml": f"<master-page><footer><p>{footer}</p></footer></master-page>"}
    assert unread_contents(zipped(tmp_path, parts)) == causes
