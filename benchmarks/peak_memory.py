"""Measuring the peak memory of one step of a benchmark."""

import multiprocessing
import resource
import sys
from concurrent.futures import ProcessPoolExecutor


def peak_megabytes():
    """The most memory that this process has held so far."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def in_fresh_process(function, *args):
    """What the function returns in a process of its own, so that no other step adds to its peak."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()
