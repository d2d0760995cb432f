"""A Dask cluster that loses its last worker."""

import time

import pytest

from pytest_leakage import LeakageError, measure_leakage
from pytest_leakage.harness import cluster

distributed = pytest.importorskip("distributed")


@pytest.fixture
def one_worker(monkeypatch):
    monkeypatch.setattr(cluster, "POLL_SECONDS", 0.05)
    options = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 60}
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **options) as local,
        distributed.Client(local, set_as_default=False) as client,
    ):
        yield local, client


def test_a_job_may_take_longer_than_that_while_its_worker_lives(one_worker):
    with cluster.connected(one_worker[1], 0.1) as (pool, width):
        assert list(cluster.in_order(pool, width, time.sleep, [0.4])) == [None]


def test_a_check_waits_no_longer_than_its_own_max_seconds(one_worker, monkeypatch):
    local, client = one_worker
    in_order = cluster.in_order

    def after_the_last_worker_has_gone(*args):
        local.scale(0)
        local.sync(local._correct_state)
        return in_order(*args)

    monkeypatch.setattr(cluster, "in_order", after_the_last_worker_has_gone)
    with pytest.raises(LeakageError, match=r"last Dask worker has gone, and none came within 0\.2 s"):
        measure_leakage(abs, [0, 1], bound=0.1, max_seconds=0.2, executor=client)
