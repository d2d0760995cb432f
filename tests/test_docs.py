"""The examples in the manual are run as written, and the manual keeps up with the code."""

import configparser
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import pytest_leakage

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
ENV = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def blocks(page, language):
    """A fence with anything after its language, such as title="sketch", is not run."""
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "(?:python|sh)")], ids=lambda page: page.stem)
def test_examples(page, tmp_path):
    """Python blocks make one test file. Each command of a sh block succeeds, unless it ends in `# fails`."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    commands = [line for block in blocks(page, "sh") for line in block.replace("\\\n", "").splitlines() if line]
    if code := "\n\n".join(blocks(page, "python")):
        (tmp_path / "test_page.py").write_text(code + "\n\ndef test_the_page_was_imported(): pass\n")
        commands.insert(0, "pytest -p no:xdist -p no:rerunfailures test_page.py")
    for command in commands:
        done = subprocess.run(command, shell=True, cwd=tmp_path, env=ENV, capture_output=True, text=True)
        assert done.returncode == command.endswith("# fails"), f"{command}\n{done.stdout}{done.stderr}"
        assert "ERROR" not in done.stdout


@pytest.mark.parametrize("page", ["README.md", "CHANGELOG.md"])
def test_links_into_the_manual_lead_somewhere(page):
    """The strict build of the site checks the links inside the manual."""
    for path, anchor in re.findall(r"\]\((?!https?:)([\w./-]+)#?([\w-]*)\)", (ROOT / page).read_text()):
        assert (ROOT / path).exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", (ROOT / path).read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_the_code_points_to_pages_that_exist():
    folders = ("attacks", "benchmarks", "examples", "harness", "protocols", "reports", "tests")
    sources = [path.read_text() for folder in folders for path in (ROOT / folder).rglob("*.py")]
    pages = {page for source in sources for page in re.findall(r"\bdocs/[\w/-]+\.md", source)}
    assert pages
    assert [page for page in pages if not (ROOT / page).exists()] == []


def test_the_reference_has_every_name():
    pages = "\n".join(page.read_text() for page in PAGES)
    shown = re.findall(r"::: pytest_leakage\.(\w+)$", pages, re.MULTILINE)
    assert [name for name in pytest_leakage.__all__ if name not in shown] == []
    assert all(getattr(pytest_leakage, name).__name__ == name for name in pytest_leakage.__all__)


@pytest.mark.parametrize("contract", ["package", "harness"])
def test_the_architecture_page_lists_the_layers_of_the_import_rules(contract):
    rules = configparser.ConfigParser()
    rules.read(ROOT / ".importlinter")
    layers = [re.findall(r"\w+", line) for line in rules[f"importlinter:contract:{contract}"]["layers"].split("\n")]
    page = (ROOT / "docs/methods/architecture.md").read_text()
    rows = page.partition(f"| In the {contract} |")[2].partition("\n\n")[0].splitlines()[2:]
    assert [re.findall(r"`(\w+)`", row.split("|")[1]) for row in rows] == [layer for layer in layers if layer]


def test_the_first_command_of_the_readme_shows_both_verdicts():
    check = blocks(ROOT / "README.md", "console")[0].rpartition(".venv/bin/")[2]
    done = subprocess.run(check, shell=True, cwd=ROOT, env=ENV, capture_output=True, text=True)
    assert done.returncode == 0
    assert re.findall(r"^(PASS|LEAK) ", done.stdout, re.MULTILINE) == ["PASS", "LEAK"]
