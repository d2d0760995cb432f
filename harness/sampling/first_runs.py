"""Runs that show whether a target does its work only at its first sight of a secret. They count toward no limit."""

import time
from contextlib import closing
from typing import Any

import numpy as np

from pytest_leakage.harness.analysis.health import Health
from pytest_leakage.harness.guards.lockout import LaterReplies, wording
from pytest_leakage.harness.guards.memory import FirstAndLaterTimes
from pytest_leakage.harness.observers.clock import clock_among, reading_of
from pytest_leakage.harness.sampling.schedule import Schedule
from pytest_leakage.harness.sampling.trial import Trial
from pytest_leakage.harness.targets.base import Mode

MOST_SECRETS = 16
OPENING_RUNS, LATER_RUNS = 16, 6
"""Of the secret that warms the target up, and of each other one."""
DRAWN_RUNS = 256
LAST_ROUNDS, LAST_SECONDS = 512, 10


def one_request_each(trial: Trial) -> dict[int, Any]:
    """By the number of the secret, for the first few. They share their public input, which may well be cached."""
    count = len(trial.secrets.values)
    schedule = Schedule(trial.target, trial.secrets, trial.public, [trial.seed, 2], alike=True)
    plan = schedule.draw(count * (max(DRAWN_RUNS // count, 1) if schedule.has_public else 1))
    drawn = zip(plan.secret.tolist(), plan.requests, strict=True)
    requests = dict(one for at, one in enumerate(drawn) if not plan.public or plan.public[at] == plan.public[0])
    return {secret: requests[secret] for secret in sorted(requests)[:MOST_SECRETS]}


def time_first_runs(trial: Trial, mode: Mode, requests: dict[int, Any]) -> list[FirstAndLaterTimes]:
    """Run each request several times in a row, in a session of their own."""
    lengths = [OPENING_RUNS, *[LATER_RUNS] * (len(requests) - 1)]
    in_a_row = [request for request, length in zip(requests.values(), lengths, strict=True) for _ in range(length)]
    health, clock, readings = Health(trial.view, len(requests), None), clock_among(trial.view.observers), []
    runs = []
    with closing(trial.target.open(mode)) as session:
        for run in session.run(in_a_row):
            runs.append(run)
            health.note(run)  # A program that only times out is given up here too.
            readings += [reading_of(trial.view.split(run)[0][clock[0]])] if clock else []
        session.finish()
    times, ends = np.array(readings or session.nanoseconds, np.float64), np.cumsum(lengths).tolist()
    return [
        FirstAndLaterTimes(secret, times[start], times[start + 1 : end], wording(runs[start]))
        for secret, start, end in zip(requests, [0, *ends], ends, strict=False)
    ]


def call_again(trial: Trial, mode: Mode, replies: LaterReplies) -> None:
    """A function's timed runs do not keep what it returns. So it gets one more round, or more if that has changed."""
    schedule = Schedule(trial.target, trial.secrets, trial.public, [trial.seed, 3])
    deadline = time.monotonic() + LAST_SECONDS
    with closing(trial.target.open(mode)) as session:
        for _ in range(LAST_ROUNDS):
            plan = schedule.draw(len(trial.secrets.values))
            replies.add(plan.secret.tolist(), session.run(plan.requests))
            if not replies.changed or time.monotonic() > deadline:
                return
