"""What to do about a check whose limits are too wide for a verdict."""

from pytest_leakage.harness.analysis import forecasts
from pytest_leakage.harness.analysis.limits import Limits
from pytest_leakage.harness.analysis.observations import PUBLIC
from pytest_leakage.harness.analysis.reach import Reach
from pytest_leakage.harness.explain.fields import FieldStudy
from pytest_leakage.harness.stats.capacity import BIT
from pytest_leakage.reports.results.leakage import Stop
from pytest_leakage.reports.text.numbers import bits

BUDGETS = {
    Stop.MAX_RUNS: "; raise --leakage-max-runs",
    Stop.MAX_SECONDS: "; raise --leakage-max-seconds",
    Stop.MEMORY: ", but the distinct outputs filled the memory allowed; observe less of each run",
}


def advise(limits: Limits, estimate: float, stop: Stop, study: FieldStudy) -> tuple[str, int | None]:
    """The reason to give, and about how many more runs would settle the check, if any would."""
    bound = limits.criteria.bits
    if stop is Stop.NEVER_REPEATS or forecasts.never_repeats(limits, 1000 * limits.counts.runs):
        if estimate <= limits.criteria.nats:
            return _never_repeats(study, forecasts.smallest_leak_found(limits)), None
    elif not bound and not estimate:
        return "No number of runs can show that a leak is exactly 0. Set a small bound, such as 0.01.", None
    ahead = forecasts.forecast(limits, estimate)
    if ahead.runs is None and ahead.fails and limits.criteria.repeats > 1:
        return (
            f"One run leaks about {bits(ahead.nats / BIT, 'nearest')} bits, too much to show "
            f"{limits.criteria.repeats:,} runs to be within the bound, and they are not shown to be above it."
        ), None
    if ahead.runs is None:
        leak = bits(ahead.nats * limits.criteria.repeats / BIT, "nearest")
        return (
            f"The estimate of {leak} bits is too close to the bound of {bound:g} for any practical number of runs to "
            "settle it. Move the bound, or reduce the leak."
        ), None
    side = ("a fail" if ahead.fails else "a pass") + ("" if ahead.firm else ", though it is too early to be sure")
    reason = (
        f"Too few runs to tell: about {ahead.runs:,} more would settle it, likely as {side}{BUDGETS.get(stop, '')}."
    )
    return reason, ahead.runs


def _never_repeats(study: FieldStudy, reach: Reach) -> str:
    names = [leak.name for leak in study.leaks() if leak.never_repeats]
    what = f"{', '.join(names[:6])}{' and more' if len(names) > 6 else ''}" if names else "the output as a whole"
    if reach.signs:
        fix = "There are weak signs of a leak, which may be chance. Take more runs with runs= before you mask anything."
    elif PUBLIC in names:
        fix = "Give public= a few values only."
    else:
        fix = 'If those values are harmless, pass observe=Mask(). Or say what is seen, as with "length" or Number(0.5).'
    return (
        "No leak above the bound was found, but no number of runs can rule one out while values never repeat in "
        f"{what}. These runs would likely have shown {bits(reach.in_one_place / BIT, 'up')} bits in one byte or field, "
        f"or {bits(reach.spread / BIT, 'up')} spread over all, but not a leak that only shows in a combination. {fix}"
    )
