"""The examples in the manual are run as written, and the manual keeps up with the code."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import pytest_leakage
from pytest_leakage.harness.options import FLAGS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ENV = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def blocks(page, language):
    """A fence with anything after its language, such as title="sketch", is not run."""
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "(?:python|sh)")], ids=lambda page: page.name)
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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)#?([\w-]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


def test_the_reference_has_every_option_and_name():
    reference = (ROOT / "docs" / "reference.md").read_text()
    names = [*(option.flag for option in FLAGS.values()), *pytest_leakage.__all__]
    assert [name for name in names if f"`{name}" not in reference] == []
    assert all(getattr(pytest_leakage, name).__name__ == name for name in pytest_leakage.__all__)
