"""A proof by interval arithmetic of the lemma behind the general upper limit, in the notation of docs/method.md.

Every figure is an Arb ball that holds the exact value, and a comparison is true only if it is true of the whole
ball. A range of L and p is cut into boxes until each is proven. Floats only say where to cut, and are exact as balls.
"""

from flint import arb

HEAVIEST = 0.63213
"""Just above 1 − 1/e, the most that the best prior gives to one secret."""
FAR = 4096.0
"""From this L on, a closed form takes over."""
NARROWEST = 2.0**-14
"""A box this narrow that is still not proven counts as a failure."""


class Surplus:
    """ψ(L, p) for one line. It falls as p grows, so a box need only be checked at its largest p."""

    def __init__(self, line):
        self.theta, self.beta, self.g = map(arb, line)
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
        """For L near 1. There ψ and its slope are 0, so ψ/t² is half the second derivative between 1 and L."""
        ratios = low.union(high).union(arb(1))
        return (self.curvature(ratios, prior) - self.g / ratios) / 2

    def _by_chord(self, low, high, prior):
        """For L away from 1. ψ sags below its chord by no more than its second derivative allows."""
        ratios = low.union(high)
        sag = (self.curvature(ratios, prior) - self.g / high).max(arb(0)) * (high - low) ** 2 / 8
        least = self.at(low, prior).min(self.at(high, prior)) - sag
        return least.lower() / (ratios - 1) / (ratios - 1)

    def holds_far_out(self):
        """For L ≥ FAR and p ≤ 1/L, ψ/L is at least this sum, which grows with L."""
        theta, g, log = self.theta, self.g, arb(FAR).log()
        least = (theta - g) * log + theta * self.beta.log() - (self.a - g) - (theta * log) ** 2 / (2 * FAR)
        return g <= self.a <= theta and least > 0


def holds_for_many_secrets(line):
    """Whether ψ(L, p) ≥ 0 is proven for all L ≥ 0 and 0 < p ≤ min(1 − 1/e, 1/L)."""
    surplus = Surplus(line)

    def proven(ratios):
        low, high = map(arb, ratios)
        prior = arb(HEAVIEST) if low < 1 else (1 / low).min(arb(HEAVIEST)).upper()
        return surplus.least_over_t_squared(low, high, prior) >= 0

    return surplus.holds_far_out() and _everywhere(proven, (0.0, FAR))


def holds_for_two_secrets(line):
    """Whether p·ψ(L₁, p) + (1 − p)·ψ(L₂, 1 − p) ≥ 0 is proven for 1/e ≤ p ≤ 1 − 1/e and all 0 ≤ L₂ ≤ 1.

    As p·t₁ = −(1 − p)·t₂, the sum has the sign of (1 − p)·ψ₁/t₁² + p·ψ₂/t₂².
    """
    surplus = Surplus(line)

    def proven(priors, ratios):
        (light, heavy), (low, high) = map(arb, priors), map(arb, ratios)
        first_low, first_high = 1 + (1 - high) * (1 / heavy - 1), 1 + (1 - low) * (1 / light - 1)
        first = surplus.least_over_t_squared(first_low.lower(), first_high.upper(), heavy)
        second = surplus.least_over_t_squared(low, high, (1 - light).upper())
        return all((1 - prior) * first + prior * second >= 0 for prior in (light, heavy))

    return _everywhere(proven, (1 - HEAVIEST, HEAVIEST), (0.0, 1.0))


def _everywhere(proven, *box):
    """Halve the widest side of each box that is not proven as it stands."""
    boxes = [box]
    while boxes:
        box = boxes.pop()
        if proven(*box):
            continue
        side = max(range(len(box)), key=lambda side: box[side][1] - box[side][0])
        low, high = box[side]
        if high - low < NARROWEST:
            return False
        middle = (low + high) / 2
        boxes += [(*box[:side], half, *box[side + 1 :]) for half in ((low, middle), (middle, high))]
    return True
