import pytest

from taskmill import load
from taskmill.corpora.hub.card_settings import card_header, merge_cards
from taskmill.corpora.release.dataset_card import size_category
from tests.corpora.drafts import NAMES, recipe, released


def card(licence):
    return f"---\npretty_name: x\n{f'license: {licence}' if licence else ''}\n---\n\nText".encode()


@pytest.mark.parametrize(
    ("option", "our_recipe", "on_hub", "their_recipe", "expected"),
    [
        (None, None, None, None, None),
        (None, "mit", None, None, "mit"),
        (None, None, "mit", None, "mit"),
        (None, None, "mit", "mit", "mit"),
        (None, "cc0-1.0", "mit", "mit", "cc0-1.0"),
        (None, "cc0-1.0", "mit", "cc0-1.0", "mit"),
        (None, "cc0-1.0", "[mit, odbl]", None, ["mit", "odbl"]),
        ("odbl", "cc0-1.0", "mit", None, "odbl"),
    ],
)
def test_whose_licence_the_card_takes(option, our_recipe, on_hub, their_recipe, expected):
    merged = merge_cards(card(our_recipe), card(on_hub), {"licence": their_recipe}, option)
    assert card_header(merged).get("license") == expected and merged.endswith(b"\n---\n\nText")


@pytest.mark.parametrize(
    "theirs", [b"", b"Text", b"---\n[\n---\n", b"---\n\xff\n---\n", b"---\nsize_categories: [n>1T]\n---\n"]
)
def test_a_card_with_nothing_to_keep_changes_nothing(theirs):
    assert merge_cards(card("mit"), theirs, {}, None) == card("mit")


def test_the_card_has_the_recipes_licence_and_a_size(tmp_path):
    released(tmp_path, names=NAMES[:1], each=1, recipe=recipe(licence="CC-BY-4.0"))
    header = card_header(load(tmp_path).card())
    assert (header["license"], header["size_categories"]) == ("cc-by-4.0", ["n<1K"])
    sizes = [size_category(rows) for rows in (999, 1_000, 99_999, 5_000_000)]
    assert sizes == ["n<1K", "1K<n<10K", "10K<n<100K", "1M<n<10M"]
