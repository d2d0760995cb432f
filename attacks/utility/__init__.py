"""What a defence costs: how much of the original graph a release keeps."""

from pytest_leakage.attacks.utility.comparison import Baseline, measure_utility

__all__ = ["Baseline", "measure_utility"]
