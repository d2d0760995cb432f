"""Regrow the matching from what several runs agree on.

A run can lock one cluster onto the wrong cluster, whose members then confirm each other. Runs from
different seeds seldom make the same mistake, so their average is both more accurate and less cocksure.
"""

import numpy as np
import scipy.sparse as sp

from pytest_leakage.attacks.matching.belief.progress import Progress, part
from pytest_leakage.attacks.matching.belief.spreading.sweeps import Spreader
from pytest_leakage.attacks.matching.belief.starts.seeds import Seeds

SURE = 0.9
AGREED = 0.51
"""Above a half, so that one of two runs is not enough."""
SEED_SHARE = 0.5
RUNS_AVERAGED = 6
ENOUGH_AGREEMENT = 0.97
CHANCE_RECOVERY, REAL_RECOVERY = 0.7, 0.88
"""Sure pairs that are withheld from a run come back if they are real. Between unrelated graphs few do."""


def regrow(
    spreader: Spreader,
    beliefs: sp.csr_array,
    rounds: int,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[sp.csr_array, float]:
    """The averaged beliefs, and how far they can be trusted as a whole, from 0 to 1."""
    runs, trust = [beliefs], 1.0
    for done in range(rounds):
        pairs = beliefs.tocoo()
        agreed = pairs.data > AGREED
        sown = agreed & (rng.random(pairs.nnz) < SEED_SHARE)
        run = spreader.spread(Seeds(pairs.row[sown], pairs.col[sown], pairs.data[sown]), part(progress, done, rounds))
        again = run[pairs.row, pairs.col] if pairs.nnz else np.zeros(0)
        withheld = (pairs.data > SURE) & ~sown
        # Later rounds start from pairs that were chosen for coming back, so they prove less.
        if done == 0 and withheld.any():
            trust = float(np.interp(np.mean(again[withheld] > SURE), (CHANCE_RECOVERY, REAL_RECOVERY), (0, 1)))
        runs = [*runs, run][-RUNS_AVERAGED:]
        beliefs = sum(runs) / len(runs)
        if np.count_nonzero(again[agreed] > AGREED) >= ENOUGH_AGREEMENT * np.count_nonzero(agreed):
            break
    return beliefs, trust
