"""The manual's examples run, its commands parse, and its links lead somewhere."""

import re
import shlex

import pytest
import typer.main

from mots.cli import app
from scenes import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("code", blocks(ROOT / "README.md", "python") + blocks(ROOT / "docs/python.md", "python"))
def test_python_examples_run(code, monkeypatch):
    monkeypatch.chdir(ROOT)
    exec(code, {})


def test_every_command_uses_options_that_exist():
    commands, checked = typer.main.get_command(app).commands, 0
    for page in PAGES:
        for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
            for text in re.findall(r"(?:^|[ /])mots (\w[^&>]*)", line.partition(" #")[0]):
                name, *words = shlex.split(text)
                known = {option for parameter in commands[name].params for option in parameter.opts}
                assert {word for word in words if word.startswith("-")} <= known, f"{page.name}: {line}"
                checked += 1
    assert checked > 20


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
