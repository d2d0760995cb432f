"""The limits on everything in a sample: on what is observed, and on each thing that is watched."""

from collections.abc import Mapping

from pytest_leakage.harness.analysis.bets import NumberBets
from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.analysis.limits import Limits
from pytest_leakage.harness.analysis.observations import Observations
from pytest_leakage.harness.analysis.sample import Sample, Series, dealt, in_rounds
from pytest_leakage.harness.analysis.watch import Watch
from pytest_leakage.reports.results.leakage import Watched

MOST_WATCHED_ROWS = 100_000


class AllLimits:
    """A live check feeds this as it goes. That changes nothing: `finish` alone would come to the same."""

    def __init__(self, secrets: int, observations: Observations, criteria: Criteria) -> None:
        self.observed = Limits(secrets, observations, criteria)
        self.bets = NumberBets(secrets, criteria.paired_risk(timed=observations.timed))
        self.watches: dict[str, Watch] = {}
        self.apart: list[Watch] = []
        """Watches that had runs of their own."""

    @property
    def failed(self) -> bool:
        """Whether some lower limit is already too high, or a paired bet is won."""
        criteria = self.observed.criteria
        lowers = [
            self.observed.total_lower,
            *(watch.limits.total_lower for watch in (*self.watches.values(), *self.apart)),
        ]
        return criteria.bits is not None and (max(lowers) > criteria.fails_above or bool(self.bets.proven))

    def follow(self, observed: Series, watched: Mapping[str, Series]) -> None:
        """Take the runs so far."""
        self.observed.follow(observed)
        self.bets.follow(observed)
        for name, series in watched.items():
            self._watch(name, series).follow(series)

    def finish(self, sample: Sample) -> tuple[Watched, ...]:
        """Take all the runs of the sample, and give the findings of each watch."""
        self.observed.finish(self._in_order(sample.observed, sample))
        self.bets.finish(sample.observed)
        most = max(MOST_WATCHED_ROWS, 100 * self.observed.secrets)
        found = {name: Watched(name, runs) for name, runs in sample.watched_runs.items()}
        for name, series in sample.watched.items():
            found[name] = self._watch(name, series).finish(self._in_order(series, sample).rows(slice(most)))
        for apart in sample.watched_apart:
            found[apart.name] = max(apart, found.get(apart.name, apart), key=_gravity)
        return tuple(found.values())

    def limits_of(self, findings: Watched) -> Limits | None:
        """Those of the watch that made these findings, unless its runs are not at hand."""
        watches = (*self.watches.values(), *self.apart)
        return next((w.limits for w in watches if w.name == findings.name and w.limits.total_lower > 0), None)

    def _watch(self, name: str, series: Series) -> Watch:
        if name not in self.watches:
            self.watches[name] = Watch(name, self.observed.secrets, series.observations, self.observed.criteria)
        return self.watches[name]

    def _in_order(self, series: Series, sample: Sample) -> Series:
        """Each batch needs runs of every secret, and a file may have them one secret after the other."""
        if in_rounds(series.secret, self.observed.secrets):
            return series
        return series.rows(dealt(series.secret, sample.origin.seed))


def _gravity(watch: Watched) -> tuple[float, float, bool]:
    return watch.lower, watch.high_estimate, watch.varies
