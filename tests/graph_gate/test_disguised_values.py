"""Releases that hide a part of each value, or show it somewhere else, and still name most people."""

from dataclasses import replace

import numpy as np
import pytest
from logs import START, YEAR, as_date, graph_of, publish, renamed, with_node_columns

from pytest_leakage.attacks.reading import load_graph
from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.checks.graph import measure_reidentification
from pytest_leakage.harness.checks.sweep import sweep_defences

PEOPLE, EACH, DAY = 200, 10, 86_400
USERS = np.repeat(np.arange(PEOPLE), EACH)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def measure(release, **options):
    return measure_reidentification(**{"max_fraction": 0.05, "seed": 0, "attacker": "blind"} | release | options)


def log(rng):
    """Everyone writes as often to one of two lists, so the edges alone name next to nobody."""
    ends = [(f"u{user}", f"list{place}") for user, place in zip(USERS, rng.integers(2, size=len(USERS)), strict=True)]
    return ends, rng.integers(START, START + 10 * YEAR, len(ends))


def sample_of(rng, ends, original, **shown):
    kept = np.flatnonzero(rng.random(len(ends)) < 0.4)
    columns = {name: np.asarray(values)[kept].tolist() for name, values in shown.items()}
    return publish(rng, original, [ends[at] for at in kept], **columns)


def days_since_first(rng, times):
    return (times - times.reshape(PEOPLE, EACH).min(axis=1)[USERS]) / DAY


TIMES = {
    "each row moved by whole days": lambda rng, times: times + DAY * rng.integers(-900, 900, len(times)),
    "only the time of day": lambda rng, times: list(map(as_date("%H:%M:%S"), times.tolist())),
    "the year replaced": lambda rng, times: list(map(as_date("2000-%m-%d %H:%M"), times.tolist())),
    "days since each person's first row": days_since_first,
    "the original's row number": lambda rng, times: np.arange(len(times)),
}


@pytest.mark.parametrize("name", TIMES)
def test_what_is_left_of_a_time_names_people(name, rng):
    ends, times = log(rng)
    release = sample_of(rng, ends, graph_of(ends, time=times.tolist()), time=TIMES[name](rng, times))
    assert measure(release).reidentified > 0.9


def test_a_row_number_tells_twins_apart(rng):
    ends, _ = log(rng)
    assert measure(sample_of(rng, ends, graph_of(ends), row=np.arange(len(ends)))).reidentified > 0.9


def test_a_start_and_an_end_that_were_moved_together(rng):
    (ends, times), (_, moved) = log(rng), log(rng)
    lengths = rng.integers(7200, size=len(ends))
    original = graph_of(ends, start=times.tolist(), stop=(times + lengths).tolist())
    assert measure(sample_of(rng, ends, original, start=moved, stop=moved + lengths)).reidentified > 0.9


