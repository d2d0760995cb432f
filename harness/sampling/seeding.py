"""Running the seed guard, in fresh interpreters."""

import os
import pickle
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from pytest_leakage.harness.analysis.recorder import Recorder
from pytest_leakage.harness.guards.base import Answer, Prober, does_not_apply
from pytest_leakage.harness.guards.seed import NO_ANSWER, SEED, NoAnswer, compare_outputs, compare_states
from pytest_leakage.harness.sampling.probes import POOL_RUNS, Probes
from pytest_leakage.harness.sampling.sources import run_alone
from pytest_leakage.harness.targets.base import Target
from pytest_leakage.harness.targets.function.generators import generator_states, modules_that_hold, states_on_import
from pytest_leakage.harness.targets.function.target import Function
from pytest_leakage.harness.targets.process.children import Children
from pytest_leakage.harness.targets.run import RETURNED, TRAFFIC
from pytest_leakage.harness.targets.wrapped import Wrapped
from pytest_leakage.reports.results.leakage import Guard

T = TypeVar("T")

START_SECONDS = 120
"""A fresh interpreter has so long, and ten times what its runs take here."""
PROGRAM = """
import os, pickle, sys
with open(sys.argv[1], "rb") as file:
    sys.path[:] = pickle.load(file)
    answers = [call() for call in pickle.load(file)]
with open(sys.argv[2], "wb") as file:
    pickle.dump(answers[-1], file)
os._exit(0)
"""
"""It waits for no thread that an import has started."""


def has_processes(executor: Any) -> bool:
    """Whether an executor may make its runs in other processes."""
    return not isinstance(executor, ThreadPoolExecutor | None)


def guard_seeds(probes: Probes, recorder: Recorder, executor: Any) -> Guard:
    """Run the seed guard. `recorder` holds the runs that count, which `executor` made unless it is None."""
    if {RETURNED, TRAFFIC}.isdisjoint(probes.target.traits.channels):
        return does_not_apply(SEED, "the program does not run in this process")
    try:
        found = _by_states(probes)
        if found.alarm or not has_processes(executor) or recorder.untimed().is_deterministic(recorder.secrets):
            return found
        return _by_outputs(probes, recorder, executor)
    except NoAnswer:
        return NO_ANSWER


def _by_states(probes: Probes) -> Guard:
    requests = probes.draw(POOL_RUNS)
    modules = sorted(probes.target.code_signs(requests).modules | _holders(probes.target))
    before = generator_states(modules)
    run_alone(probes.target, probes.mode.alone(), requests)
    drawn = [name for name, state in generator_states(modules).items() if state != before.get(name)]
    # To import a script would be to run it again.
    files = {name: getattr(sys.modules.get(name), "__file__", "") for name in modules if name != "__main__"}
    return compare_states(drawn, partial(_call_afresh, partial(states_on_import, files)))


def _holders(target: Target) -> set[str]:
    if isinstance(target, Wrapped):
        return _holders(target.inner)
    return modules_that_hold(target.function) if isinstance(target, Function) else set()


def _by_outputs(probes: Probes, recorder: Recorder, executor: Any) -> Guard:
    # A process pool's initializer may be what seeds its workers.
    initializer = getattr(executor, "_initializer", None)
    first = [partial(initializer, *getattr(executor, "_initargs", ()))] if initializer else []

    def answers(requests: Sequence[Any]) -> list[Answer]:
        call = partial(run_alone, probes.target, probes.mode.alone(), requests)
        job = _call_afresh(call, first, 10 * len(requests) * probes.run_seconds)
        return [Answer(recorder.view.split(run)[0], ()) for run in job.runs]

    runs = recorder.untimed()
    return compare_outputs(Prober(probes.draw, answers, POOL_RUNS), runs.secret, runs.output)


def _call_afresh(call: Callable[[], T], first: Sequence[Callable[[], object]] = (), seconds: float = 0) -> T:
    """What a call gives in a new interpreter, after those that come `first`."""
    import cloudpickle

    try:
        calls = cloudpickle.dumps([*first, call])
    except Exception as error:  # An object may refuse to be pickled with any exception.
        raise NoAnswer from error
    with TemporaryDirectory() as folder, closing(Children()) as children, Path(os.devnull).open("r+b") as nothing:
        question, answer = Path(folder, "question"), Path(folder, "answer")
        question.write_bytes(pickle.dumps(sys.path) + calls)
        argv = [os.fsencode(word) for word in (sys.executable, "-c", PROGRAM, question, answer)]
        child = children.start(sys.executable, argv, os.environb, None, [nothing.fileno()] * 3)
        if children.wait(child, START_SECONDS + seconds) != 0 or not answer.exists():
            raise NoAnswer
        given: T = pickle.loads(answer.read_bytes())
    return given
