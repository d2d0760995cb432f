"""The tracer leaves addresses out. On random programs, it must tell apart the same secrets as an interpreter does."""

import itertools
import random
import subprocess
from contextlib import closing

from pytest_leakage import Native
from pytest_leakage.harness.targets.native.child.messages import Instrument, Traced, TraceRuns

REGISTERS = ("r8", "r9")
SECRETS = [bytes(bits) for bits in itertools.product((0, 8), repeat=3)]
PROGRAMS, LENGTH, JUMPS_TAKEN = 300, 10, 2
# Each register points into the buffer at %rsi. A jump is taken for as long as %rcx lasts.
ASSEMBLY = {
    "secret": "movzbl {n}(%rdi), %{a}d; add %rsi, %{a}",
    "reset": "mov %rsi, %{a}",
    "copy": "mov %{b}, %{a}",
    "swap": "xchg %{b}, %{a}",
    "step": "inc %{a}",
    "read": "cmpb $0, {n}(%{a})",
    "jump": "dec %rcx; jns .L{name}_{to}",
}


def random_program(rng):
    """It ends by jumping back with a secret, often into the middle of a block that has already run."""
    sorts = [*rng.choices(list(ASSEMBLY), weights=(1, 2, 1, 1, 1, 7, 1), k=LENGTH - 2), "secret", "jump"]
    return [(sort, *rng.sample(REGISTERS, 2), rng.randrange(3), rng.randrange(LENGTH)) for sort in sorts]


def assembled(name, program):
    start = [f".globl {name}; {name}: mov ${JUMPS_TAKEN}, %ecx", *(f"mov %rsi, %{one}" for one in REGISTERS)]
    body = [
        f".L{name}_{at}: " + ASSEMBLY[sort].format(a=a, b=b, n=n, to=to, name=name)
        for at, (sort, a, b, n, to) in enumerate(program)
    ]
    return "\n".join([*start, *body, "ret\n"])


def addresses(program, secret):
    held, at, jumps, seen = dict.fromkeys(REGISTERS, 0), 0, 0, []
    while at < LENGTH:
        (sort, a, b, n, to), at = program[at], at + 1
        if sort == "read":
            seen.append(held[a] + n)
        elif sort == "jump":
            at, jumps = to if jumps < JUMPS_TAKEN else at, jumps + 1
        elif sort == "swap":
            held[a], held[b] = held[b], held[a]
        else:
            held[a] = {"secret": secret[n], "reset": 0, "copy": held[b], "step": held[a] + 1}[sort]
    return seen


def classes(values):
    return [values.index(value) for value in values]


def test_traces_are_equal_just_when_all_addresses_are(tmp_path):
    rng = random.Random(0)
    programs = {f"f{number}": random_program(rng) for number in range(PROGRAMS)}
    source, library = tmp_path / "programs.s", tmp_path / "programs.so"
    source.write_text("".join(itertools.starmap(assembled, programs.items())))
    subprocess.run(["cc", "-shared", "-Wa,--noexecstack", source, "-o", library], check=True)
    leaking = 0
    with closing(Native(library, "f0").start(Instrument.TRACER)) as child:
        for name, program in programs.items():
            requests = [Native(library, name, "secret,out:256").prepare((secret,)) for secret in SECRETS]
            truth = classes([addresses(program, secret) for secret in SECRETS])
            assert classes([run.digest for run in child.ask(TraceRuns(requests), list[Traced])]) == truth, program
            leaking += any(truth)
    assert PROGRAMS / 4 < leaking < PROGRAMS * 3 / 4
