"""The leakage check beside its peers and the machine's limits, each pair measured in turn in this one run."""

import argparse
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from pytest_leakage import Command, Persistent, channel_capacity, measure_leakage
from pytest_leakage.protocols import Dining

GAP = 1e-7
PEER_SECONDS = 30
SPAWNS = 6000


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def in_turn(works, repeats):
    """The median time of each."""
    return [
        statistics.median(times)
        for times in zip(*([seconds(work) for work in works] for _ in range(repeats)), strict=True)
    ]


def gap_at(matrix, prior):
    divergences = (matrix * np.log2(np.maximum(matrix, 1e-300) / (prior @ matrix))).sum(axis=1)
    return divergences.max() - prior @ divergences


def numpy_blahut_arimoto(matrix):
    entropies = -(matrix * np.log(np.maximum(matrix, 1e-300))).sum(axis=1)
    prior = np.full(len(matrix), 1 / len(matrix))
    while True:
        divergences = -entropies - matrix @ np.log(prior @ matrix)
        if divergences.max() - prior @ divergences <= GAP * np.log(2):
            return prior
        prior = np.maximum(prior * np.exp(divergences), 1e-200)
        prior /= prior.sum()


def qif_solver():
    import qif

    return lambda matrix: np.ravel(qif.measure.shannon.add_capacity(matrix, GAP)[1])


def dit_solver():
    from dit.algorithms.channelcapacity import channel_capacity as solve

    return lambda matrix: solve(matrix, rtol=0, atol=1e-13)[1]


PEERS = {"numpy Blahut–Arimoto": lambda: numpy_blahut_arimoto, "qif": qif_solver, "dit": dit_solver}


def time_peer(name, matrix):
    solve = PEERS[name]()
    started = time.perf_counter()
    prior = solve(matrix)
    return time.perf_counter() - started, gap_at(matrix, prior)


def capacity():
    rng, steps = np.random.default_rng(20270102), np.arange(100)
    weights = {
        "random 1000 × 1000": rng.random((1000, 1000)),
        "random 100 × 10,000": rng.random((100, 10_000)),
        "geometric 100 × 100": 0.9 ** np.abs(steps[:, None] - steps),
    }
    print(f"\n| channel | ours | {' | '.join(PEERS)} | fastest peer / ours |\n" + "| --- " * 6 + "|")
    for name, rows in weights.items():
        matrix = rows / rows.sum(axis=1, keepdims=True)
        (ours,) = in_turn([lambda matrix=matrix: channel_capacity(matrix, tolerance=GAP)], 5)
        assert gap_at(matrix, channel_capacity(matrix, tolerance=GAP).prior) <= GAP
        cells, fastest = [], PEER_SECONDS
        for peer in PEERS:
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                try:
                    taken, gap = pool.apply_async(time_peer, (peer, matrix)).get(PEER_SECONDS + 3)
                except multiprocessing.TimeoutError:
                    cells.append(f"over {PEER_SECONDS} s")
                    continue
            cells.append(f"{taken:.3g} s" + (f" (stops at a gap of {gap:.0e})" if gap > 2 * GAP else ""))
            fastest = min(fastest, taken)
        print(f"| {name} | {ours:.2g} s | {' | '.join(cells)} | {fastest / ours:.0f}× |", flush=True)


def build(folder):
    source = Path(__file__).parents[1] / "examples" / "dining" / "dining.c"
    for name, flags in {"fair": [], "biased": ["-DHEADS=0.85"]}.items():
        subprocess.run(["cc", "-O2", *flags, "-o", folder / name, source], check=True)
    return str(folder / "fair"), str(folder / "biased")


def bare_spawns(program, count):
    """Start and reap, with the output thrown away: the least that a run can cost."""
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    env = dict(os.environb)
    for _ in range(count):
        os.waitpid(os.posix_spawn(program, [program, "--payer", "0"], env, file_actions=quiet), 0)


def runs(program):
    command = Command([program, "--payer", "{secret}"])

    def loop():
        for number in range(SPAWNS):
            subprocess.run([program, "--payer", str(number % 3)], capture_output=True)

    def bare():
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(bare_spawns, [program] * 2, [SPAWNS // 2] * 2))

    dining = Dining()
    works = {
        "a `subprocess.run` loop": (loop, SPAWNS),
        "bare `posix_spawn`, two at a time": (bare, SPAWNS),
        "`Command`, one worker": (lambda: measure_leakage(command, range(3), runs=SPAWNS), SPAWNS),
        "`Command`, two workers": (lambda: measure_leakage(command, range(3), runs=SPAWNS, workers=2), SPAWNS),
        "`Persistent`, the bundled dining program": (
            lambda: measure_leakage(Persistent(dining.argv), range(3), runs=10**6),
            10**6,
        ),
        "`Persistent`, in lock step": (
            lambda: measure_leakage(Persistent(dining.argv, pipeline=False), range(3), runs=50_000),
            50_000,
        ),
        "a callable": (lambda: measure_leakage(dining, range(3), runs=300_000), 300_000),
    }
    times = in_turn([work for work, _ in works.values()], 5)
    rates = [count / taken for (_, count), taken in zip(works.values(), times, strict=True)]
    print("\n| runs, analysis included | a second | times the loop |\n| --- | --- | --- |")
    for name, rate in zip(works, rates, strict=True):
        print(f"| {name} | {rate:,.0f} | {rate / rates[0]:.3g} |", flush=True)


def start_up(folder, fair, biased):
    (folder / "test_nothing.py").write_text("def test_nothing():\n    assert True\n")
    spec = (
        f'[[check]]\nname = "fair"\ncommand = ["{fair}", "--payer", "{{secret}}"]\nsecrets = [0, 1, 2]\nbound = 0.1\n'
    )
    (folder / "fair.leakage.toml").write_text(spec)

    def pytest(*args, status=0):
        def run():
            done = subprocess.run([sys.executable, "-m", "pytest", "-q", *args], cwd=folder, capture_output=True)
            assert done.returncode == status or b"INCONCLUSIVE" in done.stdout, done.stdout

        return run

    def gate(program):
        return "--leakage-bound=0.1", f"--leakage-cmd={program} --payer {{secret}}", "--leakage-secrets=0,1,2"

    works = {
        "an unrelated suite, without the plugin": pytest("-p", "no:leakage", "test_nothing.py"),
        "an unrelated suite": pytest("test_nothing.py"),
        "the fair C binary passes, from the command line": pytest(*gate(fair)),
        "the same from a spec file": pytest("fair.leakage.toml"),
        "the same with an HTML report": pytest(*gate(fair), "--leakage-report=audit.html"),
        "the biased C binary fails": pytest(*gate(biased), status=1),
    }
    times = in_turn(works.values(), 15)
    print("\n| pytest from start to exit | ms | more than without the plugin |\n| --- | --- | --- |")
    for name, taken in zip(works, times, strict=True):
        print(f"| {name} | {1000 * taken:.0f} | {1000 * (taken - times[0]):.0f} |", flush=True)


def main():
    parts = ["capacity", "runs", "start-up"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    chosen = parser.parse_args().parts
    if "capacity" in chosen:
        capacity()
    with tempfile.TemporaryDirectory() as scratch:
        fair, biased = build(Path(scratch))
        if "runs" in chosen:
            runs(fair)
        if "start-up" in chosen:
            start_up(Path(scratch), fair, biased)


if __name__ == "__main__":
    main()
