"""Leaks that hide in output that never repeats, and saying where a leak is."""

import itertools
import json
import random
from typing import NamedTuple

import networkx as nx
import pytest

from pytest_leakage import CheckFailed, assert_leakage, measure_leakage
from pytest_leakage.reports.text import describe


def check(program, secrets=(0, 1), **options):
    coins = random.Random(0)
    return measure_leakage(lambda secret: program(secret, coins), secrets, **{"bound": 0.1, "seed": 0} | options)


def leaking(result):
    return [field.name for field in result.fields if field.leaks]


def token_with(byte, coins):
    return coins.randbytes(20) + bytes([byte]) + coins.randbytes(11)


@pytest.mark.parametrize(
    ("program", "where"),
    [
        (lambda s, c: token_with(c.getrandbits(7) * 2 + s, c), "return value byte 21"),
        (lambda s, c: token_with(c.getrandbits(7) + 128 * s, c).hex(), "return value byte 41"),
        (lambda s, c: json.dumps({"id": c.getrandbits(60), "x": c.gauss(0, 1 + 3 * s)}), "return value.x"),
        (lambda s, c: f"t={c.random()} pad={'x' * (c.randrange(50) + 30 * s)}", "return value pad"),
        (lambda s, c: c.getrandbits(200) * 2 + s, "return value"),
        (lambda s, c: (block := c.randbytes(16)) + (block if s else c.randbytes(16)), "return value"),
    ],
)
def test_a_leak_is_found_and_placed_although_no_output_repeats(program, where):
    result = check(program)
    assert result.verdict == "fail"
    assert result.distinct_outputs == result.runs
    assert leaking(result) == [where]


def test_a_slight_bias_in_every_byte_adds_up():
    def program(secret, coins):
        return bytes(coins.getrandbits(7) + 128 * (coins.random() < 0.47 + 0.06 * secret) for _ in range(128))

    assert check(program).verdict == "fail"


def test_a_random_token_is_inconclusive_early():
    result = check(lambda secret, coins: coins.randbytes(16).hex())
    assert (result.verdict, result.lower, leaking(result)) == ("inconclusive", 0, [])
    assert result.runs < 5000
    assert result.estimate < 0.05


@pytest.mark.parametrize("bits", [1, 8, 64])
@pytest.mark.parametrize(
    "spell", [lambda row: json.dumps(row), lambda row: " ".join(f"{k}={v}" for k, v in row.items())]
)
def test_the_message_names_exactly_the_two_shares(bits, spell):
    def program(secret, coins):
        row = {name: coins.getrandbits(bits) for name in ("pad", "left", "salt", "right", "tag")}
        return spell(row | {"right": row["left"] ^ secret})

    result = check(program)
    message = describe(result)
    (line,) = [line for line in message.splitlines() if "jointly" in line]
    assert [name for name in ("pad", "left", "salt", "right", "tag") if name in line] == ["left", "right"]
    assert leaking(result) == []
    left, right = result.joint.fields
    assert set(result.network.edges) == {("secret", right), (left, right)}


def test_three_shares_are_found_when_no_two_leak():
    def program(secret, coins):
        a, b, noise = (coins.getrandbits(1) for _ in range(3))
        return a, noise, b, a ^ b ^ secret

    assert check(program, runs=400).joint.fields == [f"return value[{index}]" for index in (0, 2, 3)]


class Person(NamedTuple):
    age: int
    sick: int
    town: int


PEOPLE = list(itertools.starmap(Person, itertools.product([0, 1], repeat=3)))


def survey(person, coins):
    noisy = person.sick ^ (coins.random() < 0.2)
    return {"both": person.age & person.town, "noisy": noisy, "copy": noisy, "coin": coins.getrandbits(1)}


def test_the_network_says_which_part_reaches_which_field():
    result = check(survey, PEOPLE, runs=4000)
    parents = {node.removeprefix("return value."): set(result.network.predecessors(node)) for node in result.network}
    assert nx.is_directed_acyclic_graph(result.network)
    assert parents["both"] == {"secret.age", "secret.town"}
    assert parents["noisy"] == {"secret.sick"}
    assert parents["copy"] == {"return value.noisy"}
    assert parents["coin"] == set()
    table = result.network.nodes["return value.noisy"]["table"]
    assert sorted(row["1"] for row in table.values()) == pytest.approx([0.2, 0.8], abs=0.03)
    bits = {field.name.removeprefix("return value."): field.bits for field in result.fields}
    assert bits == pytest.approx({"both": 1, "noisy": 0.278, "copy": 0.278, "coin": 0}, abs=0.06)
    assert "secret.sick reaches return value.noisy" in describe(result)


def test_the_degree_limit_holds():
    assert max(degree for _, degree in check(survey, PEOPLE, runs=1000, max_degree=1).network.in_degree) == 1


def test_the_failure_message():
    coins = random.Random(0)

    def program(secret):
        return "rare" if secret == 2 and coins.random() < 0.8 else "usual"

    with pytest.raises(CheckFailed) as failure:
        assert_leakage(program, {"ann": 0, "bo": 1, "cy": 2, "di": 3}, bound=0.05, runs=8000, seed=0)
    pytest.LineMatcher(str(failure.value).splitlines()).re_match_lines(
        [
            r"LEAK leakage check: 0\.\d+ to 0\.\d+ bits at 99%, bound 0.05 \(4 secrets, 8,000 runs, [\d.]+ s\)$",
            r"  tells most: output rare is seen in (79|80|81)% of runs for secret cy, 0% otherwise$",
            r"  one guess is right 4[456]% of the time \(blind: 25%\)$",
            r"  about [2-5] runs tell the two most different secrets apart 99 times in 100$",
            r"  observed: return value. Watched: time, printed, logs. Not observed: files$",
        ],
        consecutive=True,
    )
    assert measure_leakage(program, range(4), bound=0.05, runs=400).exposed[0].secret == "2"


def test_long_outputs_are_shown_from_where_they_differ():
    result = measure_leakage(lambda secret: "é" * 101 + f" {secret} " + "z" * 100, ["left", "right"], bound=0.1)
    shown = [output.rstrip("z…. ") for output in sorted(result.heat_map.outputs)]
    assert shown == [f"…{'é' * 9} left", f"…{'é' * 9} right"]
