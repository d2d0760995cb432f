"""The verdicts of instruction traces, on C functions whose leaks are known."""

import functools
import random
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from pytest_leakage import AnyOf, Call, Native, measure_constant_time
from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.checks.native.instruction_trace import check_traces
from pytest_leakage.reports.text.instruction_trace import trace_lines

check = functools.partial(check_traces, secrets=32, seed=0)
quick = functools.partial(check, secrets=[bytes([byte]) * 32 for byte in (0, 1, 0xFE, 0x80)])
KEY = bytes(range(101, 133))
AGAINST_KEY = f"secret,hex:{KEY.hex()},32"

LEAKS = {
    "early_exit": ("branch", AGAINST_KEY),
    "rep_compare": ("branch", AGAINST_KEY),
    "library_call": ("branch", AGAINST_KEY),
    "square_and_multiply": ("branch", None),
    "one_in_256": ("branch", None),
    "only_all_ones": ("branch", None),
    "late_thread_storage": ("branch", None),
    "indirect": ("branch", None),
    "rep_store": ("branch", None),
    "blinded_with_rare_branch": ("branch", None),
    "table": ("address", None),
    "store": ("address", None),
    "prefetch": ("address", None),
    "bit_test": ("address", None),
    "translate": ("address", None),
    "stack_size": ("address", None),
    "mid_block": ("address", None),
    "mid_instruction": ("address", None),
    "direction": ("address", None),
    "zero_line": ("address", None),
    "gather_from_stack": ("address", None),
    "by_value": ("address", lambda secret: secret[0]),
    "gather": ("address", "secret,1"),
    "masked_load": ("address", "secret,1"),
    "dividend": ("division", None),
    "divisor": ("division", None),
    "divisor_in_memory": ("division", None),
    "float_division": ("division", None),
}
NEEDS = {"gather": "avx2", "masked": "avx2", "zero": "clzero"}
CONSTANT = {
    "public_division": None,
    "allocates": None,
    "thread_keys": None,
    "sets_itself_up": None,
    "stores_public_result": None,
    "adds_vector_mask": None,
    "gather": "secret,0",
    "gather_secret": None,
    "masked_load": "secret,0",
    "nine": "1,2,3,4,5,6,7,8,secret",
    "xor_into": "out:32,secret,32",
}


@pytest.fixture(autouse=True)
def _few_repeats(monkeypatch):
    monkeypatch.setattr("pytest_leakage.harness.checks.native.secrets.REPEATING_SECONDS", 0)
    monkeypatch.setattr("pytest_leakage.harness.checks.native.further_searches.SECRETS_FOR_CONDITIONS", 16)
    monkeypatch.setattr("pytest_leakage.harness.checks.native.further_searches.SECRETS_FOR_FIRST_CALLS", 2)


def require_instructions(name):
    flag = NEEDS.get(name.partition("_")[0], "")
    if flag not in Path("/proc/cpuinfo").read_text():
        pytest.skip(f"the processor has no {flag}")


@pytest.mark.parametrize("name", LEAKS)
def test_a_leak_fails_with_its_kind_and_line(subject, marked, name):
    require_instructions(name)
    kind, args = LEAKS[name]
    found = check(subject(name, args))
    assert (found.verdict, found.difference.kind, found.location) == ("fail", kind, marked(name))
    assert found.difference.place.function == name
    assert f"@{name}" in dict(found.difference.place.source)[found.difference.place.line]


@pytest.mark.parametrize("name", CONSTANT)
def test_its_twin_passes(subject, name):
    require_instructions(name)
    found = quick(subject(name, CONSTANT[name]))
    assert (found.verdict, found.listed_values, found.rare_share) == ("pass", 4, None)


def test_a_pass_says_what_was_tried_and_what_that_rules_out(subject):
    found = check(subject("compare", AGAINST_KEY))
    assert (found.verdict, found.random_values, found.edge_values > 1000) == ("pass", 2000, True)
    assert (1 - found.rare_share) ** 2000 == pytest.approx(0.01)
    assert "fewer than 1 random secret in 434" in found.reason
    assert (found.branches, found.addresses, found.divisions) == (34, 64, 0)


