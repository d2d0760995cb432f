"""Time and peak memory of leakage checks on large inputs, and the gain from a cluster."""

from pathlib import Path

import numpy as np
from measuring import in_fresh_process, peak_megabytes, timed
from tables import table

from pytest_leakage import Command, Persistent, analyze_traces, measure_leakage

BLOCK = 100_000


def write_rows(path, rows, secrets, outputs):
    """One run in five has an output that follows its secret. With no `outputs`, each is a time that never repeats."""
    rng = np.random.default_rng(0)
    with path.open("w") as file:
        file.write("secret,output\n")
        for _ in range(rows // BLOCK):
            secret = rng.integers(secrets, size=BLOCK)
            if outputs:
                output = np.where(rng.random(BLOCK) < 0.2, secret % outputs, rng.integers(outputs, size=BLOCK))
            else:
                output = rng.normal(secret).round(12)
            file.writelines(map("{},{}\n".format, secret.tolist(), output.tolist()))


def measured(function, *args):
    result, seconds = timed(function, *args)
    assert result.verdict == "fail", result.reason
    return f"{seconds:.1f}", round(peak_megabytes())


def analyse(path):
    return analyze_traces(path, bound=0.1)


def live(secrets, runs):
    return measure_leakage(Persistent(["cat"]), range(secrets), bound=0.1, runs=runs, save_traces="saved")


@table("source", "runs", "secrets", "outputs", "seconds", "MB")
def large_inputs(_):
    path = Path("rows.csv")
    for rows, secrets, outputs in (10**7, 1000, 100_000), (10**6, 2, None):
        write_rows(path, rows, secrets, outputs)
        yield "CSV", rows, secrets, outputs or rows, *in_fresh_process(measured, analyse, path)
    yield "`cat`", 10**7, 1000, 1000, *in_fresh_process(measured, live, 1000, 10**7)


def cluster_rate(workers):
    from distributed import LocalCluster

    sleeper = Command(["sh", "-c", "sleep 0.1; echo $0", "{secret}"])
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=workers, **options, silence_logs=60) as local:
        result = measure_leakage(sleeper, [0, 1], bound=0.1, runs=120 * workers, executor=local.scheduler_address)
    return result.runs / result.seconds


def cluster(_):
    gain = cluster_rate(8) / cluster_rate(1)
    return f"Eight Dask workers run a program that sleeps for 100 ms {gain:.1f} times as fast as one."
