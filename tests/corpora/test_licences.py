"""Licences as people write them, on the card and in conflict; and when the card says `synthetic`."""

from pathlib import Path

import pytest

from taskmill import load
from taskmill.corpora.hub.card_settings import card_header
from taskmill.corpora.licences import card_licence, licence_text, licences
from taskmill.corpora.read.stats import stats
from taskmill.corpora.release.dataset_card import render_card

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture
def manifest(original):
    def with_licences(corpus, *stated):
        stored = load(original).manifest
        own = (
            s.model_copy(update={"licence": text}) for s, text in zip(stored.sources, stated, strict=False)
        )
        return stored.model_copy(
            update={"sources": tuple(own), "recipe": {"licence": corpus} if corpus else {}}
        )

    return with_licences


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        (["CC BY-SA 4.0", "cc-by-sa-4.0", "CC_BY_SA_4"], "cc-by-sa-4.0"),
        (["Apache License, Version 2.0", "apache 2"], "apache-2.0"),
        (["MIT", "The MIT License"], "mit"),
        (["CC0", "CC0-1.0", "cc0 1.0 Universal"], "cc0-1.0"),
        (["GPLv3", "GPL-3.0-only"], "gpl-3.0"),
        (["ODbL-1.0"], "odbl"),
        (["BSD-3-Clause"], "bsd-3-clause"),
        (["MIT", "Apache-2.0"], "other"),
        (["MIT", None], "other"),
        (["our own terms"], "other"),
        (["MIT OR Apache-2.0"], "other"),
    ],
)
def test_the_card_has_the_licence_that_all_sources_have(manifest, stated, expected):
    header = card_licence(manifest(None, *stated))
    assert header["license"] == expected and ("license_name" in header) == (expected == "other")


@pytest.mark.parametrize(
    ("corpus", "source", "cause"),
    [
        ("mit", "CC BY-NC 4.0", "commercial"),
        ("cc-by-sa-4.0", "cc-by-nc-sa-4.0", "commercial"),
        ("apache-2.0", "CC BY-SA 4.0", "same licence"),
        ("cc-by-nc-4.0", "GPLv3", "same licence"),
        (None, "cc-by-nd-4.0", "forbids sharing"),
        ("mit", "Proprietary", "no open licence"),
        ("cc0-1.0", "MIT", "credit"),
        ("cc-by-sa-4.0", "CC BY-SA 3.0", None),
        ("cc-by-nc-4.0", "MIT", None),
        ("other", "cc-by-nc-4.0", None),
        (None, "cc-by-nc-4.0", None),
        ("mit", "cc0", None),
    ],
)
def test_plain_conflicts(manifest, corpus, source, cause):
    found = licences(manifest(corpus, source, None))
    assert [cause in conflict for conflict in found["conflicts"]] == [True] * bool(cause)
    assert found["unstated"] == ["clinic"]


def test_a_licence_file_gives_each_source_one_line(manifest):
    lines = licence_text(manifest("mit", "ours\nLicence: none", None)).splitlines()
    assert lines[1] == "Licence: mit" and lines[-2:] == ["- bank: ours Licence: none", "- clinic: not stated"]


def test_only_built_in_data_is_synthetic():
    def tags(release, **changes):
        corpus = load(STORED / release / "corpus")
        sources = tuple(source.model_copy(update=changes) for source in corpus.manifest.sources)
        card = render_card(corpus.manifest.model_copy(update={"sources": sources}), stats(corpus))
        assert ("synthetic" in card) == ("synthetic" in card_header(card.encode())["tags"])
        return card_header(card.encode())["tags"][1:]

    assert tags("0.1.0-deep") == ["synthetic"]
    assert tags("0.1.0") == []
    assert tags("0.1.0", pseudonymised=("members.member_name",)) == ["pseudonymised"]
