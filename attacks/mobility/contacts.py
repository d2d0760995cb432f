"""From check-ins to a graph of the people who meet."""

import math
from collections.abc import Sequence
from datetime import date, timedelta
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.mobility.checkins import CheckinSource, load_checkins
from pytest_leakage.attacks.mobility.meetings import find_stays, weigh_meetings
from pytest_leakage.attacks.mobility.times import UnreadableTime, to_seconds
from pytest_leakage.errors import LeakageError
from pytest_leakage.tables.text import plural

Moment = str | date | float


def contact_graph(
    checkins: CheckinSource,
    *,
    window: float | timedelta = 3600,
    min_weight: float = 0.5,
    max_crowd: int = 50,
    start: Moment | None = None,
    end: Moment | None = None,
    span: tuple[float, float] = (0, 1),
    columns: Sequence[str | int] | None = None,
    header: bool | None = None,
    dayfirst: bool | None = None,
    unit: float | None = None,
) -> Graph:
    """Join people who checked in at the same place within `window` seconds of each other.

    A meeting of two people alone at a quiet place weighs 1. Company and a busy place each bring that down: each pair in
    a party of five weighs 1/4, and two people at a station where one always meets somebody weigh 1/10. The graph holds
    who met whom and no more, so a pass for it says nothing about an attacker who knows where someone lives or works.
    The last four arguments are needed only where a file leaves doubt.

    Args:
        checkins: A file, or rows of (user, time, place).
        window: The longest gap between two check-ins that still makes a meeting, in seconds or as a `timedelta`.
        min_weight: What the meetings of two people must add up to for an edge. 0 keeps every pair who met.
        max_crowd: A stay with more company than this is left out, with a note, so that a stadium adds no pairs.
        start: Check-ins before this time are left out. It is in UTC unless it gives a zone.
        end: Check-ins at or after this time are left out.
        span: The part of the remaining check-ins to use, in time order. `(0, 0.5)` against `(0.5, 1)` asks whether new
            pseudonyms can be linked to old ones. Two spans of one file share their user ids, which is a giveaway, so
            pass one through `anonymize(graph, "relabel")` and give its truth for the people who are in both.
        columns: The columns of (user, time, place) or of (user, date, time, place), by name or by position from 0.
        header: Whether the first row names the columns.
        dayfirst: Whether a date such as 01/05/2024 begins with the day, if no other date in the file shows it.
        unit: The seconds that a time of 1 stands for, such as 86400 for a spreadsheet's days.

    Returns:
        The graph of contacts, with the sum of a pair's meetings as its weight. Its `notes` say what was used, what was
            left out, and how many people have no contact.

    Raises:
        LeakageError: If the check-ins cannot be read, or give no contacts or more than 200 million meetings.

    Examples:
        >>> graph = contact_graph([("ann", "2024-05-01 09:00", "gym"), ("bo", "2024-05-01 09:20", "gym")])
        >>> graph.ids, graph.edges.tolist()
        (['ann', 'bo'], [[0, 1]])
    """
    window = window.total_seconds() if isinstance(window, timedelta) else window
    _check_options(span, window=window, min_weight=min_weight, max_crowd=max_crowd, unit=unit or 1)
    loaded = load_checkins(checkins, columns, header, dayfirst, unit)
    lowest, highest = _moment(start, "start", dayfirst, unit), _moment(end, "end", dayfirst, unit)
    chosen = _choose(loaded.seconds, lowest, highest, span)
    seconds = loaded.seconds[chosen]
    present, users = np.unique(loaded.users[chosen], return_inverse=True)
    stays = find_stays(users.astype(np.int32), seconds, loaded.places[chosen], window)
    weights, crowded = weigh_meetings(stays, len(present), max_crowd)
    pairs = weights.tocoo()
    strong = pairs.data >= min_weight * (1 - 1e-9)  # Sums of fractions can fall just short.
    edges = np.column_stack([pairs.row[strong], pairs.col[strong]]).astype(np.int32)
    alone = np.count_nonzero(np.bincount(edges.ravel(), minlength=len(present)) == 0)
    first, last = (np.datetime64(int(moment), "s") for moment in (seconds.min(), seconds.max()))
    notes = [
        f"used {len(seconds):,} of {plural(len(chosen), 'check-in')}, from {first} to {last}",
        f"{len(edges):,} of {plural(len(strong), 'pair')} who met weigh {min_weight:g} or more",
        f"{alone:,} of {plural(len(present), 'user')} have no contact",
    ]
    if crowded:
        notes.append(f"left out {plural(crowded, 'stay')} with more than {max_crowd} others around")
    if not len(edges):
        raise LeakageError(
            f"the check-ins give no contacts: {'; '.join(notes)}. "
            "Widen the window, lower min_weight or raise max_crowd."
        )
    return Graph(
        [loaded.ids[user] for user in present.tolist()],
        edges,
        edge_attributes={"weight": pairs.data[strong].tolist()},
        source=loaded.source,
        notes=(*loaded.notes, *notes),
    )


def _check_options(span: tuple[float, float], **amounts: object) -> None:
    for name, amount in amounts.items():
        if not isinstance(amount, Real) or not 0 <= float(amount) < math.inf:
            raise LeakageError(f"{name} must be a number from 0 up, not {amount!r}. Times are in seconds.")
    if np.shape(span) != (2,) or not all(isinstance(x, Real) for x in span) or not 0 <= span[0] < span[1] <= 1:
        raise LeakageError(f"span is two rising shares, such as (0, 0.5), not {span!r}. Dates go in start and end.")


def _moment(moment: Moment | None, option: str, dayfirst: bool | None, unit: float | None) -> float | None:
    if moment is None:
        return None
    try:
        return float(to_seconds([str(moment)], dayfirst, unit)[0])
    except UnreadableTime as error:
        raise LeakageError(f"{option}: {error}") from error


def _choose(
    seconds: NDArray[np.float64], start: float | None, end: float | None, span: tuple[float, float]
) -> NDArray[np.bool_]:
    chosen = (seconds >= (-math.inf if start is None else start)) & (seconds < (math.inf if end is None else end))
    if tuple(span) != (0, 1):
        in_order = np.append(np.sort(seconds[chosen]), math.inf)
        start, end = (in_order[round(share * (len(in_order) - 1))] for share in span)
        chosen &= (seconds >= start) & (seconds < end)
    if not chosen.any():
        raise LeakageError("no check-in lies in the time that start, end and span choose. Widen it.")
    return chosen
