"""The sweep: what would make a graph pass, and what would that cost?"""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.inputs import load, refuse_in_doubt
from pytest_leakage.attacks.matching.base import Attack
from pytest_leakage.attacks.reading import GraphSource, NodeSource
from pytest_leakage.attacks.reading.declarations import node_table_path
from pytest_leakage.attacks.risk.attacker import Knowledge
from pytest_leakage.attacks.risk.groups import People, choose_groups
from pytest_leakage.attacks.risk.records import describe_files, describe_input
from pytest_leakage.attacks.risk.target import checked_ignore
from pytest_leakage.attacks.risk.truth import pair_with_itself
from pytest_leakage.attacks.risk.verdict import Allowance
from pytest_leakage.attacks.sweep.draws import Draw
from pytest_leakage.attacks.sweep.settings import LAST_RESORTS, Methods, list_settings
from pytest_leakage.attacks.utility import Baseline
from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.checks import lifecycle
from pytest_leakage.harness.checks.argument_types import Where
from pytest_leakage.harness.checks.graph import NO_LIMIT, choose_allowance, choose_plan
from pytest_leakage.harness.checks.sweep_search import SweepSearch
from pytest_leakage.reports.results.base import Verdict
from pytest_leakage.reports.results.sweep import SweepPoint, SweepResult
from pytest_leakage.reports.text.graph import share_of

RELEASE_FILE, TRUTH_FILE = "release.csv", "truth.csv"


@lifecycle.check("sweep")
def sweep_defences(
    graph: GraphSource,
    methods: Methods = None,
    *,
    max_fraction: float | None = None,
    max_exposed: int | None = None,
    people: People = None,
    ignore: str | Iterable[str] | None = None,
    write_release: str | os.PathLike[str] | None = None,
    attacker: str | None = None,
    attack: str | Attack | None = None,
    trials: int | None = None,
    noise: float | None = None,
    node_sample: float = 1.0,
    edge_sample: float = 1.0,
    overlap: float = 1.0,
    known: float = Knowledge.known,
    known_wrong: float = 0.0,
    columns: Sequence[str | int] | None = None,
    nodes: NodeSource = None,
    two_mode: bool | None = None,
    executor: Where = None,
    claim: str | None = None,
    seed: int | None = None,
) -> SweepResult:
    """Release `graph` under each setting of `anonymize`, attack it, and name the mildest one that passes.

    Each setting gets one trial of each attacker. Those that pass are drawn afresh and attacked `trials` times, highest
    utility first, until one passes again. Columns are kept, coarsened or dropped as the limit allows. The limits also
    hold for the rows whose values no other row has, since such a row can be recognised on its own.

    The verdict is pass if there is such a setting, fail if there is none, and inconclusive if no limit is set. The call
    does not fail a test by itself. If one property matters most to you, choose from `points` by that measure.

    Args:
        graph: The original, in any form that `load_graph` takes.
        methods: Names of methods of `anonymize`, each tried at five strengths, or a dict of strengths such as
            `{"hay": [0.2, 0.5]}`. By default all are tried, and then `"hay"` at 0.9 and 1 if none has passed.
        max_fraction: The share of the worst group that may be named. It defaults to `--leakage-max-reidentified`.
        max_exposed: How many people may be named more likely than not. It defaults to `--leakage-max-exposed`.
        people: The nodes that count: ids of `graph`, or one of the two columns that hold an edge's ends.
        ignore: Columns that stay in the release and are not attacked.
        write_release: A folder for the very release that passed. It gets `release.csv`, `release.nodes.csv` if node
            columns are kept, and the private `truth.csv`, all together or not at all. A folder that already holds one
            of them is refused before the sweep starts, since a release and its truth cannot be drawn again.
        attacker: Which attackers are tried. This and the next eight arguments are those of `measure_reidentification`.
        attack: The matching method. With an executor, a function of your own must be picklable.
        trials: How often each attacker is run on a fresh draw.
        noise: The share of the attacker's edges that are replaced at random.
        node_sample: The share of the original's nodes that the attacker holds.
        edge_sample: The share of the original's edges that the attacker holds.
        overlap: The share of the attacker's nodes that are real.
        known: The identities that the seeded attacker knows, as a share or a count.
        known_wrong: The share of the known identities that are mistaken.
        columns: The two columns that hold an edge's ends, as in `load_graph`.
        nodes: A node table, as in `load_graph`.
        two_mode: Whether the two ends of an edge are different kinds of node.
        executor: Where the settings are tried: a `concurrent.futures` executor, a Dask client, or the address of a Dask
            scheduler. It defaults to `--leakage-cluster`. Workers receive the edges and the columns without the ids.
            These can identify people, so use workers that you trust.
        claim: What the check is meant to show, as a sentence for the reports.
        seed: Gives the same points under any executor. It stands in the reports, so a release that is written is drawn
            by the operating system instead.

    Returns:
        The result, whatever the verdict. Its `points` give the risk and the utility of each setting, `mildest` is the
            one to use, and `written` lists the files of the release.

    Examples:
        >>> import networkx as nx
        >>> graph = nx.powerlaw_cluster_graph(300, 3, 0.3, seed=1)
        >>> sweep_defences(graph, {"hay": [0.1, 0.95]}, max_fraction=0.1, trials=1, seed=0).mildest.options
        {'noise': 0.95}
    """
    allowance, seed = choose_allowance(max_fraction, max_exposed), lifecycle.choose_seed(seed)
    if isinstance(known, str | os.PathLike | Mapping):
        raise LeakageError("a sweep's releases have fresh ids, so known= is a share or a count here, not pairs.")
    degrading = {"node_sample": node_sample, "edge_sample": edge_sample, "overlap": overlap, "known_wrong": known_wrong}
    choices: dict[str, Any] = {"attack": attack, "attacker": attacker, "trials": trials, "noise": noise, **degrading}
    plan = choose_plan(None, known, counts_people=allowance.exposed is not None, **choices)
    original = load(graph, "original", columns=columns, nodes=nodes, two_mode=two_mode)
    refuse_in_doubt(original)
    folder = None if write_release is None else _checked_folder(write_release, allowance)
    read = describe_input(graph, original, "original")
    settings = list_settings(methods, read.nodes, read.edges)
    ignored = checked_ignore(ignore, [original])
    counted = None if people is None else choose_groups(pair_with_itself(original), people)
    # Workers get no ids.
    columns_only = original.node_attributes, original.edge_attributes
    bare = Graph(range(read.nodes), original.edges, original.directed, *columns_only, sides=original.sides)
    baseline = Baseline(Graph(bare.ids, bare.edges), seed=seed)
    template = Draw(bare, baseline, settings[0], plan, allowance, counted, ignored, seed)
    with lifecycle.progress("sweeping") as show:
        search = SweepSearch(template, None if folder is None else original, executor, show)
        search.run(settings, LAST_RESORTS if methods is None and allowance.certain_above is not None else ())

    written = []
    if folder is not None and search.release is not None:
        # Another run may have written there during the sweep.
        _check_nothing_is_replaced(folder)
        *paths, truth = search.release.write(folder / RELEASE_FILE, folder / TRUTH_FILE)
        written = [*(("release", path) for path in paths), ("truth", truth)]
    verdict, reason = _judge(search.points, search.mildest, allowance)
    return SweepResult(
        verdict=verdict,
        reason=reason if folder is None or written else f"{reason} No release was written.",
        bound=allowance.share,
        seed=seed,
        points=tuple(search.points),
        mildest=search.mildest,
        nodes=read.nodes,
        edges=read.edges,
        attack=plan.attack_name,
        inputs=(read,),
        assumed=(
            *plan.assumptions("the original"),
            f"Tried: an attacker who {', and one who '.join(map(plan.describe, plan.attackers))}.",
            "Each release has fresh ids. One with no edge columns is a simple undirected graph.",
            *(["The limit also holds for rows whose values no other row has."] if original.edge_attributes else []),
            *([f"Ignored, as asked: {', '.join(map(repr, ignored))}."] if ignored else []),
        ),
        max_exposed=allowance.exposed,
        columns=tuple(search.column_risks.values()),
        files=describe_files(*(("node table", path) for path in original.node_sources)),
        written=describe_files(*written),
    )


