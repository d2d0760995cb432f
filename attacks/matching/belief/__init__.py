"""The default attack: belief propagation from the best start that can be found. `attack.py` is the map.

The constants were tuned on arenas, grqc, facebook, enron, acm–dblp, the power grid, a random tree and random graphs, at
other seeds than the benchmark's. condmat2005, the actor graphs, yeast and foursquare–twitter were not used to tune
accuracy. Confidence is not held out, as condmat2005 and actor-costar were used to set it. `benchmarks/matcher.py`
measures both.
"""

from pytest_leakage.attacks.matching.belief.attack import match

__all__ = ["match"]
