"""Run benchmarks, and write their results into docs/methods/benchmarks.md.

The page says what there is to run. What stands between <!--script.function--> and <!--end--> is replaced by the
Markdown that this function of benchmarks/script.py returns.
"""

import argparse
import importlib
import os
import re
import sys
import tempfile
import traceback
from contextlib import chdir
from pathlib import Path

from measuring import in_fresh_process, timed

from pytest_leakage.files import replacing

DOCS = Path(__file__).resolve().parents[1] / "docs"
PAGE = DOCS / "methods" / "benchmarks.md"
BLOCK = re.compile(r"<!--(\w+\.\w+)-->\n.*?<!--end-->", re.DOTALL)


def with_block(page, name, text):
    """The page, with this text in the block of that name."""
    return BLOCK.sub(lambda block: f"<!--{name}-->\n\n{text}\n\n<!--end-->" if block[1] == name else block[0], page)


def load(name):
    script, function = name.split(".")
    return getattr(importlib.import_module(script), function)


def measure(name, inputs):
    """Checks watch the working folder and the temporary one, so both are a new folder that nobody else writes to."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        tempfile.tempdir = os.environ["TMPDIR"] = folder
        return load(name)(inputs)


def absolute(text):
    """Links are not followed, as the interpreter of a virtual environment is one."""
    return Path(text).absolute()


def main():
    blocks = BLOCK.findall(PAGE.read_text(encoding="utf-8"))
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"The blocks are {', '.join(blocks)}.")
    parser.add_argument("names", nargs="*", metavar="NAME", help="a script or script.function; all by default")
    parser.add_argument("--data", type=absolute, default="data", metavar="DIR", help="the folder of public data")
    parser.add_argument(
        "--django",
        type=absolute,
        action="append",
        metavar="PYTHON",
        help="an interpreter that has Django, once for each release to check; this one by default",
    )
    parser.set_defaults(images=DOCS / "images")
    inputs = parser.parse_args()
    chosen = {name: [block for block in blocks if name in (block, block.split(".")[0])] for name in inputs.names}
    if unknown := [name for name, found in chosen.items() if not found]:
        parser.error(f"the page has no block {', '.join(unknown)}. {parser.epilog}")

    failed = []
    for name in [block for found in chosen.values() for block in found] or blocks:
        print(name, flush=True)
        try:
            text, seconds = timed(in_fresh_process, measure, name, inputs)
        except Exception:
            traceback.print_exc()
            failed.append(name)
            continue
        page = with_block(PAGE.read_text(encoding="utf-8"), name, text)
        with replacing(PAGE) as stream:
            stream.write(page.encode())
        print(f"{name} took {seconds:.0f} s\n", flush=True)
    if failed:
        sys.exit(f"These failed, and keep their old figures: {', '.join(failed)}")


if __name__ == "__main__":
    main()
