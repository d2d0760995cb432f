import os
import random
import re
import signal
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
from programs import eventually, server, sh

from pytest_leakage import LeakageError, measure_leakage
from pytest_leakage.harness.cluster import ordered_map


def test_results_come_in_the_order_handed_out():
    with ThreadPoolExecutor(4) as pool:
        assert list(ordered_map(pool, lambda job: time.sleep(0.03 * (job % 3 == 0)) or job, range(20))) == [*range(20)]


def test_fast_outputs_are_not_favoured_and_the_order_is_that_of_one_machine(tmp_path):
    def slow_when_leaking(secret):
        time.sleep(0.002 * secret)
        return secret

    options = {"bound": 0.1, "runs": 150, "seed": 0}
    measure_leakage(slow_when_leaking, range(3), save_traces=tmp_path / "here", **options)
    with ThreadPoolExecutor(8) as pool:
        measure_leakage(slow_when_leaking, range(3), save_traces=tmp_path / "there", executor=pool, **options)
    here, there = (re.findall(r"^\[(.*),null,", (tmp_path / name).read_text(), re.M) for name in ("here", "there"))
    assert here == there
    assert len(here) == 50


def test_programs_run_in_a_process_pool(tmp_path):
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        assert measure_leakage(sh("echo $1"), [0, 1], bound=0.1, executor=pool).verdict == "fail"
        seeded = server(tmp_path, "print(coins.getrandbits(1))", "coins.seed(1)")
        assert "fixed seed" in measure_leakage(seeded, [0, 1], bound=0.1, executor=pool).reason
        with pytest.raises(LeakageError, match="module level"):
            measure_leakage(lambda secret: 0, [0, 1], bound=0.1, executor=pool)
        with pytest.raises(LeakageError, match="same coins"):
            measure_leakage(random.Random().randrange, [2, 3], bound=0.1, executor=pool)
        with pytest.raises(LeakageError, match="workers died"):
            measure_leakage(os._exit, [0, 1], bound=0.1, executor=pool)


def test_a_killed_dask_worker_loses_no_run_and_adds_no_observation(tmp_path):
    distributed = pytest.importorskip("distributed")
    log = tmp_path / "workers"
    log.touch()

    def kill_a_busy_worker():
        eventually(lambda: len(log.read_text().split()) > 60)
        os.kill(int(log.read_text().split()[-1]), signal.SIGKILL)

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options, silence_logs=60) as cluster:
        killer = threading.Thread(target=kill_a_busy_worker)
        killer.start()
        target = sh(f"echo $PPID >> {log}; sleep 0.005; echo ok")
        result = measure_leakage(target, range(3), bound=0.2, runs=300, executor=cluster.scheduler_address)
        killer.join()
    assert (result.verdict, result.runs, result.distinct_outputs) == ("pass", 300, 1)
    assert len(log.read_text().split()) > 300


@pytest.mark.parametrize(
    ("options", "message"), [({"executor": 4}, "executor must be"), ({"observe": "time"}, "one run at a time")]
)
def test_bad_use_is_an_error(options, message):
    with ThreadPoolExecutor(1) as pool, pytest.raises(LeakageError, match=message):
        measure_leakage(abs, [0, 1], bound=0.1, **{"executor": pool} | options)


def with_numpys_global_generator(bit):
    return bit ^ int(np.random.random() < 0.25)


def with_the_random_module(bit):
    return bit ^ int(random.random() < 0.25)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_workers_that_toss_the_same_coins_bar_a_pass():
    np.random.random()  # The generator is made before the workers are.
    with ProcessPoolExecutor(2, get_context("fork")) as pool:
        copies, honest = (
            next(
                guard for guard in measure_leakage(one, [0, 1], bound=0.6, executor=pool).guards if guard.name == "fork"
            )
            for one in (with_numpys_global_generator, with_the_random_module)
        )
    assert (copies.alarm, honest.alarm) == (True, False)
