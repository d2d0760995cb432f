"""A Griffe extension that shows each `assert_` function as a function, although a call of `asserting` makes it."""

import re
from typing import Any

import griffe

SUMMARY = """Run [`{name}`][{path}] with the same arguments, and fail the test unless the verdict is a pass.

Raises:
    CheckFailed: The verdict is a fail, or is inconclusive.
    LeakageError: An argument or the set-up is wrong.
"""


class AssertingTwins(griffe.Extension):
    """Replaces `assert_x = asserting(measure_x, ...)` by a function with the arguments of `measure_x`."""

    def on_module_members(self, *, mod: griffe.Module, **_: Any) -> None:
        """Rewrite the twins of one module."""
        for name, member in list(mod.members.items()):
            if isinstance(member, griffe.Attribute) and name.startswith("assert_"):
                measure = mod[re.findall(r"\b(?:measure|analyze)_\w+", str(member.value))[0]]
                summary = SUMMARY.format(name=measure.name, path=f"pytest_leakage.{measure.name}")
                twin = griffe.Function(name, parameters=measure.parameters, returns=measure.returns)
                twin.docstring = griffe.Docstring(summary, parent=twin, parser="google")
                mod.set_member(name, twin)
