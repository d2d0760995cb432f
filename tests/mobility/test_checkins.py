from datetime import UTC, datetime

import numpy as np
import pytest

from pytest_leakage.attacks.mobility import contact_graph
from pytest_leakage.attacks.mobility.times import to_seconds
from pytest_leakage.errors import LeakageError

MOMENTS = [datetime(2010, 9, 3, 0, 46, tzinfo=UTC), datetime(2010, 8, 14, 15, 4, tzinfo=UTC)]


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y-%m-%d %H:%M",
        "%Y/%m/%d %H:%M",
        "%Y%m%d%H%M%S",
        "%d/%m/%Y %H:%M:%S",
        "%d.%m.%y %H:%M",
        "%m/%d/%Y %I:%M %p",
        "%H:%M %d-%m-%Y",
        "%d %B %Y, %H:%M UTC",
        "%b %d, %Y at %I:%M%p",
        "%a %b %d %H:%M:%S +0000 %Y",
        "%d-%b-%y %H:%M",
    ],
)
def test_dates_as_people_write_them(spelling):
    seconds = to_seconds([moment.strftime(spelling) for moment in MOMENTS], None, None)
    assert seconds.tolist() == [moment.timestamp() for moment in MOMENTS]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("1283474760", {}),
        ("1283474760000", {}),
        ("1283474760000000000", {}),
        ("21391246", {"unit": 60}),
        ("2010-09-03T02:46:00+02:00", {}),
        ("2 Sep 2010 19:46 -05:00", {}),
        ("03/09/2010 00:46", {"dayfirst": True}),
        ("09/03/2010 00:46", {"dayfirst": False}),
        ("2010/09/03 00:46", {"dayfirst": True}),
    ],
)
def test_units_zones_and_options(text, options):
    seconds = to_seconds([text], options.get("dayfirst"), options.get("unit"))
    assert seconds[0] == pytest.approx(MOMENTS[0].timestamp(), abs=1e-3, rel=0)


@pytest.mark.parametrize(
    ("times", "options", "message"),
    [
        (["01/01/2010 10:00", "03/09/2010 10:00"], {}, "line 3: .*dayfirst=True or dayfirst=False"),
        (["14/08/2010", "08/14/2010"], {}, "line 3: .*Write them one way"),
        (["01/08/2010", "08/14/2010"], {"dayfirst": True}, "line 3: .*does not fit dayfirst=True"),
        (["24-01-05", "24-01-06"], {}, "may begin with the year"),
        (["2010-09-03", "soon"], {}, "line 3: the time 'soon' is not a whole date"),
        (["2010-09-03", "3 September"], {}, "line 3: .*not a whole date"),
        (["10:00", "10:30"], {}, "line 2: .*not a whole date"),
        (["2010-09-03 10:00", "2010-09-03 25:00"], {}, "line 3: .*not a whole date"),
        (["2010-09-03 10:00 CST"] * 2, {}, "unknown time zone"),
        (["2010-09-03 10:00Z", "2010-09-03 10:00"], {}, "line 3: .*a time zone, or none"),
        (["40424.5", "40424.6"], {}, "unit=86400"),
        (["1", "1e999"], {}, "line 3: .*out of range"),
        (["1", ""], {}, "line 3: the time is missing"),
    ],
)
def test_a_time_in_doubt_is_an_error(tmp_path, times, options, message):
    path = tmp_path / "checkins.csv"
    path.write_text("user,time,place\n" + "".join(f"u{at},{time},gym\n" for at, time in enumerate(times)))
    with pytest.raises(LeakageError, match=message):
        contact_graph(path, **options)


@pytest.mark.parametrize(
    ("header", "row", "options"),
    [
        ("", "{},2010-08-14 {},{}", {}),
        ("", "{} 2010-08-14 {} {}", {}),
        ("", "{}\t2010-08-14T{}:00Z\t52.2\t0.1\t{}", {}),
        ("ID,User_ID,date,Time,lat,loc_ID", "1,{},14/08/2010,{},52.2,{}", {}),
        ("venueName;venueId;utcTimestamp;userId", "x;{2};2010-08-14 {1};{0}", {}),
        ("ort,wer,wann", "{2},{0},2010-08-14 {1}", {"columns": ["wer", "wann", 0]}),
    ],
)
def test_the_columns_are_found(tmp_path, header, row, options):
    visits = [("007", "09:00", "gym"), ("7", "09:30", "gym"), ("8", "09:10", "pub"), ("9", "12:00", "gym")]
    (tmp_path / "checkins").write_text("\n".join([header, *(row.format(*visit) for visit in visits)]))
    graph = contact_graph(tmp_path / "checkins", **options)
    assert (graph.ids, graph.edges.tolist()) == (["007", "7", "8", "9"], [[0, 1]])


def test_unknown_columns_name_the_option(tmp_path):
    (tmp_path / "checkins").write_text("ort,wer,wann\n1,2,3\n")
    with pytest.raises(LeakageError, match=r"columns=\(user, time, place\)"):
        contact_graph(tmp_path / "checkins")


def test_rows_keep_their_users_and_take_any_kind_of_time():
    rows = [(1, datetime(2024, 5, 1, 9), 0), ((2, 3), np.datetime64("2024-05-01T09:10"), 0)]
    assert contact_graph(iter(rows)).ids == [1, (2, 3)]


@pytest.mark.parametrize(
    ("rows", "message"),
    [([], "no check-ins"), ([(1, 2)], "a row of"), ([(1, 2, 3), (2, 2, float("nan"))], "place is missing")],
)
def test_bad_rows_are_a_clear_error(rows, message):
    with pytest.raises(LeakageError, match=message):
        contact_graph(rows)


def test_places_that_only_letter_case_tells_apart_get_a_note():
    graph = contact_graph([("ann", 0, "Cafe"), ("bob", 5, "Cafe"), ("cy", 9, "CAFE")], min_weight=0)
    assert len(graph.edges) == 1
    assert any(note.startswith("kept apart 1 place that only letter case") for note in graph.notes)
