"""Time and peak memory of one step of a benchmark."""

import multiprocessing
import resource
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor


def timed(function, *args, **options):
    """What the function returns, and the seconds that it takes by the clock."""
    started = time.perf_counter()
    return function(*args, **options), time.perf_counter() - started


def median_seconds(works, repeats):
    """The median time of each function, by its name. They take turns, so that a slow spell falls on all alike."""
    rounds = [{name: timed(work)[1] for name, work in works.items()} for _ in range(repeats)]
    return {name: statistics.median(times[name] for times in rounds) for name in works}


def peak_megabytes():
    """The most memory that this process has held so far."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def in_fresh_process(function, *args):
    """What the function returns in a process of its own, so that no other step adds to its peak."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()
