"""Turns a month's work into a job: its replay, its rubric items, and its results with one mistake."""

import random
from collections.abc import Iterator
from functools import partial
from itertools import accumulate, chain

from taskmill.episodes.rubrics.attempt import Attempt
from taskmill.episodes.rubrics.setting import Environment, Setting
from taskmill.generators.vera.built_in.data_jobs.documents import PROCEDURE, starting_files, write_request
from taskmill.generators.vera.built_in.data_jobs.month_end import MonthEnd, mistakes
from taskmill.generators.vera.built_in.data_jobs.reference_run import reference_stages
from taskmill.generators.vera.built_in.data_jobs.tools import TOOLS, setup_items, tool_source
from taskmill.generators.vera.job import Bounds, Fault, Job, Review, Store, first_failed, item
from taskmill.generators.vera.replay import Replay, play
from taskmill.generators.vera.wording import quoted
from taskmill.schemas.rejection import Reject
from taskmill.schemas.rubric import Compared, Equals, File, Intact, Item, Names
from taskmill.schemas.workspace import Workspace, file

_PLAN = (
    "Your answer lists the path of every file in `inbox/` whose rows the job must load. It names no other "
    "file: no export that is passed over, no table, and not the procedure."
)
_TOOL_SUSPECTS = "It is one of the three tools, and its mistake shows on this month's own data."
_RESULT_SUSPECTS = (
    "It is one of the files in `out/`. The parts after a mistake were computed from its output, so name only "
    "the first file that is wrong."
)


def assemble_job(work: MonthEnd, rng: random.Random) -> Job:
    """Raises `Reject` unless the reference's scripts give just what the oracle does."""
    environment, store, stages = Environment(trusted=True), Store(), reference_stages(work)
    replay = play(environment, list(chain(*stages)), starting_files(work))
    expected = work.deliverables(work.terms)
    answer = str(sum(abs(getattr(row, work.parts[-1].columns[-1])) for row in work.results[-1]))
    _require_agreement(replay, expected, answer)
    setting, bounds = Setting(environment, replay.start, store), Bounds(*accumulate(map(len, stages[:-1])))
    setup, delivered = setup_items(work, store, rng), list(_delivered(work, expected, store))
    untouched = item("intact", "The files that the job came with stay as they are.", Intact(), weight=0)
    asked = (
        "Your answer is the figure that the ticket asks for, with two decimals, and holds no other number."
    )
    # Running the tools again would show a mistake in loading or in the rates. None takes a path away.
    return Job(
        request=write_request(work, rng),
        setting=setting,
        replay=replay,
        reply=answer,
        bounds=bounds,
        requirements=[
            *delivered,
            untouched,
            item("answer", asked, Equals(value=answer, decimals=2), stage="submit"),
        ],
        deliverables=work.paths,
        plan=item("exports", _PLAN, Names(paths=tuple(work.to_load)), stage="plan"),
        setup=setup,
        setup_review=Review(
            _TOOL_SUSPECTS, partial(_tool_faults, work, setup, setting, replay.states[bounds.verify])
        ),
        result_review=Review(_RESULT_SUSPECTS, partial(_result_faults, work, replay.end), {"tools": None}),
    )


def _require_agreement(replay: Replay, expected: dict[str, str], answer: str) -> None:
    """To the byte, since a broken result is the oracle's text and a sound one the reference's."""
    for path, text in expected.items():
        if replay.end.get(path) != file(text):
            raise Reject("the reference and the oracle disagree", path)
    if replay.results[-1].output.strip() != answer:
        raise Reject("the reference and the oracle disagree", "the answer")


def _delivered(work: MonthEnd, expected: dict[str, str], store: Store) -> Iterator[Item]:
    for number, (part, path) in enumerate(zip(work.parts, work.paths, strict=True), 1):
        demand = (
            f"`{path}` is what part {number} of `{PROCEDURE}` gives: a header line with the columns "
            f"{quoted(work.terms.names(part.columns))}, and the rows in any order."
        )
        form = File(stored=store.put(file(expected[path])), any_order=True, header=True)
        yield item(f"part {number}", demand, Compared(files={path: form}))


def _tool_faults(
    work: MonthEnd, setup: list[Item], setting: Setting, sound: Workspace, rng: random.Random
) -> Iterator[Fault]:
    """Each is a tool that settles one rule in another way, mostly as another job's procedure would."""
    for tool, demanded in rng.sample(list(zip(TOOLS, setup, strict=True)), len(TOOLS)):
        ways = list(mistakes(work.terms, tool.rules))
        for terms in rng.sample(ways, len(ways)):
            tree = sound.changed({tool.path: tool_source(tool, work, terms)})
            if first_failed([demanded], setting, Attempt(tree)):
                yield Fault(tool.path, tree)


def _result_faults(work: MonthEnd, sound: Workspace, rng: random.Random) -> Iterator[Fault]:
    """The work was drawn so that every one of these changes its own part's file."""
    for part, path in rng.sample(list(zip(work.parts, work.paths, strict=True)), len(work.parts)):
        ways = list(mistakes(work.terms, part.rules))
        for terms in rng.sample(ways, len(ways)):
            yield Fault(path, sound.changed(work.deliverables(terms)))
