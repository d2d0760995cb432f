"""A file's text, within stated limits, and errors that point into it."""

import codecs
import gzip
import io
import json
import os
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from pytest_leakage.errors import LeakageError

MAX_BYTES = 2**30
MAX_LINE_BYTES = 2**28
MAX_LINES = 50_000_000
NO_ROWS = "there are no rows. Check that it is the right file and was written to its end."

_CHUNK_BYTES = 2**20
_STRAY_BYTES = "pytest_leakage.windows_1252"
_GZIP = b"\x1f\x8b"
_PACKED = re.compile(rb"PAR1\x15|PK\x03\x04|\xd0\xcf\x11\xe0|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|.{257}ustar[\0 ]", re.S)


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
    separator: str | None = None
    """What separates the cells, if the text was made from a sheet."""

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


def missing_extra(name: str, kind: str) -> LeakageError:
    return LeakageError(f"{name} is {kind}. To read it, run pip install 'pytest-leakage[tables]', or save it as CSV.")


def read_text(path: str | os.PathLike[str]) -> TextFile:
    """Read a text file, gzipped or not."""
    return as_text(os.fspath(path), read_bytes(path))


def as_text(name: str, data: bytes) -> TextFile:
    """UTF-8, in which any other byte stands for itself in Windows-1252; or UTF-16 or UTF-32.

    Libraries that guess one encoding for the whole file garble every accent at one stray byte. The standard error
    handlers would make the José of a Windows file another id than the José of a UTF-8 file.
    """
    if _PACKED.match(data):
        raise LeakageError(f"{name} is a workbook, a Parquet file or an archive. Unpack it, or save it as CSV.")
    try:
        # The json module knows Unicode's encodings by their first four bytes, and never guesses from the rest.
        text = data.decode(json.detect_encoding(data), _STRAY_BYTES)
    except UnicodeDecodeError as error:
        raise LeakageError(f"{name}: not valid {error.encoding} at byte {error.start:,}. Save it as UTF-8.") from error
    if "\n" not in text:
        text = text.replace("\r", "\n")
    file = TextFile(name, text)
    if file.line_count > MAX_LINES:
        raise file.error(f"more than {MAX_LINES:,} lines, which is the limit. Use a part of it.")
    return file


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeDecodeError) or error.encoding != "utf-8":
        raise error
    return error.object[error.start : error.end].decode("cp1252", "backslashreplace"), error.end


codecs.register_error(_STRAY_BYTES, _as_windows_1252)


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    """The bytes of a file, unpacked if it is gzipped."""
    name = os.fspath(path)
    try:
        with Path(name).open("rb") as stream:
            # A pipe can be read only once.
            data = _read_within_limits(name, stream if stream.seekable() else io.BytesIO(stream.read(MAX_BYTES + 1)))
        if not data.startswith(_GZIP):
            return data
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as unpacked:
            return _read_within_limits(name, unpacked)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise LeakageError(f"{name}: the gzip file is damaged or cut short. Copy it again.") from error
    except OSError as error:
        raise LeakageError(f"cannot read {name}: {error.strerror}. Check the path.") from error


def _read_within_limits(name: str, stream: io.BufferedIOBase) -> bytes:
    """A first pass keeps nothing, so that a file or a bomb past the limits costs no memory."""
    size = line_start = 0
    while chunk := stream.read(_CHUNK_BYTES):
        if (last_end := max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))) >= 0:
            line_start = size + last_end
        size += len(chunk)
        if size > MAX_BYTES:
            raise LeakageError(f"{name}: more than {MAX_BYTES:,} bytes, which is the limit. Use a part of it.")
        if size - line_start > MAX_LINE_BYTES:
            raise LeakageError(f"{name}: a line is longer than {MAX_LINE_BYTES:,} bytes, which is the limit.")
    stream.seek(0)
    return stream.read(size)
