"""Small real programs for tests."""

import shutil
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

from pytest_leakage import Command, Persistent

PYTHON = [sys.executable, "-I", "-S"]
SERVER = """
import os, random, sys, time
# Repeatable from test to test, yet different in each process, as the replay guard demands.
with open(sys.argv[0] + ".starts", "ab") as starts:
    coins = random.Random(starts.tell())
    starts.write(b".")
{setup}
for count, line in enumerate(sys.stdin):
    secret = line.rstrip("\\n")
{body}
    sys.stdout.flush()
"""


def sh(script, **options):
    """The secret is $1."""
    return Command(["sh", "-c", script, "sh", "{secret}"], **options)


def server(folder, body, setup="", **options):
    """A persistent Python program that runs `body` for each `secret`, and has `coins` and a `count`."""
    path = Path(folder, f"server{len(list(Path(folder).glob('server*.py')))}.py")
    path.write_text(SERVER.format(setup=textwrap.dedent(setup), body=textwrap.indent(textwrap.dedent(body), "    ")))
    return Persistent([*PYTHON, str(path)], **options)


def compiled(folder, source, *flags):
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    path = Path(folder, f"program{len(list(Path(folder).glob('program*')))}")
    subprocess.run(["cc", "-O1", *flags, "-o", path, "-x", "c", "-"], input=source.encode(), check=True)
    return str(path)


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (held := condition()) and time.monotonic() < deadline:
        time.sleep(0.01)
    return held


def running(pids):
    """Those that are neither gone nor zombies."""
    listing = subprocess.run(["ps", "-o", "pid=,stat=", "-p", ",".join(pids)], capture_output=True, text=True)
    return [pid for pid, state in map(str.split, listing.stdout.splitlines()) if not state.startswith("Z")]
