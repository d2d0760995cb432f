"""For each metric, its estimate from runs and both of its confidence limits, in nats."""

import math
from abc import ABC, abstractmethod

import numpy as np

from pytest_leakage.harness.stats.betting import Bettors
from pytest_leakage.harness.stats.capacity import Floats, certify
from pytest_leakage.harness.stats.counts import Counts
from pytest_leakage.harness.stats.decoder import Decoder
from pytest_leakage.harness.stats.strays import Strays, straying_upper
from pytest_leakage.harness.stats.upper import capacity_upper, min_entropy_upper

FEW_SECRETS = 4
CLEARLY_UNEVEN = 0.5


class Estimator(ABC):
    """Follows one check. `risk` is the chance allowed to the upper limit of ever being wrong."""

    ONE_OUTPUT_SHARE: float
    """The part of the upper limit's risk that goes to the one-output limit. The general limit has the rest."""
    bettors: Bettors

    def __init__(self, secrets: int, risk: float) -> None:
        self.secrets = secrets
        self.risk = risk
        self.ceiling = math.log(secrets)

    @abstractmethod
    def observed(self, counts: Counts, tolerance: float) -> float:
        """The leakage of the observed frequencies, or at most `tolerance` more."""

    def upper(self, observed: float, rounds: float, strays: Strays | None = None) -> float:
        """The upper limit when each secret has at least `rounds` runs, and `observed` is their leakage.

        Without the `strays` of those runs, the general limit stands alone, with the same share of the risk.
        """
        risk = self.ONE_OUTPUT_SHARE * self.risk
        limit = min(self._general_upper(observed, rounds, self.risk - risk), self.ceiling)
        if strays is None:
            return limit
        return min(limit, self._most_leakage(straying_upper(strays.unclean, rounds, risk), strays.per_input))

    @abstractmethod
    def _general_upper(self, observed: float, rounds: float, risk: float) -> float: ...

    @abstractmethod
    def _most_leakage(self, straying: float, per_input: bool) -> float:
        """The most that a channel leaks if a round is clean with probability e^(−straying)."""

    @abstractmethod
    def bet(self, decoder: Decoder, batch: Counts) -> None:
        """Raise the lower limit on runs that the decoder has not seen."""

    @property
    @abstractmethod
    def lower(self) -> float: ...

    @abstractmethod
    def evidence(self, leakage: float) -> float:
        """How far the bets have got toward ruling out this leakage: 1 when they have."""

    @abstractmethod
    def estimate(self, counts: Counts) -> float | None:
        """The observed leakage less its bias, or None if too many runs are one of a kind to tell."""

    @abstractmethod
    def held_out(self, decoder: Decoder) -> float:
        """The leakage that a decoder can be expected to show on fresh runs."""


def _best_prior(decoder: Decoder) -> Floats:
    """The best prior for the observed frequencies, as far as the secrets really differ."""
    trust = decoder.unevenness
    if not trust or not decoder.uniform.all():
        return decoder.uniform
    best = certify(decoder.counts.channel(), 0.05 * abs(decoder.promise) + 1e-6).prior
    return trust * best + (1 - trust) * decoder.uniform


def uneven_score(decoder: Decoder) -> tuple[float, float] | None:
    """The score at the best prior and its error, if a few of many secrets clearly leak. At equal odds they drown."""
    if decoder.counts.secrets <= FEW_SECRETS or decoder.unevenness < CLEARLY_UNEVEN:
        return None
    score, error = decoder.score(_best_prior(decoder))
    return (score, error) if score > 2 * error else None


