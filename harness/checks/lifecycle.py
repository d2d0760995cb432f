"""What every check does around its own work: take a seed, show progress, report, assert."""

import functools
import inspect
import random
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, ParamSpec, TypeVar

import msgspec

from pytest_leakage.errors import CheckFailed, LeakageError
from pytest_leakage.harness import scope
from pytest_leakage.harness.options import suggestion
from pytest_leakage.reports.results.base import CheckResult, Verdict
from pytest_leakage.reports.text import describe

P = ParamSpec("P")
R = TypeVar("R", bound=CheckResult)

PROGRESS_DELAY_SECONDS = 1.5
NO_BOUND = "no bound to hold the check to. Pass bound=, or set --leakage-bound or the leakage_bound ini key."
ASSERTING = """Run `{measure}`, and fail the test unless the verdict is a pass. Its help has an example.

{arguments}Returns:
    The result, which is a pass.

Raises:
    CheckFailed: The verdict is a fail, or is inconclusive.
    LeakageError: An argument or the set-up is wrong.
"""


def check(kind: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Time a check, give its result a name and the user's claim, and report it, or the error that ended it."""

    def decorate(measure: Callable[P, R]) -> Callable[P, R]:
        @functools.wraps(measure)
        def reported(*args: P.args, **kwargs: P.kwargs) -> R:
            started = time.perf_counter()
            try:
                _require_fit(measure, args, kwargs)
                claim = scope.chosen("claim", kwargs.get("claim")) or ""
                result = msgspec.structs.replace(measure(*args, **kwargs), claim=claim)
            except BaseException as error:
                failure = CheckResult(kind=kind, verdict=Verdict.ERROR, reason=_explain(error), bound=None)
                _publish(failure, started)
                raise
            return _publish(result, started)

        return reported

    return decorate


def _require_fit(measure: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    """Python's own TypeError would come with a traceback that shows every argument, and so every secret."""
    signature = _signature(measure)
    try:
        signature.bind(*args, **kwargs)
    except TypeError as error:
        for name in kwargs.keys() - signature.parameters.keys():
            problem = f"there is no argument {name!r}.{suggestion(name, signature.parameters)}"
            raise LeakageError(problem) from None
        raise LeakageError(f"{measure.__name__}: {error}.") from None


_signature = functools.cache(inspect.signature)


def _explain(error: BaseException) -> str:
    if isinstance(error, LeakageError):
        return str(error)
    if isinstance(error, KeyboardInterrupt):
        return "interrupted before a verdict"
    # Only the type: the text of an exception from the user's code may quote a secret.
    return f"stopped by {type(error).__name__}; see the test's output"


def _publish(result: R, started: float) -> R:
    here = scope.current()
    here.checks += 1
    name = here.test_id or f"{result.kind} check"
    seed = "" if result.seed is None else f" --leakage-seed={result.seed}"
    result = msgspec.structs.replace(
        result,
        id=f"{name} #{here.checks}" if here.test_id and here.checks > 1 else name,
        seconds=round(time.perf_counter() - started, 3),
        rerun=(line := here.rerun()) and line + seed,
    )
    here.publish(result)
    return result


def asserting(measure: Callable[P, R], name: str) -> Callable[P, R]:
    """The twin of a measuring function that fails the test unless the verdict is a pass. It has the same arguments."""

    @functools.wraps(measure)
    def asserted(*args: P.args, **kwargs: P.kwargs) -> R:
        __tracebackhide__ = True
        return require_pass(measure(*args, **kwargs))

    arguments = re.search(r"^Args:.*?(?=^\S)", inspect.getdoc(measure) or "", re.DOTALL | re.MULTILINE)
    asserted.__name__ = asserted.__qualname__ = name
    asserted.__doc__ = ASSERTING.format(measure=measure.__name__, arguments=arguments[0] if arguments else "")
    return asserted


def require_pass(result: R) -> R:
    """Fail the running test unless the verdict is a pass."""
    __tracebackhide__ = True
    if result.bound is None and result.kind == "leakage":
        raise LeakageError(NO_BOUND)
    if not result.passed:
        raise CheckFailed(describe(result))
    return result


@contextmanager
def unreported() -> Iterator[None]:
    """Keep the checks that one check runs on its way out of the summary and the reports."""
    with scope.entered(replace(scope.current(), publish=lambda result: None)):
        yield


def choose_seed(seed: int | None) -> int:
    """The argument, else the configured seed, else a fresh one."""
    seed = scope.chosen("seed", seed)
    return random.SystemRandom().getrandbits(32) if seed is None else seed


@contextmanager
def progress(label: str) -> Iterator[Callable[..., None]]:
    """Yield `show(fraction_done, note="")`. The bar appears only on a terminal, and only on long checks."""
    stream = scope.current().progress
    if stream is None:
        yield lambda fraction, note="": None
        return
    from tqdm import tqdm

    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
    with tqdm(
        desc=label,
        total=1.0,
        file=stream,
        leave=False,
        delay=PROGRESS_DELAY_SECONDS,
        miniters=0,
        bar_format=layout,
    ) as bar:

        def show(fraction: float, note: str = "") -> None:
            bar.set_postfix_str(note, refresh=False)
            bar.update(min(fraction, 1.0) - bar.n)

        yield show