def test_the_reports_show_the_source(subject, marked, pytester):
    flags = {
        "library": subject("table").library,
        "function": "table",
        "secrets": 32,
        "report": "r.html",
        "json": "r.json",
    }
    pytester.runpytest_inprocess(*(f"--leakage-{name}={value}" for name, value in flags.items())).assert_outcomes(
        failed=1
    )
    assert "<mark><code>int table(bytes s) {" in (pytester.path / "r.html").read_text()
    assert marked("table") in (pytester.path / "r.json").read_text()


def test_a_spec_file_finds_its_files_beside_it_and_shows_no_key(pytester):
    folder = pytester.mkdir("crypto")
    (folder / "mac.c").write_text(
        "int early(char *a, char *b, int n) { while (n--) if (a[n] != b[n]) return 0; return 1; }\n"
        "int even(char *a, char *b, int n) { int d = 0; while (n--) d |= a[n] ^ b[n]; return d; }\n"
        "void copy(char *to, char *from, int n) { while (n--) to[n] = from[n]; }\n"
    )
    (folder / "key.bin").write_bytes(KEY)
    (pytester.path / "key.bin").write_bytes(bytes(32))
    (folder / "compare.leakage.toml").write_text("""
        [[check]]
        name = "early"
        build = "cc -g -shared -fPIC mac.c -o built.so"
        library = "./built.so"
        function = "early"
        args = "secret,file:key.bin,32"
        secrets = 32

        [[check]]
        name = "even"
        library = "built.so"
        function = "even"
        before = "copy(tag=out:32, secret, 32)"
        args = "tag,file:key.bin,32"
        secrets = 32
        runs = 10
    """)
    result = pytester.runpytest_inprocess("crypto", "--leakage-report=r.html", "--leakage-json=r.json")
    result.assert_outcomes(failed=1, passed=1)
    result.stdout.fnmatch_lines(["LEAK *::early: A branch * mac.c:1 *", "*contents of fixed buffer 1"])
    for shown in (result.stdout.str(), *((pytester.path / name).read_text() for name in ("r.html", "r.json"))):
        assert (KEY[:8].hex() in shown, str(folder) in shown) == (False, False)


@pytest.mark.parametrize(("size", "outcome"), [(32, "passed"), (16, "failed")])
def test_the_command_line_passes_only_if_all_of_the_secret_is_read(subject, pytester, size, outcome):
    flags = {"library": subject("sum").library, "function": "xor_into", "args": f"out:32,secret,{size}"}
    flags |= {"secrets": 32, "returns": "void", "init": "count", "runs": 10}
    result = pytester.runpytest_inprocess(*(f"--leakage-{name}={value}" for name, value in flags.items()))
    result.assert_outcomes(**{outcome: 1})
    assert ("Only 16 of the 32 bytes" in result.stdout.str()) == (size == 16)


def test_a_slow_class_fails_by_the_clock_too(subject):
    long_compare = subject("early_exit", lambda secret: (secret * 4096, b"a" * 4096, 4096))
    assert measure_constant_time(long_compare, [b"a", b"b"], trace=False, seed=0).verdict == "fail"


def test_the_two_secrets_of_a_failure_do_take_different_paths(subject):
    one, other = map(bytes.fromhex, check(subject("one_in_256")).difference.secrets)
    assert (one[13] == 0x5A) != (other[13] == 0x5A)


@pytest.mark.parametrize("flags", [("-O0", "-g"), ("-O2", "-gdwarf-4")], ids=" ".join)
def test_other_builds_give_the_same_lines(build, marked, flags):
    assert check(Native(build(*flags), "early_exit", AGAINST_KEY)).location == marked("early_exit")
    assert check(Native(build(*flags), "table")).location == marked("table")
    assert quick(Native(build(*flags), "compare", AGAINST_KEY)).verdict == "pass"


