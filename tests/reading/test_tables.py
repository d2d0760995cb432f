import csv
import gzip
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_leakage.errors import LeakageError
from pytest_leakage.tables import TextFile, columns, read_table, read_text, rows, text

CLEAN = "source,target\n007,José\n7,NA\nNA,007\n"
ROWS = [("007", "José"), ("7", "NA"), ("NA", "007")]


def known(names):
    return "source" in map(str.lower, names)


def read(content, **options):
    return read_table(TextFile("t.csv", content), known, **options)


def cells(table):
    return list(zip(*(column.map(str.strip).cells() for column in table.columns), strict=True))


@pytest.mark.parametrize(
    "data",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252")),
        *(CLEAN.replace(",", mark).encode() for mark in (";", "\t", "|", " ", "   ", ", ", " | ")),
        *(CLEAN.replace("\n", end).encode() for end in ("\r\n", "\r", "\r\r\n", "\n\n", ",\n", "\n,\n")),
        gzip.compress(CLEAN.encode(), mtime=0),
        CLEAN.rstrip().encode(),
        CLEAN.replace("source,target", "SOURCE,Target").encode(),
        CLEAN.removeprefix("source,target\n").encode(),
        ("sep=:\n" + CLEAN.replace(",", ":")).encode(),
        ("# " + CLEAN).encode(),
        ("Friends\n\n" + CLEAN).encode(),
        ("Friends of 2024,\nExported,Monday\n,\n" + CLEAN).encode(),
        ("% made by hand, quickly\n" + CLEAN.replace("7,NA", "# it's \"odd\n7,NA")).encode(),
        CLEAN.replace("7,NA", "source,target\n7,NA").encode(),
        '"source","target"\n"007","José"\n"7", "NA"\n"NA","007"\n'.encode(),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, data):
    (tmp_path / "t").write_bytes(data)
    assert cells(read_table(read_text(tmp_path / "t"), known)) == ROWS


def test_notes_say_what_was_skipped():
    assert read("Friends\nsource,target\n1,2\n\n# more\n,\n2,3\n").notes == (
        "skipped line 1 as a title",
        "line 2 is the header",
        "skipped 1 empty line",
        "skipped 1 comment",
        "skipped 1 empty row",
    )


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ("who,whom\n1,2\n2,3\n", ("1", "2")),
        ("who,whom\nu1,u2\nu2,u3\n", ("u1", "u2")),
        ("root,1\n1,2\n2,3\n", ("root", "1")),
        ("ann,bob\nbob,cy\n", ("ann", "bob")),
        ("#python,#java\n#java,#c\n", ("#python", "#java")),
        ("1;0,5\n2;1,5\n", ("1", "0,5")),
        ("1 2 0,5\n2 3 1,5\n", ("1", "2", "0,5")),
        ("1\t2\n2 3\n3\t4\n", ("1", "2")),
        ("Ann Lee,Bob Ray\nBob Ray,Cy Wu\n", ("Ann Lee", "Bob Ray")),
        ('"Lee, Ann" "Ray, Bob"\n"Ray, Bob"\tCy\n', ("Lee, Ann", "Ray, Bob")),
        ("1 2 # met at school\n2 3\n", ("1", "2")),
    ],
)
def test_the_first_row_is_found(content, first):
    assert cells(read(content))[0] == first


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("source,target\n", "header but no rows"),
        ("1\n2 3\n3 4\n", "line 1: expected 2 cells"),
        ("ann\nbob cy\ncy di\n", "line 1: expected 2 cells"),
        ("1,2\n" * 30_000 + "\n1,2,3\n", "line 30002: expected 2 cells separated by commas, found 3"),
        ("1,2\n" * 600 + "1\n1,2,3\n", "line 601: expected 2 cells"),
        ('1,"a\nb"\n1,2\n2,"open\n3,4\n', "line 4: the quotes"),
        ("a,b;c\nb,c;d\n", "semicolons and commas.*sep="),
    ],
    ids=lambda value: value[:20],
)
def test_an_error_names_the_line_and_the_cause(content, message):
    with pytest.raises(LeakageError, match=message):
        read(content)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.lists(st.lists(st.text(' a1,;"\t\r\n#\0é', max_size=4), min_size=2, max_size=2), min_size=1),
    st.sampled_from(",;\t"),
    st.sampled_from([1, 8, 2**16]),
)
def test_what_the_csv_module_writes_reads_back_exactly(written, separator, block):
    written = [("k", *row) for row in written]
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator).writerows([("source", "x", "y"), *written])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rows, "_BLOCK_LENGTH", block)
        patch.setattr(rows, "_LENGTH_PER_COLUMN", 0)
        table = read(stream.getvalue(), exact=True)
    assert list(zip(*(column.cells() for column in table.columns), strict=True)) == written


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\ufeff\r")))
def test_utf8_is_never_taken_for_another_encoding(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "utf8.txt"
    path.write_bytes(f"a,{content}".encode())
    assert read_text(path).text == f"a,{content}"


def test_a_stray_byte_changes_nothing_else(tmp_path):
    (tmp_path / "t").write_bytes("José,Zoë\n".encode() + b"Ren\xe9,\x80\x81\n")
    assert read_text(tmp_path / "t").text == "José,Zoë\nRené,€\\x81\n"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_an_endless_line_is_refused_before_it_is_decoded(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(text, "MAX_LINE_BYTES", 1000)
    monkeypatch.setattr(text, "_CHUNK_BYTES", 100)
    (tmp_path / "t").write_bytes(pack(b"1,2\n" * 500 + b"1," * 400))
    assert len(text.read_bytes(tmp_path / "t")) == 2800
    (tmp_path / "t").write_bytes(pack(b"1,2\n" + b"1," * 600))
    with pytest.raises(LeakageError, match="a line is longer than 1,000 bytes"):
        text.read_bytes(tmp_path / "t")


def test_a_line_too_long_for_a_table_is_named():
    with pytest.raises(LeakageError, match="line 2: longer than"):
        read("1,2\n" + "x" * (rows.MAX_LINE_LENGTH + 1))


def test_a_long_cell_is_read_and_the_csv_limit_is_put_back():
    before = csv.field_size_limit()
    assert read('1,"' + "x" * 200_000 + '"\n1,y\n').columns[1].values == ["x" * 200_000, "y"]
    assert csv.field_size_limit() == before


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"1 2\n" * 300, "more than 1,000 bytes"),
        (gzip.compress(b"0" * 100_000), "more than 1,000 bytes"),
        (b"\n" * 101, "more than 100 lines"),
        (b"1,2,3\n" * 50, "cells, which is the limit"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "damaged or cut short"),
        (CLEAN.encode("utf-16")[:-1], "not valid utf-16"),
        (b"PK\x03\x04...", "save it as CSV"),
    ],
    ids=["large", "bomb", "lines", "cells", "cut", "half a character", "workbook"],
)
def test_what_cannot_be_read_is_refused(tmp_path, monkeypatch, data, message):
    monkeypatch.setattr(text, "MAX_BYTES", 1000)
    monkeypatch.setattr(text, "MAX_LINES", 100)
    monkeypatch.setattr(columns, "MAX_CELLS", 100)
    (tmp_path / "t").write_bytes(data)
    with pytest.raises(LeakageError, match=message):
        read_table(read_text(tmp_path / "t"), known)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(LeakageError, match=r"cannot read .*gone\.csv: No such file"):
        read_text(tmp_path / "gone.csv")
