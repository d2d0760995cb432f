import random
from datetime import date, timedelta
from itertools import combinations

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_leakage.attacks.mobility import contact_graph, meetings, simulate_checkins
from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.checks.graph import measure_reidentification

HOUR = 3600


def weights(graph):
    return {frozenset(ends): weight for *ends, weight in graph.to_networkx().edges(data="weight")}


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 30), st.integers(0, 2))), st.integers(0, 8))
def test_contacts_are_exactly_the_pairs_who_met(rows, window):
    rows = [*rows, (0, 0, 0), (1, 0, 0)]
    met = {
        frozenset((one[0], other[0]))
        for one, other in combinations(rows, 2)
        if one[0] != other[0] and one[2] == other[2] and abs(one[1] - other[1]) <= window
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(meetings, "_BATCH_MEETINGS", 3)
        assert set(weights(contact_graph(rows, window=window, min_weight=0))) == met


def test_company_and_busy_places_weigh_a_meeting_down():
    rows = [(user, hour * HOUR, "home") for user in "ab" for hour in (0, 0.1, 0.2, 500)]
    rows += [(user, 0, "party") for user in "cdefg"]
    rows += [("h", 0, "station"), ("i", 0, "station"), *((n, 2 * n * HOUR, "station") for n in range(1, 250))]
    found = weights(contact_graph(rows, min_weight=0, unit=1))
    assert found[frozenset("ab")] == 2
    assert found[frozenset("cd")] == 1 / 4
    assert found[frozenset("hi")] == pytest.approx(1 / 10, rel=0.01)
    assert set(weights(contact_graph(rows, unit=1))) == {frozenset("ab")}


def test_a_crowd_is_left_out_and_reported():
    graph = contact_graph([(1, 0, "home"), (2, 0, "home"), *((user, 0, "stadium") for user in range(50_000))])
    assert len(graph.edges) == 1
    assert "left out 50,000 stays with more than 50 others around" in graph.notes


def test_too_many_meetings_are_refused():
    with pytest.raises(LeakageError, match=r"1,249,975,000 meetings.*lower max_crowd"):
        contact_graph([(user, 0, "stadium") for user in range(50_000)], max_crowd=10**6)


@pytest.mark.parametrize(
    ("options", "people"),
    [
        ({"span": (0, 0.5)}, "ab"),
        ({"span": (0.5, 1)}, "cd"),
        ({"end": "1 June 2024"}, "ab"),
        ({"start": date(2024, 6, 1), "window": timedelta(0)}, "cd"),
    ],
)
def test_a_span_of_time(options, people):
    rows = [(user, "2024-06-01" if user in "cd" else "2024-05-01", "gym") for user in "cadb"]
    assert contact_graph(rows, **options).ids == list(people)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": -1}, "window must be"),
        ({"window": "1h"}, "window must be"),
        ({"span": ("2024", "2025")}, "start and end"),
        ({"start": "soon"}, "start: the time 'soon'"),
        ({"start": 100}, "no check-in lies"),
        ({"window": 1}, "no contacts.*Widen the window"),
    ],
)
def test_bad_options_are_a_clear_error(options, message):
    with pytest.raises(LeakageError, match=message):
        contact_graph([(1, 0, "gym"), (2, 10, "gym")], **options)


def test_planted_contacts_are_recovered():
    social = nx.powerlaw_cluster_graph(400, 5, 0.3, seed=0)
    found, planted = (
        set(weights(contact_graph(simulate_checkins(social, seed=0)))),
        set(map(frozenset, social.edges)),
    )
    assert len(found & planted) > 0.75 * max(len(found), len(planted))


def test_people_are_reidentified_from_their_checkins():
    social = nx.powerlaw_cluster_graph(300, 5, 0.3, seed=0)
    pseudonym = dict(zip(social, random.Random(0).sample(range(300, 600), 300), strict=True))
    checkins = [(pseudonym[person], *visit) for person, *visit in simulate_checkins(social, seed=0)]
    truth = {published: person for person, published in pseudonym.items()}
    result = measure_reidentification(
        contact_graph(checkins), original=social, truth=truth, max_fraction=0.05, attacker="blind", seed=0
    )
    assert (result.verdict, result.giveaways) == ("fail", ())
    assert result.reidentified > 0.8
