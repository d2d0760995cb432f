"""Arguments, results and bad input of a `Native`."""

import os
import random
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from pytest_leakage import measure_leakage
from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.checks.native.instruction_trace import check_traces
from pytest_leakage.harness.targets.base import Mode
from pytest_leakage.harness.targets.native import Call, Native, support
from pytest_leakage.harness.targets.native.edges import edge_values


def outcomes(native, *secrets, timed=False):
    with closing(native.open(Mode(timed=timed))) as session:
        return [run.outcome() for run in session.run([native.prepare((secret,)) for secret in secrets])]


def traced(native):
    return check_traces(native, {"fine": "a" * 32, "fatal": "b" * 32}, seed=0)


def plain(native):
    return outcomes(native, "a" * 32, "b" * 32)


def children():
    return {pid for task in Path("/proc/self/task").iterdir() for pid in (task / "children").read_text().split()}


@pytest.mark.parametrize("timed", [False, True])
def test_integers_reach_registers_and_the_stack(subject, timed):
    native = subject("nine", lambda secret: (-1, 2, np.int8(3), 4, True, None, 7, 2**40, secret), returns="long")
    assert outcomes(native, b"\1" * 32, timed=timed) == [-1 + 4 + 9 + 16 + 5 + 49 + 8 * 2**40 + 32 + 1]


def test_a_buffer_starts_each_run_afresh_and_comes_back(subject):
    expected = [(None, b"\x11\x22"), (None, b"\x13\x24")]
    assert outcomes(subject("xor_into", "inout:1020,secret,2", returns="void"), b"\1\2", b"\3\4") == expected
    as_bytes = subject("xor_into", lambda secret: (b"\x10\x20", np.frombuffer(secret, "u1"), 2), returns="void")
    assert outcomes(as_bytes, b"\1\2", b"\3\4") == expected


def test_nothing_is_left_of_a_longer_secret(subject):
    assert outcomes(subject("sum"), b"\1" * 200, b"\2", "é") == [32, 2, 0xC3 + 0xA9]


def test_init_runs_once_and_setup_before_each_run(subject):
    first, second = outcomes(subject("count", init="count; count"), b"a", b"b")
    assert (first, second) == (4, 5)  # The third call is the one that is discarded.
    first, second = outcomes(subject("count", setup=Call("count")), b"a", b"b")
    assert second - first == 2


def test_a_buffer_of_init_keeps_its_contents(subject):
    native = subject("compare", "secret,key,3", init="expand(key=out:3, text:abc, 3)")
    assert outcomes(native, "abc", "abd", "abc") == [0, 1, 0]


def test_what_it_prints_is_watched(subject):
    result = measure_leakage(subject("prints"), ["a", "b"], bound=0.1, seed=0)
    assert (result.verdict, result.leaks_through) == ("fail", "printed")


def test_a_public_input_reaches_it(subject):
    native = subject("compare", "secret,public,1")
    assert measure_leakage(native, ["a", "b"], public=["a", "c"], bound=0.1, seed=0).verdict == "fail"


def test_text_gives_the_same_request_as_python(tmp_path):
    (tmp_path / "a key").write_bytes(b"key")
    text = f" SECRET:hex , Hex:0x00FF, 032,-0x10, null, text:a b, file:{tmp_path}/a key, "
    text += "out:2, inout:01, secret:len, state"
    state = Call("new", Call("kind"), 1)
    python = Native(
        "l",
        "f",
        lambda secret: (
            bytes.fromhex(secret),
            b"\0\xff",
            32,
            -16,
            None,
            "a b",
            b"key",
            bytearray(2),
            bytearray(b"\1"),
            4,
            state,
        ),
        init=Call("start"),
        setup=lambda secret: [Call("reset", state), Call("fill", state, int(secret))],
    )
    written = Native("l", "f", text, init="start", setup="reset(state = new(kind(), 1))\nfill(state, secret:int);")
    assert written.prepare(("1234",)) == python.prepare(("1234",))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"args": "secret,,32"}, "missing"),
        ({"args": "secret,"}, "missing"),
        ({"args": "secret)"}, "Put commas"),
        ({"args": "secret,f(1"}, "not closed"),
        ({"args": "secret,hex:0"}, "starts 'hex'"),
        ({"args": "secret,out:-1"}, "starts 'out'"),
        ({"args": "secret,key"}, "starts 'key'"),
        ({"args": "secret,file:/no/such"}, "No such file"),
        ({"args": "secret=out:1"}, "is taken"),
        ({"args": "secret:int"}, "cannot be read as secret:int"),
        ({"args": "secret,public"}, "Give public="),
        ({"args": "32"}, "never reaches"),
        ({"args": (b"", 32)}, "args= is a function"),
        ({"args": lambda secret: (secret, 0.5)}, "argument 2 of sum is a float"),
        ({"args": lambda secret: (secret, np.float64(1))}, "is a float64"),
        ({"args": lambda secret: (secret, 2**64)}, "does not fit"),
        ({"args": lambda secret: [secret] * 17}, "the most is 16"),
        ({"args": lambda: ()}, "args= raised TypeError"),
        ({"args": lambda secret: Call("new_state", ord(secret[0]))}, "made only once"),
        ({"init": "expand(out:32,secret,32)"}, "cannot take the secret"),
        ({"init": "missing"}, "exports no function 'missing'"),
        ({"setup": lambda secret: None}, "setup= must give calls"),
        ({"returns": "float"}, "returns must be"),
        ({"timeout": 0}, "timeout must be"),
    ],
)
def test_bad_arguments_are_named(subject, options, message):
    with pytest.raises(LeakageError, match=message):
        traced(subject("sum", **options))


