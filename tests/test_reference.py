"""The reference pages keep up with the public names."""

import re
from pathlib import Path

import bayespao as bp

DOCS = Path(__file__).parents[1] / "docs"
LISTED = re.findall(r"^\.\. auto\w+:: bayespao\.(\S+)", (DOCS / "api.md").read_text("utf-8"), re.M)


def test_every_public_name_is_in_the_reference():
    public = {*bp.__all__, *(f"examples.{name}" for name in bp.examples.__all__)} - {"examples"}
    assert public - set(LISTED) == set()


def test_the_table_of_the_papers_links_to_the_reference():
    links = re.findall(r"\{(\w+)\}`~bayespao\.([\w.]+)`", (DOCS / "papers.md").read_text("utf-8"))
    assert len(links) > 30
    for role, target in links:
        owner, _, member = target.rpartition(".") if role == "meth" else (target, "", "__doc__")
        assert owner in LISTED
        home = bp.examples if owner.startswith("examples.") else bp
        assert hasattr(getattr(home, owner.removeprefix("examples.")), member)


def test_no_page_has_a_name_that_sphinx_writes_over():
    assert not {page.stem for page in DOCS.glob("*.md")} & {"search", "genindex", "py-modindex"}
