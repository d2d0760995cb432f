import dataclasses
import json
import random
from pathlib import Path

import pytest
from programs import server, sh

from pytest_leakage import FilesWritten, LeakageError, Number, Time, analyze_traces, measure_leakage
from pytest_leakage.reports.json_file import check_to_data

NOISY = "print(int(secret) ^ (coins.random() < 0.3), coins.getrandbits(1))"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "runs.traces"


@dataclasses.dataclass
class Reply:
    code: int


@dataclasses.dataclass
class Refusal:
    code: int


@pytest.mark.parametrize(
    ("program", "options"),
    [
        (lambda s, c: s ^ (c.random() < 0.3), {}),
        (lambda s, c: s ^ (c.random() < 0.3), {"metric": "min-entropy"}),
        (lambda s, c: c.gauss(s, 1), {}),
        (lambda s, c: c.gauss(s, 1), {"observe": Number(1)}),
        (lambda s, c: c.choice([Reply(1), Refusal(1), -0.0, 0.0, 2**70, "\udc80", {b"\xff": {1}}][s:]), {}),
        (lambda s, c: 1 // c.randrange(2 + s), {}),
        (lambda s, c: None, {"observe": Time(1e-6)}),
    ],
)
def test_a_saved_run_gives_the_same_estimate(path, program, options):
    coins = random.Random(0)
    live = measure_leakage(lambda s: program(s, coins), [0, 1], bound=0.05, runs=901, save_traces=path, **options)
    again = analyze_traces(path, bound=0.05, **options)
    assert (again.estimate, again.runs, again.heat_map) == (live.estimate, 901, live.heat_map)
    assert again.upper == pytest.approx(live.upper, abs=1e-4)


def test_another_observer_bound_or_metric_needs_no_new_runs(path, tmp_path):
    live = measure_leakage(server(tmp_path, NOISY), [0, 1], bound=0.01, runs=4000, observe="length", save_traces=path)
    (tmp_path / "server0.py").unlink()
    assert live.passed
    assert analyze_traces(path, bound=0.01).passed
    assert analyze_traces(path, bound=0.01, observe="stdout").verdict == "fail"
    assert analyze_traces(path, bound=0.3, observe="stdout").passed
    assert analyze_traces(path, bound=0.3, observe="stdout", metric="min-entropy").verdict == "fail"


def test_bytes_files_public_inputs_and_order_are_kept(path):
    def watcher(into):
        return lambda run: into.append(run) or run.exit

    live, again = [], []
    command = sh("printf '\\377\\r\\0'$$; echo {public} $1 >&2; echo $1 > é; exit $1", fresh_dir=True)
    options = {"bound": 0.1, "observe": watcher(live), "public": ["x", "y"], "runs": 20, "save_traces": path}
    first = measure_leakage(command, [0, 1], **options)
    assert analyze_traces(path, bound=0.1, observe=watcher(again)).heat_map == first.heat_map
    assert again == live
    assert path.stat().st_mode & 0o077 == 0


def test_a_file_cut_anywhere_yields_its_complete_rounds(path):
    measure_leakage(lambda secret: secret, range(3), bound=0.1, runs=60, save_traces=path)
    whole = path.read_bytes()
    for length in range(len(whole) - 500, len(whole) - 2, 23):
        path.write_bytes(whole[:length])
        result = analyze_traces(path, bound=0.1)
        rounds = sum(line.startswith(b"[") and line.endswith(b"]]") for line in whole[:length].splitlines())
        assert result.runs == 3 * rounds
        assert f"cut short; its {rounds} complete rounds" in result.notes[0]


def test_an_interrupt_keeps_the_old_file_and_the_runs_so_far(path):
    path.write_text("earlier")
    calls = iter(range(500))

    def target(secret):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return 0

    with pytest.raises(KeyboardInterrupt):
        measure_leakage(target, [0, 1], bound=0.1, runs=1000, save_traces=path)
    assert path.read_text() == "earlier"
    assert 300 < analyze_traces(f"{path}.part", bound=0.1).runs <= 500


def test_what_barred_a_pass_still_does(path, tmp_path):
    measure_leakage(server(tmp_path, NOISY, "coins.seed(1)"), [0, 1], bound=0.001, runs=2000, save_traces=path)
    assert "fixed seed" in analyze_traces(path, bound=0.5).reason
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:-1]))
    assert analyze_traces(path, bound=0.5).verdict == "inconclusive"
    with pytest.raises(LeakageError):
        measure_leakage(sh("exit 2"), [0, 1], bound=0.1, save_traces=path)
    with pytest.raises(LeakageError, match="every run failed"):
        analyze_traces(f"{path}.part", bound=0.1)


def test_labels_stand_for_secrets_when_analysed_again(path):
    measure_leakage(sh("echo hi $1"), {"a": "hunter2", "b": "swordfish"}, bound=0.1, save_traces=path)
    shown = json.dumps(check_to_data(analyze_traces(path, bound=0.1)))
    assert "hi <a>" in shown
    assert "hunter2" not in shown


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.replace('"version":2', '"version":3'), "Upgrade"),
        (lambda text: text.replace("[[0,1],", "[[0,7],", 1), "unknown secret"),
        (lambda text: text.replace("[[0,1],", "[[0],", 1), "differ in length"),
        (lambda text: text.replace("[[0,1],", "oops", 1), r"damaged at line \d+"),
        (lambda text: text + text, "more after the closing line"),
        (lambda text: text.partition("\n")[0] + "\n", "before its first complete round"),
    ],
)
def test_a_damaged_file_is_an_error(path, change, message):
    measure_leakage(lambda secret: secret, [0, 1], bound=0.1, runs=40, save_traces=path, seed=0)
    path.write_text(change(path.read_text()))
    with pytest.raises(LeakageError, match=message):
        analyze_traces(path, bound=0.1)


def test_times_that_were_not_taken_are_an_error(path):
    measure_leakage(lambda secret: secret, [0, 1], bound=0.1, save_traces=path)
    with pytest.raises(LeakageError, match="holds no times"):
        analyze_traces(path, bound=0.1, observe="time")


@pytest.mark.parametrize("name", ["command", "callable"])
def test_format_1_still_opens(name):
    result = analyze_traces(Path(__file__).with_name(f"format-1-{name}.traces"), bound=0.1)
    assert (result.verdict, result.runs, result.secrets) == ("fail", 80, ("first", "second"))


def test_the_observer_is_remembered_or_asked_for(path):
    measure_leakage(sh("echo $1 > out"), [0, 1], bound=0.1, observe=["stdout", FilesWritten()], save_traces=path)
    assert analyze_traces(path, bound=0.1).verdict == "fail"
    measure_leakage(
        sh("echo $1 > out", fresh_dir=True), [0, 1], bound=0.1, observe=lambda run: run.files, save_traces=path
    )
    with pytest.raises(LeakageError, match="observer of its own"):
        analyze_traces(path, bound=0.1)


def test_what_a_function_printed_is_there_for_a_later_observer(path):
    assert measure_leakage(lambda s: print(s) or "ok", [0, 1], observe="length", bound=0.1, save_traces=path).passed
    assert analyze_traces(path, bound=0.1, observe="stdout").verdict == "fail"
