"""What a workbook holds beside the values of its cells.

The rules list what a plain workbook has, so whatever they do not know is reported: a part of the archive, an element
of a sheet, or a text anywhere.
"""

import io
import re
import zipfile
from collections.abc import Iterator
from itertools import pairwise
from typing import IO
from xml.etree.ElementTree import Element, ParseError, iterparse

from pytest_leakage.tables.formatting import EMPTY, NUMBER, TEXT, Cell, SheetFormatting

MANY_STEPS_BACK = 10
"""Titles and headers that were typed later put fewer texts out of order."""
MOST_COLUMNS = 16_384


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SHEET = r"xl/worksheets/[^/]+\.xml"
_FILTERS = "autoFilter sortState sortCondition extLst ext"
_PARTS = {
    _SHEET: _names(
        "worksheet sheetPr tabColor outlinePr pageSetUpPr dimension sheetViews sheetView pane selection sheetFormatPr "
        "cols col sheetData row c v is t sheetCalcPr sheetProtection mergeCells mergeCell phoneticPr printOptions "
        "pageMargins pageSetup headerFooter oddHeader oddFooter evenHeader evenFooter firstHeader firstFooter "
        f"rowBreaks colBreaks ignoredErrors ignoredError drawing tableParts tablePart PLV {_FILTERS}"
    ),
    r"xl/sharedStrings\.xml": _names("sst si t phoneticPr"),
    r"xl/tables/[^/]+\.xml": _names(f"table tableColumns tableColumn tableStyleInfo {_FILTERS}"),
    r"xl/drawings/[^/]+\.xml": _names("wsDr"),
    r"xl/persons/[^/]+\.xml": _names("personList"),
    r"docProps/custom\.xml": _names("Properties"),
    r"content\.xml": _names(
        "document-content scripts font-face-decls automatic-styles body spreadsheet calculation-settings null-date "
        "iteration table forms table-column table-header-rows table-row table-cell covered-table-cell p s tab "
        "line-break named-expressions database-ranges database-range sort sort-by"
    ),
    r"xl/(?:workbook|styles|metadata|theme/[^/]+|featurePropertyBag/[^/]+)\.xml|docProps/(?:app|core)\.xml"
    r"|(?:styles|meta)\.xml": None,
}
"""The parts that are searched, and the only elements that each may have. With None, only texts count."""
_SETTINGS = re.compile(
    r".*/|.*\.rels|\[Content_Types\]\.xml|docProps/thumbnail\.\w+|docMetadata/LabelInfo\.xml|xl/calcChain\.xml"
    r"|xl/printerSettings/.*|mimetype|manifest\.rdf|settings\.xml|(?:META-INF|Thumbnails|Configurations2)/.*"
)
_ODF_STYLE = re.compile(r"\{[^}]*:(?:data)?style:")
_PLAIN_TEXTS = _names(
    "v t p creator initial-creator lastModifiedBy created modified creation-date date lastPrinted print-date "
    "printed-by language revision version editing-cycles editing-duration generator Application AppVersion Company "
    "Template TotalTime DocSecurity ScaleCrop LinksUpToDate SharedDoc HyperlinksChanged lpstr i4 currency-symbol"
)
"""The elements whose text is a cell's, or says who saved the file, when and with what."""
_PAGE_MARGIN = re.compile(r"(?:odd|even|first)(?:Header|Footer)|(?:header|footer)(?:-left|-first)?")
_PAGE_FIELDS = _names("sheet-name title file-name date time page-number page-count")
_PAGE_CODES = re.compile(r'&(?:"[^"]*"|\d+|K[\w+-]{6}|[A-MOQ-Z])')
_PAGE_NUMBERS = re.compile(r"(?:\w+ )?&[PN]")
_FORMAT_TEXT = re.compile(r'"([^"]*)"|((?:\\.)+)')
_TRUE_OR_FALSE = re.compile(r'("\w+");\1;"\w+"')
_CONSTANT = re.compile(r"(?:of:=)?(?:TRUE|FALSE)\(\)")
"""LibreOffice stores a truth value as a formula."""
_WORD = re.compile(r"[^\W\d_]{3}")
_OWN_NAME = re.compile(r"(?:_xlnm\.|Excel_BuiltIn_)(?:_?FilterDatabase|Print_Area|Print_Titles)|AppVersion")
"""The ranges and the property that the programs name by themselves."""
_CAUSES = {
    element: cause
    for cause, elements in {
        "formulas": "f calculatedColumnFormula totalsRowFormula",
        "named ranges": "definedName named-range named-expression",
        "conditional formatting": "conditionalFormatting conditional-formats",
        "rules for valid cells": "dataValidations content-validations",
        "filters": "filterColumn filter",
        "links": "hyperlinks a",
        "formatting within a cell": "r span",
        "phonetic readings": "rPh",
        "text boxes or charts": "twoCellAnchor oneCellAnchor absoluteAnchor shapes frame custom-shape",
        "document properties": "Properties coreProperties meta",
    }.items()
    for element in elements.split()
}
_VARIED = "formatting that differs from row to row"


