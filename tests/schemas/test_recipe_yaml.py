from pathlib import Path

import pytest

from taskmill.schemas.errors import InputError
from taskmill.schemas.recipe_yaml import MAX_BYTES, load_recipe

MISTAKES = [
    ("seed: 1\nsorces: {}", "line 2: unknown key 'sorces' in the recipe. Did you mean 'sources'?"),
    ("tasks:\n  envlunch_sq: 4", "line 2: unknown key 'envlunch_sq' in tasks. Did you mean 'envlunch_sql'?"),
    ("tasks: {envlunch_sql: {cont: 4}}", "Did you mean 'count'?"),
    (
        "sources:\n  databases:\n  - a\n  - {name: b, table: c}",
        "line 4: unknown key 'table' in sources.databases[1]",
    ),
    ("sources: {databases: [{tables: c}]}", "sources.databases[0] lacks the key 'name'"),
    ("splits: {zzz: 1}", "The keys there are by, validation, test."),
    ("1: 2", "line 1"),
    ("seed: 1\nseed: 2", "line 2: the key 'seed' is given twice"),
    ("tasks:\n  envlunch_sql:\n", "line 2: the key 'envlunch_sql' has no value"),
    ("seed: yes", "seed must be a whole number, not 'yes'"),
    ("tasks: {envlunch_sql: many}", "must be a whole number, not 'many'"),
    ("tasks: {envlunch_sql: -1}", "cannot be -1"),
    ("sources: {tables: a.csv}", "sources.tables must be a list"),
    (
        "sources: {tables: [{path: a, encoding: ansi}]}",
        "tables[0].encoding cannot be 'ansi'. No such encoding",
    ),
    ("sources: {databases: [{name: a, tables: b, encoding: hex}]}", "encoding cannot be 'hex'"),
    ("sources: {repos: [{path: a, encoding: cp1250}]}", "unknown key 'encoding' in sources.repos[0]"),
    ("splits: {by: row}", "'environment' or 'skeleton'"),
    ("- a", "the recipe must be keys with values"),
    ("name: a\n\tseed: 1", "line 2: not valid YAML"),
    ("name: [a\nseed: 1", "on line 1"),
    ("name: !!python/name:os.getcwd ''", "not valid YAML"),
    ("name: !!int x", "not valid YAML"),
    ("seed: 010", "must be a whole number, not '010'"),
    ("tasks:\n\tvera: 1", "spaces in place of tabs"),
    ("```yaml\nseed: 1\n```", "code fence"),
    ("seed: 1\nexclude: {columns: [\u201cssn\u201d]}", "line 2: '\u201cssn\u201d' has curly quotes"),
    ("exclude: {columns: [*.email]}", "quotes round a pattern"),
    (r'sources: {tables: ["C:\Users\a.csv"]}', "Windows path"),
    (r'sources: {tables: ["data\new.csv"]}', "a backslash is an escape"),
    ("tasks: {vera: 1,600}", "without commas"),
    ("tasks: {vera:7}", "space after the colon"),
    ("allow_secrets: [" + "a," * 400_000 + "]", "more than 20,000 values"),
    ("name: \x00", "not valid YAML"),
    ("# nothing", "is empty"),
    ("name: " + "[" * 5000, "nested more than"),
    ("a: &a [1]\nb: [" + "*a, " * 30 + "]", "aliases"),
    ("#" * (MAX_BYTES + 1), "at most 1 MB"),
    ("seed: 1\nname: café".encode("latin-1"), "line 2 is not UTF-8"),
]


@pytest.mark.parametrize(("text", "expected"), MISTAKES, ids=[expected for _, expected in MISTAKES])
def test_a_mistake_is_one_line_that_names_the_file(tmp_path, text, expected):
    path = tmp_path / "recipe.yaml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    with pytest.raises(InputError) as caught:
        load_recipe(path)
    message = str(caught.value)
    assert message.startswith(str(path)) and expected in message and "\n" not in message


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
def test_encodings_and_line_ends(tmp_path, encoding):
    path = tmp_path / "recipe.yaml"
    path.write_bytes("name: café\r\ntasks: {envlunch_sql: {count: 3}}\r\n".encode(encoding))
    recipe = load_recipe(path)
    assert (recipe.name, recipe.counts["envlunch_sql"]) == ("café", 3)


def test_the_shipped_recipes_load():
    assert [load_recipe(path) for path in (Path(__file__).parents[2] / "recipes").glob("*.yaml")]


@pytest.mark.parametrize("typed", ["0123456", "12.50", "12:30", "1e5", "no", "2024", "2026-13-01"])
def test_text_stays_as_it_was_typed(tmp_path, typed):
    path = tmp_path / "recipe.yaml"
    path.write_text(f"name: {typed}\nsources:\n  trajectories: [{{path: a, repo: b, commit: {typed}}}]")
    recipe = load_recipe(path)
    assert recipe.name == recipe.sources.trajectories[0].commit == typed


def test_a_recipe_pasted_from_a_web_page(tmp_path):
    path = tmp_path / "recipe.yaml"
    path.write_bytes("tasks:\n\xa0\xa0vera:\xa01_000".encode())
    assert load_recipe(path).counts["vera"] == 1000
