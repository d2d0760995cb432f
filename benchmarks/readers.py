"""Counts read from published graph files, and the readers' time and memory on large files.

python benchmarks/readers.py --data DIR [--part counts|speed]
"""

import argparse
import csv
import gzip
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from peak_memory import peak_megabytes

BATCH = 100_000


# What these files need, and the files that are no graph by themselves.
OPTIONS = {"hospital-contacts.dat.gz": {"columns": (1, 2)}, "asoiaf-all-edges.csv": {"nodes": "asoiaf-all-nodes.csv"}}
NOT_GRAPHS = {"Cambridge_gowalla.csv", "asoiaf-all-nodes.csv"}


def independent_counts(path: Path) -> tuple[int, int]:
    """Nodes and edges, counted from the text with none of the product's code."""
    text = (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).decode(errors="replace")
    lines = [line for line in text.splitlines() if line.strip() and line[0] not in "%#"]
    if path.suffix in (".gexf", ".graphml"):
        return text.count("<node "), text.count("<edge ")
    if path.suffix == ".gml":
        return len(re.findall(r"\bnode\s*\[", text)), len(re.findall(r"\bedge\s*\[", text))
    if path.suffix in (".mtx", ".graph"):
        return int(lines[0].split()[0]), int(lines[0].split()[2 if path.suffix == ".mtx" else 1])
    if path.suffix in (".net", ".paj"):
        sections = [part.lower().splitlines() for part in ("\n" + "\n".join(lines)).split("\n*")[1:]]
        nodes = next(int(part[0].split()[1]) for part in sections if part[0].startswith("vertices"))
        listed = sum(len(part) - 1 for part in sections if part[0].startswith(("arcs", "edges")))
        return nodes, listed + sum(row.count("1") for part in sections if part[0].startswith("matrix") for row in part)
    rows = list(csv.reader(lines[1:])) if path.suffix == ".csv" else [line.split() for line in lines]
    ends = OPTIONS.get(path.name, {}).get("columns", (0, 1))
    return len({row[end] for row in rows for end in ends}), len(rows)


def counts(data: Path) -> None:
    from pytest_leakage.attacks.reading import load_graph

    print("| file | nodes | edges | loops | repeats | directed | agrees with a count of the text |")
    print("| --- " * 7 + "|")
    for path in sorted((data / "graph-formats").iterdir()):
        if path.name in NOT_GRAPHS:
            continue
        options = OPTIONS.get(path.name, {})
        nodes = path.with_name(options["nodes"]) if "nodes" in options else None
        graph = load_graph(path, columns=options.get("columns"), nodes=nodes)
        size = len(graph.ids), len(graph.edges)
        figures = " | ".join(f"{figure:,}" for figure in (*size, graph.loops, graph.repeats))
        directed, agrees = ("yes" if flag else "no" for flag in (graph.directed, size == independent_counts(path)))
        print(f"| {path.name} | {figures} | {directed} | {agrees} |")


# Name: rows, header, a row's template, how many values each cell takes, the reader and its peer.
FILES = {
    "1M trace rows": (10**6, "secret,out\n", "{},reply{}\n", (16, 1000), "traces", "DictReader"),
    "1M trace rows, quoted": (10**6, "secret,out\n", '"{}","a, {}"\n', (16, 1000), "traces", "DictReader"),
    "1M distinct times": (10**6, "secret,time\n", "{},0.{}\n", (2, 10**12), "traces", "DictReader"),
    "1M JSON lines": (10**6, "", '{{"secret": {}, "out": "r{}"}}\n', (16, 1000), "traces", None),
    "1M leakiEst pairs": (10**6, "", "({},{})\n", (16, 1000), "traces", None),
    "10M trace rows": (10**7, "secret,out,exit\n", "{},reply{},{}\n", (16, 1000, 3), "traces", None),
    "1M edges": (10**6, "", "{} {}\n", (200_000, 200_000), "graph", "networkx"),
    "1M edges with times": (10**6, "from,to,time\n", "u{},u{},16{:08}\n", (10**5, 10**5, 10**8), "graph", "DictReader"),
    "5M edges": (5 * 10**6, "", "{}\t{}\n", (10**6, 10**6), "graph", None),
}


def measure(reader: str, path: str) -> None:
    """Runs in a process of its own, so that the peak memory is the reader's."""
    if reader == "traces":
        from pytest_leakage.harness.traces.foreign import read_traces as read
    elif reader == "graph":
        from pytest_leakage.attacks.reading import load_graph as read
    elif reader == "networkx":
        from networkx import read_edgelist as read
    else:

        def read(path):
            with Path(path).open(newline="") as stream:
                return list(csv.DictReader(stream))

    start = time.process_time()
    read(path)
    peak = peak_megabytes()
    print(json.dumps([time.process_time() - start, peak]))


def timed(reader: str, path: Path) -> str:
    output = subprocess.check_output([sys.executable, __file__, "--measure", reader, path])
    return "{:.2f} s, {:.0f} MB".format(*json.loads(output))


def speed() -> None:
    print("| file | CPU time, peak memory | peer |\n| --- | --- | --- |")
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.txt")
        for name, (rows, header, template, values, reader, peer) in FILES.items():
            with path.open("w") as stream:
                stream.write(header)
                for _ in range(rows // BATCH):
                    stream.writelines(map(template.format, *(rng.integers(n, size=BATCH).tolist() for n in values)))
            beside = f"{peer}: {timed(peer, path)}" if peer else ""
            print(f"| {name} | {timed(reader, path)} | {beside} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder that holds graph-formats/")
    parser.add_argument("--part", choices=["counts", "speed"])
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        return measure(*options.measure)
    if options.part != "speed":
        counts(options.data or parser.error("the counts need --data"))
        print()
    if options.part != "counts":
        speed()


if __name__ == "__main__":
    main()
