"""The dining cryptographers as three processes. Fair coins hide who paid, and biased ones do not.

The diners show their coins to their neighbours in private, hence `allow_direct`, and make their announcements through
the `Wire`. Nothing is encrypted, so the contents are observed. A copy of one diner would not sit at the table, so the
replay guard could learn nothing from it, hence `copies=False`.
"""

import sys
from contextlib import ExitStack

import pytest

from pytest_leakage import Service, Wire, measure_leakage
from pytest_leakage.protocols.dining_node import dine


@pytest.mark.parametrize(("heads", "verdict"), [(0.5, "pass"), (0.95, "fail")])
def test_the_announcements_hide_who_paid(heads, verdict):
    diner = [sys.executable, "-m", "pytest_leakage.protocols.dining_node", "{port}", heads]
    with ExitStack() as stack:
        ports = [stack.enter_context(Service(diner, copies=False)).port for _ in range(3)]
        first = ("127.0.0.1", ports[0])
        table = Wire(lambda payer, port: dine(ports, payer, port), to=first, contents=True, allow_direct=True)
        assert measure_leakage(table, [0, 1, 2], bound=0.3).verdict == verdict
