import os
import re
import sys
from pathlib import Path

from pytest_leakage.harness.specs import keys, load_spec

MANUAL = (Path(__file__).parents[2] / "docs/reference/spec-files.md").read_text(encoding="utf-8")


def test_the_examples_load_and_those_that_need_no_file_pass(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    spec = tmp_path / "manual.leakage.toml"
    spec.write_text("\n".join(re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)))
    checks = load_spec(spec)
    assert len(checks) == MANUAL.count("\n[[check]]")
    assert checks["fair coins hide the payer"]().passed
    assert checks["no worse than its design"]().passed


def test_every_key_of_an_inner_table_is_in_the_manual():
    """The keys of a check itself are in the generated reference of options."""
    tables = [keys.NAME, keys.MASK, keys.JSON_FIELD, keys.MATRIX, keys.PRISM]
    assert [key for table in tables for key in table if not re.search(f"`{key}`| {key} = ", MANUAL)] == []
