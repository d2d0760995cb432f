"""Whether this machine can trace instructions, and the environment that a traced library runs in."""

import platform
import sys
from collections.abc import Mapping
from importlib.util import find_spec

from pytest_leakage.harness.targets.native.child.messages import TIME_INSTEAD

EXTRA_MODULES = ("pyqbdi", "iced_x86", "elftools")
GLIBC_TUNABLES = "glibc.cpu.hwcaps=-AVX512F,-AVX512CD,-AVX512BW,-AVX512DQ,-AVX512VL,-RTM:glibc.malloc.tcache_count=0"
"""QBDI keeps no AVX-512 registers. And the thread cache of `malloc` hands out its blocks in another order each time."""
OPENSSL_WITHOUT_AVX512 = "~0x0:~0xD0230000"


def why_untraceable() -> str:
    """Why instructions cannot be traced here, with the fix; or nothing if they can."""
    if (sys.platform, platform.machine(), platform.libc_ver()[0]) != ("linux", "x86_64", "glibc"):
        return (
            f"instructions can be traced only on Linux with glibc and an x86-64 processor, and this is "
            f"{platform.system()} on {platform.machine()}. Run the check on such a machine, or {TIME_INSTEAD}."
        )
    if missing := [name for name in EXTRA_MODULES if find_spec(name) is None]:
        return (
            f"tracing instructions needs the extra 'native', and {missing[0]} is missing. Install pytest-leakage "
            'again with that extra, as in pip install ".[native]".'
        )
    return ""


def for_tracing(env: Mapping[str, str]) -> dict[str, str]:
    """This environment, with glibc and OpenSSL kept to code that can be traced."""
    tunables = ":".join(filter(None, [env.get("GLIBC_TUNABLES"), GLIBC_TUNABLES]))
    return {"OPENSSL_ia32cap": OPENSSL_WITHOUT_AVX512, **env, "GLIBC_TUNABLES": tunables}
