"""Question files and agents' logs as people save them, and the limits on both."""

import json

import pytest

from taskmill.generators.sources import read_sources
from taskmill.generators.vera.generator import VERA
from taskmill.schemas.errors import InputError
from taskmill.schemas.recipe import Recipe
from tests.generators.sources.reading import read, read_text

QUESTION = {"db_id": "shop", "question": "How many?", "query": "SELECT 1"}
WRAPPINGS = ["```json\n{}\n```\n", "// exported\n{}", "# exported\r\n\ufeff{}\r\n"]


def messages(command="ls"):
    call = {"id": "1", "function": {"name": "bash", "arguments": json.dumps({"command": command})}}
    return [
        {"role": "user", "content": "List the files."},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "a.txt"},
    ]


def content_of(folder, text):
    return read_text(folder, text, "saved.json").content


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize(
    "clean", [json.dumps([QUESTION]), json.dumps(messages()), "\n".join(map(json.dumps, messages()))]
)
def test_fences_and_comments_make_no_difference(tmp_path, clean, wrapping):
    assert content_of(tmp_path, wrapping.format(clean)) == content_of(tmp_path, clean)


def test_wrapped_questions_may_name_their_fields_in_capitals(tmp_path):
    (question,) = content_of(
        tmp_path, json.dumps({"data": [{key.upper(): QUESTION[key] for key in QUESTION}]})
    )
    assert (question.database, question.question, question.query) == tuple(QUESTION.values())


def test_a_title_finds_its_paragraph_however_it_is_spaced(tmp_path):
    record = {
        "question": "Who?",
        "answer": "Al",
        "supporting_facts": [["A\xa0B", 0]],
        "context": [["A B", ["Al."]]],
    }
    (question,) = content_of(tmp_path, json.dumps([record]))
    assert [paragraph.title for paragraph in question.supporting] == ["A B"]


def test_questions_that_nest_without_end_are_refused(tmp_path):
    (tmp_path / "deep.json").write_text('{"a":' * 200_000)
    with pytest.raises(InputError, match="nests too deeply"):
        read(tmp_path, text2sql=["deep.json"])


def test_indented_logs_joined_in_one_file_with_messages_as_json_text(tmp_path):
    runs = [{"messages": messages("ls")}, {"messages": json.dumps(messages("pwd"))}]
    (tmp_path / "runs.json").write_text("".join(json.dumps(run, indent=1) for run in runs))
    found = read(tmp_path, trajectories=["runs.json"]).usable
    assert [source.content.steps[0].command for source in found] == ["ls", "pwd"]


@pytest.mark.parametrize(
    ("run", "reason"),
    [
        (messages("echo " + "x" * 100_000), "command too long"),
        (messages("ls\0"), "invalid tool arguments"),
        (messages() + [{"role": "assistant", "content": "Hm."}] * 2_000, "too many steps"),
    ],
)
def test_a_run_past_a_limit_is_rejected(tmp_path, run, reason):
    assert content_of(tmp_path, json.dumps(run)).args[0] == reason


def test_made_up_runs_never_stand_in_for_a_recipes_own(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps(messages()))
    (tmp_path / "t.csv").write_text("a,b\nx,1\n")
    sources = {"trajectories": ["run.json"], "tables": ["t.csv"]}
    recipe = Recipe(sources=sources, exclude={"environments": ["run"]}, tasks={"vera": 5})
    with pytest.raises(InputError, match="Every run"):
        VERA.environments(read_sources(recipe, tmp_path), recipe.tasks["vera"])


@pytest.mark.parametrize("written", [".\\caf\u00e9\\t.csv", "cafe\u0301/t.csv", "caf\u00e9\\*.csv"])
def test_a_path_may_be_written_as_on_windows_or_macos(tmp_path, written):
    (tmp_path / "caf\u00e9").mkdir()
    (tmp_path / "caf\u00e9" / "t.csv").write_text("a,b\nx,1\n")
    assert [source.name for source in read(tmp_path, tables=[written]).usable] == ["t"]
