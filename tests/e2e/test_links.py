"""The manual points only at pages, headings and files that exist."""
import re

from harness import ROOT

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_every_relative_link_resolves():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page))]
    assert links and [(page.name, link) for page, link in links if not resolves(page, link)] == []


def test_every_file_of_the_tree_that_is_named_exists():
    pattern = r"(?<![\w/.-])(?:src/\w+|data|page|tests|bench|scripts|packaging)/[\w/.*-]*\w"
    named = [(page.name, path) for page in PAGES for path in re.findall(pattern, page.read_text())]
    assert named and [(page, path) for page, path in named if not any(ROOT.glob(path))] == []


def test_the_architecture_names_every_folder():
    text = (ROOT / "docs/internals/architecture.md").read_text()
    assert [folder.name for folder in (ROOT / "src").iterdir()
            if folder.is_dir() and f"`{folder.name}/`" not in text] == []
