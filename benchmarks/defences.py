"""Time each defence and the utility measures through the public functions.

python benchmarks/defences.py --data DIR [--graph actor-costar] [--methods hay switch]
"""

import argparse
import tempfile
import time
from pathlib import Path

from pytest_leakage.attacks.defences import METHODS, anonymize
from pytest_leakage.attacks.reading import load_graph
from pytest_leakage.attacks.utility import Baseline, measure_utility


def timed(function, *args, **kwargs):
    start = time.process_time()
    return function(*args, **kwargs), time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds graphs/")
    parser.add_argument("--graph", default="actor-costar")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--strength", type=int, choices=range(1, 6), default=3, help="1 is mild, 5 strong")
    parser.add_argument("--only-anonymize", action="store_true", help="skip writing and utility")
    args = parser.parse_args()

    graph = load_graph(args.data / "graphs" / f"{args.graph}.txt.gz")
    nodes, edges = len(graph.ids), len(graph.edges)
    columns = ["method", "edges", "anonymize, CPU s"]
    print(f"{args.graph}: {nodes:,} nodes, {edges:,} edges.")
    if not args.only_anonymize:
        baseline, seconds = timed(Baseline, graph, seed=0)
        columns += ["write, CPU s", "utility, CPU s", "edges kept", "utility"]
        print(f"The original's side of the utility takes {seconds:.1f} CPU s.")
    print(f"\n| {' | '.join(columns)} |\n|{' --- |' * len(columns)}")
    for method in args.methods:
        options = {}
        if parameter := METHODS[method].parameter:
            options[parameter.name] = parameter.strengths(nodes, edges)[: args.strength][-1]
        release, seconds = timed(anonymize, graph, method, seed=0, **options)
        label = ", ".join([method, *(f"{name}={value}" for name, value in options.items())])
        cells = [label, f"{len(release.arrays.edges):,}", f"{seconds:.1f}"]
        if not args.only_anonymize:
            with tempfile.TemporaryDirectory() as folder:
                _, writing = timed(release.write, Path(folder, "release.txt"), Path(folder, "truth.csv"))
            utility, seconds = timed(measure_utility, release.arrays, baseline, truth=release.truth)
            cells += [f"{writing:.1f}", f"{seconds:.1f}", f"{utility.edges_kept:.1%}", f"{utility.score:.2f}"]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
