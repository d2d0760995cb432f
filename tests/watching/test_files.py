"""Files that a target writes are watched however it writes them, or are listed as not observed."""

import csv
import functools
import gc
import hashlib
import itertools
import json
import os
import random
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import strategies as st
from programs import sh

from pytest_leakage import AnyOf, Mask, Persistent, analyze_traces, measure_leakage
from pytest_leakage.harness import scope
from pytest_leakage.harness.targets import folders
from pytest_leakage.harness.targets.file_news import FileNews

check = functools.partial(measure_leakage, secrets=[0, 1], bound=0.1, seed=0, ignore="time")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


@pytest.mark.parametrize(
    "write",
    [lambda file, s: print(s, file=file), lambda file, s: csv.writer(file).writerow([s])],
    ids=["print", "csv"],
)
def test_a_file_that_stays_open_with_the_secret_in_its_buffer(write):
    with Path("audit.log").open("w") as file:
        assert check(lambda s: (write(file, s), "ok")[1]).leaks_through == "files"


def test_a_file_that_was_opened_before_the_application_froze_its_objects():
    with Path("audit.log").open("w") as file:
        gc.freeze()
        assert check(lambda s: (print(s, file=file), "ok")[1]).leaks_through == "files"


def test_a_server_that_flushes_only_as_it_ends():
    source = "import sys\nlog = open('p.log', 'a')\nfor line in sys.stdin: log.write(line); print('ok', flush=True)"
    assert check(Persistent([sys.executable, "-S", "-c", source])).leaks_through == "files"


def test_the_start_of_a_file_that_is_too_large_to_keep(monkeypatch):
    monkeypatch.setattr(folders, "MOST_READ_BYTES", 100)
    assert check(lambda s: Path("dump").write_bytes(bytes([s]) + bytes(200))).leaks_through == "files"


def test_a_folder_behind_very_many_files(monkeypatch):
    monkeypatch.setattr(folders, "MOST_ENTRIES", 10)
    Path("z/logs").mkdir(parents=True)
    for number in range(30):
        Path(f"file{number}").touch()
    assert check(sh("echo $1 > z/logs/a; echo ok")).leaks_through == "files"


def test_a_file_that_is_written_once_is_listed_as_not_observed(tmp_path):
    result = check(sh("[ -e ready ] || echo version 1 > ready; echo ok"), save_traces=tmp_path / "runs")
    unseen = "files that changed, but in no run that was watched (ready)"
    assert result.passed
    assert unseen in result.not_observed
    assert unseen in analyze_traces(tmp_path / "runs", bound=0.1).not_observed


def caching(name, content=str):
    def target(secret):
        if not (path := Path(name(secret))).exists():
            path.write_text(content(secret))
        return "ok"

    return target


PASSWORDS = {"weak": "hunter2", "strong": "swordfish"}
CACHES = {
    "the first secret": (caching(lambda s: "cache", "key={}".format), PASSWORDS, None),
    "short secrets": (sh("[ -e key-$1 ] || echo $1 > key-$1; echo ok"), [0, 1], None),
    "a hashed name": (caching(lambda s: hashlib.sha256(s.encode()).hexdigest(), lambda s: "x"), PASSWORDS, None),
    "classes": (caching("user_{}".format, lambda s: "x"), {"a": AnyOf(["ann"]), "b": AnyOf(["zoe"])}, None),
    "escaped": (caching(lambda s: "cache", json.dumps), ["José Núñez", "Zoë Müller"], None),
    "while a mask learns": (caching(str), PASSWORDS, Mask()),
    "during a search": (caching("{}.key".format), st.sampled_from(["hunter2", "swordfish"]), None),
}


@pytest.mark.parametrize(("target", "secrets", "observe"), CACHES.values(), ids=CACHES)
def test_a_file_that_is_written_once_bars_a_pass_if_it_holds_a_secret(target, secrets, observe, tmp_path):
    result = check(target, secrets=secrets, observe=observe, save_traces=tmp_path / "runs")
    assert result.verdict == "inconclusive"
    assert "written only once holds a secret" in result.reason
    assert secrets is not PASSWORDS or not any(secret in result.reason for secret in PASSWORDS.values())
    assert not analyze_traces(tmp_path / "runs", bound=0.1).passed


