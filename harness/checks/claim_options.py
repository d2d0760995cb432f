"""From the options that describe a check of a program or of its runs, typed or in a spec file, to the calls."""

import inspect
from collections.abc import Callable, Collection, Mapping
from contextlib import nullcontext
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness import scope
from pytest_leakage.harness.checks.lifecycle import require_pass
from pytest_leakage.harness.checks.target_options import TARGET_OPTIONS, Spelled, target_opener
from pytest_leakage.harness.sampling.pairs import Pairs

LEAKAGE, DP, CONSTANT_TIME = "leakage", "dp", "constant_time"
ASKED_BY = {
    LEAKAGE: {"bound", "design", "strict"},
    DP: {"epsilon", "delta", "tolerance"},
    CONSTANT_TIME: {"constant_time", "within", "trace"},
}
"""For each kind of claim, the options that ask for it. Every claim that is asked for is checked."""
LIVE = {LEAKAGE: "leakage.measure_leakage", DP: "dp.measure_dp", CONSTANT_TIME: "constant_time.measure_constant_time"}
RECORDED = LIVE | {LEAKAGE: "traces.analyze_traces", DP: "dp.analyze_dp"}


def claims_check(
    options: Mapping[str, Any], asking: Collection[str], folder: Path, spelled: Spelled
) -> Callable[[], object]:
    """The call that the options stand for. It fails unless every claim passes.

    Args:
        options: by the names of their arguments.
        asking: the names of the options that say which claims to check.
        folder: what relative paths start from.
        spelled: gives an argument's name as the user writes it.
    """
    arguments = {name: value for name, value in options.items() if name not in TARGET_OPTIONS}
    claims = [claim for claim, names in ASKED_BY.items() if not names.isdisjoint(asking)]
    if "library" in options:  # Here a bound is one on the traces.
        claims = [claim for claim in claims if claim == DP] + [CONSTANT_TIME] * (claims != [DP])
        if "bound" in asking:
            arguments["bound"] = scope.chosen("bound", arguments.get("bound"))
    arguments.pop("constant_time", None)
    recorded = arguments.pop("traces", None)
    own = {name: value for name, value in options.items() if name in TARGET_OPTIONS}
    opener = partial(nullcontext, recorded) if recorded else target_opener(own, folder, spelled)
    calls = _calls(claims or [LEAKAGE], RECORDED if recorded else LIVE, arguments, spelled)

    def check() -> object:
        __tracebackhide__ = True
        with opener() as target:
            for claim, call, given in calls:
                result = require_pass(call(target, **_with_default_observer(claim, given, own)))
        return result

    return check


def _calls(
    claims: list[str], functions: dict[str, str], arguments: dict[str, Any], spelled: Spelled
) -> list[tuple[str, Callable[..., Any], dict[str, Any]]]:
    """Each claim's function with those of the arguments that it takes. One that none takes is an error."""
    calls, unused = [], set(arguments)
    for claim in claims:
        module, name = functions[claim].split(".")
        function = getattr(import_module(f"{__package__}.{module}"), name)
        parameters = inspect.signature(function).parameters
        given = {name: value for name, value in arguments.items() if name in parameters}
        if claim == CONSTANT_TIME and LEAKAGE in claims:
            given.pop("bound", None)
        unused -= given.keys()
        if "neighbours" in parameters:
            given["neighbours"] = Pairs.successive(arguments["secrets"])
            unused.discard("secrets")
        if claim == CONSTANT_TIME and "secrets" in given:
            given["secrets"] = _size_or_list(given["secrets"])
        calls.append((claim, function, given))
    for name in sorted(unused):
        what = " or ".join(claims).replace(DP, "differential privacy").replace("_", " ")
        raise LeakageError(f"{spelled(name)} does nothing in this check of {what}. Remove it.")
    return calls


def _size_or_list(secrets: Any) -> Any:
    """A lone number is a size in bytes."""
    lone = isinstance(secrets, list) and len(secrets) == 1 and str(secrets[0]).isdecimal()
    return int(secrets[0]) if lone else secrets


def _with_default_observer(claim: str, given: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """Nearly every server sends the date, so a request's default is the mask that learns."""
    if claim == CONSTANT_TIME:
        from pytest_leakage.harness.checks.constant_time import configured_clock

        traced_only = "library" in own and "within" not in given and given.get("trace") is not False
        return given if traced_only else {"observe": configured_clock()} | given
    if "url" in own and scope.chosen("observe", given.get("observe")) is None:
        return given | {"observe": "mask"}
    return given