def workbook_extras(data: bytes) -> list[str]:
    """Name what a zipped workbook holds that could say something about people, and is not the value of a cell."""
    found: list[str] = []
    strings = _SharedStrings()
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = sorted(archive.namelist(), key=lambda part: (len(part), part))  # Sheet 9 comes before sheet 10.
        for part in parts:
            pattern = next((pattern for pattern in _PARTS if re.fullmatch(pattern, part)), None)
            if pattern is not None:
                with archive.open(part) as stream:
                    found += _PartSearch(_PARTS[pattern], strings).run(stream)
            elif not _SETTINGS.fullmatch(part):
                found.append("binary parts" if part.endswith(".bin") else "pictures or other attachments")
        listed = (
            re.findall(rb"<(?:\w+:)?sheet\s", archive.read("xl/workbook.xml")) if "xl/workbook.xml" in parts else []
        )
    if len(set(parts)) < len(parts) or 0 < len(listed) < sum(bool(re.fullmatch(_SHEET, part)) for part in parts):
        found.append("leftover sheets")
    return list(dict.fromkeys([*found, *strings.extras()]))


class _SharedStrings:
    """Cells refer to one table of texts, which can keep texts that were overwritten, and the order before a shuffle."""

    def __init__(self) -> None:
        self.has_text: list[bool] = []
        self.uses: list[list[tuple[int, int]]] = []
        """For each sheet, the column and the text's number for each cell that refers to one, row by row."""

    def extras(self) -> Iterator[str]:
        by_row = dict.fromkeys(number for sheet in self.uses for _, number in sheet)
        by_column = dict.fromkeys(number for sheet in self.uses for _, number in sorted(sheet, key=lambda use: use[0]))
        if any(has_text and number not in by_row for number, has_text in enumerate(self.has_text)):
            yield "texts that no cell shows"
        if min(sum(a > b for a, b in pairwise(order)) for order in (by_row, by_column)) >= MANY_STEPS_BACK:
            yield "an earlier order of its rows"


