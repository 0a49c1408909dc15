"""Has a model write a run's requirements. They are admitted only if execution sorts other solutions rightly.

One request writes the checks. Another, which sees only what an agent would, writes two right solutions
and three near misses.
"""

import random
from collections.abc import Sequence
from dataclasses import replace

from taskmill.engines.llm import BadReply, ChatModel
from taskmill.episodes.rubrics.attempt import Attempt
from taskmill.episodes.rubrics.checks import ANSWER_FILE, with_answer
from taskmill.episodes.rubrics.llm_judge import verdicts
from taskmill.episodes.rubrics.run_cases import observe
from taskmill.generators.vera.job import first_failed, item
from taskmill.generators.vera.prompt import brief, demands
from taskmill.generators.vera.recorded.answers import answer_item
from taskmill.generators.vera.recorded.model_requests import Draft, Solution, ask_checks, ask_solutions
from taskmill.generators.vera.recorded.recipe_check import check_item
from taskmill.generators.vera.recorded.recording import Recording
from taskmill.generators.vera.recorded.requirements import MUTANTS, intact_item
from taskmill.generators.vera.recorded.suites import written_tests
from taskmill.generators.vera.recorded.trial import Requirements, try_requirements
from taskmill.generators.vera.recorded.versions import Version, exiting_early, mutated, undone_files
from taskmill.generators.vera.run_stages import BEFORE
from taskmill.generators.vera.wording import shortened
from taskmill.schemas.rejection import Reject
from taskmill.schemas.rubric import Case, Executed, Item, Judged

ROUNDS = 3  # a model is told what went wrong, and then gets new solutions to sort

_MAX_TOLD_CHARS = 1_500


def ask_requirements(
    model: ChatModel, recording: Recording, tested: Item | None, rng: random.Random
) -> Requirements:
    """Raises `Reject` unless some round's checks pass every trial."""
    faults: list[tuple[Draft, str]] = []
    # Those of every round, so that a check cannot simply be dropped.
    near_misses: list[tuple[Solution, Attempt]] = []
    settled = [*filter(None, [tested]), *written_tests(recording, tested), *(check_item(recording) or ())[:1]]
    settled += [answer_item(recording, recording.run.answer)] if recording.run.answer else []
    mutants = mutated(recording, recording.code, MUTANTS, rng)
    try:
        for _ in range(ROUNDS):
            draft = ask_checks(model, recording, [each.demand for each in settled], faults)
            if not draft.finished:
                raise Reject("the model finds the job unfinished", shortened(draft.remark, 300))
            try:
                requirements = _requirements(recording, settled, draft, mutants)
                try_requirements(recording, requirements)
                _sort_solutions(model, recording, requirements, near_misses)
            except Reject as reject:
                faults.append((draft, f"{reject.reason}: {reject.detail}"))
                last = reject
            else:
                return replace(requirements, items=[*requirements.items, *_judged(model, recording, draft)])
    except BadReply as error:
        raise Reject("the model's reply is malformed", str(error)) from None
    raise Reject(f"the model's rubric fails its trial: {last.reason}", last.detail)


def _requirements(
    recording: Recording, settled: Sequence[Item], draft: Draft, mutants: Sequence[Version]
) -> Requirements:
    setting, put, items = recording.setting, recording.store.put, list(settled)
    answer = recording.run.answer or draft.answer
    originals = {
        f"{BEFORE}/{path}": put(recording.start[path])
        for path in recording.changed
        if path in recording.start
    }
    for number, written in enumerate(draft.checks, 1):
        reads_answer = ANSWER_FILE in written.script
        case = Case(script=written.script, given=originals, own_tests=written.own_tests)
        seen = observe(case, setting, with_answer(recording.end, answer))
        if not seen or seen.exit_code or not seen.output:
            printed = seen.printed[-_MAX_TOLD_CHARS:] if seen else ""
            raise Reject(
                "a check fails on the recording",
                f"check {number} must exit with 0 and print; it printed: {printed}",
            )
        check = Executed(cases=(case.model_copy(update={"output": seen.output}),), with_answer=reads_answer)
        if reads_answer:
            items.append(item(f"check_{number}", written.demand, check, stage="submit"))
        else:  # where no file is to change, it can only guard them
            items.append(
                item(f"check_{number}", written.demand, check, weight=int(bool(recording.deliverables)))
            )
    needed = [path for path in recording.deliverables if path not in (*draft.incidental, *recording.tests)]
    broken = [Version("the whole job", 0, recording.start)] * bool(recording.deliverables)
    broken += [*undone_files(recording, needed), *exiting_early(recording, needed)]
    guard = intact_item(recording, any_code=bool(recording.code))
    if not first_failed(items, setting, Attempt(recording.start)):
        raise Reject("doing nothing passes", "no check fails on the original files with an empty answer")
    mutants = [each for each in mutants if each.path in needed]
    return Requirements([*items, guard], answer, broken, mutants, len(mutants))


def _sort_solutions(
    model: ChatModel,
    recording: Recording,
    requirements: Requirements,
    near_misses: list[tuple[Solution, Attempt]],
) -> None:
    """Raises `Reject` if a right solution fails, or a near miss passes. Adds the new near misses."""
    items, setting = requirements.items, recording.setting
    prompt = (
        f"{brief(setting.environment)}\n\n{recording.request}\n\nYou are graded on this:\n{demands(items)}"
    )
    solutions = ask_solutions(model, recording, prompt, attempt=len(near_misses))
    near_misses += [(each, _played(recording, each)) for each in solutions.near_misses]
    for solution, attempt in near_misses:
        if not first_failed(items, setting, attempt):
            raise Reject(
                "a near miss passes", f"{solution.note}\n{shortened(solution.script, 2 * _MAX_TOLD_CHARS)}"
            )
    for solution in solutions.right:
        if failed := first_failed(items, setting, _played(recording, solution)):
            told = f"it fails the item {failed.id}, and answers {solution.answer!r:.200}\n{solution.script}"
            raise Reject("a right solution fails", shortened(told, 3 * _MAX_TOLD_CHARS))


def _played(recording: Recording, solution: Solution) -> Attempt:
    """Raises `Reject` for a script that crashes or does nothing, since failing that would show nothing."""
    with recording.setting.environment.agent_shell(recording.start) as shell:
        ran, end = shell.run(solution.script), shell.snapshot()
    answer = solution.answer or "\n".join(ran.output.splitlines()[-20:])
    if ran.exit_code or end is None or not (answer or end != recording.start):
        raise Reject("a solution does not run", f"this says nothing about the checks: {ran.shown[-300:]}")
    return Attempt(end, answer)


def _judged(model: ChatModel, recording: Recording, draft: Draft) -> list[Item]:
    """The items on prose that the model, as a judge, finds met by the recording and not by idleness."""
    items = [
        Item(id=f"prose_{number}", stage="execute", demand=demand, check=Judged(), required=False)
        for number, demand in enumerate(draft.prose, 1)
    ]
    if not items:
        return []
    done, idle = Attempt(recording.end, recording.run.reply or ""), Attempt(recording.start)
    met, met_idly = (verdicts(model, recording.request, items, attempt) for attempt in (done, idle))
    return [each for each in items if met[each.id] and not met_idly[each.id]]
