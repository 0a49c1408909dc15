"""The search that needs every word."""

from taskmill.engines.bm25_search import Document, pack_documents
from taskmill.episodes.document_tools import NO_HIT, open_document, search_all_words

DOCUMENTS = pack_documents(
    [
        Document("HB1", "Key Country", "HB1 | Finance\n\nIt has many cases."),
        Document("HB2", "Rebate", "HB2 | Finance\n\nKey Countries get it, as key countries should."),
        *(
            Document(f"AM{n}", "Change", f"AM{n} | Sales\n\nThis amends HB2, for one case.")
            for n in range(11)
        ),
    ]
)


def test_titles_come_first_and_plurals_match():
    assert search_all_words(DOCUMENTS, "key countries").splitlines() == [
        *("[HB1] Key Country", "    HB1 | Finance", "[HB2] Rebate", "    HB2 | Finance"),
        "No other holds all the words.",
    ]


def test_a_list_says_when_it_is_cut_or_holds_only_some_words():
    assert search_all_words(DOCUMENTS, "case").endswith("10 of 12 are shown; add a word.")
    assert search_all_words(DOCUMENTS, "rebate zebra").startswith("No document holds all of these words.")
    assert search_all_words(DOCUMENTS, "zebra") == search_all_words(DOCUMENTS, "") == NO_HIT


def test_a_number_opens_in_any_case():
    assert open_document(DOCUMENTS, "[hb2]").startswith("Rebate\n")
    assert open_document(DOCUMENTS, "HB3").startswith("Error: there is no document 'HB3'")
