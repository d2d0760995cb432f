"""Time and peak memory of leakage checks at the usual size and ten times it, and the gain from a cluster."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from peak_memory import in_fresh_process, peak_megabytes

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


def analyse(path):
    return analyze_traces(path, bound=0.1)


def live(secrets, runs, path=None):
    return measure_leakage(Persistent(["cat"]), range(secrets), bound=0.1, runs=runs, save_traces=path)


def measured(function, *args):
    started = time.perf_counter()
    result = function(*args)
    peak = peak_megabytes()
    return (
        f"{time.perf_counter() - started:.1f} | {peak:.0f} | {result.verdict}, {result.lower:.3f} to {result.upper:.3f}"
    )


def row(name, function, *args):
    print(f"| {name} | {in_fresh_process(measured, function, *args)} |", flush=True)


def sizes(folder):
    print("\n| input | s | MB | result |\n| --- | --- | --- | --- |")
    for rows, secrets, outputs in [
        (10**6, 10, 100),
        (10**7, 10, 100),
        (10**6, 100, 10_000),
        (10**7, 1000, 100_000),
        (10**6, 2, None),
    ]:
        write_rows(folder / "rows.csv", rows, secrets, outputs)
        what = f"{outputs:,} outputs" if outputs else "floats that never repeat"
        row(f"CSV: {rows:,} rows, {secrets:,} secrets, {what}", analyse, folder / "rows.csv")
    for secrets, runs in [(100, 10**6), (1000, 10**7)]:
        row(f"live and saved: {runs:,} runs of `cat`, {secrets:,} secrets", live, secrets, runs, folder / "saved")
        row("the saved runs analysed again", analyse, folder / "saved")


def cluster():
    from distributed import LocalCluster

    sleeper = Command(["sh", "-c", "sleep 0.1; echo $0", "{secret}"])
    print("\n| Dask workers | runs of 100 ms a second | gain |\n| --- | --- | --- |")
    rates = []
    for workers in (1, 2, 4, 8):
        options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        with LocalCluster(n_workers=workers, **options, silence_logs=60) as local:
            result = measure_leakage(sleeper, [0, 1], bound=0.1, runs=120 * workers, executor=local.scheduler_address)
        rates.append(result.runs / result.seconds)
        print(f"| {workers} | {rates[-1]:.1f} | {rates[-1] / rates[0]:.2f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=["sizes", "cluster"], default=["sizes", "cluster"])
    chosen = parser.parse_args().parts
    if "sizes" in chosen:
        with tempfile.TemporaryDirectory() as scratch:
            sizes(Path(scratch))
    if "cluster" in chosen:
        cluster()


if __name__ == "__main__":
    main()