@pytest.mark.parametrize("setup", [None, int], ids=["plain", "with a set-up"])
def test_a_cache_bars_a_pass_however_it_encodes_its_secrets(setup):
    result = check(caching(lambda s: f"entry{s * 7919}", lambda s: "x"), setup=setup)
    assert result.verdict == "inconclusive"
    assert "came with the first run of a secret" in result.reason


def test_files_that_the_first_run_sets_up_are_no_cache():
    assert check(sh("[ -e a ] || { echo x > a; sleep 0.02; echo y > b; }; echo ok")).passed


def test_what_a_run_leaves_to_the_background_is_watched():
    assert check(sh("(sleep 0.01; echo $1 > log) >/dev/null 2>&1 & echo ok")).leaks_through == "files"


def test_a_secret_in_the_middle_of_a_long_text_that_never_repeats(monkeypatch):
    monkeypatch.setattr(folders, "KEPT_BYTES", 32)
    dump = lambda s: Path("dump").write_text(f"{os.urandom(4).hex()} {s:^200}")  # noqa: E731
    assert check(dump, secrets=PASSWORDS).leaks_through == "files"


def test_a_file_that_the_test_wrote_just_before_is_no_runs_doing():
    Path("users").write_text("hunter2 swordfish")
    assert check(lambda s: Path("users").read_text()[0] + str(os.write(2, b"")), secrets=PASSWORDS).passed


def test_a_file_from_before_the_baseline_has_not_changed():
    Path("users").touch()
    assert not folders.changes_since(["."], folders.FileBaseline.now().nanoseconds).files


def test_a_search_finds_the_secrets_that_write_other_files():
    def target(key):
        return Path("log").write_text(f"{os.urandom(4).hex()} {'weak' if key == 27 else 'fine'}")

    result = check(target, secrets=st.integers(0, 30))
    assert (result.leaks_through, result.secrets) == ("files", ("0", "27"))


def test_the_middle_of_a_long_text():
    assert check(lambda s: Path("dump").write_bytes(bytes(5000) + bytes([s]) + bytes(5000))).leaks_through == "files"


def test_a_silent_function_is_not_charged_with_the_temporary_files_of_others(monkeypatch):
    monkeypatch.setattr("pytest_leakage.harness.sampling.attempt.WORTH_A_SEARCH_SECONDS", 0)
    monkeypatch.setattr("pytest_leakage.harness.sampling.attempt.writes_so_far", lambda: 0)
    monkeypatch.setattr("pytest_leakage.harness.sampling.file_probe.writes_so_far", lambda: 0)
    monkeypatch.setattr(folders, "writes_so_far", lambda: 0)
    other = subprocess.Popen(["sh", "-c", "while :; do echo x >> $TMPDIR/other; done"])
    try:
        result = check(lambda s: time.sleep(0.0005) or "ok")
    finally:
        other.kill()
        other.wait()
    assert result.passed
    assert not any(watch.varies for watch in result.watches)


def test_what_others_write_to_the_temporary_directory_is_not_measured(monkeypatch):
    (theirs := Path(os.environ["TMPDIR"], "theirs")).touch()
    counts, seen = itertools.chain([0], itertools.repeat(1)), itertools.count()
    for module in ("targets.folders", "sampling.file_probe", "sampling.attempt"):  # One write, as to an executor.
        monkeypatch.setattr(f"pytest_leakage.harness.{module}.writes_so_far", lambda: next(counts))
    monkeypatch.setattr(folders.FolderWatcher, "changes", lambda self: b"theirs %d" % next(seen))
    result = check(lambda secret: os.utime(theirs) or "ok")
    assert (result.passed, [(one.runs, one.varies) for one in result.watches if one.name == "files"]) == (
        True,
        [(32, False)],
    )


@pytest.fixture
def elsewhere(tmp_path_factory):
    """A folder that is neither the working directory, nor the temporary one, nor the test's own."""
    return tmp_path_factory.mktemp("hunter2-home")


def test_a_function_that_writes_anywhere_else(elsewhere):
    assert check(lambda s: (elsewhere / "last").write_text(str(s))).leaks_through == "files"


def test_a_file_that_was_opened_elsewhere_before_the_check(elsewhere):
    with (elsewhere / "audit.log").open("w") as file:
        assert check(lambda s: file.write(str(s))).leaks_through == "files"


@pytest.mark.parametrize("make", [Path.touch, functools.partial(Path.mkdir, exist_ok=True)], ids=["file", "folder"])
def test_a_functions_cache_bars_a_pass_wherever_it_lies(make, elsewhere):
    result = check(lambda s: (elsewhere / s).exists() or make(elsewhere / s) or True, secrets=PASSWORDS)
    assert "written only once holds a secret" in result.reason