class CapacityEstimator(Estimator):
    """Shannon capacity."""

    # Against a small claimed capacity the best bet uses a decoder that is blurred toward the prior until
    # it carries just that much. Blur ε then goes with stake ε / (1 − ε). The last four suit large leaks.
    BLUR = np.array([0.8, 0.65, 0.5, 0.38, 0.28, 0.2, 0.13, 0.08, 0.04, 0.02, 0.01, 0.004, 0.1, 0.02, 0.003, 0.0003])
    STAKES = np.where(np.arange(16) < 12, BLUR / (1 - BLUR), -0.6 / np.log(BLUR))
    CAPITAL = np.array([0.5, 1, 4, 10, 10, 5, 2, 1, 0.5, 0.3, 0.2, 0.2, 0.5, 0.2, 0.1, 0.1])
    MOST_AT_RISK = 0.95
    ONE_OUTPUT_SHARE = 0.3

    def __init__(self, secrets: int, risk: float, lower_risk: float) -> None:
        super().__init__(secrets, risk)
        self.bettors = Bettors(self.CAPITAL, lower_risk, 0, math.log(secrets))

    def observed(self, counts: Counts, tolerance: float) -> float:
        return certify(counts.channel(), tolerance).high

    def _general_upper(self, observed: float, rounds: float, risk: float) -> float:
        return capacity_upper(observed, rounds, risk)

    def _most_leakage(self, straying: float, per_input: bool) -> float:
        return straying * math.log(2) if per_input else math.log1p(straying / math.e)

    @property
    def lower(self) -> float:
        return self.bettors.limit

    def evidence(self, leakage: float) -> float:
        return self.bettors.evidence(leakage)

    def bet(self, decoder: Decoder, batch: Counts) -> None:
        score, error = decoder.score(decoder.uniform)
        if score <= error / 2 and not uneven_score(decoder):
            return  # Nothing learned yet, and a blind bet only loses.
        # The proof needs a run of every secret that the prior gives weight to.
        prior = _best_prior(decoder) * (batch.per_secret > 0)
        if not prior.any():
            return
        prior /= prior.sum()
        weights = batch.runs * prior / np.maximum(batch.per_secret, 1)
        safe = self.MOST_AT_RISK / (weights.max() * -np.log(self.BLUR))
        stakes = np.minimum(self.STAKES / (prior @ weights), safe)
        ratios, weight = decoder.ratios(prior, batch), weights[batch.secret]
        gains = [
            batch.count @ np.log1p(stake * weight * np.log(blur + (1 - blur) * ratios))
            for blur, stake in zip(self.BLUR, stakes, strict=True)
        ]
        self.bettors.settle(stakes, np.array(gains), batch.runs)

    def held_out(self, decoder: Decoder) -> float:
        return decoder.score(_best_prior(decoder))[0]

    def estimate(self, counts: Counts) -> float | None:
        if counts.sparse:
            return None
        found = certify(counts.channel(), 1e-7)
        joint = found.prior[counts.secret] * counts.frequency
        posterior = joint / np.maximum(counts.by_output(joint)[counts.output], 1e-300)
        # Miller and Madow's correction, for the mutual information at this prior.
        bias = (found.prior / counts.per_secret) @ counts.by_secret((1 - counts.frequency) * (1 - posterior)) / 2
        return found.low - float(bias)


class GuessEstimator(Estimator):
    """ln V, where V is what the best guesses earn, as a multiple of what a blind guess does. The bets are on V."""

    ONE_OUTPUT_SHARE = 0.1

    @property
    def lower(self) -> float:
        return math.log(self.bettors.limit)

    def evidence(self, leakage: float) -> float:
        return self.bettors.evidence(math.exp(min(leakage, self.ceiling)))

    def estimate(self, counts: Counts) -> float | None:
        if counts.outputs_seen(1) > counts.runs / 4:
            return None
        # A guess scored on its own runs is too good, and on fresh runs too poor, by about as much.
        return math.log((math.exp(self.observed(counts, 0)) + math.exp(self.held_out(Decoder(counts)))) / 2)


class MinEntropyEstimator(GuessEstimator):
    """ln V, where V is the best guess's chance of being right, summed over the secrets."""

    STAKES = 2.0 ** np.arange(-8, 5)

    def __init__(self, secrets: int, risk: float, lower_risk: float) -> None:
        super().__init__(secrets, risk)
        self.bettors = Bettors(np.ones(len(self.STAKES)), lower_risk, 1, secrets)

    def observed(self, counts: Counts, tolerance: float) -> float:
        return max(0.0, math.log(counts.most_by_output(counts.frequency).sum()))

    def _general_upper(self, observed: float, rounds: float, risk: float) -> float:
        return min_entropy_upper(observed, rounds, self.secrets, risk)

    def _most_leakage(self, straying: float, per_input: bool) -> float:
        return math.log1p(straying)

    def bet(self, decoder: Decoder, batch: Counts) -> None:
        weights = batch.runs / np.maximum(batch.per_secret, 1)
        scores = weights[batch.secret] * decoder.hits(batch)
        stakes = self.STAKES / self.secrets
        gains = [batch.count @ np.log1p(stake * scores) for stake in stakes]
        self.bettors.settle(stakes, np.array(gains), batch.runs)

    def held_out(self, decoder: Decoder) -> float:
        return math.log(max(decoder.held_out_hits() * np.count_nonzero(decoder.uniform), 1))
