"""Ways to change a graph before it is published."""

from pytest_leakage.attacks.defences.anonymizing import anonymize
from pytest_leakage.attacks.defences.methods import METHODS
from pytest_leakage.attacks.defences.release import Release

__all__ = ["METHODS", "Release", "anonymize"]
