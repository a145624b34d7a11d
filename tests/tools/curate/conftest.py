import pytest


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """The working folder, where decisions go by default."""
    monkeypatch.chdir(tmp_path)
