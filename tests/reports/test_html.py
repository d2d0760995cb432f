import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up_results import leak, one_of_each

from pytest_leakage.reports import summary
from pytest_leakage.reports.html import charts, render_html
from pytest_leakage.reports.results.audit import Audit, Change
from pytest_leakage.reports.results.base import Verdict
from pytest_leakage.reports.results.leakage import HeatMap, LeakageResult, Look, Subject, Timing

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
