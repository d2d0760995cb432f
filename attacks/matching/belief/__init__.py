"""The default attack: belief propagation from the best start that can be found. `attack.py` is the map."""

from pytest_leakage.attacks.matching.belief.attack import match

__all__ = ["match"]
