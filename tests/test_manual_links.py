"""The manual's links lead somewhere, and the README agrees with its pages."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
README, DOCS = ROOT / "README.md", sorted(ROOT.glob("docs/*.md"))


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)


def links(page):
    """The file and the anchor of each relative link or picture."""
    for target in re.findall(r"\]\(([^)]*)\)", prose(page)):
        if not re.match(r"\w+:", target):
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [README, ROOT / "CHANGELOG.md", *DOCS], ids=lambda page: page.name)
def test_every_link_has_its_file_and_its_heading(page):
    broken = [
        f"{file.name}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert not broken


def test_the_readme_links_to_every_page():
    assert not set(DOCS) - {file for file, _ in links(README)}


def test_the_readme_s_scores_are_those_of_the_measured_tables():
    """A measuring script rewrites its page, and not the README."""
    measured = re.sub(r" \(.*?\)", "", "".join(map(prose, DOCS)))
    scores = re.findall(r"^(\| .*?) (\| [\d.]+ \| [\d.]+ \|)$", prose(README), re.MULTILINE)
    assert scores
    assert not [clip for clip, mota_and_idf1 in scores if mota_and_idf1 not in measured]
