import pytest

from taskmill.schemas.errors import InputError
from taskmill.schemas.levels import levels_text, parse_levels
from taskmill.schemas.recipe_yaml import load_recipe
from taskmill.schemas.task import LEVELS, difficulty_of, draft_task


@pytest.fixture
def options(tmp_path):
    def read(line):
        (tmp_path / "recipe.yaml").write_text(f"tasks:\n  hybrid:\n    count: 5\n    {line}\n", "utf-8")
        return load_recipe(tmp_path / "recipe.yaml").tasks["hybrid"]

    return read


@pytest.mark.parametrize(
    ("typed", "levels"),
    [
        ("8", "8"),
        ('"8"', "8"),
        ("08", "8"),
        ("5-10", "5-10"),
        ("5 \u2013 10", "5-10"),
        ("5..10", "5-10"),
        ("5 to 10", "5-10"),
        ("5+", "5-10"),
        ("[5, 10]", "5, 10"),
        ("[8-10, 1, 2, 9]", "1-2, 8-10"),
        ("1,3, 5-6", "1, 3, 5-6"),
    ],
)
def test_levels_are_read_as_typed(options, typed, levels):
    read = options(f"levels: {typed}").levels
    assert levels_text(read) == levels and parse_levels(levels) == read


@pytest.mark.parametrize(
    ("line", "message"),
    [
        *(
            (f"levels: {typed}", "Levels go from 1 to 10")
            for typed in ("0", "5-11", "-3", "2.5", "true", "''")
        ),
        ("levels: {from: 5}", "Levels go from 1 to 10"),
        ("levels: 10-5", "goes upwards, as in 5-10"),
        ("levels: hard", "Its levels are 5-7"),
        ("level: 5", "Did you mean 'levels'"),
        ("kinds: [chain, 3]", "Give the name of a kind"),
    ],
)
def test_a_mistake_is_named_with_its_line(options, line, message):
    with pytest.raises(InputError, match=f"4.*{message}"):
        options(line)


@pytest.mark.parametrize("typed", ["[chain, handbook]", "chain, handbook", "[chain, handbook, chain]"])
def test_kinds_are_read_as_typed(options, typed):
    assert options(f"kinds: {typed}").kinds == ("chain", "handbook")


def test_a_task_has_both_a_level_and_a_difficulty():
    def labels(**given):
        empty = {"prompt": [], "tools": [], "reference": [], "assets": {}, "spec": {}}
        task = draft_task(family="f", kind="k", environment="e", skeleton="s", **empty, **given)
        return task.level, task.difficulty

    assert "".join(difficulty_of(level)[:2] for level in LEVELS) == "eaeamemehahahaexexex"
    assert (labels(level=7), labels(difficulty="hard")) == ((7, "hard"), (5, "hard"))
    for wrong in ({"level": 11}, {"level": 0}, {"level": 2, "difficulty": "hard"}):
        with pytest.raises(ValueError, match="level"):
            labels(**wrong)