@pytest.mark.parametrize("use", [traced, plain])
@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("missing", {}, "exports no function 'missing'"),
        ("some_data", {}, "can never be entered"),
        ("strlen", {}, "which it uses"),
        ("crashes", {}, r"crashes crashed \(Segmentation fault\)"),
        ("exits", {}, "with status 3.*giving up"),
        ("hangs", {"timeout": 1}, "did not return in 1 s"),
        ("xor_into", {"args": "out:16,secret,32"}, "past the end of a buffer of 16 bytes"),
    ],
    ids=["missing", "data", "elsewhere", "crash", "exit", "hang", "overflow"],
)
def test_a_call_that_goes_wrong_is_an_error_and_leaves_nothing(subject, use, name, options, message):
    before = children(), len(os.listdir("/dev/fd"))  # noqa: PTH208
    with pytest.raises(LeakageError, match=message):
        use(subject(name, **options))
    assert (children(), len(os.listdir("/dev/fd"))) == before  # noqa: PTH208


def test_a_crash_names_its_secret(subject):
    with pytest.raises(LeakageError, match="with the secret fatal, "):
        traced(subject("crashes"))


def test_what_a_hung_call_forked_is_ended_too(subject, tmp_path):
    with pytest.raises(LeakageError, match="did not return"):
        outcomes(subject("forks_and_hangs", timeout=1), str(tmp_path / "pids"))

    def running(pid):
        try:
            return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
        except OSError:
            return False

    pids, deadline = (tmp_path / "pids").read_text().split(), time.monotonic() + 10
    while any(map(running, pids)) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert (len(pids), any(map(running, pids))) == (2, False)


@pytest.mark.parametrize(
    ("library", "message"),
    [("./missing.so", "does not exist"), ("libmissing.so.7", "cannot open shared object"), (__file__, "invalid ELF")],
    ids=["path", "name", "text"],
)
def test_a_library_that_cannot_be_loaded(library, message):
    with pytest.raises(LeakageError, match=message):
        traced(Native(library, "f"))


def test_a_new_thread_cannot_be_traced(subject):
    with pytest.raises(LeakageError, match="starts a thread"):
        traced(subject("in_thread"))


def test_an_avx512_instruction_cannot_be_traced(subject):
    with pytest.raises(LeakageError, match="AVX-512 instruction that cannot be traced: vpxord"):
        check_traces(subject("avx512"), 32, seed=0)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [("find_spec", lambda name: None, "the extra 'native'"), ("platform.machine", lambda: "riscv64", "on riscv64")],
    ids=["extra", "processor"],
)
def test_a_machine_that_cannot_trace_can_still_call(subject, monkeypatch, name, value, message):
    monkeypatch.setattr(f"{support.__name__}.{name}", value)
    with pytest.raises(LeakageError, match=message):
        traced(subject("sum"))
    assert plain(subject("sum")) == [32 * ord("a"), 32 * ord("b")]


@pytest.mark.parametrize("size", [0, True, 2**16 + 1])
def test_a_size_out_of_range(subject, size):
    with pytest.raises(LeakageError, match="their length"):
        check_traces(subject("sum"), size, seed=0)


def test_edge_values_are_those_promised():
    key = bytes(range(1, 9))
    edges = {edge.value for edge in edge_values(8, [key], random.Random(0))}
    assert {bytes(8), b"\xff" * 8, key, *((1 << bit).to_bytes(8) for bit in range(64))} <= edges
    assert all(len({edge[at] for edge in edges}) == 256 for at in range(8))
    assert {max(n for n in range(9) if edge[:n] == key[:n]) for edge in edges} == set(range(9))
    assert {len(edge) for edge in edges} == {8}
