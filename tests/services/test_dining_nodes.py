"""The diners on sockets against the exact channel of the protocol."""

import threading
from contextlib import ExitStack

from pytest_leakage import Wire, channel_capacity, measure_leakage
from pytest_leakage.protocols import Dining
from pytest_leakage.protocols.dining_node import Diner, dine


def test_the_wire_shows_what_the_design_leaks():
    with ExitStack() as stack:
        diners = [stack.enter_context(Diner(0, heads=0.9)) for _ in range(3)]
        for diner in diners:
            threading.Thread(target=diner.serve_forever, args=(0.01,), daemon=True).start()
            stack.callback(diner.shutdown)
        ports = [diner.server_address[1] for diner in diners]
        table = Wire(
            lambda payer, port: dine(ports, payer, port), to=diners[0].server_address, contents=True, allow_direct=True
        )
        result = measure_leakage(table, [0, 1, 2], bound=0.05, runs=300, confidence=0.9999, ignore="time,order")
    assert (result.verdict, result.distinct_outputs) == ("fail", 4)
    assert result.lower <= channel_capacity(Dining(heads=0.9).channel()).bits <= result.upper
