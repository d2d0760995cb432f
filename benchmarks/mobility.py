"""Contact graphs from real and simulated check-ins: what is recovered, and who is re-identified.

python benchmarks/mobility.py --data DIR [--part gowalla|simulated|speed]
"""

import argparse
import tempfile
import time
from pathlib import Path

import networkx as nx
import numpy as np

from pytest_leakage.attacks.defences.anonymizing import anonymize
from pytest_leakage.attacks.mobility import contact_graph, simulate_checkins
from pytest_leakage.attacks.reading import load_graph
from pytest_leakage.harness.checks.graph import measure_reidentification


def pairs(graph) -> set[frozenset]:
    return {frozenset((graph.ids[one], graph.ids[other])) for one, other in graph.edges.tolist()}


def audit(contacts, known):
    """Match the contacts, under fresh ids, to the graph that the attacker knows."""
    release = anonymize(contacts, "relabel", seed=0)
    shared = set(known.ids)
    truth = {published: person for published, person in release.truth.items() if person in shared}
    result = measure_reidentification(
        release.graph, original=known, truth=truth, complete_truth=True, max_fraction=0.05, seed=0
    )
    scores = " | ".join(f"{attacker.reidentified:.1%}" for attacker in result.attackers)
    return f"{result.common:,} | {scores} | {result.verdict}"


def gowalla(data: Path) -> None:
    path = data / "graph-formats" / "Cambridge_gowalla.csv"
    print("| window | min_weight | contacts: all, early, late, both | people | blind | seeded | verdict |")
    print("| --- " * 7 + "|")
    for name, window, least in (("1 hour", 3600, 0.5), ("1 day", 86_400, 0), ("30 days", 30 * 86_400, 0)):
        whole, first, second = (
            contact_graph(path, window=window, min_weight=least, span=span) for span in ((0, 1), (0, 0.5), (0.5, 1))
        )
        counts = [len(graph.edges) for graph in (whole, first, second)] + [len(pairs(first) & pairs(second))]
        print(f"| {name} | {least} | {', '.join(map(str, counts))} | {audit(first, second)} |", flush=True)


def simulated(data: Path) -> None:
    print("| social graph | outings | min_weight | precision | recall | people | blind | seeded | verdict |")
    print("| --- " * 9 + "|")
    for name, outings, least in (("arenas", 3, 0.5), ("arenas", 3, 0), ("arenas", 1, 0.5), ("grqc", 3, 0.5)):
        social = load_graph(data / "graphs" / f"{name}.txt.gz")
        contacts = contact_graph(simulate_checkins(social, outings=outings, seed=1), min_weight=least)
        right = len(pairs(contacts) & pairs(social))
        shares = f"{right / len(contacts.edges):.0%} | {right / len(social.edges):.0%}"
        print(f"| {name} | {outings} | {least} | {shares} | {audit(contacts, social)} |", flush=True)


def speed(_: Path) -> None:
    social = nx.barabasi_albert_graph(17_000, 5, seed=0)
    users, seconds, places = zip(*simulate_checkins(social, seed=0), strict=True)
    iso = np.array(seconds, "datetime64[s]").astype(str).tolist()
    spellings = {"epoch seconds": seconds, "ISO": iso}
    spellings["day first"] = [f"{text[8:10]}/{text[5:7]}/{text[:4]} {text[11:]}" for text in iso]
    print("| check-ins | times | CPU s |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "checkins.csv")
        for name, times in spellings.items():
            path.write_text("".join(map("{},{},{}\n".format, users, times, places)))
            start = time.process_time()
            contact_graph(path)
            print(f"| {len(users):,} | {name} | {time.process_time() - start:.1f} |", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (gowalla, simulated, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds graphs/ and graph-formats/")
    parser.add_argument("--part", choices=parts)
    options = parser.parse_args()
    for name in [options.part] if options.part else parts:
        parts[name](options.data)
        print()


if __name__ == "__main__":
    main()
