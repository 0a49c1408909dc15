import random
from functools import cache

import pytest

from taskmill.episodes.rubrics.attempt import Attempt
from taskmill.families.vera import VERA, VeraOptions
from taskmill.generators.base import Environment, Shard
from taskmill.generators.builder.run_shard import run_shard
from taskmill.generators.vera.built_in.data_jobs import DATA_JOBS, DATA_LEVELS, DOMAINS, data_job
from taskmill.generators.vera.built_in.data_jobs.assemble import assemble_job
from taskmill.generators.vera.built_in.data_jobs.documents import PROCEDURE, starting_files, write_request
from taskmill.generators.vera.built_in.data_jobs.month_end import draw_month_end, mistakes
from taskmill.generators.vera.built_in.data_jobs.reference_run import reference_stages
from taskmill.generators.vera.built_in.data_jobs.tools import TOOLS
from taskmill.generators.vera.job import first_failed
from taskmill.generators.vera.stages import cut_stage
from taskmill.schemas.rejection import Reject
from taskmill.schemas.rubric import KINDS


@cache
def drawn(name, level):
    return draw_month_end(DOMAINS[name], level, random.Random(f"{name} {level}"))


@pytest.fixture(scope="module")
def job(sandbox):
    """One with every part."""
    return data_job("interpreter-pay", 10, random.Random(1))


@pytest.mark.parametrize("name", DATA_JOBS)
def test_each_domain_gives_every_kind_through_the_gates(sandbox, name):
    wanted = {f"{kind} 5": 1 for kind in KINDS}
    shard = Shard("vera", Environment(name, "built-in", None), 0, 0, VeraOptions(count=6), wanted, None)
    result = run_shard(shard)
    assert not result.rejections
    assert {each.task.kind for each in result.accepted} == set(KINDS)


def test_a_recipe_may_exclude_each_domain():
    assert set(DATA_JOBS) <= set(VERA.built_in_environments)


def test_runs_have_20_to_60_steps_and_grow_with_the_level():
    works = [drawn(DATA_JOBS[level % 3], level) for level in DATA_LEVELS]
    counts = [sum(map(len, reference_stages(work))) for work in works]
    assert counts == sorted(counts) and counts[0] >= 20 and counts[-1] <= 60
    assert [len(work.parts) for work in works] == [3, 4, 5, 6, 7, 8]
    assert all(len(work.results[0]) > 150 for work in works)


def test_a_seed_gives_one_job_and_another_seed_other_rules():
    first, again, other = (draw_month_end(DOMAINS[DATA_JOBS[0]], 5, random.Random(n)) for n in (1, 1, 2))
    assert starting_files(first) == starting_files(again)
    assert first.terms.chosen != other.terms.chosen
    assert write_request(first, random.Random(1)) != write_request(other, random.Random(2))


@pytest.mark.parametrize("name", DATA_JOBS)
def test_every_rule_is_stated_and_first_shows_in_its_own_part(name):
    work = drawn(name, 5)
    right, procedure = work.deliverables(work.terms), starting_files(work)[PROCEDURE].text
    assert all(work.terms.prose(f"${rule}") in procedure for rule in work.terms.chosen)
    for part, path in zip(work.parts, work.paths, strict=True):
        for terms in mistakes(work.terms, part.rules):
            wrong = work.deliverables(terms)
            assert next(each for each in work.paths if wrong[each] != right[each]) == path


def test_the_plan_leaves_out_many_exports(job):
    inbox = [path for path in job.replay.start.files if path.startswith("inbox/")]
    assert len(job.plan.check.paths) <= len(inbox) / 2


def test_every_broken_result_first_fails_at_the_file_that_it_names(job):
    faults = list(job.result_review.faults(random.Random(0)))
    assert {fault.path for fault in faults} == set(job.deliverables)
    for fault in faults:
        failed = first_failed(job.requirements, job.setting, Attempt(fault.tree, job.reply))
        assert list(failed.check.files) == [fault.path]
        assert list(fault.tree) == list(job.replay.end)


def test_no_script_is_left_to_give_the_verdict_on_a_result(job):
    start = cut_stage(job, "submit", random.Random(0)).setting.start
    assert start.files.keys() == {*job.replay.start.files, *job.deliverables}


def test_every_mistake_in_a_tool_fails_on_the_workspaces_own_data(job):
    faults = list(job.setup_review.faults(random.Random(0)))
    assert len(faults) == sum(len(options) - 1 for tool in TOOLS for options in tool.rules.values())
    for fault in faults:
        assert first_failed([on_own_data(job, fault.path)], job.setting, Attempt(fault.tree))


@pytest.mark.parametrize("path", [tool.path for tool in TOOLS])
def test_a_tool_that_prints_this_months_result_fails(job, path):
    own = on_own_data(job, path)
    (form,) = own.check.cases[0].writes.values()
    source = f"print({job.setting.entry(form.stored).text!r}, end='')"
    attempt = Attempt(job.replay.states[job.bounds.verify].changed({path: source}))
    assert not first_failed([own], job.setting, attempt)
    assert first_failed(job.setup, job.setting, attempt).id == path


def test_a_job_whose_files_disagree_with_its_records_is_rejected(sandbox, monkeypatch):
    work = drawn(DATA_JOBS[2], 5)
    files = starting_files(work).changed({work.to_load[0]: None})
    monkeypatch.setattr(f"{assemble_job.__module__}.starting_files", lambda work: files)
    with pytest.raises(Reject, match="disagree"):
        assemble_job(work, random.Random(0))


def on_own_data(job, path):
    """The tool's item without its hidden case."""
    (item,) = (each for each in job.setup if each.id == path)
    return item.model_copy(update={"check": item.check.model_copy(update={"cases": item.check.cases[:1]})})
