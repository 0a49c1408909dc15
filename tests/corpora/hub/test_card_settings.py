import pytest
import yaml

from taskmill import load
from taskmill.corpora.hub.card_settings import card_header, merge_cards
from taskmill.corpora.licences import card_licence
from taskmill.corpora.release.dataset_card import size_category
from tests.corpora.drafts import NAMES, recipe, released


def card(settings):
    return f"---\n{yaml.safe_dump({'pretty_name': 'x'} | settings)}---\n\nText".encode()


@pytest.fixture
def manifest(original):
    """Gives a manifest whose recipe states this licence. Its sources are all under cc0-1.0."""
    stored = load(original).manifest
    return lambda licence: stored.model_copy(update={"recipe": {"licence": licence} if licence else {}})


@pytest.mark.parametrize(
    ("option", "our_recipe", "on_hub", "their_recipe", "expected"),
    [
        (None, None, None, None, "cc0-1.0"),
        (None, "mit", None, None, "mit"),
        (None, None, "mit", None, "mit"),
        (None, None, "mit", "mit", "mit"),
        (None, "mit", "cc0-1.0", None, "mit"),
        (None, "cc0-1.0", "mit", "mit", "cc0-1.0"),
        (None, "cc0-1.0", "mit", "cc0-1.0", "mit"),
        (None, "cc0-1.0", ["mit", "odbl"], None, ["mit", "odbl"]),
        ("odbl", "cc0-1.0", "mit", None, "odbl"),
    ],
)
def test_whose_licence_the_card_takes(manifest, option, our_recipe, on_hub, their_recipe, expected):
    ours, theirs = manifest(our_recipe), manifest(their_recipe)
    merged = merge_cards(
        card(card_licence(ours)), card({"license": on_hub} if on_hub else {}), ours, theirs, option
    )
    assert card_header(merged).get("license") == expected and merged.endswith(b"\n---\n\nText")


def test_a_licence_that_the_sources_implied_goes_when_they_no_longer_agree(manifest):
    theirs = manifest(None)
    ours = theirs.model_copy(update={"sources": (theirs.sources[0].model_copy(update={"licence": None}),)})
    merged = merge_cards(card(card_licence(ours)), card(card_licence(theirs)), ours, theirs, None)
    assert card_header(merged)["license"] == "other"


@pytest.mark.parametrize(
    "theirs", [b"", b"Text", b"---\n[\n---\n", b"---\n\xff\n---\n", b"---\nsize_categories: [n>1T]\n---\n"]
)
def test_a_card_with_nothing_to_keep_changes_nothing(manifest, theirs):
    ours = card({"license": "mit"})
    assert merge_cards(ours, theirs, manifest("mit"), None, None) == ours


def test_the_card_has_the_recipes_licence_and_a_size(tmp_path):
    released(tmp_path, names=NAMES[:1], each=1, recipe=recipe(licence="CC-BY-4.0"))
    header = card_header(load(tmp_path).card())
    assert (header["license"], header["size_categories"]) == ("cc-by-4.0", ["n<1K"])
    sizes = [size_category(rows) for rows in (999, 1_000, 99_999, 5_000_000)]
    assert sizes == ["n<1K", "1K<n<10K", "10K<n<100K", "1M<n<10M"]
