import numpy as np
import pytest

from pytest_leakage import Clock, LeakageError, analyze_traces, measure_constant_time
from pytest_leakage.harness.analysis.bets import OPEN_TO_DRIFT
from pytest_leakage.harness.traces.foreign import read_traces

ROWS = 6000


@pytest.fixture
def write(tmp_path):
    def written(header, *columns, separator=","):
        rows = (separator.join(map(str, row)) for row in zip(*columns, strict=True))
        (tmp_path / "times.csv").write_text("\n".join([*filter(None, [header]), *rows]) + "\n")
        return tmp_path / "times.csv"

    return written


def recording(gap, secret=None, seed=0):
    """Classes in random order, and times that start slow."""
    rng = np.random.default_rng(seed)
    secret = rng.integers(0, 2, ROWS) if secret is None else secret
    return secret, (rng.normal(30_000, 400, ROWS) + 9000 * np.exp(-np.arange(ROWS) / 800) + gap * secret).astype(int)


def named(secret):
    return np.array(["X", "Y"])[secret]


LAYOUTS = {
    "labels first": lambda write, s, t: write("V1,V2", named(s), t),
    "labels last": lambda write, s, t: write("elapsed;Type", t, named(s), separator=";"),
    "numbered classes": lambda write, s, t: write("class,cycles", s, t),
    "no header": lambda write, s, t: write("", s, t),
    "decimal commas": lambda write, s, t: write("a;b", named(s), [f"{one},0" for one in t], separator=";"),
    "an empty column": lambda write, s, t: write("class,,cycles", named(s), [""] * ROWS, t),
    "a row index": lambda write, s, t: write(",V1,V2", range(ROWS), named(s), t),
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_labels_beside_numbers_need_no_options(write, layout):
    secret, times = recording(120)
    leaking = layout(write, secret, times)
    table = read_traces(leaking)
    (observed,) = table.observed.values()
    assert (table.secret.codes == (secret != secret[0])).all()
    assert [int(observed.values[code].removesuffix(",0")) for code in observed.codes] == times.tolist()
    assert measure_constant_time(leaking).gap.median == pytest.approx(120, abs=60)
    assert measure_constant_time(layout(write, *recording(0)), within=2000).passed


def test_a_leakage_check_that_allows_nothing_fails_on_such_a_file(write):
    assert analyze_traces(LAYOUTS["labels first"](write, *recording(120)), bound=0).verdict == "fail"


@pytest.mark.parametrize("header", ["Series1,Series2", "good padding,bad padding"])
def test_a_column_for_each_class(write, header):
    first, second = recording(0)[1].reshape(-1, 2).T
    result = analyze_traces(write(header, first, second + 80), bound=0)
    assert (result.verdict, result.secrets, result.runs) == ("fail", tuple(header.split(",")), ROWS)
    assert measure_constant_time(write(header, first, second), within=2000).passed


def test_a_column_may_end_early(write):
    table = read_traces(write("a,b", [5, 6, 7], [8, "", ""]), secret="header")
    assert list(zip(table.secret.cells(), table.observed["value"].cells(), strict=True)) == [
        ("a", "5"),
        ("b", "8"),
        ("a", "6"),
        ("a", "7"),
    ]


def test_a_guess_that_could_be_wrong_gives_no_pass(write):
    values, noise = np.random.default_rng(0).integers((100, 0), (120, 2), (ROWS, 2)).T
    path = write("x,y", values, 100 + (values + noise) % 20)
    assert "secret='header'" in read_traces(path).doubt
    assert analyze_traces(path, bound=0.1).verdict == "inconclusive"
    assert analyze_traces(path, bound=0.1, secret="x").verdict == "fail"
    for header in ("size,time", "input,reply"):
        with pytest.raises(LeakageError, match="which column is the secret"):
            analyze_traces(write(header, values, values), bound=0.1)


@pytest.mark.parametrize(("slip", "problem"), [("x", "nearly the same"), ("X ", "nearly the same"), ("", "no label")])
def test_a_label_that_may_be_a_slip_is_refused_until_it_is_confirmed(write, slip, problem):
    secret, times = recording(0)
    labels = named(secret).tolist()
    labels[100] = slip
    path = write("V1,V2", labels, times)
    with pytest.raises(LeakageError, match=f"line 102.*{problem}"):
        measure_constant_time(path, within=2000)
    result = measure_constant_time(path, within=2000, secret=0)
    assert (result.verdict, len(result.secrets), "has only 1" in result.reason) == ("inconclusive", 3, True)


@pytest.mark.parametrize("cell", ["", "NA", "inf"])
def test_a_missing_time_is_an_error(write, cell):
    secret, times = recording(0)
    with pytest.raises(LeakageError, match="no number in 1 of 6,000 runs, first in run 6"):
        measure_constant_time(write("class,cycles", named(secret), [*times[:5], cell, *times[6:]]), within=2000)


def test_a_clock_names_its_column(write):
    secret, times = recording(0)
    path = write("run,secret,Cycles", range(ROWS), secret, times)
    result = analyze_traces(path, bound=0.1, observe=Clock("cycles", 1000))
    assert (result.verdict, result.lower, result.not_observed) == ("pass", 0, ("any other column",))
    with pytest.raises(LeakageError, match="name the column that holds the times"):
        analyze_traces(path, bound=0.1, observe=Clock())
    path = write("secret,status,cycles", secret, 400 + secret, times)
    assert analyze_traces(path, bound=0.1, observe=Clock("cycles", 1000), columns=[1, 2]).verdict == "fail"


@pytest.mark.parametrize("mark", [",", "."])
def test_a_mark_that_may_part_thousands_is_refused(write, mark):
    secret, times = recording(0)
    path = write("class;time", secret, [f"{one:,}".replace(",", mark) for one in times], separator=";")
    with pytest.raises(LeakageError, match="decimals or thousands"):
        measure_constant_time(path, within=100)


@pytest.mark.parametrize("burst", [ROWS // 2, 50])
def test_rows_recorded_one_class_after_the_other_are_open_to_drift(write, burst):
    secret, times = recording(0, np.arange(ROWS) // burst % 2)
    path = write("V1,V2", named(secret), times)
    result = analyze_traces(path, bound=0)
    assert (OPEN_TO_DRIFT in result.notes, result.gap) == (True, None)
    result = measure_constant_time(path, within=1e9)
    assert (result.verdict, "open to drift" in result.reason) == ("inconclusive", True)


def test_a_gap_far_beyond_the_drift_is_a_leak_in_any_order(write):
    secret, times = recording(50_000, np.arange(ROWS) * 2 // ROWS)
    result = measure_constant_time(write("V1,V2", named(secret), times))
    assert (result.verdict, OPEN_TO_DRIFT in result.notes) == ("fail", False)


def test_sorted_columns_are_not_taken_for_rounds(write):
    first, second = np.sort(recording(0)[1].reshape(-1, 2).T)
    assert measure_constant_time(write("Series1,Series2", first, second), within=2000).passed


def test_a_class_and_a_time_are_found_beside_other_columns(write):
    secret, times = recording(400)
    path = write("remark,class,cycles", ["checked"] * ROWS, named(secret), times)
    assert measure_constant_time(path, observe=Clock("cycles")).gap.higher == "Y"


@pytest.mark.parametrize("spelled", ["{:,}.5", "{:_},5"])
def test_a_time_that_cannot_be_read_is_quoted(write, spelled):
    cells = [spelled.format(one).replace("_", " ") for one in recording(0)[1][:200]]
    with pytest.raises(LeakageError, match=f"holds '{cells[0]}'.*no mark for thousands"):
        measure_constant_time(write("good;bad", cells[::2], cells[1::2], separator=";"))
