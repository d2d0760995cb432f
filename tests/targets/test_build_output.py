import pytest

from pytest_leakage import Command, measure_leakage


@pytest.mark.parametrize("line", ["::error::a", "\t::error::a", "a ##[error]b"])
def test_what_a_build_prints_is_no_command_to_a_ci_service(capfd, line):
    measure_leakage(Command(["true", "{secret}"], build=["echo", line]), [0, 1], runs=2)
    assert capfd.readouterr().out.splitlines() == [line.replace("::", r"\x3a:", 1).replace("##", r"\x23#")]