def _checked_folder(path: str | os.PathLike[str], allowance: Allowance) -> Path:
    """Whatever can be refused before the work is done."""
    if not isinstance(path, str | os.PathLike):
        raise LeakageError(f"write_release= takes the path of a folder, not {path!r}.")
    if allowance.certain_above is None:
        raise LeakageError(f"only a release that passes is written, and no limit is set. {NO_LIMIT}")
    folder = Path(path)
    if not next(parent for parent in (folder, *folder.absolute().parents) if parent.exists()).is_dir():
        raise LeakageError(f"cannot write a release into {folder}: a file is in the way. Name a folder.")
    _check_nothing_is_replaced(folder)
    return folder


def _check_nothing_is_replaced(folder: Path) -> None:
    for path in (folder / TRUTH_FILE, folder / RELEASE_FILE, node_table_path(folder / RELEASE_FILE)):
        if os.path.lexists(path):
            raise LeakageError(
                f"{path} already exists, and a release and its truth cannot be drawn again once they are replaced. "
                "Name another folder, or remove the old files if they were never published."
            )


def _judge(points: list[SweepPoint], mildest: SweepPoint | None, allowance: Allowance) -> tuple[Verdict, str]:
    limit = allowance.share
    if mildest:
        return Verdict.PASS, (
            f"The mildest setting that passes is {mildest.label}: on two draws it names at most "
            f"{share_of(mildest.reidentified, limit)} of the people, at a utility of {mildest.utility:.2f}. "
            f"People named more likely than not: {mildest.exposed:,}."
        )
    safest = min(points, key=lambda point: point.reidentified)
    finding = f"the safest, {safest.label}, names {share_of(safest.reidentified, limit)} of the people"
    if allowance.certain_above is None:
        return Verdict.INCONCLUSIVE, f"No limit is set; of the settings tried, {finding}."
    if limit is not None and safest.reidentified > limit:
        return Verdict.FAIL, f"No setting passes: {finding}, and the limit is {limit * 100:g}%."
    if allowance.exposed is not None and (safest.exposed or 0) > allowance.exposed:
        exposed = f"{safest.exposed:,} are named more likely than not"
        return Verdict.FAIL, f"No setting passes: {finding}, {exposed}, and the limit is {allowance.exposed:,}."
    return Verdict.INCONCLUSIVE, f"No setting passes: {finding}, but the attack does not use all that it publishes."
