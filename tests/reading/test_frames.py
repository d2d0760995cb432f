"""Data frames, Parquet, workbooks and igraph's graphs."""

import sys
from datetime import datetime

import igraph
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from graph_views import pairs
from openpyxl.comments import Comment

from pytest_leakage.attacks.reading import load_graph
from pytest_leakage.errors import LeakageError

NOON = datetime(2024, 1, 31, 12)
COLUMNS = {"when": [NOON, None], "from": [2**60 + 1, 7], "to": [7, 8], "paid": [None, 2.5], "code": ["007", "x"]}
READ = {"when": ["2024-01-31 12:00:00", None], "paid": [None, 2.5], "code": ["007", "x"]}


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_a_data_frame_is_an_edge_list(make):
    graph = load_graph(make(COLUMNS))
    assert (pairs(graph), graph.end_names) == ([(2**60 + 1, 7), (7, 8)], ("from", "to"))
    assert graph.edge_attributes == READ


def test_an_index_and_nested_columns_are_kept():
    indexed = pd.DataFrame({"source": [1, 2], "target": [2.0, 3.0]}, index=["Ann", "Bo"])
    graph = load_graph(indexed)
    assert (pairs(graph), graph.edge_attributes) == ([("1", "2"), ("2", "3")], {"index": ["Ann", "Bo"]})
    nested = pl.DataFrame({"source": [1], "target": [2], "by": [{"name": "Ann"}], "tags": [["a", "b"]]})
    assert load_graph(nested).edge_attributes == {"by name": ["Ann"], "tags": ["['a', 'b']"]}
    assert pairs(load_graph(pd.DataFrame([(1, 2), (2, 3)]))) == [(1, 2), (2, 3)]


def test_parquet(tmp_path):
    pd.DataFrame(COLUMNS).to_parquet(tmp_path / "edges")
    pd.DataFrame({"id": [8, 9], "age": [30, 40]}).to_parquet(tmp_path / "nodes")
    graph = load_graph(tmp_path / "edges", nodes=tmp_path / "nodes")
    assert (graph.ids, graph.edge_attributes) == ([8, 9, 2**60 + 1, 7], READ)
    assert graph.node_attributes == {"age": [30, 40, None, None]}
    (tmp_path / "edges").write_bytes((tmp_path / "edges").read_bytes()[:-20])
    with pytest.raises(LeakageError, match="Parquet file is damaged"):
        load_graph(tmp_path / "edges")


def workbook(path, note=None, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "key" else "visible"
        for row in rows:
            sheet.append(row)
        sheet["A1"].comment = note
    book.save(path)
    return path


CALLS = [["Calls in May"], [], ["Caller", "Callee", "When"], [1, "007", NOON], ["007", 'a, "b"', None]]


def test_a_workbook_with_a_title_and_a_hidden_sheet_of_nodes(tmp_path):
    graph = load_graph(workbook(tmp_path / "g.xlsx", key=[["id", "name"], [1, "Ann"], ["007", "Bo"]], calls=CALLS))
    assert pairs(graph) == [("1", "007"), ("007", 'a, "b"')]
    assert graph.edge_attributes == {"When": ["2024-01-31 12:00:00", None]}
    assert graph.node_attributes == {"name": ["Ann", "Bo", None]}


def test_a_sheet_of_notes_is_read_as_comments_are(tmp_path):
    graph = load_graph(workbook(tmp_path / "g.xlsx", readme=[["Exported today"], ["007 = Bo"]], calls=CALLS))
    assert graph.node_attributes == {"graph sheet readme": [None, "Bo", None]}


@pytest.mark.parametrize(
    ("others", "message"),
    [
        ({"june": CALLS}, "Put them all on one sheet"),
        ({"totals": [["month", "calls"], ["May", 2]]}, "sheet 'totals'.*Every sheet is published"),
        ({"note": Comment("1 is Ann", "me")}, "holds notes on cells"),
    ],
)
def test_no_part_of_a_workbook_is_passed_over(tmp_path, others, message):
    with pytest.raises(LeakageError, match=message):
        load_graph(workbook(tmp_path / "g.xlsx", calls=CALLS, **others))


def test_a_link_may_only_repeat_its_cell(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["ann@example.org", "p2"])
    book.active["A1"].hyperlink = "mailto:ann@example.org"
    book.save(tmp_path / "g.xlsx")
    assert load_graph(tmp_path / "g.xlsx").ids == ["ann@example.org", "p2"]
    book.active["B1"].hyperlink = "mailto:bo@example.org"
    book.save(tmp_path / "g.xlsx")
    with pytest.raises(LeakageError, match="links whose address no cell shows"):
        load_graph(tmp_path / "g.xlsx")


def test_without_the_extra_the_error_names_it(tmp_path, monkeypatch):
    pd.DataFrame(COLUMNS).to_parquet(tmp_path / "g.parquet")
    workbook(tmp_path / "g.xlsx", calls=CALLS)
    for name, library in (("g.parquet", "pyarrow"), ("g.xlsx", "python_calamine")):
        monkeypatch.setitem(sys.modules, library, None)
        with pytest.raises(LeakageError, match=r"pytest-leakage\[tables\]"):
            load_graph(tmp_path / name)


def test_igraph():
    source = igraph.Graph(
        [(2, 0), (1, 0), (2, 0)],
        directed=True,
        vertex_attrs={"name": ["film", "ann", "bo"], "type": [True, False, False], "age": [None, 30, 40]},
        edge_attrs={"weight": [3, 2, 1]},
    )
    graph = load_graph(source)
    assert (pairs(graph), graph.directed) == ([("bo", "film"), ("ann", "film"), ("bo", "film")], True)
    assert (graph.node_attributes, graph.edge_attributes) == ({"age": [None, 30, 40]}, {"weight": [3, 2, 1]})
    assert graph.sides.tolist() == [1, 0, 0]
    assert pairs(load_graph(igraph.Graph([(0, 1)]))) == [(0, 1)]
