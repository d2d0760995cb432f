"""The sheets of a workbook as text, through python-calamine, so that they are read by the same rules as CSV."""

import csv
import html
import io
import re
import zipfile

from pytest_leakage.errors import LeakageError
from pytest_leakage.tables.frames import cell_text
from pytest_leakage.tables.text import MAX_BYTES, NO_ROWS, TextFile, excerpt, missing_extra
from pytest_leakage.tables.workbook_extras import workbook_extras

_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_CONTENTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_SHEET_RELATIONS = re.compile(r"xl/worksheets/_rels/")
_LINK = re.compile(r'<Relationship(?=[^<>]*/hyperlink")[^<>]*\bTarget="([^"]*)"')
_UNREAD = re.compile(r"xl/(?:.*comment|pivotCache/|externalLinks/|embeddings/)", re.I)


def is_workbook(data: bytes) -> bool:
    if data.startswith(_ZIP) and zipfile.is_zipfile(io.BytesIO(data)):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return not _CONTENTS.isdisjoint(archive.namelist())
    return data.startswith(_OLD_EXCEL)


def read_sheets(name: str, data: bytes) -> dict[str, TextFile]:
    """Each sheet that holds anything, hidden or not, with a line for each of its rows."""
    try:
        import python_calamine
    except ImportError as error:
        raise missing_extra(name, "a workbook") from error
    sheets = {}
    try:
        links = _check_parts(name, data) if data.startswith(_ZIP) else set()
        workbook = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        for title in workbook.sheet_names:
            sheet, text = workbook.get_sheet_by_name(title, load_merged_cells=False), io.StringIO()
            if sheet.start is not None:
                text.write("\n" * sheet.start[0])
                rows = (map(cell_text, row) for row in sheet.to_python())
                csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
            if text.getvalue().strip('\t\n"'):
                sheets[title] = TextFile(f"{name}, sheet {excerpt(title)}", text.getvalue(), separator="\t")
    except (python_calamine.CalamineError, zipfile.BadZipFile) as error:
        raise LeakageError(
            f"{name}: the workbook is damaged or locked: {excerpt(str(error))}. Save it anew."
        ) from error
    if not sheets:
        raise LeakageError(f"{name}: {NO_ROWS}")
    if links and not links <= {cell.rstrip("/") for sheet in sheets.values() for cell in sheet.text.split()}:
        raise LeakageError(f"{name} has links whose address no cell shows. Remove them, or save the sheet as CSV.")
    return sheets


def passed_over(data: bytes) -> list[str]:
    """What a workbook holds that `read_sheets` does not return."""
    return ["binary parts"] if data.startswith(_OLD_EXCEL) else workbook_extras(data)


def _check_parts(name: str, data: bytes) -> set[str]:
    """Refuse what calamine would pass over. Returns the addresses of the links, which it passes over too."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_BYTES:
            raise LeakageError(f"{name}: more than {MAX_BYTES:,} bytes unpacked, which is the limit. Use a part of it.")
        parts = archive.namelist()
        if any(map(_UNREAD.match, parts)) or ("content.xml" in parts and b":annotation" in archive.read("content.xml")):
            raise LeakageError(
                f"{name} holds notes on cells, or copies of other data such as pivot tables and links keep. "
                "These would be published but cannot be checked. Remove them, or save the sheet as CSV."
            )
        relations = (archive.read(part).decode(errors="replace") for part in parts if _SHEET_RELATIONS.match(part))
        links = (link for text in relations for link in _LINK.findall(text))
        return {html.unescape(link).removeprefix("mailto:").rstrip("/") for link in links}
