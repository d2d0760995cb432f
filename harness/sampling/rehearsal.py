"""The runs before a check from which `Mask()` and `ignore="echo"` learn. They count toward no limit.

For a mask, one input of each of up to 16 secrets is sent nine times, in three bursts that are more than a second apart.
"""

import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.analysis.health import Health
from pytest_leakage.harness.analysis.recorder import Recorder
from pytest_leakage.harness.guards.rehearsal import rehearsal_guard
from pytest_leakage.harness.observers.mask import Mask, maskable_texts, streams_of
from pytest_leakage.harness.observers.mask_learning import Rehearsed, learn_masks
from pytest_leakage.harness.observers.view import View
from pytest_leakage.harness.sampling.schedule import Plan, Schedule
from pytest_leakage.harness.sampling.secrets import Secrets
from pytest_leakage.harness.sampling.sources import run_plan
from pytest_leakage.harness.targets.base import Mode, Target
from pytest_leakage.harness.targets.echo import WithoutEcho
from pytest_leakage.harness.targets.folders import FileBaseline
from pytest_leakage.harness.targets.run import Run
from pytest_leakage.harness.targets.wrapped import assumptions_of
from pytest_leakage.reports.results.leakage import Guard

PHASES = 3
PHASE_ROUNDS = 3
PAUSE_SECONDS = 1.2
"""Servers renew their Date header about once a second, at a moment of their own."""
MOST_SECRETS = 16


@dataclass(frozen=True)
class Rehearsal:
    """The target and the view to use from now on, and the runs that they were learned from."""

    target: Target
    view: View
    plan: Plan | None = None
    runs: Sequence[Run] = ()
    notes: tuple[str, ...] = ()

    @property
    def assumptions(self) -> tuple[str, ...]:
        """What the result must say of the target's set-up and echo."""
        return assumptions_of(self.target)

    def guards(self, recorder: Recorder) -> list[Guard]:
        """Whether these runs showed something that those in the recorder never did. No guard if there were none."""
        if self.plan is None:
            return []
        failures = recorder.health.failures
        output = recorder.apart_from_time(recorder.numbered(self.runs, self.plan.public))
        recorder.health.failures = failures
        return [rehearsal_guard(self.plan.secret, output, recorder.untimed(), recorder.secrets, recorder.with_stderr)]


def rehearse(
    target: Target,
    view: View,
    secrets: Secrets,
    public: Any,
    seed: int,
    *,
    originals: bool = False,
    baseline: FileBaseline | None = None,
) -> Rehearsal:
    """Make the runs that the view or the target must learn from, if any. `originals` is as in `Mode`."""
    echo = target if isinstance(target, WithoutEcho) else None
    if not view.learns and not echo:
        return Rehearsal(target, view)
    schedule = Schedule(target, secrets, public, [seed, 1])
    one_round = schedule.draw(min(len(secrets.values), MOST_SECRETS))
    phases, rounds = (PHASES, PHASE_ROUNDS) if view.learns else (1, 1)
    requests = [request.inner for request in one_round.requests] if echo else one_round.requests
    observed = view.observed_channels() | {*target.traits.channels}
    mode = Mode(observed, view.watched_channels(), lock_step=True, originals=originals or view.has_functions)
    first = Plan(one_round.secret, one_round.public, requests)
    rehearsed = _runs(echo.inner if echo else target, mode, view, first, phases, rounds, baseline)
    notes: tuple[str, ...] = ()
    if echo:
        sent = one_round.requests
        target = echo = WithoutEcho(echo.inner, [(sent[one.request], one.run) for one in rehearsed], whole=echo.whole)
        rehearsed = [one._replace(run=echo.taken_out(sent[one.request], one.run)) for one in rehearsed]
    if view.learns:
        masks = learn_masks(rehearsed)
        _require_something_left(masks, rehearsed)
        view, notes = view.with_masks(masks), (_to_pin(masks, len(rehearsed)),)
    times = phases * rounds
    plan = Plan(np.tile(one_round.secret, times), one_round.public and one_round.public * times, [])
    return Rehearsal(target, view, plan, [one.run for one in rehearsed], notes)


def _runs(
    target: Target, mode: Mode, view: View, first: Plan, phases: int, rounds: int, baseline: FileBaseline | None
) -> list[Rehearsed]:
    requests = first.requests
    health = Health(view, len(requests), None)
    rehearsed: list[Rehearsed] = []
    with closing(target.open(mode)) as session:
        for phase in range(phases):
            time.sleep(PAUSE_SECONDS if phase else 0)
            runs = (run for _ in range(rounds) for run in run_plan(target, session, first, baseline))
            for number, run in enumerate(runs):
                health.note(run)  # A program that only times out is given up here too.
                rehearsed.append(Rehearsed(number % len(requests), phase, run))
        session.finish()
    return rehearsed


def _require_something_left(masks: list[Mask], rehearsed: list[Rehearsed]) -> None:
    """With all of the output only watched, the upper limit would be about nothing."""
    runs = [one.run for one in rehearsed]
    blanked = sum(mask.share_blanked(run)[0] for mask in masks for run in runs)
    texts = (text for run in runs for value in streams_of(run).values() for _, text in maskable_texts(value))
    if masks and blanked >= sum(len(text.strip()) for text in texts):
        raise LeakageError(
            "all of the output is new in every run, so Mask() would leave nothing to observe. Say what the observer "
            'sees, such as observe="length" or observe=Number(0.5).'
        )


def _to_pin(masks: list[Mask], runs: int) -> str:
    if not masks:
        return f"Mask() found nothing that is new in every run, in {runs} runs, and so masks nothing."
    calls = [call for mask in masks for call in mask.calls()]
    pinned = calls[0] if len(calls) == 1 else "[" + ", ".join(calls) + "]"
    return f"Mask() learned from {runs} runs. To pin it: observe={pinned}"
