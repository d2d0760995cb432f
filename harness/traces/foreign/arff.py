"""Weka's ARFF. scipy's reader turns values into floats, and takes neither strings nor sparse rows."""

import re
from collections.abc import Iterator

from pytest_leakage.tables import Table, TextFile
from pytest_leakage.tables.lines import ContentLines
from pytest_leakage.tables.text import excerpt

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.I)
_CELL = re.compile(rf"(?:^|,)\s*((?:\d+\s+)?(?:{_QUOTED})(?=\s*(?:,|$))|[^,]*)\s*")
_BEFORE_COMMENT = re.compile(rf"((?:(?<![^\s,{{])(?:{_QUOTED})|[^%])*+)%")
_WEIGHT = re.compile(r"(?<=.)\{\s*([^\s{}'\"]+)\s*\}$")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\", "'": "'", '"': '"', "%": "%"}


def read_arff(file: TextFile) -> Table:
    lines = ContentLines(file, ("%",))
    names, omitted = [], []
    for line in map(_without_comment, lines):
        if attribute := _ATTRIBUTE.fullmatch(line):
            names.append(_unquote(attribute[1]))
            # A sparse row leaves out zeros and the first value of each nominal attribute.
            nominal = attribute[2].startswith("{")
            omitted.append(_unquote(_split(attribute[2].strip("{}"))[0].strip()) if nominal else "0")
        elif line.lower() == "@data" and len(names) > 1:
            return lines.table(_rows(lines, omitted), len(names), names)
        elif not line.lower().startswith("@relation"):
            raise lines.error(f"expected two or more @attribute lines, then @data; found {excerpt(line)}.")
    raise file.error("there is no @data line. Check that the file is ARFF and was written to its end.")


def _rows(lines: ContentLines, omitted: list[str]) -> Iterator[list[str]]:
    for line in map(_without_comment, lines):
        if line.endswith("}") and (weight := _WEIGHT.search(line)):
            if not re.fullmatch(r"1(?:\.0*)?", weight[1]):
                raise lines.error(
                    f"the row has the weight {excerpt(weight[1])}, but each row counts as one run. "
                    "Repeat the row in place of the weight, or quote the value if the braces are part of it."
                )
            line = line[: weight.start()].rstrip().removesuffix(",")
        if line.startswith("{") and line.endswith("}"):
            cells = list(omitted)
            for entry in filter(str.strip, _split(line[1:-1])):
                position, *value = entry.split(None, 1)
                if not (value and position.isdecimal() and len(position) < 9 and int(position) < len(cells)):
                    raise lines.error(f"expected an attribute's number and a value: {excerpt(entry)}.")
                cells[int(position)] = _unquote(value[0].strip())
        elif "'" in line or '"' in line:
            cells = [_unquote(cell.strip()) for cell in _split(line)]
        else:
            cells = [cell.strip() for cell in line.split("," if "," in line else None)]
        if len(cells) != len(omitted):
            raise lines.error(f"expected {len(omitted)} values, found {len(cells)}. Correct or remove it.")
        yield cells


def _without_comment(line: str) -> str:
    """As in Weka, a % outside quotes begins a comment."""
    found = _BEFORE_COMMENT.match(line) if "%" in line else None
    return found[1].rstrip() if found else line


def _split(text: str) -> list[str]:
    # The space keeps an empty first cell from being passed over.
    return _CELL.findall(" " + text)


def _unquote(cell: str) -> str:
    # A bare ? is a missing value, which is not the same observation as a question mark.
    if not re.fullmatch(_QUOTED, cell) or cell[1:-1] == "?":
        return cell
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[0]), cell[1:-1])
