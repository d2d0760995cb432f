"""The leakage check beside its peers and the machine's limits, each pair measured in turn in this one run."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from measuring import median_seconds, timed
from tables import table

from pytest_leakage import Command, Persistent, channel_capacity, measure_leakage
from pytest_leakage.protocols import Dining

GAP = 1e-7
PEER_SECONDS = 10
SPAWNS = 6000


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


PEERS = {"Blahut–Arimoto": lambda: numpy_blahut_arimoto, "qif": qif_solver, "dit": dit_solver}


def time_peer(name, matrix):
    prior, seconds = timed(PEERS[name](), matrix)
    return f"{seconds:.2g}" + (", less exact" if gap_at(matrix, prior) > 2 * GAP else "")


def within_time(peer, matrix):
    """The peer's process is given three seconds more, for its imports."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            return pool.apply_async(time_peer, (peer, matrix)).get(PEER_SECONDS + 3)
        except multiprocessing.TimeoutError:
            return f"over {PEER_SECONDS}"


@table("solver", "ours", *PEERS)
def capacity(_):
    weights = np.random.default_rng(20270102).random((1000, 1000))
    matrix = weights / weights.sum(axis=1, keepdims=True)
    assert gap_at(matrix, channel_capacity(matrix, tolerance=GAP).prior) <= GAP
    ours = median_seconds({"ours": lambda: channel_capacity(matrix, tolerance=GAP)}, 5)["ours"]
    yield "seconds", f"{ours:.2g}", *(within_time(peer, matrix) for peer in PEERS)


def build_dining(name, *flags):
    """The path of the example C program, built in the working folder."""
    source = Path(__file__).parents[1] / "examples" / "dining" / "dining.c"
    subprocess.run(["cc", "-O2", *flags, "-o", name, source], check=True)
    return str(Path(name).absolute())


def bare_spawns(program, count):
    """Start and reap, with the output thrown away: the least that a run can cost."""
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    env = dict(os.environb)
    for _ in range(count):
        os.waitpid(os.posix_spawn(program, [program, "--payer", "0"], env, file_actions=quiet), 0)


@table("way of running", "runs a second")
def run_rate(_):
    program = build_dining("fair")
    command = Command([program, "--payer", "{secret}"])

    def loop():
        for number in range(SPAWNS):
            subprocess.run([program, "--payer", str(number % 3)], capture_output=True)

    def bare():
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(bare_spawns, [program] * 2, [SPAWNS // 2] * 2))

    def check(target, runs, **options):
        return lambda: measure_leakage(target, range(3), runs=runs, **options), runs

    dining = Dining()
    works = {
        "a `subprocess.run` loop": (loop, SPAWNS),
        "bare `posix_spawn`, two threads": (bare, SPAWNS),
        "`Command`": check(command, SPAWNS),
        "`Command`, two workers": check(command, SPAWNS, workers=2),
        "`Persistent`": check(Persistent(dining.argv), 10**6),
        "`Persistent`, in lock step": check(Persistent(dining.argv, pipeline=False), 30_000),
        "a callable": check(dining, 300_000),
    }
    for name, seconds in median_seconds({name: work for name, (work, _) in works.items()}, 3).items():
        yield name, round(works[name][1] / seconds)


@table("pytest run", "seconds")
def start_to_exit(_):
    Path("test_nothing.py").write_text("def test_nothing():\n    pass\n")
    # As in an installed package, the modules are compiled once and not by each run.
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}

    def pytest(*args):
        return lambda: subprocess.run([sys.executable, "-m", "pytest", *args], env=env, capture_output=True, check=True)

    command = f"--leakage-cmd={build_dining('fair')} --payer {{secret}}"
    works = {
        "an empty test, without the plugin": pytest("-p", "no:leakage", "test_nothing.py"),
        "the same, with it": pytest("test_nothing.py"),
        "the C program passes": pytest("--leakage-bound=0.1", command, "--leakage-secrets=0,1,2"),
    }
    for name, seconds in median_seconds(works, 9).items():
        yield name, f"{seconds:.2f}"
