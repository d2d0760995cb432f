"""A target must run to its end, and neither its printed form nor a summary may stand in for what it gave."""

import asyncio
import dataclasses
import functools
import itertools
import os
import subprocess
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from pytest_leakage import JsonField, LeakageError, Mask, Number, measure_leakage

check = functools.partial(measure_leakage, secrets=[0, 1], bound=0.1, seed=0)


def nonce():
    return os.urandom(8).hex()


def body(secret):
    return b"x" * (10 + 100 * secret)


async def coroutine(secret):
    await asyncio.sleep(0.003 * secret)
    return body(secret)


def generator(secret):
    time.sleep(0.003 * secret)
    yield body(secret)


async def async_generator(secret):
    yield await coroutine(secret)


async def coroutine_of_a_stream(secret):
    return async_generator(secret)


@dataclasses.dataclass
class Packet:
    body: bytes


LAZY = {
    "coroutine": coroutine,
    "returned coroutine": lambda secret: coroutine(secret),
    "generator": generator,
    "async generator": async_generator,
    "coroutine of a stream": coroutine_of_a_stream,
    "generator in a tuple": lambda secret: (200, generator(secret)),
    "coroutine in a dataclass": lambda secret: Packet(coroutine(secret)),
    "map": lambda secret: map(lambda _: next(generator(secret)), [0]),  # noqa: C417
    "future": lambda secret: ThreadPoolExecutor(1).submit(next, generator(secret)),
}


@pytest.mark.parametrize("observe", [None, "time=1ms", "length"])
@pytest.mark.parametrize("target", LAZY.values(), ids=LAZY)
def test_what_is_lazy_runs_to_its_end(target, observe):
    result = check(target, observe=observe)
    assert (result.verdict, result.leaks_through) == ("fail", "")


def test_also_inside_a_running_loop_and_side_by_side():
    async def honest(secret):
        await asyncio.sleep(0)
        return "ok"

    async def main():
        return check(coroutine).verdict, check(async_generator, workers=2).verdict, check(honest).verdict

    assert asyncio.run(main()) == ("fail", "fail", "pass")


def test_a_generator_is_seen_whole():
    def reusing(secret):
        buffer = bytearray([secret])
        yield buffer
        buffer[0] = 0

    def returning(secret):
        yield 0
        return secret

    def breaking(secret, calls=itertools.count()):  # noqa: B008
        yield secret if (broken := next(calls) % 3) else 0
        if broken:
            raise ValueError

    assert [check(target).verdict for target in (reusing, returning, breaking)] == ["fail"] * 3
    with pytest.raises(LeakageError, match="more than 1,000,000 items"):
        check(itertools.repeat)


@pytest.mark.parametrize("observe", ["length", "json=role", "mask=x", "number=1"])
def test_an_object_is_not_taken_for_how_it_prints(observe):
    class Reply:
        def __repr__(self):
            return "1"

    with pytest.raises(LeakageError, match="two Reply objects"):
        check(lambda secret: Reply(), observe=observe)
    assert check(lambda secret: Reply(), observe=repr).passed


@pytest.mark.parametrize(
    ("outputs", "verdict"),
    [
        ((Packet(bytes(16)), Packet(b"A" * 64)), "fail"),
        ((Packet(bytes(16)), Packet(b"A" * 16)), "pass"),
        (({"a": ["xy"]}, {"b": ["é"]}), "pass"),
        ((np.zeros(4, np.uint8), np.ones(4, np.uint8)), "pass"),
        (([517, 100], [517, 999]), "fail"),
        ((3, "abc"), "fail"),
        ((0.25, 0.75), "fail"),
        ((np.array([100]), np.array([999])), "fail"),
        ((subprocess.CompletedProcess([], 0, b"a", b""), subprocess.CompletedProcess([], 1, b"b", b"")), "fail"),
        ((subprocess.CompletedProcess([], 0, b"a", b""), subprocess.CompletedProcess([], 0, b"b", b"!")), "fail"),
    ],
)
def test_length_hides_only_what_text_says(outputs, verdict):
    assert check(outputs.__getitem__, observe="length").verdict == verdict


