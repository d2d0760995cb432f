"""Whether more runs would settle a check, and what they would show. These are forecasts: no verdict rests on them.

Observed frequencies look leakier than the channel is, so a forecast starts from `likely_channel`. It rehearses the rest
of the check on that channel, with the real limits and bettors, and reports the median of five rehearsals, or one for a
large channel. If the channel's leak is within about two standard errors of the bound, it is too early to be sure. With
`repeats`, a fail is rehearsed on simulated groups as well as on single runs, up to about 200 secrets.
"""

import copy
import math
from typing import NamedTuple

import numpy as np

from pytest_leakage.harness.analysis import reach
from pytest_leakage.harness.analysis.likely_channel import LikelyChannel
from pytest_leakage.harness.analysis.limits import Limits
from pytest_leakage.harness.analysis.reach import Reach
from pytest_leakage.harness.stats.counts import Counts
from pytest_leakage.harness.stats.decoder import Decoder
from pytest_leakage.harness.stats.estimators import Estimator

SMALLEST_SOUGHT = 0.002
"""Nats. A smaller leak in outputs that never repeat is not searched for."""
STILL_LEARNING = 10
"""A decoder that has found something gets so many times the runs to find the rest."""
FARTHEST = 1e4
"""A forecast of more than so many times the runs taken, and a million runs, means that the leak is at the bound."""
STEP = 1.2
REHEARSALS = 5
REHEARSED_CELLS = 20_000
IDENTIFYING_ERROR = 0.01


class Forecast(NamedTuple):
    runs: int | None
    """About how many more would bring a limit past the bound; None if no practical number would."""
    fails: bool
    """Whether that would be the lower limit."""
    nats: float
    """The leak that the forecast takes to be true."""
    firm: bool
    """Whether the runs so far are enough to go by. If not, the side may well be wrong, and then the number too."""


def never_repeats(limits: Limits, runs: int) -> bool:
    """Whether, after so many runs, outputs that are one of a kind would still keep the upper limit too high."""
    return _singles_after(limits.counts, runs) * math.log(limits.secrets) > max(limits.criteria.nats, 0.01)


def _singles_after(counts: Counts, runs: int) -> float:
    """Their share falls at a rate that the outputs seen twice reveal (Good and Turing)."""
    once, twice = counts.outputs_seen(1), counts.outputs_seen(2)
    if once < 16:
        return 0.0
    return once / counts.runs * math.exp(-2 * (twice + 0.1) / once * max(runs / counts.runs - 1, 0))


def nothing_to_find(limits: Limits) -> bool:
    """Whether decoders have had runs enough to show a leak above the bound, and show none."""
    runs, sought = limits.counts.runs, max(limits.criteria.nats, SMALLEST_SOUGHT)
    patience = max(1000, 50 * limits.secrets, 100 / sought)
    if runs < patience:
        return False
    patience = max(patience, reach.runs_to_notice(limits, sought))
    if runs < patience:
        return False
    decoder = limits.decoder()
    score, error = decoder.score(decoder.uniform)
    if limits.estimator.held_out(decoder) + 3 * error >= sought:
        return False
    return runs >= STILL_LEARNING * patience or not (score > 2 * error or reach.of(limits).signs)


def smallest_leak_found(limits: Limits) -> Reach:
    """How small a leak the runs so far would have shown signs of, and what was not looked at."""
    return reach.of(limits)


def forecast(limits: Limits, estimate: float) -> Forecast:
    """How the check would end, found by rehearsing it on the channel that the runs so far make likeliest.

    `estimate` is in nats. It is taken only as far as the runs bear it out, as on few rounds it is mostly noise.
    """
    runs, bound = limits.counts.runs, limits.criteria.nats
    channel = _likely_channel(limits, estimate, math.inf)
    fails = channel.nats > bound
    if not fails and channel.counts is not limits.counts:
        channel = LikelyChannel(limits.counts, limits.estimator, channel.nats, channel.nats)
    rng = np.random.default_rng(0)
    rehearse = _growth_to_fail if fails else _growth_to_pass
    most = max(FARTHEST, 1e6 / runs)
    times = REHEARSALS if channel.matrix.size <= REHEARSED_CELLS else 1
    growth = float(np.median([rehearse(limits, channel, most, rng) for _ in range(times)]))
    more = max(runs * (growth - 1), runs / 20, limits.secrets)
    firm = runs * abs(channel.nats - bound) > channel.noise
    return Forecast(int(float(f"{more:.2g}")) if growth < most else None, fails, channel.nats, firm)


