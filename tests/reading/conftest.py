import pytest


@pytest.fixture
def saved(tmp_path):
    def save(content, name="graph.txt"):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return tmp_path / name

    return save
