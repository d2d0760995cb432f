import channels
import numpy as np
import pytest

from pytest_leakage import LeakageError, Number, analyze_traces

MATRIX = np.array([[0.7, 0.3, 0], [0.3, 0.7, 0], [0.4, 0.4, 0.2]])


def pairs(matrix, counts, seed=0):
    secret = np.repeat(np.arange(len(counts)), counts)
    return list(zip(secret.tolist(), channels.draw(matrix, secret, np.random.default_rng(seed)).tolist(), strict=True))


@pytest.mark.parametrize("metric", ["capacity", "min-entropy"])
@pytest.mark.parametrize("counts", [(3000, 3000, 3000), (20_000, 1500, 4000)])
def test_grouped_and_unequal_rows_are_used_whole(counts, metric):
    truth = channels.leakage_of(MATRIX, metric)
    result = analyze_traces(pairs(MATRIX, counts), bound=0.05, metric=metric)
    assert (result.verdict, result.runs) == ("fail", sum(counts))
    assert truth - 0.15 < result.lower < truth < result.upper < truth + 0.15


def test_one_rare_secret_bars_a_pass_but_not_a_fail():
    assert analyze_traces(pairs(MATRIX, (2000, 2000, 1)), bound=0.02).verdict == "fail"
    assert analyze_traces(pairs(np.full((3, 2), 0.5), (2000, 2000, 1)), bound=0.1).verdict == "inconclusive"


def test_too_few_rows_is_inconclusive():
    result = analyze_traces([(0, "a"), (1, "a")], bound=0.1)
    assert result.verdict == "inconclusive"
    assert result.more_runs > 50


def test_sorted_rows_pass_and_dependent_rows_do_not():
    assert analyze_traces(sorted(pairs(channels.flip(0.5), (500, 500))), bound=0.1).passed
    secret = np.random.default_rng(0).integers(2, size=1000).tolist()
    assert "previous secret" in analyze_traces(zip(secret[1:], secret, strict=False), bound=0.1).reason


def test_columns_are_observed_jointly(tmp_path):
    bits = np.random.default_rng(0).integers(2, size=(600, 2))
    path = tmp_path / "runs.csv"
    path.write_text("left;Secret;right\n" + "".join(f"{a};{s};{a ^ s}\n" for s, a in bits))
    result = analyze_traces(path, bound=0.1)
    assert (result.verdict, result.joint.fields) == ("fail", ["left", "right"])
    assert analyze_traces(path, bound=0.1, columns=["right"]).passed


def test_a_column_of_times_passes_only_at_a_resolution(tmp_path):
    rng = np.random.default_rng(0)
    path = tmp_path / "times.tsv"
    path.write_text("".join(f"{rng.integers(2)}\t{rng.normal(5)}\n" for _ in range(3000)))
    assert "never repeat" in analyze_traces(path, bound=0.1, secret=0).reason
    assert analyze_traces(path, bound=0.1, observe=Number(1), secret=0).passed


def test_a_channel_matrix_is_exact(tmp_path):
    path = tmp_path / "channel.txt"
    path.write_text("(2,2) | a | b\nx | 0.75 | 0.25\ny | 0.25 | 0.75\n")
    assert analyze_traces(path, bound=0.19).passed
    result = analyze_traces(path, bound=0.188)
    assert (result.verdict, result.lower) == ("fail", pytest.approx(1 - channels.binary_entropy(0.25)))


@pytest.mark.parametrize(
    ("traces", "options", "message"),
    [
        ([], {}, "at least two"),
        ([(0, 1), (0, 2)], {}, "at least two"),
        ([(0, 1), (1, 2, 3)], {}, "item 1"),
        ("absent.csv", {}, "cannot read"),
        ([(0, 1), (1, 1)], {"columns": [1]}, "for tables"),
        ([(0, 1), (1, 1)], {"observe": "time"}, "plain values"),
        ([(0, 1), (1, 1)], {"observe": lambda value: None}, "None on every run"),
    ],
)
def test_bad_traces_are_errors(traces, options, message):
    with pytest.raises(LeakageError, match=message):
        analyze_traces(traces, bound=0.1, **options)


def test_the_bayes_risk_of_unequal_rows_is_at_their_own_odds():
    counts = np.array([6000, 1000, 3000])
    truth = 1 - (MATRIX * counts[:, None]).max(axis=0).sum() / counts.sum()
    risks = [
        analyze_traces(pairs(MATRIX, counts, seed), bound=1.5, metric="min-entropy", confidence=0.8).bayes_risk
        for seed in range(10)
    ]
    assert sum(risk.lower <= truth <= risk.upper for risk in risks) >= 8
    assert max(risk.upper - risk.lower for risk in risks) < 0.06
    assert np.mean([risk.estimate for risk in risks]) == pytest.approx(truth, abs=0.005)