def test_node_values_that_are_repeated_in_each_row(rng):
    ends, _ = log(rng)
    original, born = graph_of(ends), rng.integers(30 * YEAR, size=PEOPLE)
    by_node = [born[int(node[1:])] if node[0] == "u" else None for node in original.ids]
    release = sample_of(rng, ends, replace(original, node_attributes={"born": by_node}), day=born[USERS] // DAY)
    assert measure(release).reidentified > 0.9


def test_a_factor_for_each_person_is_no_pass(rng):
    ends, _ = log(rng)
    amounts = rng.lognormal(4, 1, len(ends))
    scaled = amounts * rng.lognormal(0, 2, PEOPLE)[USERS]
    result = measure(sample_of(rng, ends, graph_of(ends, amount=amounts.tolist()), amount=scaled), max_fraction=0.4)
    assert (result.verdict, result.columns[0].state) == ("inconclusive", "not attacked")


def test_times_that_were_drawn_afresh_pass(rng):
    (ends, times), (_, fresh) = log(rng), log(rng)
    assert measure(sample_of(rng, ends, graph_of(ends, time=times.tolist()), time=fresh), trust_truth=True).passed


def test_the_last_digits_of_a_number(rng):
    phones = rng.integers(2 * 10**9, 9 * 10**9, PEOPLE)
    release = with_node_columns(rng, PEOPLE, {"phone": phones.tolist()}, {"phone": (phones % 10_000).tolist()})
    assert measure(release).reidentified > 0.9


def test_two_coordinates_in_one_cell(rng):
    homes = rng.uniform(-3, 3, (PEOPLE, 2))
    columns = ([f"POINT ({x:.5f} {y:.5f})" for x, y in each] for each in (homes, rng.normal(homes, 0.04)))
    assert measure(with_node_columns(rng, PEOPLE, *({"home": column} for column in columns))).reidentified > 0.85


@pytest.mark.parametrize(("flipped", "least", "most"), [(0.2, 0.8, 1), (0.5, 0, 0.1)])
def test_many_answers_that_each_say_too_little_to_be_noticed(flipped, least, most, rng):
    true = rng.integers(2, size=(24, 50))
    shown = true ^ (rng.random(true.shape) < flipped)
    columns = ({f"q{at}": row for at, row in enumerate(each.tolist())} for each in (true, shown))
    assert least < measure(with_node_columns(rng, 50, *columns)).reidentified <= most


def test_the_total_that_each_node_sent(rng):
    ends = [(f"u{user}", f"u{other}") for user, other in zip(USERS, rng.permutation(USERS), strict=True)]
    amounts = rng.lognormal(3, 0.3, len(ends))
    release = publish(rng, graph_of(ends, amount=amounts.tolist()), [(a, f"u{rng.integers(PEOPLE)}") for a, _ in ends])
    sent = [np.bincount(USERS, amounts)[int(release["truth"][node][1:])] for node in release["published"].ids]
    published = replace(release["published"], node_attributes={"sent": sent})
    assert measure(release, published=published).reidentified > 0.9


def test_ids_that_were_handed_out_by_date_of_birth(rng):
    born = rng.permutation(PEOPLE)
    release = with_node_columns(rng, PEOPLE, {"born": list(map(as_date("%d %b %Y"), (born * 50 * DAY).tolist()))}, {})
    result = measure(renamed(release, lambda node: f"P{born[node]}"))
    assert (result.reidentified, result.giveaways[0].name) == (1, "id rank")


def test_ids_that_are_made_of_values(rng):
    years, sites = rng.integers(1940, 2000, PEOPLE).tolist(), rng.integers(50, size=PEOPLE).tolist()
    release = with_node_columns(rng, PEOPLE, {"year": years, "site": sites}, {})
    result = measure(renamed(release, lambda node: f"{rng.integers(10**9)}-{sites[node]}-{years[node]}-x"))
    assert result.reidentified > 0.9
    assert any("ids are made from" in sentence for sentence in result.learned)


def test_rows_that_were_sorted_by_a_time_that_is_left_out(rng):
    ends, times = log(rng)
    release = publish(rng, graph_of(ends, time=times.tolist()), ends)
    alias = {node: name for name, node in release["truth"].items()}
    rows = [[alias[node] for node in ends[at]] for at in np.argsort(times) if rng.random() < 0.5]
    truth = {name: release["truth"][name] for row in rows for name in row}
    result = measure(release, published=graph_of(rows), truth=truth)
    assert result.reidentified > 0.9
    assert any("The order of the rows follows 'time'" in sentence for sentence in result.learned)


def films(rng):
    return [(user, film) for user in range(PEOPLE) for film in rng.choice(PEOPLE, 12, replace=False).tolist()]


@pytest.mark.parametrize("spelling", ["M{}", "film/m{}", "{}.0"])
def test_public_items_under_another_spelling(spelling, rng):
    seen = films(rng)
    shown = [(f"u{user}", spelling.format(film)) for user, film in seen[::4]]
    original = graph_of([(f"u{user}", f"m{film}") for user, film in seen])
    assert measure(publish(rng, original, shown, public=lambda node: node[0] != "u"), people=0).reidentified > 0.9


def test_the_truth_of_another_draw_is_refused_by_the_values_of_the_rows(rng):
    ends, times = log(rng)
    release = sample_of(rng, ends, graph_of(ends, time=times.tolist()), time=times)
    users = [name for name, node in release["truth"].items() if node[0] == "u"]
    stale = release["truth"] | {name: release["truth"][users[at - 1]] for at, name in enumerate(users)}
    with pytest.raises(LeakageError, match="the truth seems to be wrong: by 'time'"):
        measure(release, truth=stale)


def table(path, header, rows):
    path.write_text(header + "".join(",".join(map(str, row)) + "\n" for row in rows))
    return path


@pytest.mark.parametrize("header", ["", "source,target\n"])
def test_users_and_items_that_may_share_numbers_never_pass_as_one_kind(header, rng, tmp_path):
    path = table(tmp_path / "seen.csv", header, films(rng))
    assert len(load_graph(path).ids) == PEOPLE
    assert measure({"published": path}).verdict == "fail"
    with pytest.raises(LeakageError, match="two_mode=True"):
        measure({"published": path}, max_fraction=1)
    with pytest.raises(LeakageError, match="two_mode=True"):
        sweep_defences(path, "relabel", max_fraction=1)
    assert measure({"published": path}, max_fraction=1, two_mode=False).passed


def test_people_counts_positions_as_columns_does(rng, tmp_path):
    path = table(tmp_path / "log.csv", "kind,who,where\n", [("post", *row) for row in log(rng)[0]])
    assert measure({"published": path}, columns=(1, 2), people=1).group == "nodes in the column 'who'"
    with pytest.raises(LeakageError, match="the position 1 or 2"):
        measure({"published": path}, columns=(1, 2), people=0)


def test_the_short_gaps_of_busy_people_are_no_link(rng):
    odds = (np.arange(400) + 5.0) ** -0.8
    ends = rng.choice(400, (3000, 2), p=odds / odds.sum()).tolist()
    times = rng.integers(START, START + YEAR, len(ends))
    release = publish(rng, graph_of(ends, time=times.tolist()), ends, time=rng.permutation(times).tolist())
    assert measure(release).columns[0].state == "no link found"
