"""The manual's links lead somewhere, and its reference is current."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert not broken


def test_the_workspace_names_only_paths_that_exist():
    paths = re.findall(r"`([\w/]+(?:/|\.py))`", prose(ROOT / "WORKSPACE.md"))
    missing = [p for p in paths if not ((ROOT / p).exists() or (ROOT / "graphst_jax" / p).exists())]
    assert paths and not missing


def test_the_reference_is_what_the_docstrings_say():
    script = runpy.run_path(str(ROOT / "docs/write_reference.py"))
    written = script["PAGE"].read_text(encoding="utf-8")
    assert written.splitlines() == script["reference"]().splitlines(), "make reference"
