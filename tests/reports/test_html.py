import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up_results import leak, mechanism, one_of_each, release

from pytest_leakage.reports import summary
from pytest_leakage.reports.html import charts, render_html
from pytest_leakage.reports.json_file import KINDS
from pytest_leakage.reports.results.audit import Audit, Change
from pytest_leakage.reports.results.base import Verdict
from pytest_leakage.reports.results.leakage import ALL_OTHERS, HeatMap, LeakageResult, Look, Subject, Timing
from pytest_leakage.reports.text.numbers import amount

PASSED = leak(verdict=Verdict.PASS)


@pytest.mark.parametrize(
    ("audit", "headline"),
    [
        (Audit(), "No check ran"),
        (Audit(checks=(PASSED, PASSED)), "All 2 checks passed"),
        (Audit(checks=(PASSED,), incomplete="interrupted"), "The run is incomplete"),
        (Audit(checks=(PASSED, leak(verdict=Verdict.INCONCLUSIVE))), "1 of 2 checks did not pass"),
    ],
)
def test_the_headline_claims_a_pass_only_for_a_complete_run_of_passes(audit, headline):
    assert summary.headline(audit) == headline


def test_what_is_missing_or_has_moved_comes_before_the_verdicts():
    changes = (Change("gone", True, "did not run"),)
    page = render_html(Audit(checks=(PASSED,), incomplete="Cut short.", compared_with="old", changes=changes))
    assert page.index("Cut short.") < page.index("did not run") < page.index('class="verdicts"')


def test_the_made_up_results_hold_every_kind():
    assert {check.kind for check in one_of_each()} == set(KINDS)


@pytest.mark.parametrize("check", one_of_each(), ids=lambda check: check.id)
def test_the_glossary_explains_the_terms_that_a_check_uses(check):
    section, _, glossary = render_html(Audit(checks=(check,))).partition("<main>")[2].partition('id="glossary"')
    terms = ("bound", "secret", "guard", "watched", "decile", "witness", "tolerance", "truth", "giveaway", "degree")
    terms += ("trial", "draw", "utility", "p-value", "capacity", "instruction trace", "seed")
    explained = " ".join(re.findall("<dt>(.*?)</dt>", glossary)).lower()
    assert [term for term in terms if term in section.lower() and term not in explained] == []


@pytest.mark.parametrize(
    ("check", "said"),
    [
        (leak(strict=True), "0.1 bits, strict"),
        (leak(repeats=20), "The figures are for 20 runs"),
        (leak(leaks_through="logs"), "a watched part of the run: <strong>logs"),
        (release(bound=None, max_exposed=3), "bound: 3 named more likely than not"),
        (leak(), "guard raised an alarm, so an assumption behind these figures may not hold"),
        (leak(lower=0, bound=0), "a gap of about 20 µs"),
        (mechanism(), "a search that tried 300 pairs"),
        (one_of_each()[2], "crossed only once"),
    ],
    ids=["strict", "repeats", "watched", "max_exposed", "alarm", "gap", "searched", "crossing"],
)
def test_what_changes_the_meaning_of_a_verdict_is_said(check, said):
    assert said in render_html(Audit(checks=(check,)))


@pytest.mark.parametrize(("rare", "shown"), [(0.4, True), (0.99, False)])
def test_outputs_that_seldom_repeat_are_not_listed(rare, shown):
    table = HeatMap(["a", "b"], ["token=f00d", ALL_OTHERS], [[1 - rare, rare], [0, 1]], "")
    assert ("token=f00d" in render_html(Audit(checks=(leak(heat_map=table),)))) == shown


def test_a_count_of_cycles_keeps_its_whole_part():
    assert [amount(cycles, "units") for cycles in (1_234_567.4, 12_028, 28.934)] == ["1,234,567", "12,028", "28.93"]


def test_text_in_every_field_of_every_kind_is_escaped():
    text = "<x y='z'>\x1b[31m\u202e\udcff"
    audit = Audit(
        checks=one_of_each(text),
        changes=(Change(text, True, text),),
        versions={text: text},
        **dict.fromkeys(("created", "commit", "incomplete", "compared_with"), text),
    )
    page = render_html(audit)
    assert "<x" not in page
    assert page.replace("\n", "").isprintable()
    assert r"&lt;x y=&#39;z&#39;&gt;\x1b[31m\u202e\udcff" in page


def test_limits_are_rounded_outwards():
    page = render_html(Audit(checks=(leak(lower=0.19999999, upper=0.30000001),)))
    lower, upper = map(float, re.search(r"([\d.]+) to ([\d.]+) bits", page).groups())
    assert 0.19 < lower < 0.2
    assert 0.3 < upper < 0.31


def test_results_with_nothing_to_draw_still_render():
    zeros = {
        "lower": 0,
        "estimate": 0,
        "upper": 0,
        "runs": 0,
        "secrets": (),
        "subject": Subject("traces", ""),
    }
    checks = (
        LeakageResult(verdict=Verdict.INCONCLUSIVE, reason="", bound=None, **zeros),
        leak(bound=0.0, history=(Look(0, 0, 0), Look(0, 0, 0)), heat_map=HeatMap([], [], [], ""), **zeros),
        leak(timing=Timing(None, 0, [0.5, 0.5], {"a": [0]}, {"a": 0.5})),
    )
    assert render_html(Audit(checks=checks)).count('<section id="check-') == 3


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.integers(-(10**6), 10**6), min_size=1), st.integers(-9, 3))
def test_an_axis_holds_its_values_and_has_a_few_labels(numbers, power):
    values = [number * 10.0**power for number in numbers]
    axis = charts.linear(values)
    slack = 1e-6 * (axis.end - axis.start)
    assert axis.start - slack <= min(values) <= max(values) <= axis.end + slack
    assert 2 <= len(set(axis.ticks.values())) == len(axis.ticks) <= charts.MOST_TICKS + 2
