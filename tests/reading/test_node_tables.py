import pandas as pd
import pytest
from graph_views import about, pairs

from pytest_leakage.attacks.reading import load_graph
from pytest_leakage.errors import LeakageError

EDGES = "source,target\nann,bo\nbo,cy\n"
RATINGS = "user,item\n1,1\n1,2\n2,1\n"


@pytest.mark.parametrize(
    "table",
    [
        "Id,city\ndi,Oslo\nbo,Bern\nann,\n",
        "who;city\ndi;Oslo\nbo;Bern\nann;\n",
        "People of 2024\ncity,person\nOslo,di\nBern,bo\n,ann\n",
    ],
)
def test_columns_order_and_isolated_nodes_are_kept(saved, table):
    graph = load_graph(saved(EDGES), nodes=saved(table, "nodes.csv"))
    assert (graph.ids, pairs(graph)) == (["di", "bo", "ann", "cy"], [("ann", "bo"), ("bo", "cy")])
    assert graph.node_attributes == {"city": ["Oslo", "Bern", None, None]}
    assert graph.notes[-2:] == ("node table: added 1 node without edges", "node table: there is no row for 1 node")


@pytest.mark.parametrize("table", ["id\ncy\ndi\n", "cy\ndi\n", "cy,3\ndi,4\n"])
def test_a_list_of_ids_and_a_table_without_a_header(saved, table):
    assert load_graph(saved(EDGES), nodes=saved(table, "nodes.txt")).ids == ["cy", "di", "ann", "bo"]


def test_a_data_frame_may_have_its_ids_in_the_index():
    edges = pd.DataFrame({"source": [1, 2], "target": [2, 3]})
    graph = load_graph(edges, nodes=pd.DataFrame({"age": [30.5, 41, 52]}, index=[3, 9, 1]))
    assert (graph.ids, graph.node_attributes) == ([3, 9, 1, 2], {"age": [30.5, 41, 52, None]})


def test_each_side_may_have_a_table(saved):
    tables = [saved("user,age\n1,30\n3,40\n", "users.csv"), saved("item,title\n1,Up\n7,Big\n", "items.csv")]
    graph = load_graph(saved(RATINGS), nodes=tables)
    assert (about(graph, "left 1"), about(graph, "right 1")) == ({"age": "30"}, {"title": "Up"})
    assert graph.ids == ["left 1", "left 3", "right 1", "right 7", "right 2", "left 2"]
    assert graph.sides.tolist() == [0, 0, 1, 1, 1, 0]


@pytest.mark.parametrize(
    ("edges", "table", "message"),
    [
        (EDGES, "id,age\nx,1\ny,2\n", "no column holds the ids"),
        (EDGES, "id,age\nann,1\nbo,2\nann,3\n", "line 4: this node is on line 2 too"),
        (EDGES, "id,age\nann,1\n,2\n", "line 3: the node's id is empty"),
        (EDGES, "id,age\nann,1\nBO,2\n", "only in letter case"),
        ("1 2\n2 3\n", "id,age\n1,7\n002,8\n", "how a number or an accent"),
        ("1 2\n2 3\n", "old,new\n1,3\n2,1\n3,2\n", "several columns could hold"),
        (RATINGS, "id,age\n1,30\n2,40\n", "could be of either kind"),
    ],
)
def test_a_table_that_does_not_fit_is_a_clear_error(saved, edges, table, message):
    with pytest.raises(LeakageError, match=message):
        load_graph(saved(edges), nodes=saved(table, "nodes.csv"))
