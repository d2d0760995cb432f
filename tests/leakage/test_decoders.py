"""Decoders have no blind spot, add up faint positions, and say what they could have found when they give up."""

import json
import math
import random
import subprocess
import sys

import decoders
import numpy as np
import pytest
import shipped_faults
from scipy.stats import hypergeom

from pytest_leakage import analyze_traces
from pytest_leakage.attacks.decoders.cells import Cells
from pytest_leakage.attacks.decoders.symbols import Evidence
from pytest_leakage.harness.analysis import forecasts
from pytest_leakage.harness.analysis.learned import LearnedDecoder
from pytest_leakage.harness.analysis.observations import Observations
from pytest_leakage.harness.stats.decoder import Decoder
from pytest_leakage.harness.values import freeze

SHARE_BITS = 32 / 255
"""An upper limit on what a faulty share of 32 bytes tells: each byte gives the secret away once in 255 runs."""


@pytest.mark.parametrize("spelling", sorted(decoders.SPELLINGS.keys() - {"decimal words"}))
def test_a_share_that_never_equals_its_secret_byte_fails(spelling):
    spell = decoders.SPELLINGS[spelling]
    result = decoders.check(lambda key, coins: spell(decoders.share(key, coins)), bound=0.05, max_runs=15_000)
    assert result.verdict == "fail"
    assert result.lower < SHARE_BITS


@pytest.mark.parametrize(("size", "bound"), [(16, 0.03), (128, 0.1)])
def test_so_do_shares_of_other_sizes(size, bound):
    assert decoders.check(decoders.share, size, bound, max_runs=15_000).verdict == "fail"


@pytest.mark.parametrize("spelling", ["bytes", "base64"])
def test_an_honest_share_is_given_up_on(spelling):
    spell = decoders.SPELLINGS[spelling]
    result = decoders.check(lambda key, coins: spell(decoders.share(key, coins, faulty=False)), bound=0.05)
    assert (result.verdict, result.stop, result.lower) == ("inconclusive", "outputs never repeat", 0)
    assert result.runs < 15_000
    assert result.estimate < 0.01


@pytest.mark.parametrize("name", decoders.CONSTANTS)
def test_a_constant_is_found_anywhere_in_few_runs(name):
    most = 400 if "base64" in name else 100
    assert decoders.check(decoders.CONSTANTS[name], max_runs=most).verdict == "fail"


def test_a_constant_that_few_long_outputs_hold_is_not_given_up_on():
    program, _ = decoders.LEAKS["a key in 4 kB, 1 run in 4"]
    assert decoders.check(program).verdict == "fail"


def test_a_constant_that_all_secrets_share_is_no_leak():
    result = decoders.check(lambda key, coins: decoders.somewhere(b"the same for everyone", coins, 300))
    assert (result.stop, result.lower) == ("outputs never repeat", 0)


@pytest.mark.parametrize(
    ("name", "where"),
    [("field 258", "return value.last"), ("word 400", "return value word 400"), ("depth 21", "return value[1].in.in")],
)
def test_a_far_field_is_named(name, where):
    (leak,) = [field for field in decoders.check(decoders.CONSTANTS[name]).fields if field.leaks]
    assert leak.name.startswith(where)


def test_a_labelled_secret_far_into_an_output_stays_out_of_the_tables():
    result = decoders.check(lambda key, coins: coins.randbytes(9000) + key)
    assert [field.name for field in result.fields if field.leaks]
    assert not any(variable.table for variable in result.variables)


def test_the_last_of_many_noisy_columns_is_found_and_named():
    rng = np.random.default_rng(0)
    rows = [(run % 2, [*rng.normal(size=599).tolist(), rng.normal(3 * (run % 2))]) for run in range(300)]
    result = analyze_traces(rows, bound=0.1)
    assert result.verdict == "fail"
    assert [field.name for field in result.fields if field.leaks] == ["output[599]"]