def runs_to_identify(limits: Limits, estimate: float) -> int | None:
    """About how many runs with one secret an observer needs to tell which it is; None unless a leak is proven.

    The observer knows that it is one of the two secrets that differ most, each as likely as the other, and must be
    right 99 times in 100. Outputs that never repeat are read through the learned decoder, so a better one may need
    fewer. `estimate` is the leak of one run, in nats.
    """
    if limits.lower <= 0:
        return None
    runs = _likely_channel(limits, estimate, estimate).runs_to_tell_apart(
        IDENTIFYING_ERROR, limits.decoder().unevenness
    )
    return None if runs is None else int(float(f"{runs:.2g}"))


def _likely_channel(limits: Limits, estimate: float, most: float) -> LikelyChannel:
    """It leaks no less than is proven, or than the decoder clearly shows."""
    decoder = limits.decoder()
    score, error = decoder.score(decoder.uniform)
    least = max(limits.lower, min(score, estimate) if score > 2 * error else 0.0)
    return LikelyChannel(decoder.counts, limits.estimator, least, max(most, least))


def _growth_to_pass(limits: Limits, channel: LikelyChannel, most: float, rng: np.random.Generator) -> float:
    """The factor by which the runs must grow. The upper limit falls smoothly, so a few looks find where it crosses."""
    estimator, bound = limits.estimator, limits.criteria.nats

    def too_high(growth: float) -> bool:
        rounds = max(limits.rounds, 1) * growth
        strays = limits.strays and limits.strays._replace(unclean=round(limits.strays.unclean * growth))
        if estimator.upper(channel.nats, rounds, strays) > bound:
            return True
        return estimator.upper(channel.observed(round(rounds), bound / 100 + 1e-8, rng), rounds, strays) > bound

    low, high = 1.0, 2.0
    while too_high(high):
        if high >= most:
            return math.inf
        low, high = high, min(4 * high, most)
    while high > 1.05 * low:
        middle = math.sqrt(low * high)
        low, high = (middle, high) if too_high(middle) else (low, middle)
    return high


def _growth_to_fail(limits: Limits, channel: LikelyChannel, most: float, rng: np.random.Generator) -> float:
    """With `repeats`, the bets on single runs and those on groups race to the bound on all the runs together."""
    bound, repeats = limits.criteria.nats * limits.criteria.repeats, limits.criteria.repeats
    start, learned = max(limits.rounds, 1), max(channel.counts.runs // limits.secrets, 1)
    rounds = math.inf
    if channel.nats > bound:
        rounds = _rounds_to_exceed(bound, limits.estimator, channel, channel.draw(learned, rng), start, most, rng)
    if limits.groups and (grouped := channel.in_groups(repeats, rng)):
        taken = max(start // repeats, 1)
        groups = _rounds_to_exceed(bound, limits.groups.estimator, grouped, grouped.draw(taken, rng), taken, most, rng)
        rounds = min(rounds, groups * repeats)
    return rounds / start


def _rounds_to_exceed(
    bound: float,
    estimator: Estimator,
    channel: LikelyChannel,
    counts: Counts,
    start: int,
    most: float,
    rng: np.random.Generator,
) -> float:
    """The bets go on from where they stand at `start`, with a decoder that has learned from `counts` so far."""
    estimator, rounds = copy.deepcopy(estimator), start
    while rounds < start * most:
        more, before = math.ceil(rounds * (STEP - 1)), estimator.evidence(bound)
        batch = channel.draw(more, rng)
        estimator.bet(Decoder(counts), batch)
        if (after := estimator.evidence(bound)) >= 1:
            return rounds + more * (1 - before) / max(after - before, 1e-9)
        counts, rounds = counts + batch, rounds + more
    return math.inf
