from taskmill.corpora.audit.benchmark import question_hash
from tests.generators.hybrid.samples import FILM


def test_a_task_that_renames_its_source_question_keeps_a_hash_of_it(made):
    task, _ = made["search_s2sql"]
    assert FILM["question"] not in str(task.prompt)
    assert task.evidence["seed"]["question"] == question_hash(FILM["question"].upper())
