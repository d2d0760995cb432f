"""Two auditors of a fixed budget, written from their papers, for dp.py to compare with.

DP-Sniper (Bichsel and others, 2021) trains a logistic regression for each pair, and takes as its event the outputs that
score highest and make up 1% of the other input's runs. The tuned threshold, after DP-Opt (Niu and others, 2022), takes
the share that promises the best limit instead. Both then count the best pair's event in fresh runs. The budget is split
as in DP-Sniper's defaults, except that both directions of a pair share their training and checking runs, which favours
the baselines.
"""

import warnings

import numpy as np
from scipy.special import betaincinv
from sklearn.linear_model import LogisticRegression

SEARCH_SHARE, FINAL_SHARE = 10.7, 200
SNIPER_MASS = 0.01
TUNED_MASSES = np.concatenate([np.geomspace(1e-4, 0.1, 28), np.linspace(0.15, 0.9, 16)])
METHODS = ("DP-Sniper", "tuned threshold")


def log_ratio_limit(hits, other_hits, runs, alpha):
    """The lower limit on the log ratio of two chances, from a Clopper-Pearson limit on each."""
    low = np.where(hits > 0, betaincinv(np.maximum(hits, 1e-9), runs - hits + 1, alpha / 2), 0)
    high = np.where(
        other_hits < runs, betaincinv(other_hits + 1, np.maximum(runs - other_hits, 1e-9), 1 - alpha / 2), 1
    )
    return np.log(np.maximum(low, 1e-300) / high)


def train(first, second):
    """A function that scores outputs. Like DP-Sniper, it flags the values that stand for "no" and "stopped"."""
    rows = np.concatenate([first, second]).reshape(2 * len(first), -1)
    marks = [mark for mark in (-2000, -1000, -1) if rows.shape[1] > 1 and (rows == mark).any()]

    def features(outputs):
        outputs = outputs.reshape(len(outputs), -1)
        return np.hstack([np.where(np.isin(outputs, marks), 0.0, outputs), *(outputs == mark for mark in marks)])

    table = features(rows)
    spread = table.std(axis=0) + 1e-12
    with warnings.catch_warnings(action="ignore"):
        model = LogisticRegression(solver="newton-cholesky")
        model.fit((table - table.mean(axis=0)) / spread, np.arange(len(rows)) < len(first))
    weights = model.coef_[0] / spread
    return lambda outputs: np.round(features(outputs) @ weights, 9)


def hits_of(scores, cuts, tie_shares):
    """How many scores are above each cut, with a share of those that tie with it."""
    scores = np.sort(scores)
    below, up_to = np.searchsorted(scores, cuts), np.searchsorted(scores, cuts, side="right")
    return len(scores) - up_to + tie_shares * (up_to - below)


def thresholds(scores, masses):
    """The cuts, and shares of ties, that take these masses from the top of the scores."""
    cuts = np.sort(scores)[::-1][(masses * len(scores)).astype(int)]
    above = hits_of(scores, cuts, 0)
    return cuts, (masses * len(scores) - above) / (hits_of(scores, cuts, 1) - above)


def lower_limits(mechanism, budget, alpha, coins):
    """The lower limit on ε that each method proves with `budget` runs."""
    unit = budget / (6 * len(mechanism.pairs) * SEARCH_SHARE + 2 * FINAL_SHARE)
    search = max(1, int(unit * SEARCH_SHARE))
    final = int(budget - 6 * len(mechanism.pairs) * search) // 2
    if final < 1:
        return dict.fromkeys(METHODS, 0.0)
    found = {method: [] for method in METHODS}
    for pair in mechanism.pairs:
        score = train(*(mechanism(data, search) for data in pair))
        checks = [score(mechanism(data, search)) for data in pair]
        for sign, side in ((1, 0), (-1, 1)):
            placing = sign * score(mechanism(pair[1 - side], search))
            for method, masses in zip(METHODS, (np.array([SNIPER_MASS]), TUNED_MASSES), strict=True):
                cuts, ties = thresholds(placing, masses)
                hits, other = (hits_of(sign * checks[which], cuts, ties) for which in (side, 1 - side))
                if method == "DP-Sniper":
                    merit = np.log(np.maximum(hits, 1e-9) / np.maximum(other, SNIPER_MASS * search))
                else:
                    merit = log_ratio_limit(hits, other, search, alpha)
                best = merit.argmax()
                found[method].append((merit[best], score, sign, cuts[best], ties[best], pair[side], pair[1 - side]))
    limits = {}
    for method, attacks in found.items():
        _, score, sign, cut, tie, *inputs = max(attacks, key=lambda attack: attack[0])
        scores = [sign * score(mechanism(data, final)) for data in inputs]
        hits = [np.sum(side > cut) + coins.binomial(np.sum(side == cut), min(1, tie)) for side in scores]
        limits[method] = float(log_ratio_limit(*hits, final, alpha))
    return limits


def budgets_to_refute(make, claim, alpha, trials, seed, most=2**23):
    """For each method, the smallest budget, in steps of √2, at which most trials refute the claim, or infinity."""
    coins, needed, budget = np.random.default_rng(seed), {}, 16.0
    while len(needed) < len(METHODS) and round(budget) <= most:
        wins = {method: 0 for method in METHODS if method not in needed}
        for trial in range(trials):
            limits = lower_limits(make(seed=int(coins.integers(2**62))), round(budget), alpha, coins)
            wins = {method: count + (limits[method] > claim) for method, count in wins.items()}
            if all(max(count, trial + 1 - count) > trials / 2 for count in wins.values()):
                break
        needed |= {method: round(budget) for method, count in wins.items() if count > trials / 2}
        budget *= 2**0.5
    return {method: needed.get(method, np.inf) for method in METHODS}
