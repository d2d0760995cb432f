"""Intervals beside known answers: libraries run as black boxes, and published traces."""

import argparse
import math
import subprocess
from collections import Counter
from pathlib import Path

import channels
import numpy as np

from pytest_leakage import Persistent, analyze_traces, measure_leakage
from pytest_leakage.protocols import UnaryEncoding

OPENDP = "import opendp.prelude as dp; dp.enable_features('contrib'); "
SERVE = "\nimport sys\nfor line in sys.stdin: print(answer(int(line)), flush=True)"


def two_sided_geometric(secrets):
    weights = math.e ** -np.abs(np.arange(-40, 45) - np.arange(secrets)[:, None])
    return weights / weights.sum(axis=1, keepdims=True)


MECHANISMS = {
    "opendp randomized response, p = 0.75": (
        OPENDP + "m = dp.m.make_randomized_response_bool(0.75); answer = lambda s: m(bool(s))",
        channels.flip(0.25),
    ),
    "opendp integer Laplace, scale 1": (
        OPENDP + "answer = dp.m.make_laplace(dp.atom_domain(T=int), dp.absolute_distance(T=int), 1.0)",
        two_sided_geometric(2),
    ),
    "diffprivlib Geometric, ε = 1": (
        "from diffprivlib.mechanisms import Geometric; answer = Geometric(epsilon=1).randomise",
        two_sided_geometric(4),
    ),
    "pure-ldp unary encoding, ε = 0.5": (
        "from pure_ldp.frequency_oracles.unary_encoding import UEClient; "
        "answer = UEClient(0.5, 4, index_mapper=lambda s: s).privatise",
        np.array(UnaryEncoding(values=4, epsilon=0.5).channel().matrix),
    ),
}
TOKEN = "k3Jx9QpL0vTz7RbN"
DJANGO = f"""
import sys
from django.utils.text import compress_string
PAGE = "<html><body><form><input name=csrf value='token={TOKEN}'></form><p>No results for token=%s</p></body></html>"
for guess in sys.stdin:
    print(len(compress_string((PAGE % guess.strip()).encode(), max_random_bytes=int(sys.argv[1]))), flush=True)
"""
"""The size of a compressed page that reflects a guess beside a secret token."""
TRACES = {
    "DCprotocol_with_TLS_pc.txt": "1.474",
    "java-random-lowentropy.txt": "0.617",
    "java-securerandom-lowentropy.txt": "0",
    "dc3allbias4.txt": "0.10375",
    "crowds1.txt": "0.11391",
    "timesBritish1000NoFix.txt": "about 0.95",
    "timesBritish1000FixMedian.txt": "at most about 0.05",
    "Tor.arff": "payload_size_sent tells most, about 1.43",
}


def interval(result):
    return f"{result.lower:.4f} to {result.upper:.4f} | {result.estimate:.4f}"


def mechanisms(python):
    print("\n| library | capacity | interval on 50,000 runs | estimate | holds it |\n" + "| --- " * 5 + "|")
    for name, (code, matrix) in MECHANISMS.items():
        program = Persistent([python, "-c", code + SERVE], timeout=60)
        result, truth = measure_leakage(program, range(len(matrix)), runs=50_000), channels.leakage_of(matrix)
        holds = "yes" if result.lower <= truth <= result.upper else "NO"
        print(f"| {name} | {truth:.4f} | {interval(result)} | {holds} |")


def padded_compression(python, trials=11):
    """The padding is uniform, so sizes a gap apart are told apart just when some request falls outside the overlap."""
    print(f"\nDjango's compress_string, {trials} checks a row\n")
    print(
        "| bytes saved | requests | capacity | verdicts | median runs | intervals that hold it |\n" + "| --- " * 6 + "|"
    )
    for wrong in TOKEN[:4] + "Z", TOKEN[:4] + "Zq":
        guesses = [TOKEN[: len(wrong)], wrong]
        unpadded = subprocess.check_output([python, "-c", DJANGO, "0"], input="\n".join(guesses), text=True)
        gap = abs(np.diff(list(map(int, unpadded.split())))[0])
        for repeats in 1, 100:
            program, truth = Persistent([python, "-c", DJANGO, "100"], timeout=60), 1 - (1 - gap / 100) ** repeats
            results = [measure_leakage(program, guesses, bound=0.1, repeats=repeats) for _ in range(trials)]
            verdicts = ", ".join(f"{n} {verdict}" for verdict, n in Counter(r.verdict for r in results).items())
            runs, holds = np.median([r.runs for r in results]), sum(r.lower <= truth <= r.upper for r in results)
            print(f"| {gap} | {repeats} | {truth:.4f} | {verdicts} | {runs:,.0f} | {holds} |", flush=True)


def traces(folder):
    print("\n| file | published | interval | estimate | at 0.1 bit |\n" + "| --- " * 5 + "|")
    for name, published in TRACES.items():
        result = analyze_traces(folder / name, bound=0.1)
        most = f"; {result.fields[0].name} tells most, {result.fields[0].bits:.2f}" if len(result.observed) > 1 else ""
        print(f"| {name} | {published} | {interval(result)}{most} | {result.verdict} |")
    result = analyze_traces(folder / "geometric-4.train.csv", bound=0.1, metric="min-entropy")
    print(f"| geometric-4.train.csv | Bayes risk 0.456 | {interval(result.bayes_risk)} | {result.verdict} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", help="an interpreter that has requirements-mechanisms.txt installed")
    parser.add_argument("--data", type=Path, help="a folder whose traces/ holds the examples of leakiEst and F-BLEAU")
    options = parser.parse_args()
    if not options.python and not options.data:
        parser.error("give --python, --data or both")
    if options.python:
        mechanisms(options.python)
        padded_compression(options.python)
    if options.data:
        traces(options.data / "traces")


if __name__ == "__main__":
    main()
