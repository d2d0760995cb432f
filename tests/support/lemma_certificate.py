"""A proof by interval arithmetic of the lemma behind the general upper limit, as docs/methods/leakage.md writes it.

It cuts the range of τ into pieces, takes μ₊ and μ₋ for each piece from a search in floating point, and then checks
them on boxes that cover all x. It rests on these facts.

- ψ falls as p grows, because (1 − e^(−py))/p does for every real y. So a box is checked at its largest p only.
- At L = 1, ψ and its slope are 0. So near there ψ/t² = ψ″(1)/2 + ψ‴(ξ)·t/6 for some ξ between 1 and L, which also
  covers τ near 0.
- Elsewhere, over a range of L of width w, ψ is at least the lesser of its two end values less max(ψ″, 0)·w²/8. This
  reaches L = 0, since the term of ψ″ that is unbounded there, −g/L, is negative.
- For x ≥ 32 it is enough that ψ/t² ≥ max(μ, 0)/x, which is checked on boxes of L up to 4,096.
- For L ≥ 4,096, use p ≤ 1/L, 1 − e^(−z) ≥ z − z²/2, βL ≤ u ≤ L and g ≤ θβ. They give
  ψ/L ≥ (θ − g)·ln L + θ·ln β − (θβ − g) − (θ·ln L)²/(2L). This grows with L, and is at least max(μ, 0)·τ at 4,096.

Every figure is an Arb ball that holds the exact value, and a comparison is true only if it is true of the whole
ball. Ranges are cut until each part is proven. Floats only say where to cut and which multipliers to try.
"""

import numpy as np
from flint import arb
from scipy.optimize import minimize_scalar
from scipy.special import xlogy

HEAVIEST = 0.63213
"""Just above 1 − 1/e, the most that the best prior gives to one secret."""
FAR = 4096.0
"""From this L on, a closed form takes over."""
LARGE_X = 32.0
"""From this x on, boxes are ranges of L, since x has no end as τ nears 0."""
GRID = np.geomspace(0.05, LARGE_X, 1000)
NARROWEST = 2.0**-12
"""A box this narrow that is still not proven counts as a failure."""


class Surplus:
    """ψ(L, p) for one line. It falls as p grows, so a box need only be checked at its largest p."""

    def __init__(self, line):
        self.theta, self.beta, self.g = arb(line.theta), arb(line.beta), arb(line.g)
        self.a = self.theta * self.beta

    def at(self, ratio, prior):
        t = ratio - 1
        h = arb(1) if ratio.is_zero() else ratio * ratio.log() - t
        return ratio * (1 - (1 + self.beta * t) ** (-self.theta * prior)) / prior - self.a * t - self.g * h

    def curvature(self, ratios, prior):
        """The second derivative in L, without the −g/L that comes from h."""
        u, rate = 1 + self.beta * (ratios - 1), self.theta * prior
        return self.a * u ** (-rate - 2) * (2 * (1 - self.beta) + self.beta * (1 - rate) * ratios)

    def least_over_t_squared(self, low, high, prior):
        """A number that ψ/t² is at least for L from low to high, both exact. It may be −∞."""
        bounds = self._by_taylor(low, high, prior), self._by_chord(low, high, prior)
        return max((bound.lower() for bound in bounds if bound.is_finite()), default=arb.neg_inf())

    def _by_taylor(self, low, high, prior):
        """For L near 1, where ψ and its slope are 0. The third derivative is taken somewhere between 1 and L."""
        beta, rate, between = self.beta, self.theta * prior, low.union(high).union(arb(1))
        factor = self.a * beta * (rate + 1) * (3 * (beta - 1) + beta * (rate - 1) * between)
        third = factor * (1 + beta * (between - 1)) ** (-rate - 3) + self.g / between / between
        return (self.curvature(arb(1), prior) - self.g) / 2 + third * (low.union(high) - 1) / 6

    def _by_chord(self, low, high, prior):
        """For L away from 1. ψ sags below its chord by no more than its second derivative allows."""
        ratios = low.union(high)
        sag = (self.curvature(ratios, prior) - self.g / high).max(arb(0)) * (high - low) ** 2 / 8
        least = self.at(low, prior).min(self.at(high, prior)) - sag
        return least.lower() / (ratios - 1) / (ratios - 1)

    def least_far_out(self):
        """A number that ψ/L is at least for L ≥ FAR and p ≤ 1/L, if g ≤ θβ ≤ θ: this sum then grows with L."""
        theta, g, log = self.theta, self.g, arb(FAR).log()
        return (theta - g) * log + theta * self.beta.log() - (self.a - g) - (theta * log) ** 2 / (2 * FAR)


