"""The docs' examples run, and their links lead somewhere."""

import re
from pathlib import Path

import pytest

from taskmill.schemas.recipe import Recipe
from taskmill.schemas.recipe_yaml import load_recipe

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(set((ROOT / "docs").glob("*.md")) - {ROOT / "docs" / "gallery.md"})]


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", ["README.md", "docs/format.md"])
def test_playing_from_python(page, built, tmp_path, monkeypatch):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "shop").symlink_to(built / "out")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(examples(ROOT / page, "python")[0], names)
    assert names["episode"].score().status == "graded"


@pytest.mark.parametrize("text", [text for page in PAGES for text in examples(page, "yaml")])
def test_a_recipe_is_valid(text, tmp_path):
    (tmp_path / "recipe.yaml").write_text(text)
    assert load_recipe(tmp_path / "recipe.yaml") != Recipe()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_pages_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
