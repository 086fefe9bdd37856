import os
import shutil

import pytest

from operation.footage import DETECTOR


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working folder, with the detector `colours.py`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "colours.py").write_text(DETECTOR)
    return tmp_path


@pytest.fixture(scope="session")
def program():
    """Finds a program that pip does not install. Without it a test is skipped, unless MOTS_REQUIRE_PROGRAMS is set."""

    def find(name):
        if not (path := shutil.which(name)):
            (pytest.fail if os.environ.get("MOTS_REQUIRE_PROGRAMS") else pytest.skip)(f"needs {name}")
        return path

    return find