def test_a_stripped_library_gives_an_offset_and_its_separate_debug_file_the_line(build, marked, tmp_path):
    whole, library, debug = build("-O1", "-g"), tmp_path / "stripped.so", tmp_path / "stripped.debug"
    subprocess.run(["objcopy", "--only-keep-debug", whole, debug], check=True)
    subprocess.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", whole, library], check=True)
    assert check(Native(library, "table")).location == marked("table")
    debug.unlink()
    found = check(Native(library, "table"))
    name, offset = found.location.split("+")
    said = subprocess.run(["addr2line", "-s", "-e", whole, offset], check=True, capture_output=True, text=True).stdout
    assert (name, said.split()[0], found.difference.place.function) == ("stripped.so", marked("table"), "table")
    assert "-g" in found.notes[0]


def test_a_missing_source_file_still_gives_the_line(tmp_path):
    source = tmp_path / "gone.c"
    source.write_text("char lookup[256]; int table(unsigned char *s) { return lookup[*s]; }")
    build = ["cc", "-g", "-shared", "-fPIC", source, "-o", tmp_path / "gone.so"]
    native = Native(tmp_path / "gone.so", "table", build=build)
    native.set_up()
    source.unlink()
    place = check(native).difference.place
    assert (place.short.startswith("gone.c:"), place.source) == (True, ())


def test_labelled_secrets_appear_by_label_only(subject):
    secrets = {"right": KEY, "wrong": AnyOf(lambda rng: b"hunter2-" + rng.bytes(24))}
    found = check(subject("early_exit", AGAINST_KEY), secrets=secrets)
    assert found.difference.secrets == ("right", "wrong (draw 1)")
    assert not any(text in repr(found) + "".join(trace_lines(found)) for text in (KEY.hex(), "efghij", "hunter2"))


def test_secrets_of_different_lengths_lie_at_one_address(subject):
    uneven = [b"\1" * 32, b"\2" * 5, b""]
    assert check(subject("sum"), secrets=uneven).verdict == "pass"
    found = check(subject("compare", "secret,out:32,secret:len"), secrets=uneven)
    assert (found.verdict, "differ in length" in found.notes[0]) == ("fail", True)


@pytest.mark.parametrize("state", [lambda: bytearray(32), lambda: Call("new_state", 32)], ids=["buffer", "pointer"])
def test_a_secret_may_arrive_through_a_set_up_call(subject, marked, state):
    key = state()
    through = {"args": lambda secret: [key], "setup": lambda secret: Call("expand", key, secret, 32)}
    assert quick(subject("sum", **through)).verdict == "pass"
    assert quick(subject("table", **through)).location == marked("table")


def test_a_trace_that_follows_the_call_before_fails(subject, marked):
    found = check(subject("remembers"))
    assert (found.location, "an earlier call" in found.reason) == (marked("remembers"), True)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("ignores", {}),
        ("caches_first_key", {}),
        ("compare", {"args": "secret,out:32,0"}),
        ("sum", {"args": lambda secret: KEY}),
        ("sum", {"args": "out:32", "setup": "expand(out:32,secret,32)"}),
    ],
    ids=["ignored", "cached", "length 0", "left out", "another buffer"],
)
def test_a_secret_that_is_never_read_is_an_error(subject, name, options):
    with pytest.raises(LeakageError, match="never read the secret"):
        quick(subject(name, **options))


@pytest.mark.parametrize(
    ("name", "options", "reason"),
    [
        ("compare", {"args": f"secret,hex:{KEY.hex()},16"}, "Only 16 of the 32 bytes"),
        ("sum", {"args": "state", "setup": "expand(state=out:32,secret,16)"}, "Only 16 of the 32 bytes"),
        ("checks_magic", {}, "Every call returned -22"),
        ("sum", {"args": bytearray}, "left its outputs as they were"),
        ("ignores", {"args": lambda secret: secret[0]}, "gave the same result"),
        ("writes_to_kernel", {}, "system call 1"),
        ("sum", {"init": "start_pool"}, "has started a thread"),
        ("in_handler", {}, "handles signal 11"),
    ],
    ids=["short length", "short set-up", "error code", "no output", "unused number", "system call", "thread", "signal"],
)
def test_equal_traces_that_show_too_little_are_inconclusive(subject, name, options, reason):
    found = check(subject(name, **options), runs=10)
    assert (found.verdict, reason in found.reason) == ("inconclusive", True)