def test_many_secrets_are_screened_too():
    coins = random.Random(0)
    rows = [(s, coins.randbytes(90) + bytes([s // 100])) for _ in range(12) for s in range(300)]
    assert analyze_traces(rows, bound=0.1).verdict == "fail"


def odd_output(secret, coins):
    rare = {f"{coins.getrandbits(40):x}": 1 for _ in range(3)}
    return coins.choice(
        [
            json.dumps(rare | {"s": secret ^ (coins.random() < 0.3)}),
            f"a={coins.random()} {secret * 'xy'} {coins.randbytes(coins.randrange(9)).hex()}",
            [secret + coins.random(), math.nan, math.inf, -coins.getrandbits(1500)][: coins.randrange(5)],
            (None, {secret: b"\xff" * coins.randrange(3)}, ""),
            coins.getrandbits(70),
            "",
        ]
    )


@pytest.mark.parametrize(
    "program",
    [
        odd_output,
        lambda s, c: decoders.somewhere(b"abc" if s else b"xyz", c, 50)[: c.randrange(60)],
        lambda s, c: [c.gauss(s / 4) for _ in range(c.randrange(25, 30))],
    ],
)
def test_a_reading_of_a_run_does_not_depend_on_the_runs_beside_it(program):
    """The proof of the lower limit needs a decoder that is fixed before its batch."""
    coins, secret = random.Random(0), np.arange(1100) % 2
    observations = Observations(("output",), [(freeze(program(s, coins)),) for s in secret.tolist()])
    learned = LearnedDecoder(observations, 2, secret[:1000], np.arange(1000), with_models=False)
    assert learned.decoder.promise > 0.02
    together = learned.count(secret[1000:], np.arange(1000, 1100))
    first, *others = (learned.count(secret[run : run + 1], np.array([run])) for run in range(1000, 1100))
    apart = sum(others, first)
    assert (together.keys.tolist(), together.count.tolist()) == (apart.keys.tolist(), apart.count.tolist())


@pytest.mark.parametrize("runs", range(220, 2000, 220))
def test_no_reading_promises_more_than_there_is(runs):
    """Scores that leave out one run at a time would, on a few columns."""
    coins, secret = random.Random(runs), np.arange(runs) % 2
    values = [(freeze(shipped_faults.float_noise(s, coins, True)),) for s in secret.tolist()]
    learned = LearnedDecoder(
        Observations(("output",), values), 2, secret[: runs // 2], np.arange(runs // 2), with_models=False
    )
    fresh = Decoder(learned.count(secret[runs // 2 :], np.arange(runs // 2, runs)))
    assert learned.decoder.promise < fresh.promise + 0.1


def test_the_ratios_of_cells_average_one_on_noise():
    runs, own, total, factors = 50, 20, 7, np.array([0.1, 2.0])
    count = np.arange(total + 1)
    cells = Cells(count, np.full(len(count), total), np.full(len(count), own / runs), runs)
    ratios = np.exp(cells.log_ratios(factors)[0]) / cells.null_means(factors)
    assert ratios @ hypergeom.pmf(count, runs, own, total) == pytest.approx([1, 1])


def test_evidence_is_the_same_one_by_one_or_together():
    rng = np.random.default_rng(0)
    evidence, symbols = Evidence(rng.integers(3, size=200)), rng.integers([[2], [30], [5000]], size=(3, 200))
    assert evidence.of_each(symbols) == pytest.approx(list(map(evidence, symbols)))


@pytest.mark.parametrize("kind", ["tilted", "missing values"])
@pytest.mark.parametrize("spread", [False, True])
def test_a_leak_of_the_size_that_giving_up_names_is_noticed(kind, spread):
    bits, with_leak, on_noise = decoders.noticed(16, 4200, spread, kind, trials=20)
    assert bits <= 0.1
    assert with_leak >= 0.8
    assert on_noise <= 0.2


def test_what_was_not_looked_at_is_said():
    coins, secret = random.Random(0), np.arange(600) % 2

    def unseen(outputs):
        return " ".join(forecasts.smallest_leak_found(decoders.limits_of(secret, outputs)).not_looked_at)

    assert unseen([coins.randbytes(4) for _ in secret]) == ""
    assert "Combinations" in unseen([coins.randbytes(40) for _ in secret])
    assert "mean length" in unseen([coins.randbytes(10 if run else 9000) for run in range(600)])
    assert "fewer than 1 in" in unseen([json.dumps({coins.randbytes(8).hex(): 1}) for _ in secret])


def test_short_noise_does_not_load_scikit_learn():
    program = (
        "import random, sys; from pytest_leakage import measure_leakage; coins = random.Random(0); "
        "measure_leakage(lambda s: f'id={coins.randbytes(8).hex()} t={coins.random()} n={coins.getrandbits(20)}', "
        "[0, 1], bound=0.1, runs=900, seed=0); print('sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "False\n"
