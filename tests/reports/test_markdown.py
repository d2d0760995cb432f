from xml.etree import ElementTree

from cmarkgfm import github_flavored_markdown_to_html
from hypothesis import example, given, settings
from hypothesis import strategies as st
from made_up_results import leak, one_of_each

from pytest_leakage.reports.markdown import render_markdown
from pytest_leakage.reports.results.audit import Audit, Change
from pytest_leakage.reports.results.base import Verdict
from pytest_leakage.reports.text.escaping import printable

PIECES = [*"`|\\*_~[]()<>&#!$@:;.=-'\" \n\x1ba1", "www.example.org", "a@example.org", "&lt;", "<b>", "``"]


def parsed(markdown):
    """As GitHub's own parser reads it."""
    return ElementTree.fromstring(f"<body>{github_flavored_markdown_to_html(markdown)}</body>")


def rows(markdown):
    return [["".join(cell.itertext()) for cell in row] for row in parsed(markdown).find("table/tbody")]


def test_each_check_has_a_row_and_the_worst_come_first():
    markdown = render_markdown(Audit(checks=one_of_each()))
    assert markdown.startswith("## Leakage audit: 5 of 8 checks did not pass\n")
    assert [row[:4] for row in rows(markdown)] == [
        ["✕ Fail", "x", "0.25 to 0.5 bits", "0.1 bits"],
        ["✕ Fail", "x graph", "40.0% named", "5%"],
        ["✕ Fail", "x dp", "ε at least 0.55", "ε = 0.5, δ = 1e-06, tolerance 0.01"],
        ["! Error", "x error", "", ""],
        ["? Inconclusive", "x time", "a gap of about 20 µs", "100 ns"],
        ["✓ Pass", "x sweep", "2.0% named", "5%"],
        ["✓ Pass", "x conformance", "distance up to 0.04", "distance 0.05"],
        ["✓ Pass", "x crossing", "holds at 0.6, broken at 0.7", "0.05 bits"],
    ]


def test_an_interrupted_run_is_not_headed_as_a_pass():
    markdown = render_markdown(Audit(checks=(leak(verdict=Verdict.PASS),), incomplete="it was interrupted"))
    assert "incomplete" in markdown.splitlines()[0]
    assert "it was interrupted" in markdown


def test_mentions_emoji_and_formulas_are_code_and_plain_words_are_not():
    markdown = render_markdown(Audit(checks=(leak(reason="leaks 0.25 bits (99%), @team :x: $a_b$ now."),)))
    assert "| leaks 0.25 bits (99%), `@team :x: $a_b$` now. |" in markdown


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join))
@example("<script>alert(1)</script> [a](b) \\| `")
def test_users_text_stays_text(text):
    def render(text):
        found = {"incomplete": text, "compared_with": text, "commit": text}
        return render_markdown(Audit(checks=(leak(text),), changes=(Change(text, True, text),), **found))

    def markup(markdown):
        return [element.tag for element in parsed(markdown).iter() if element.tag != "code"]

    assert markup(render(text)) == markup(render("plain"))
    [[_, name, _, _, reason]] = rows(render(text))
    assert name.strip() == reason.strip() == printable(text).strip()
