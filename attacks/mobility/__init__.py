"""Location check-ins as a contact graph, which can then be audited like any other graph."""

from pytest_leakage.attacks.mobility.contacts import contact_graph
from pytest_leakage.attacks.mobility.simulation import simulate_checkins

__all__ = ["contact_graph", "simulate_checkins"]