WHOLE_WORDS = ["word_by_word", "stored_result", "chosen_value", "stored_together"]


@pytest.mark.parametrize("name", [*WHOLE_WORDS, "vector_test", "vector_mask", "float_compare", "rep_words"])
def test_a_branch_on_the_secret_that_none_took_is_no_pass(subject, marked, name):
    found = quick(subject(name))
    assert (found.verdict, f'rare_branches=["{marked(name)}"]' in found.reason) == ("inconclusive", True)


def test_only_the_rare_branches_that_are_named_are_accepted(subject, marked):
    first, second = marked("first_rare_branch"), marked("second_rare_branch")
    found = quick(subject("two_rare_branches", rare_branches=first))
    assert (found.verdict, second in found.reason) == ("inconclusive", True)
    found = quick(subject("two_rare_branches", rare_branches=["two_rare_branches"]))
    assert (found.verdict, first in found.notes[0], second in found.notes[1]) == ("pass", True, True)
    assert quick(subject("table", rare_branches="table")).verdict == "fail"


@pytest.mark.parametrize("call", [1, 2])
def test_a_leak_in_one_of_the_first_calls_fails(subject, marked, call):
    found = quick(subject("leaks_once", f"secret,{call}"))
    assert (found.verdict, found.location, "first two calls" in found.reason) == ("fail", marked("leaks_once"), True)


def test_a_branch_of_the_first_call_that_one_secret_among_many_takes_fails(subject, marked):
    secrets = [bytes([byte]) * 32 for byte in (*range(0, 240, 20), 0x5A)]
    found = check(subject("branches_once", "secret,1"), secrets=secrets)
    assert (found.verdict, found.location) == ("fail", marked("branches_once"))


@pytest.mark.parametrize(("name", "call"), [("tests_once", 1), ("stores_once", 2)])
def test_a_branch_of_the_first_calls_that_no_secret_took_is_no_pass(subject, marked, name, call):
    found = quick(subject(name, f"secret,{call}"))
    assert (found.verdict, f'rare_branches=["{marked(name)}"]' in found.reason) == ("inconclusive", True)


@pytest.mark.parametrize(
    ("name", "verdict", "reason"),
    [
        ("logs_once", "fail", "A system call depends"),
        ("sleeps_once", "inconclusive", "they make system call"),
        ("stores_evenly_once", "pass", "the same branches"),
    ],
)
def test_what_the_first_call_hands_to_the_kernel_counts(subject, name, verdict, reason):
    found = quick(subject(name))
    assert (found.verdict, reason in found.reason) == (verdict, True)


@pytest.mark.parametrize(("leaks", "verdict"), [(0, "pass"), (1, "fail")])
def test_a_long_first_call_is_compared_to_its_end(subject, monkeypatch, leaks, verdict):
    monkeypatch.setattr("pytest_leakage.harness.targets.native.search.REPEATS", 2)
    assert quick(subject("sets_itself_up_slowly", f"secret,{leaks}")).verdict == verdict


def test_a_first_call_is_compared_from_its_start_if_the_secret_is_a_number(subject, marked):
    assert quick(subject("number_leaks_once", lambda secret: secret[0])).location == marked("number_leaks_once")


def test_a_first_call_that_changes_by_chance_must_be_a_set_up_call(subject, marked):
    name = "badly_blinded_once"
    found = quick(subject(name))
    assert (found.verdict, marked(name) in found.reason, "init=" in found.reason) == ("inconclusive", True, True)
    assert quick(subject(name, init=f"{name}(out:32)")).verdict == "pass"


@pytest.mark.parametrize("name", ["carries", "counts_calls", "allocates"])
def test_a_branch_on_a_counter_or_within_free_does_not_test_the_secret(subject, name):
    assert check(subject(name), secrets=[random.Random(seed).randbytes(32) for seed in range(16)]).verdict == "pass"


def test_the_name_of_a_file_is_part_of_the_trace(subject, marked):
    found = quick(subject("file_name"))
    assert (found.verdict, found.difference.kind, found.location) == ("fail", "system call", marked("file_name"))