def holds(line):
    """Whether the lemma is proven for this line, for every distance τ from 0 to 1."""
    surplus = Surplus(line)

    def proven(near, far):
        alpha, rising = map(arb, propose_multipliers(line, (near + far) / 2))
        sides = (1, rising), (-1, alpha - rising)
        return alpha >= 0 and all(side_holds(surplus, near, far, sign, alpha, mu) for sign, mu in sides)

    return 0 < line.beta < 1 and surplus.g <= surplus.a and _everywhere(proven, 0.0, 1.0)


def side_holds(surplus, near, far, sign, alpha, mu):
    """Whether ψ/τ² ≥ μx − α is proven for τ from near to far, t = sign·τx and p ≤ min(1 − 1/e, 1/x, 1/L)."""
    near, far, steepest = arb(near), arb(far), mu.max(arb(0))

    def for_x(low, high):
        low, high = arb(low), arb(high)
        ends = (1 + sign * near * low).union(1 + sign * far * high)
        if ends < 0:
            return True
        least, most = (end.max(arb(0)) for end in (ends.lower(), ends.upper()))
        factor = surplus.least_over_t_squared(least.lower(), most.upper(), _heaviest(low, least))
        # ψ/τ² is at least factor·x², a parabola, which sags below its chord by at most this.
        sag = factor.max(arb(0)) * (high - low) ** 2 / 4
        return all(factor * x * x - sag >= mu * x - alpha for x in (low, high))

    def for_large_x(low, high):
        """For L from low to high. As α ≥ 0, it is enough that ψ/t² ≥ μ/x."""
        low, high = arb(low), arb(high)
        x = ((low - 1) / far).max(arb(LARGE_X))
        return surplus.least_over_t_squared(low, high, _heaviest(arb(LARGE_X), low)) >= steepest / x

    if sign < 0:
        return _everywhere(for_x, 0.0, LARGE_X) and _everywhere(for_large_x, 0.0, 1.0)
    far_out = surplus.least_far_out() >= steepest * far
    return far_out and _everywhere(for_x, 0.0, LARGE_X) and _everywhere(for_large_x, 1.0, FAR)


def propose_multipliers(line, distance):
    """The α and μ₊ that leave most room on a grid. A poor choice can only make the proof fail."""
    theta, beta, g, _ = line
    sides = []
    for t in distance * GRID, -np.minimum(distance * GRID, 1):
        x, ratio = abs(t) / distance, 1 + t
        prior = 1 / np.maximum(np.maximum(x, ratio), 1 / HEAVIEST)
        gain = -ratio * np.expm1(-theta * prior * np.log1p(beta * t)) / prior
        sides.append((x, (gain - theta * beta * t - g * (xlogy(ratio, ratio) - t)) / distance**2))

    def slopes(alpha):
        return [((psi + alpha) / x).min() for x, psi in sides]

    most = 1.5 * (theta * beta) ** 2
    alpha = most * minimize_scalar(lambda share: share * most - sum(slopes(share * most)), bounds=(0, 1)).x
    rising, falling = slopes(alpha)
    return alpha, (alpha + rising - falling) / 2


def _heaviest(x, ratio):
    return (1 / x.max(ratio).max(arb(1))).min(arb(HEAVIEST)).upper()


def _everywhere(proven, low, high):
    """Halve the range until each part is proven."""
    if proven(low, high):
        return True
    middle = (low + high) / 2
    return high - low > NARROWEST and _everywhere(proven, low, middle) and _everywhere(proven, middle, high)