def test_the_folder_above_a_functions_file_is_not_its_doing(elsewhere):
    assert check(caching(lambda s: elsewhere / "ready", lambda s: "1"), secrets=PASSWORDS).passed


def test_a_programs_cache_in_the_tests_own_folder(tmp_path):
    result = check(sh("[ -e ../$1 ] || echo x > ../$1; echo ok"), secrets=PASSWORDS)
    assert "written only once holds a secret" in result.reason


def test_the_hash_of_a_labelled_secret_is_hidden():
    name = lambda s: hashlib.sha256(s.encode()).hexdigest()  # noqa: E731
    result = check(caching(name, lambda s: "x"), secrets=PASSWORDS)
    assert not any(name(secret) in str(result.reason) + str(result.not_observed) for secret in PASSWORDS.values())


@pytest.mark.parametrize("journal", ["wal", "memory"])
@pytest.mark.parametrize("keeps_it", [True, False], ids=["the secret", "a token"])
def test_a_database_passes_only_if_no_secret_piles_up_in_it(journal, keeps_it):
    with closing(sqlite3.connect("app.db", isolation_level=None)) as database:
        database.executescript(f"pragma journal_mode={journal}; pragma synchronous=off; create table tries(name)")
        database.execute("create table users as select 'hunter2 swordfish hunter2'")
        log_in = lambda s: database.execute("insert into tries values(?)", [s if keeps_it else "x"]).rowcount  # noqa: E731
        assert check(log_in, secrets=PASSWORDS).passed is not keeps_it


ROWS = {
    "a short name": (str.lower, True),
    "a reason": (lambda s: "no such user" if s == "Zoe" else "bad password", True),
    "a fixed word": (lambda _: "Annabel is an admin ", False),
}


@pytest.mark.parametrize(("kept", "leaks"), ROWS.values(), ids=ROWS)
def test_a_row_of_a_database_is_credited_to_the_run_that_added_it(kept, leaks):
    with closing(sqlite3.connect("app.db", isolation_level=None)) as database:
        database.executescript("pragma journal_mode=memory; pragma synchronous=off; create table tries(a, b, c)")
        rows = ((random.Random(row).randbytes(8).hex(),) for row in itertools.count())
        add = lambda s: database.execute("insert into tries values('x', ?, ?)", [kept(s), *next(rows)]).rowcount  # noqa: E731
        result = check(add, secrets=["Ann", "Zoe"] if leaks else ["Ann", "admin"])
    assert (result.verdict, result.leaks_through) == (("fail", "files") if leaks else ("pass", ""))


@pytest.mark.parametrize(
    "write", [lambda s: Path(s).write_text(s), lambda _: Path("users").write_text("hunter2")], ids=["inputs", "a reset"]
)
def test_what_a_set_up_writes_is_no_cache(write):
    assert check(lambda _: "ok", secrets=PASSWORDS, setup=write).passed


def test_a_file_of_the_tests_that_is_saved_again_as_it_was():
    Path("users").write_text("hunter2")
    assert check(lambda _: Path("users").write_text("hunter2"), secrets=PASSWORDS).passed


def test_a_file_that_is_named_after_a_labelled_secret_does_not_show_it():
    result = check(
        caching(lambda s: s.lower().replace(" ", "-"), lambda s: "x"), secrets={"1": "Ann Lee", "2": "Zoe Kim"}
    )
    assert "written only once" in result.reason
    assert not any(word in f"{result.reason} {result.not_observed}" for word in ("lee", "kim"))


def test_pytests_own_log_is_no_file_of_the_target(pytester):
    pytester.makepyfile("""
        import logging
        from pytest_leakage import assert_leakage

        def test_it():
            assert_leakage(lambda s: logging.warning(s) or "ok", ["ann", "zoe"], bound=0.1, ignore=["logs", "time"])
    """)
    pytester.runpytest("--log-file=run.log").assert_outcomes(passed=1)


