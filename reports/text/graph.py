"""A re-identification result as lines of text."""

from collections.abc import Sequence

from pytest_leakage.reports.results.base import Verdict
from pytest_leakage.reports.results.graph import AttackerScore, ColumnRisk, GraphInput, GraphResult, InputFile
from pytest_leakage.reports.text.escaping import printable

HEADINGS = {Verdict.PASS: "PASS", Verdict.FAIL: "EXPOSED", Verdict.INCONCLUSIVE: "INCONCLUSIVE"}
LISTED_NODES, LISTED_COLUMNS = 3, 5
DIGEST_LENGTH = 12
ID_LENGTH = 40


def share_of(share: float, limit: float | None = None) -> str:
    """A percentage, with the digits that it takes not to look like the limit, or like none or all."""
    marks = {0, 1} if limit is None else {0, 1, limit}
    for digits in range(1, 10):
        shown = f"{share:.{digits}%}"
        if all(share == mark or shown != f"{mark:.{digits}%}" for mark in marks):
            break
    return shown


def lines(result: GraphResult) -> list[str]:
    details = [f"{HEADINGS[result.verdict]} {result.id}: {result.reason}"]
    details += [_attacker(attacker, result) for attacker in result.attackers]
    if len(result.groups) > 1:
        shares = (f"{share_of(g.reidentified, result.bound)} of {g.people:,} {g.name}" for g in result.groups)
        details.append(f"by group: {'; '.join(shares)}")
    details += column_lines(result.columns)
    if result.edges_kept is not None:
        details.append(
            " ".join([f"defence: {result.edges_kept:.0%} of the original's edges are kept.", *result.learned])
        )
    details += [
        f"giveaway: {found.description} ({found.people:,} people, {share_of(found.share)}). {found.fix}"
        for found in result.giveaways
    ]
    if result.verdict is not Verdict.PASS:
        details += _who(result)
    details += [what_was_read(graph) for graph in result.inputs]
    details += map(file_line, result.files)
    details.append(f"assumed: {' '.join(result.assumed)}")
    if result.not_used:
        details.append(f"not covered: {' '.join(result.not_used)}")
    if result.verdict is not Verdict.FAIL:
        details.append(result.caveat)
    return details


def what_was_read(graph: GraphInput) -> str:
    counts = f"{graph.nodes:,} nodes, {graph.edges:,} edges, {graph.loops:,} loops, {graph.repeats:,} repeats"
    source = f"{graph.source}, " if graph.source else ""
    digest = f", SHA-256 {graph.sha256[:DIGEST_LENGTH]}" if graph.sha256 else ""
    return "; ".join([f"{graph.role}: {source}{counts}{digest}", *graph.notes])


def file_line(file: InputFile) -> str:
    return f"{file.role}: {file.source}, SHA-256 {file.sha256[:DIGEST_LENGTH]}"


def column_lines(columns: Sequence[ColumnRisk]) -> list[str]:
    """A line for each of the columns that give away the most, and one for each other state."""
    linked = sorted((column for column in columns if column.state == "linked"), key=lambda column: -column.bits)
    found = [
        f"column {_name(column.name)} of the {column.of}: each value gives away {column.bits:.1f} bits "
        f"about {_name(column.source)}"
        for column in linked[:LISTED_COLUMNS]
    ]
    others: dict[str, list[str]] = {}
    for column in columns:
        if column not in linked[:LISTED_COLUMNS]:
            others.setdefault("also linked" if column.state == "linked" else column.state, []).append(
                _name(column.name)
            )
    return found + [f"columns ({state}): {', '.join(names)}" for state, names in others.items()]


def _name(column: str) -> str:
    return f"'{printable(column, ID_LENGTH)}'"


def _attacker(attacker: AttackerScore, result: GraphResult) -> str:
    trials = f", worst of {len(attacker.trials)} trials" if len(attacker.trials) > 1 else ""
    return (
        f"{attacker.name} attacker ({attacker.description}): {share_of(attacker.reidentified, result.bound)} "
        f"of {attacker.scored:,} by the {result.attack} attack{trials}"
    )


def _who(result: GraphResult) -> list[str]:
    bands = (
        f"{band.low}{f'–{band.high}' if band.high > band.low else ''}: {band.risk:.0%}" for band in result.by_degree
    )
    unique = result.unique
    alike = f"some nodes look alike, so structure alone lets a blind attacker name at most {share_of(result.twin_cap)}"
    return [
        *([] if result.exposed is None else [f"named more likely than not: {result.exposed:,}"]),
        f"risk by degree: {', '.join(bands)}",
        *(
            f"exposed: {printable(node.node, ID_LENGTH)} (degree {node.degree:,}, risk {node.risk:.0%}): {node.cause}"
            for node in result.most_exposed[:LISTED_NODES]
        ),
        f"nodes like no other: {unique.degree:,} by degree, {unique.neighbour_degrees:,} by their neighbours' degrees, "
        f"{unique.two_hops:,} by the degrees up to two steps away",
        *[alike] * (result.twin_cap < 1),
    ]
