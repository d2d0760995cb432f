"""How often watching changes the verdict of an honest check, and how much time it adds."""

import argparse
import logging
import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, contextmanager
from pathlib import Path

import channels
import speed

from pytest_leakage import Command, Mask, Persistent, measure_leakage
from pytest_leakage.harness.observers.view import IGNORABLE
from pytest_leakage.protocols import Dining

log = logging.getLogger("benchmark")


def noisy(seed, effect):
    coins = random.Random(seed)
    return lambda secret: effect(coins) or "ok"


def burn(coins):
    """Takes up to half a millisecond, whatever the secret."""
    end = time.perf_counter() + coins.random() / 2000
    while time.perf_counter() < end:
        pass


def honest(fair):
    """For each program: a function from a seed to the arguments of its check, and its share of the trials."""

    def check(make, secrets=2, **options):
        return lambda seed: {"target": make(seed), "secrets": range(secrets), "bound": 0.1, "seed": seed, **options}

    return {
        "a callable with one output": (check(lambda seed: lambda secret: "ok"), 1),
        "a fair coin": (check(lambda seed: channels.as_target(channels.flip(0.5), seed)), 1),
        "a coin that leaks 0.03 bit": (check(lambda seed: channels.as_target(channels.flip(0.4), seed)), 1),
        "random time": (check(lambda seed: noisy(seed, burn)), 0.5),
        "random time, 8 secrets": (check(lambda seed: noisy(seed, burn), 8), 0.1),
        "a log of one of 4 lines": (check(lambda seed: noisy(seed, lambda c: log.debug("%d", c.randrange(4)))), 1),
        "a log with a nonce": (check(lambda seed: noisy(seed, lambda c: log.debug("%x", c.getrandbits(64)))), 0.2),
        "a masked nonce": (check(lambda seed: lambda s: os.urandom(8).hex(), observe=Mask(r"\w+")), 0.2),
        "the fair C binary": (check(lambda seed: Command([fair, "--payer", "{secret}"]), 3), 0.1),
    }


@contextmanager
def load(processes):
    hogs = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(processes)]
    try:
        yield
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()


def stands_in_the_way(watch):
    return watch.lower or watch.high_estimate or watch.too_short


def verdicts(fair, trials):
    print("\n| honest program | checks | verdicts that a watch changed |\n| --- | --- | --- |")
    for name, (arguments, share) in honest(fair).items():
        results = [measure_leakage(**arguments(seed)) for seed in range(int(trials * share))]
        # A guard's alarm comes as often without watching, and is counted in calibration.py.
        changed = sum(not result.passed and any(map(stands_in_the_way, result.watches)) for result in results)
        print(f"| {name} | {len(results):,} | {changed} |", flush=True)


def cost(fair):
    dining, command = Dining(), Command([fair, "--payer", "{secret}"])

    def reference(ignore):
        for make, _ in channels.REFERENCE.values():
            matrix = make()
            measure_leakage(channels.as_target(matrix, 0), range(len(matrix)), bound=0.1, seed=0, ignore=ignore)

    works = {
        "the channels of `run_counts.py`": reference,
        "the fair C binary, to a pass": lambda ignore: measure_leakage(command, range(3), bound=0.1, ignore=ignore),
        "3,000 runs of it": lambda ignore: measure_leakage(command, range(3), runs=3000, ignore=ignore),
        "a million persistent runs": lambda ignore: measure_leakage(
            Persistent(dining.argv), range(3), runs=10**6, ignore=ignore
        ),
        "300,000 runs of a callable": lambda ignore: measure_leakage(dining, range(3), runs=300_000, ignore=ignore),
    }
    print("\n| check | seconds, all ignored | all watched | added |\n| --- | --- | --- | --- |")
    for name, work in works.items():
        bare, watched = speed.in_turn([lambda work=work: work(IGNORABLE), lambda work=work: work(())], 9)
        print(f"| {name} | {bare:.3g} | {watched:.3g} | {watched / bare - 1:.0%} |", flush=True)


def main():
    parts = ["verdicts", "cost"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--load", type=int, default=0, help="busy processes to run beside the honest checks")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        fair, _ = speed.build(Path(scratch))
        if "verdicts" in options.parts:
            with load(options.load):
                verdicts(fair, options.trials)
        if "cost" in options.parts:
            cost(fair)


if __name__ == "__main__":
    main()
