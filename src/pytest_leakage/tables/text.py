"""A file's text, within stated limits, and errors that point into it."""

import gzip
import io
import os
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import charset_normalizer

from pytest_leakage.errors import LeakageError

MAX_BYTES = 2**30
MAX_LINES = 50_000_000
NO_ROWS = "there are no rows. Check that it is the right file and was written to its end."

# In order of preference. Each maps different bytes to different text, so a wrong guess merges nothing.
_ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252", "latin_1"]
_GZIP = b"\x1f\x8b"
_PACKED = re.compile(rb"PK\x03\x04|\xd0\xcf\x11\xe0|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|.{257}ustar[\0 ]", re.S)


class Remark(NamedTuple):
    """A comment or a title: text in a file that is no row."""

    line: int
    text: str


@dataclass(frozen=True)
class TextFile:
    name: str
    text: str
    private: bool = False
    """Whether errors, which reach the reports, must not quote it."""

    @property
    def suffix(self) -> str:
        return format_suffix(self.name)

    @cached_property
    def line_count(self) -> int:
        return self.text.count("\n")

    def lines(self, start: int = 0) -> Iterator[str]:
        """The lines from offset `start` on, each with its line end."""
        while start < len(self.text):
            end = self.text.find("\n", start) + 1 or len(self.text)
            yield self.text[start:end]
            start = end

    def quote(self, line: str) -> str:
        return "(not shown)" if self.private else excerpt(line)

    def error(self, message: str, line: int | None = None) -> LeakageError:
        return LeakageError(f"{self.name}, line {line}: {message}" if line else f"{self.name}: {message}")


def format_suffix(path: str | os.PathLike[str]) -> str:
    """The ending that names the format: `.csv` for `RUNS.CSV.gz`."""
    return Path(os.fspath(path).lower().removesuffix(".gz")).suffix


def excerpt(text: str) -> str:
    """Users' text for an error message: short, quoted and with control characters escaped."""
    return repr(text if len(text) <= 60 else text[:60] + "…")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def read_text(path: str | os.PathLike[str]) -> TextFile:
    """Read a text file, gzipped or not."""
    name = os.fspath(path)
    try:
        data = _read_bytes(Path(name))
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise LeakageError(f"{name}: the gzip file is damaged or cut short. Copy it again.") from error
    except OSError as error:
        raise LeakageError(f"cannot read {name}: {error.strerror}. Check the path.") from error
    if _PACKED.match(data):
        raise LeakageError(f"{name} is a workbook or an archive. Unpack it, or save it as CSV.")
    # Program output looks like noise, so no amount of disorder may rule an encoding out.
    fitting = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=float("inf"))
    text = str(min(fitting, key=lambda fit: _ENCODINGS.index(fit.encoding)))
    if "\n" not in text:
        text = text.replace("\r", "\n")
    file = TextFile(name, text)
    if file.line_count > MAX_LINES:
        raise file.error(f"more than {MAX_LINES:,} lines, which is the limit. Use a part of it.")
    return file


def _read_bytes(path: Path) -> bytes:
    too_large = LeakageError(f"{path}: more than {MAX_BYTES:,} bytes, which is the limit. Use a part of it.")
    if path.stat().st_size > MAX_BYTES:
        raise too_large
    with path.open("rb") as stream:
        data = stream.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:  # A pipe has no size to check beforehand.
        raise too_large
    if not data.startswith(_GZIP):
        return data
    with gzip.GzipFile(fileobj=io.BytesIO(data)) as unpacked:
        # Seeking throws away what it unpacks, so a bomb costs no memory.
        size = unpacked.seek(MAX_BYTES + 1)
        if size > MAX_BYTES:
            raise too_large
        unpacked.rewind()
        return unpacked.read(size)


def missing_extra(name: str, kind: str) -> LeakageError:
    return LeakageError(f"{name} is {kind}. To read it, run pip install 'pytest-leakage[tables]', or save it as CSV.")