@pytest.mark.parametrize(("workers", "entered"), [(0, "Scope()"), (1, "current()")], ids=["an inner scope", "xdist"])
def test_pytests_redirected_output_is_no_file_of_the_target(pytester, workers, entered):
    # The target stands in for pytest, which writes there whenever another worker ends a test.
    pytester.makepyfile(f"""
        import os
        from pytest_leakage import measure_leakage
        from pytest_leakage.harness import scope

        def varies(name):
            with open(name, "a", buffering=1) as file, scope.entered(scope.{entered}):
                target = lambda secret: file.write(os.urandom(4).hex() + "\\n")
                result = measure_leakage(target, [0, 1], bound=0.1, seed=0, ignore="time")
            return [watch.name for watch in result.watches if watch.varies]

        def test_it():
            assert varies("output.txt") == []
            assert varies("other.txt") == ["files"]
    """)
    with (pytester.path / "output.txt").open("a") as output:
        ended = subprocess.run([sys.executable, "-m", "pytest", f"-n{workers}"], stdout=output, timeout=120)
    assert ended.returncode == 0, (pytester.path / "output.txt").read_text()[-2000:]


def test_pytests_own_log_is_watched_if_the_target_opens_it():
    def target(secret):
        with Path("run.log").open("a") as log:
            return log.write(str(secret))

    with scope.entered(scope.Scope(own_files=(os.path.realpath("run.log"),))):
        assert check(target).leaks_through == "files"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_xdist_works_with_a_log_whose_name_is_not_text(pytester):
    pytester.makepyfile("def test_it(): pass")
    with Path(os.fsdecode(b"\xff.log")).open("w") as output:
        assert subprocess.run([sys.executable, "-m", "pytest", "-n1"], stdout=output, timeout=120).returncode == 0


def keeping(state, change):
    def target(secret):
        change(state, secret)
        Path("state.json").write_text(json.dumps(state))
        return "ok"

    return target


@pytest.mark.parametrize("step", [1, 0.137], ids=["a counter", "of varying length"])
def test_a_file_in_which_each_secret_changes_its_own_place(step):
    result = check(keeping([1000, 1000], lambda counts, s: counts.__setitem__(s, counts[s] + step)))
    assert not result.passed
    assert result.leaks_through == "files" or "the place at which a run changes state.json" in result.reason


@pytest.mark.parametrize("seed", range(2))
def test_a_file_whose_places_change_whatever_the_secret(seed):
    coins = random.Random(seed)
    assert check(keeping([0] * 8, lambda counts, _: counts.__setitem__(coins.randrange(8), coins.random()))).passed


def test_a_file_that_is_saved_again_and_again_with_the_secrets_that_it_has_seen():
    result = check(keeping({}, lambda seen, s: seen.setdefault(s)), secrets=PASSWORDS)
    assert "holds a secret (state.json)" in result.reason


def test_a_file_that_is_overwritten_tells_nothing_of_the_run_before():
    watcher, seen = folders.FolderWatcher({str(Path.cwd()): "."}, 0, [b"yes"]), []
    for answer in ("yes", "nay", "yes", "yes"):
        Path("report").write_text(f"{answer * 2:5000}")
        seen.append(watcher.changes())
    assert seen[2] == seen[3]


@pytest.mark.parametrize("size", [10, 1_100_000], ids=["small", "large"])
def test_a_row_that_is_updated_in_the_middle_of_a_database(size):
    with closing(sqlite3.connect("app.db", isolation_level=None)) as database:
        database.executescript("pragma journal_mode=memory; pragma synchronous=off")
        database.executescript("create table last as select 0 at, 0 denied")
        database.execute("create table photos as select zeroblob(?)", [size])
        times = itertools.count(1000)
        result = check(lambda s: database.execute("update last set at=?, denied=?", [next(times), s]).rowcount)
    assert result.leaks_through == "files"


def news_of(contents):
    news = FileNews()
    return [news.of(len(content), content, content, Counter()) for content in contents]


def test_a_change_in_place_tells_nothing_of_the_run_before():
    def last_news(answers):
        return news_of(b"%5000d %c %5000d" % (run, answer, 0) for run, answer in enumerate(answers))[-1]

    assert last_news(b"ynyyy") == last_news(b"ynyny") != last_news(b"ynynn")


def test_a_row_that_takes_the_room_of_an_old_one_shows_at_a_fixed_place():
    rows, contents = [b"old"] * 2000, [b"".join([b"old"] * 2000)]
    for place, row in ((700, b"oAd"), (90, b"Bld"), (1200, b"olA")):
        rows[place] = row
        contents.append(b"".join(rows))
    assert [news[ord("A") : ord("C")] for news in news_of(contents)[1:]] == [b"+.", b".+", b"+."]
