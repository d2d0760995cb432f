"""Time and size of a report of 50 real checks, one of them with 100 secrets and 10,000 distinct outputs."""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from pytest_leakage import Time, measure_leakage, read_audit
from pytest_leakage.harness import scope
from pytest_leakage.protocols import Crowds, Dining
from pytest_leakage.reports.json_file import render_json
from pytest_leakage.reports.results.audit import Audit

# A fresh process for each, so that imports and the compiling of templates are timed too.
WRITE = """
import sys
from pathlib import Path
from pytest_leakage import read_audit
from pytest_leakage.reports.{} import {} as render
Path(sys.argv[2]).write_bytes(render(read_audit(sys.argv[1])).encode())
"""
FORMATS = {
    "HTML": ("html", "render_html"),
    "Markdown": ("markdown", "render_markdown"),
    "JSON": ("json_file", "render_json"),
}


def measure(count):
    """Most of the checks fill the largest heat map that a report draws."""
    coins = random.Random(0)

    def wide(secret):
        return f"ticket {100 * secret + coins.randrange(100)}"

    def record(secret):
        return json.dumps({"group": secret % 3, "noise": coins.randrange(40), "flag": coins.random() < 0.5})

    kinds = [
        (Crowds(honest=40, corrupt=4), range(40), None),
        (record, range(40), None),
        (Dining(diners=5, heads=0.7), range(5), None),
        (lambda secret: sum(range(100 * secret)), range(8), Time(1e-6)),
    ]
    results = []
    for number in range(count):
        target, secrets, observe = kinds[number % len(kinds)] if number else (wide, range(100), None)
        with scope.entered(scope.Scope(test_id=f"test_all.py::test[{number}]", publish=results.append)):
            measure_leakage(target, secrets, observe=observe, bound=0.1, runs=4000 if number else 200_000)
    return tuple(results)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checks", type=int, default=50)
    count = parser.parse_args().checks
    with tempfile.TemporaryDirectory() as folder:
        results, report = Path(folder, "results.json"), Path(folder, "report")
        results.write_bytes(render_json(Audit(checks=measure(count))).encode())
        largest = read_audit(results).checks[0]
        print(f"{count} checks; up to {len(largest.secrets)} secrets, {largest.distinct_outputs:,} outputs")
        print("\n| format | seconds | MB |\n| --- | --- | --- |")
        for name, renderer in FORMATS.items():
            started = time.perf_counter()
            subprocess.run([sys.executable, "-c", WRITE.format(*renderer), results, report], check=True)
            print(f"| {name} | {time.perf_counter() - started:.2f} | {report.stat().st_size / 1e6:.2f} |")


if __name__ == "__main__":
    main()
