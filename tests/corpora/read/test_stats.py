import json

import pytest
import yaml
from markdown_it import MarkdownIt

from taskmill import InputError, load
from taskmill.corpora.read.stats import stats
from taskmill.schemas.rejection import CRASH
from taskmill.schemas.source import SkippedSource
from tests.corpora.drafts import PANDAS, SQL, draft, recipe, rejection, released, sources


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    dropped = [
        rejection("duplicate", "same prompt"),
        rejection("informative", "constant", environment="barren"),
        *(rejection("informative", "empty", index) for index in range(30)),
        rejection(CRASH, "KeyError"),
        rejection("propose", "dead end"),
    ]
    tasks = [task for task in draft().tasks if task.family == SQL]
    return load(released(tmp_path_factory.mktemp("stats"), tasks=tasks, rejections=dropped).folder)


def test_the_funnel_adds_up_in_gate_order(corpus):
    family = json.loads(json.dumps(stats(corpus)))["families"][SQL]
    assert [family[key] for key in ("proposed", "accepted", "rejected", "crashes")] == [58, 24, 33, 1]
    assert [(step["gate"], step["rejected"], step["remaining"]) for step in family["gates"]] == [
        ("propose", 1, 56),
        ("executes", 0, 56),
        ("informative", 31, 25),
        ("cheats", 0, 25),
        ("duplicate", 1, 24),
    ]
    leading = family["gates"][2]["reasons"][0]
    assert (leading["reason"], leading["count"]) == ("empty", 30)
    assert [example["candidate"]["number"] for example in leading["examples"]] == [0, 1, 2]
    assert family["crash_reasons"][0]["reason"] == "KeyError"
    assert family["splits"] == {"train": 16, "validation": 4, "test": 4}
    assert (family["skeletons"], family["largest_skeleton_share"]) == (4, 0.25)


def test_a_family_with_no_tasks_is_reported_but_is_no_config(corpus):
    assert stats(corpus)["families"][PANDAS]["shortfall"]["missing"] == 24
    assert corpus.tasks(PANDAS) == []
    assert f"config_name: {PANDAS}" not in corpus.read("README.md").decode()


def test_one_gate_by_environment(corpus):
    environments = stats(corpus, by_environment=True, gate="informative")["families"][SQL]["environments"]
    assert environments["barren"]["accepted"] == 0
    assert [(step["gate"], step["rejected"]) for step in environments["shop"]["gates"]] == [
        ("informative", 30)
    ]
    with pytest.raises(InputError, match=r"no gate 'inform'\. Choose from propose, executes"):
        stats(corpus, gate="inform")


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script> &amp; ![x](http://example.org/x.png)",
        "a | b\n---\nconfigs: []\n# `c` **d** _e_ ~~f~~ \\",
        "{{ 7 * 7 }}: 'é\"",
    ],
)
def test_users_text_stays_text_in_the_card(tmp_path, text):
    version = released(
        tmp_path,
        names=[text],
        recipe=recipe(name=text, publish={"repo": text}),
        sources=sources([text], skipped=(SkippedSource("old", "old.db", text),)),
        rejections=[rejection("informative", text)],
    )
    header, _, body = (version.folder / "README.md").read_text().partition("\n---\n")
    line = " ".join(text.split())
    assert yaml.safe_load(header)["pretty_name"] == line
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(body)
    spans = [span for token in tokens for span in token.children or []]
    assert {span.type for span in spans} <= {"text", "code_inline", "softbreak"}
    assert [span.content for span in spans].count(line) == 3  # the title, the source, why one was skipped