class _PartSearch:
    """One pass over a part, which forgets each row once it is searched."""

    def __init__(self, elements: frozenset[str] | None, strings: _SharedStrings) -> None:
        self.elements, self.strings = elements, strings
        self.formatting, self.uses = SheetFormatting(), list[tuple[int, int]]()
        self.column_styles: list[str] = []
        self.fitted_rows: set[str | None] = set()
        """The OpenDocument styles of rows whose height only follows their contents."""

    def run(self, stream: IO[bytes]) -> list[str]:
        found: dict[str, None] = {}
        within: list[str] = []
        try:
            for event, element in iterparse(stream, ("start", "end")):
                name = _local(element.tag)
                if event == "start":
                    within.append(name)
                    continue
                if cause := self._cause(element, name, within) or self._note(element, name):
                    found[cause] = None
                within.pop()
        except (ParseError, ValueError, zipfile.BadZipFile):
            return ["damaged parts"]
        return list(found)

    def _cause(self, element: Element, name: str, within: list[str]) -> str | None:
        """Why a plain workbook would not have this element. `within` ends with its own name."""
        if name in ("c", "v") and "sheetData" in within:
            return None  # Nearly all elements end here.
        text = (element.text or "").strip()
        if margin := next(filter(_PAGE_MARGIN.fullmatch, within), None):
            return "page headers or footers" if margin == name and _says_something(element) else None
        if name == "numFmt" or (name == "text" and _ODF_STYLE.match(element.tag)):
            shown = text or _format_text(element.get("formatCode", ""))
            return "words in number formats" if _WORD.search(shown) else None
        if formula := text if name == "f" else _attribute(element, "formula"):
            return None if _CONSTANT.fullmatch(formula) else "formulas"
        if name.endswith("table-cell") and _shows_another_text(element):
            return "cells that show another text than they store"
        if name in ("definedName", "named-range", "user-defined") and _OWN_NAME.fullmatch(_attribute(element, "name")):
            return None
        known = self.elements is None or name in self.elements or _ODF_STYLE.match(element.tag)
        if known and (not text or name in _PLAIN_TEXTS) and "customList" not in element.attrib:
            return None
        return next((_CAUSES[outer] for outer in within if outer in _CAUSES), f"the element <{name}>")

    def _note(self, element: Element, name: str) -> str | None:
        """Keep what can be judged only with the rest of the sheet, and judge it at the sheet's end."""
        if name == "row":
            self._excel_row(element)
        elif name == "table-row":
            self._open_document_row(element)
        elif name == "table-column":
            self.column_styles += [_attribute(element, "default-cell-style-name")] * _repeats(element)
        elif name == "style" and any(_attribute(each, "use-optimal-row-height") == "true" for each in element):
            self.fitted_rows.add(_attribute(element, "name"))
        elif name == "si":
            self.strings.has_text.append(bool("".join(element.itertext()).strip()))
        elif name == "mergeCell":
            return _VARIED if len(set(re.findall(r"\d+", element.get("ref", "")))) > 1 else None
        elif name in ("sheetData", "table"):
            varies = self.formatting.varies()
            self.strings.uses.append(self.uses)
            self.formatting, self.uses, self.column_styles = SheetFormatting(), [], []
            return _VARIED if varies else None
        return None

    def _excel_row(self, row: Element) -> None:
        cells, column = [], 0
        for cell in row:
            letters = cell.get("r", "").rstrip("0123456789")
            # Base 36 is not the column's number, but keeps the order.
            column = int(letters, 36) if letters else column + 1
            value, kind = "".join(cell.itertext()).strip(), cell.get("t", "n")
            if kind == "s" and value.isdecimal():
                self.uses.append((column, int(value)))
            kind = {"n": NUMBER, "b": kind, "d": kind}.get(kind, TEXT) if value else EMPTY
            cells.append(Cell(column, kind, cell.get("s", "").lstrip("0")))
        hidden, sized, styled = (row.get(flag) in ("1", "true") for flag in ("hidden", "customHeight", "customFormat"))
        style = row.get("s", "").lstrip("0") if styled else ""
        self.formatting.add((hidden, sized and row.get("ht"), style, row.get("outlineLevel", "0")), cells)
        row.clear()

    def _open_document_row(self, row: Element) -> None:
        cells, column = [], 0
        for cell in row:
            kind, style = _attribute(cell, "value-type"), _attribute(cell, "style-name")
            kind = EMPTY if kind == "string" and not "".join(cell.itertext()) else {"float": NUMBER}.get(kind, kind)
            if kind == EMPTY:
                cells.append(Cell(column, kind, "" if style == "Default" else style))
            else:
                for at in range(column, column + _repeats(cell)):
                    cells.append(Cell(at, kind, style or "".join(self.column_styles[at : at + 1])))
            column += _repeats(cell)
        style = _attribute(row, "style-name")
        look = _attribute(row, "visibility"), _attribute(row, "default-cell-style-name")
        self.formatting.add((*look, "" if style in self.fitted_rows else style), cells)
        row.clear()


def _local(name: str) -> str:
    return name.rpartition("}")[2]


def _attribute(element: Element, name: str) -> str:
    return next((value for key, value in element.items() if _local(key) == name), "")


def _repeats(element: Element) -> int:
    return min(int(_attribute(element, "number-columns-repeated") or 1), MOST_COLUMNS)


def _shows_another_text(cell: Element) -> bool:
    """An OpenDocument cell has a value, which is read, and a text, which is shown."""
    kind, shown = _attribute(cell, "value-type"), "".join(cell.itertext())
    if kind == "string":
        return "".join(_attribute(cell, "string-value").split()) not in ("", "".join(shown.split())) and bool(shown)
    return bool(_WORD.search(shown) if kind == "float" else not kind and shown.strip())


def _says_something(margin: Element) -> bool:
    """Whether a page header has more than fields such as the sheet's name, and a word before the page's number."""

    def coded(element: Element) -> str:
        if _local(element.tag) in _PAGE_FIELDS:
            return "&P" if _local(element.tag).startswith("page") else ""
        return (element.text or "") + "".join(coded(child) + (child.tail or "") for child in element)

    return any(map(str.isalnum, _PAGE_NUMBERS.sub("", _PAGE_CODES.sub("", coded(margin)))))


def _format_text(code: str) -> str:
    """The literal text of an Excel number format. LibreOffice writes one for truth values, in the user's language."""
    literals = [] if _TRUE_OR_FALSE.fullmatch(code) else _FORMAT_TEXT.findall(code)
    return " ".join(quoted or escaped.replace("\\", "") for quoted, escaped in literals)
