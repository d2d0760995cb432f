"""Both confidence limits of a differential-privacy audit. docs/methods/differential-privacy.md has the proofs."""

from pytest_leakage.harness.stats.dp.auditor import Auditor
from pytest_leakage.harness.stats.dp.outputs import Outputs
from pytest_leakage.harness.stats.dp.witness import Witness

__all__ = ["Auditor", "Outputs", "Witness"]
