"""The sheets of a workbook as text, through python-calamine, so that they are read by the same rules as CSV."""

import csv
import html
import io
import re
import zipfile

from pytest_leakage.errors import LeakageError
from pytest_leakage.tables.frames import cell_text
from pytest_leakage.tables.text import MAX_BYTES, NO_ROWS, TextFile, excerpt, missing_extra

_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_CONTENTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_SHEET_RELATIONS = re.compile(r"xl/worksheets/_rels/")
_LINK = re.compile(r'<Relationship(?=[^<>]*/hyperlink")[^<>]*\bTarget="([^"]*)"')
_UNREAD = re.compile(r"xl/(?:.*comment|pivotCache/|externalLinks/|embeddings/)", re.I)
_PASSED_OVER = (
    ("formulas", r"xl/worksheets/[^/]+\.xml", rb"<(?:\w+:)?f[\s>]"),
    ("formulas", r"content\.xml", rb":formula="),
    (
        "document properties",
        r"docProps/core\.xml|meta\.xml",
        rb":(?:title|subject|description|keywords?)\b[^<>]*(?<!/)>[^<]",
    ),
    ("document properties", r"docProps/custom\.xml|meta\.xml", rb"<(?:\w+:)?(?:property|user-defined)\s"),
    ("text boxes or charts", r"xl/(?:drawings|charts)/[^/]+\.xml", rb"<(?:\w+:)?[tv]>"),
    ("text boxes or charts", r"content\.xml", rb"<draw:"),
    ("binary parts", r"xl/(?:workbook|vbaProject)\.bin", rb""),
)
"""What can hold data beside the cells: its name, the parts of the archive that it is in, and its sign there."""
_USUAL_PARTS = re.compile(
    r".*/|.*\.rels|\[Content_Types\]\.xml|docProps/.*|docMetadata/LabelInfo\.xml"
    r"|xl/(?:workbook|styles|sharedStrings|calcChain|metadata|vbaProject)(?:\.\w+)?"
    r"|xl/(?:worksheets|theme|tables|drawings|charts|persons|printerSettings|featurePropertyBag)/.*"
    r"|mimetype|manifest\.rdf|(?:content|styles|meta|settings)\.xml|(?:META-INF|Thumbnails|Configurations2)/.*"
)
"""Any other part of the archive, such as a picture or a data model, may hold anything."""
_STRING = re.compile(rb"<(?:\w+:)?si\b")
_STRING_USE = re.compile(rb"""\st=["']s["'][^<>]*>\s*<(?:\w+:)?v>(\d+)""")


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
    if data.startswith(_OLD_EXCEL):
        return ["binary parts"]
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        found = (
            what
            for what, parts, sign in _PASSED_OVER
            for part in archive.namelist()
            if re.fullmatch(parts, part) and re.search(sign, archive.read(part))
        )
        others = {
            "pictures or other attachments": not all(map(_USUAL_PARTS.fullmatch, archive.namelist())),
            "texts that no cell shows": _has_unused_strings(archive),
        }
        return [*dict.fromkeys(found), *(what for what, present in others.items() if present)]


def _has_unused_strings(archive: zipfile.ZipFile) -> bool:
    """Cells refer to one table of texts, in which some writers leave a name after its cell is overwritten."""
    if "xl/sharedStrings.xml" not in archive.namelist():
        return False
    sheets = (archive.read(part) for part in archive.namelist() if part.startswith("xl/worksheets/"))
    used = {int(number) for sheet in sheets for number in _STRING_USE.findall(sheet)}
    texts = _STRING.split(archive.read("xl/sharedStrings.xml"))[1:]
    return any(at not in used and re.search(rb">\s*[^<\s]", text) for at, text in enumerate(texts))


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
