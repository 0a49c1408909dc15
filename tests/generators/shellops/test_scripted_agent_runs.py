import random
from pathlib import Path

from taskmill.generators.base import Shard
from taskmill.generators.shellops import scripted_edit
from taskmill.generators.shellops.generator import SHELLOPS
from taskmill.generators.sources import read_sources
from taskmill.schemas.recipe import Recipe
from tests.verdicts import verdict


def test_an_edit_that_renames_what_its_question_reads_is_not_scripted():
    recipe = Recipe.model_validate({"tasks": {"shellops": 1}})
    options = recipe.tasks["shellops"]
    environments = SHELLOPS.environments(read_sources(recipe, Path()), options)
    fleet = next(each for each in environments if each.name == "server-fleet")
    candidate = SHELLOPS.proposer(Shard("shellops", fleet, 0, 0, options, {}))(
        "mixed", random.Random(1045), ()
    )
    assert (
        "rename the `backup.quota_mb` setting" in candidate.request
        and "a backup quota of" in candidate.request
    )
    assert (
        verdict(scripted_edit, lambda *_: candidate, 3, random.Random(0)).reason
        == "no chore suits a workflow"
    )
