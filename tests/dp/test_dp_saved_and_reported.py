"""Saved runs of a check of differential privacy, and its result as data and as a page."""

import functools
import json
import logging
import re
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest
from noise import noisy_count, response

from pytest_leakage import LeakageError, analyze_dp, analyze_traces, measure_dp, measure_leakage
from pytest_leakage.reports.html import charts, render_html
from pytest_leakage.reports.json_file import check_from_data, check_to_data
from pytest_leakage.reports.markdown import render_markdown
from pytest_leakage.reports.results.audit import Audit

PAIRS = [(0, 1), (1, 2)]
# Batches follow the machine's speed, so the same seed may give other runs. With this many, any of them pass.
check = functools.partial(measure_dp, neighbours=PAIRS, epsilon=1.1, tolerance=0.2, max_runs=15_000, seed=0)


def logging_response():
    honest = response()

    def respond(bit):
        logging.getLogger("mechanism").debug("<b>%d</b>", bit)
        return honest(bit)

    return respond


CASES = {
    "pass": lambda **options: check(noisy_count(), **options),
    "fail": lambda **options: check(noisy_count(), neighbours=[*PAIRS, (2, 4)], **options),
    "inconclusive": lambda **options: check(noisy_count(), tolerance=None, **options),
    "fail by logs": lambda **options: check(logging_response(), neighbours=[(0, 1)], **options),
}


@functools.cache
def result_of(case):
    return CASES[case]()


@pytest.mark.parametrize("threads", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_saved_runs_give_the_same_result(case, threads, tmp_path):
    with ThreadPoolExecutor(1) as pool:
        live = CASES[case](save_traces=tmp_path / "runs", executor=pool if threads else None).stored()
    again = analyze_dp(tmp_path / "runs")
    assert live.verdict == case.split()[0]
    for name in ("verdict", "reason", "runs", "epsilon_lower", "delta_upper", "witness", "pairs", "guards", "proved"):
        assert getattr(again, name) == getattr(live, name)


def test_saved_runs_can_be_held_to_another_claim_but_not_to_a_bound_in_bits(tmp_path):
    check(noisy_count(), tolerance=None, save_traces=tmp_path / "runs")
    assert analyze_dp(tmp_path / "runs", tolerance=0.2).passed
    assert analyze_dp(tmp_path / "runs", epsilon=0.5).verdict == "fail"
    with pytest.raises(LeakageError, match="analyze_dp"):
        analyze_traces(tmp_path / "runs", bound=0.9)
    measure_leakage(response(), [0, 1], runs=100, save_traces=tmp_path / "bits")
    with pytest.raises(LeakageError, match="not saved by a check of differential privacy"):
        analyze_dp(tmp_path / "bits", epsilon=1)


def test_a_file_that_was_cut_short_cannot_pass_and_a_damaged_one_is_refused(tmp_path):
    path = tmp_path / "runs"
    assert check(response(), neighbours=[(0, 1)], save_traces=path).passed
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(lines[:-1]))
    assert "fork guard, which did not run" in analyze_dp(path).reason
    path.write_text("".join([*lines[:-1], "[[0,0],[0,0],null,null]\n", lines[-1]]))
    with pytest.raises(LeakageError, match="not of a pair"):
        analyze_dp(path)


@pytest.mark.parametrize("case", CASES)
def test_a_result_travels_as_json_and_is_reported(case):
    result = result_of(case)
    assert check_from_data(json.loads(msgspec.json.encode(check_to_data(result)))) == result.stored()
    page = render_html(Audit(checks=(result,)))
    assert "What is proved of ε and δ" in page
    assert ("<h3>Witness" in page, "<b>" in page) == (result.verdict == "fail", False)
    assert "ε = 1.1, δ = 0" in render_markdown(Audit(checks=(result,)))


def test_the_chart_puts_a_claim_in_the_region_of_its_verdict():
    def corners(polygon):
        return [tuple(map(float, corner)) for corner in re.findall(r"(\S+),(\S+)", polygon)]

    passed, failed = result_of("pass"), check(noisy_count(), neighbours=[(0, 3)], delta=1e-5)
    regions = charts.regions(passed)
    lowest = max(y for x, y in corners(regions.proved) if x <= regions.x.at(1.1))
    assert regions.y.at(0.2) <= lowest == regions.y.at(passed.delta_upper) < regions.y.at(0)
    regions = charts.regions(failed)
    claim = regions.x.at(1.1), regions.y.at(1e-5)
    assert any(x >= claim[0] and y <= claim[1] for each in regions.refuted for x, y in corners(each))
