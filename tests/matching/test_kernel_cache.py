import subprocess
import sys

MODULE = """
from typing import NamedTuple
from pytest_leakage.attacks.compiled import kernel
class {name}(NamedTuple):
    value: int
@kernel
def read(holder):
    return holder.value
assert read({name}(7)) == 7
"""


def test_a_cache_that_names_a_class_of_an_earlier_release_does_no_harm(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    for name in ("Before", "Afterwards"):
        (tmp_path / "kernels.py").write_text(MODULE.format(name=name))
        subprocess.run([sys.executable, "-B", "-c", "import kernels"], cwd=tmp_path, check=True)
        assert list(tmp_path.rglob("*.nbi"))
