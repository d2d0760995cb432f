"""The runs of a leakage check."""

from pytest_leakage.harness.sampling.trial import Show, Trial
from pytest_leakage.reports.results.leakage import LeakageResult


def leakage_result(trial: Trial, show: Show) -> LeakageResult:
    """Take the runs, and judge them."""
    return trial.result(show)