@pytest.mark.parametrize(
    ("target", "pattern", "verdict"),
    [
        (lambda s: (401, [("id", nonce())], b"no"), "[0-9a-f]{16}", "pass"),
        (lambda s: Packet(nonce().encode()), "[0-9a-f]{16}", "pass"),
        (lambda s: {"id": uuid.uuid4()}, "[0-9a-f-]{36}", "pass"),
        (lambda s: {"id": nonce(), "ok": True}, r'"id":\s*("[^"]*")', "pass"),
        (lambda s: {"sent": 1000 + os.urandom(1)[0]}, r'"sent": (\d+)', "pass"),
        (lambda s: (401 + s, nonce()), "[0-9a-f]+", "fail"),
        (lambda s: {"status": 401 + s, "id": nonce()}, r"\w+", "fail"),
        (lambda s: {"status": 401 + s, "id": nonce()}, r".+", "fail"),
        (lambda s: subprocess.CompletedProcess([], s, f"id={nonce()}", ""), r"id=(\w+)", "fail"),
        (lambda s: subprocess.CompletedProcess([], 0, f"id={nonce()}", f"id={s}"), r"id=(\w+)", "fail"),
    ],
)
def test_a_mask_hides_no_number_stream_or_status_unasked(target, pattern, verdict):
    assert check(target, observe=Mask(pattern), ignore="masked").verdict == verdict


def test_a_field_of_a_dataclass_and_a_long_number_are_read_exactly():
    assert check(lambda s: [Packet(s), nonce()], observe=JsonField("0.body")).verdict == "fail"
    for resolution in (1, 0.5):
        assert check(lambda s: str(2**60 + s), observe=Number(resolution), ignore="masked").verdict == "fail"
    with pytest.raises(LeakageError, match="nested more than"):
        check(lambda s: '{"a": ' + "[" * 600 + "]" * 600 + "}", observe="json=a")


class FirstOfEach(dict):
    """Like the multi-valued dicts of web frameworks, it shows one value for each key and holds more."""

    def items(self):
        return [(key, values[0]) for key, values in super().items()]


class Reply(dict):
    def __init__(self, status, **parts):
        super().__init__(**parts)
        self.status = status


class Body:
    def __init__(self, status):
        self.status, self.chunks = status, iter([b"no"])

    def __iter__(self):
        return self

    def __next__(self):
        return next(self.chunks)


def completed(secret):
    process = subprocess.CompletedProcess([], 0, b"ok", b"")
    process.why = secret
    return process


@pytest.mark.parametrize(
    "function",
    [
        lambda s: FirstOfEach(role=["user", ["guest", "admin"][s]]),
        lambda s: Reply(401 + s, body=iter([b"no"])),
        lambda s: Body(401 + s),
        lambda s: iter([1]) if s else [1],
        completed,
    ],
)
def test_what_a_container_or_stream_carries_beside_its_items_is_seen(function):
    assert check(function).verdict == "fail"


def test_work_that_is_put_off_inside_an_object_cannot_be_timed():
    class Streaming:
        def __init__(self, secret):
            self.chunks = (time.sleep(0.004 * secret) for _ in "x")

    with pytest.raises(LeakageError, match="Read it to its end"):
        check(Streaming, observe="time=1ms")


def test_a_coroutine_that_waits_for_the_blocked_loop_is_an_error(monkeypatch):
    monkeypatch.setattr("pytest_leakage.harness.targets.function.finishing.BLOCKED_SECONDS", 0.1)

    async def main():
        check(lambda s: asyncio.Event().wait())

    with pytest.raises(LeakageError, match="to_thread"):
        asyncio.run(main())
