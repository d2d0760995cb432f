"""The benchmarks page and the scripts that fill it stay in step."""

import ast
from pathlib import Path

import refresh
from tables import table

PAGE = refresh.PAGE.read_text(encoding="utf-8")


def test_each_block_of_the_page_names_a_function():
    """The scripts are parsed and not imported, as some need libraries that the tests do without."""
    for name in refresh.BLOCK.findall(PAGE):
        script, function = name.split(".")
        source = Path(refresh.__file__).with_name(f"{script}.py").read_text(encoding="utf-8")
        assert function in [node.name for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)]


def test_no_table_of_the_page_is_written_by_hand():
    assert "|" not in refresh.BLOCK.sub("", PAGE)


def test_a_new_table_replaces_its_own_block_and_nothing_else():
    @table("name", "runs")
    def rows(_):
        yield r"a \1", 1234

    page = "before\n<!--a.b-->\n<!--end-->\nbetween\n<!--a.c-->\n\nold\n\n<!--end-->\nafter\n"
    assert refresh.with_block(page, "a.c", rows(None)) == page.replace(
        "old", "| name | runs |\n|---|---|\n| a \\1 | 1,234 |"
    )