def test_code_that_is_rewritten_is_refused(subject):
    with pytest.raises(LeakageError, match="code that it has rewritten"):
        quick(subject("rewrites_code"))


def test_expect_says_which_results_are_right(subject):
    assert check(subject("checks_magic"), runs=10, expect=lambda returned: returned == -22).verdict == "pass"
    with pytest.raises(LeakageError, match="expect= is false"):
        check(subject("checks_magic"), expect="^0$")


def test_an_expectation_that_is_never_awaited_accepts_nothing(subject):
    async def never():
        return False

    with closing(never()) as answer, pytest.raises(LeakageError, match="true or false at once"):
        check(subject("checks_magic"), runs=10, expect=lambda returned: answer)


@pytest.mark.parametrize("budget", [{"max_runs": 3000}, {"max_seconds": 1e-3}], ids=["max_runs", "max_seconds"])
def test_too_few_secrets_are_inconclusive(subject, budget):
    found = check(subject("sum"), **budget)
    assert (found.verdict, next(iter(budget)) in found.reason) == ("inconclusive", True)


def test_a_short_list_needs_only_a_small_budget(subject, monkeypatch):
    monkeypatch.setattr("pytest_leakage.harness.checks.native.secrets.REPEATING_SECONDS", 600)
    assert [quick(subject("sum"), max_runs=calls).verdict for calls in (20, 100)] == ["inconclusive", "pass"]


def test_arguments_that_change_by_themselves_are_refused(subject):
    nonces = iter(range(10**6))
    with pytest.raises(LeakageError, match="other arguments for the same secret"):
        check(subject("by_value", lambda secret: next(nonces)))


def test_blinding_passes_only_within_a_bound(subject, monkeypatch):
    monkeypatch.setattr("pytest_leakage.harness.checks.native.noisy_traces.SMALLEST_LEAK_SOUGHT", 0.4)
    two = functools.partial(check, subject("blinded"), secrets=[bytes(32), b"\xff" * 32], confidence=0.99999)
    found = two()
    assert (found.verdict, "bound=" in found.reason, found.varying.function) == ("inconclusive", True, "blinded")
    found = two(bound=0.4)
    assert (found.verdict, found.leakage.lower, 0 < found.leakage.upper <= 0.4) == ("pass", 0, True)
    with pytest.raises(LeakageError, match="any program would pass"):
        two(bound=1)


def test_a_change_that_never_comes_again_is_under_no_limit(subject, monkeypatch):
    monkeypatch.setattr("pytest_leakage.harness.targets.native.channel.CALLS_FOR_NOISE", 100)
    found = quick(subject("leaks_while_cold"), bound=0.4)
    assert (found.verdict, "no limit covers it" in found.reason) == ("inconclusive", True)


def test_biased_blinding_fails_at_its_line(subject, marked):
    found = quick(subject("badly_blinded"), bound=0.1)
    assert (found.verdict, found.leakage.lower > 0, found.location) == ("fail", True, marked("badly_blinded"))


def test_a_leak_in_one_call_in_32_fails_on_two_secrets(subject, monkeypatch):
    monkeypatch.setattr("pytest_leakage.harness.checks.native.secrets.REPEATING_SECONDS", 600)
    assert check(subject("now_and_then"), secrets=[bytes(32), b"\xff" * 32], bound=0.005).verdict == "fail"


def test_blinding_that_fails_for_one_key_in_many_fails(subject):
    found = check(subject("blinded_but_for_one_key"), secrets=[bytes([n]) * 32 for n in range(64, 112)], bound=0.5)
    assert found.verdict == "fail"


def test_traces_that_never_repeat_never_pass(subject, monkeypatch):
    monkeypatch.setattr("pytest_leakage.harness.checks.native.noisy_traces.RUNS_WITH_NO_REPEAT", 100)
    monkeypatch.setattr("pytest_leakage.harness.targets.native.channel.CALLS_FOR_A_REPEAT", 50)
    found = quick(subject("widely_blinded"), bound=1.9)
    assert (found.verdict, "hardly ever repeat" in found.reason) == ("inconclusive", True)
