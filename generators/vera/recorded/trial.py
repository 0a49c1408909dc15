"""Tries a rubric before it is trusted: on broken and on harmlessly changed versions of the recording."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from taskmill.engines.compare.answer_values import tokens
from taskmill.episodes.rubrics.attempt import Attempt
from taskmill.generators.vera.job import compared_files, first_failed
from taskmill.generators.vera.recorded.clock import on_another_day
from taskmill.generators.vera.recorded.recording import Recording
from taskmill.generators.vera.recorded.versions import Version, restyled_code, restyled_data
from taskmill.schemas.rejection import Reject
from taskmill.schemas.rubric import Answered, Executed, Item
from taskmill.schemas.task import Json

LEAST_CAUGHT = 0.7  # of the mutants of code. Some behave as the right code does, so no rubric catches all


@dataclass(frozen=True)
class Requirements:
    """What any right way must give, whether it came from the replay, the recipe or a model."""

    items: Sequence[Item]
    answer: str  # the recording's, as the items want it
    broken: Sequence[Version]  # each of these must fail
    mutants: Sequence[Version] = ()  # of the code, but for those that are known to fail. Most must
    mutants_made: int = 0


def try_requirements(recording: Recording, requirements: Requirements) -> Json:
    """The evidence. Raises `Reject` if the rubric passes what is broken, or fails what is harmless."""
    items, setting, answer = requirements.items, recording.setting, requirements.answer
    for name, attempt in _harmless(recording, requirements):
        if failed := first_failed(items, setting, attempt):
            raise Reject("a harmless change fails", f"the recording {name} fails the item {failed.id}")
    cases = [each for each in items if isinstance(each.check, Executed)]
    later = on_another_day(recording.end)
    if later != recording.end and (failed := first_failed(cases, setting, Attempt(later, answer))):
        raise Reject("code reads the clock", f"the item {failed.id} would fail on another day")
    for version in requirements.broken:
        if not first_failed(items, setting, Attempt(version.tree, answer)):
            raise Reject(
                "a change is not checked",
                f"the rubric passes without the work at {version.place}; give `check`",
            )
    for wrong in _wrong_answers(items):
        if not first_failed(items, setting, Attempt(recording.end, wrong)):
            raise Reject("a wrong answer passes", f"{wrong!r:.80}; give a more exact `answer`")
    missed = [
        each for each in requirements.mutants if not first_failed(items, setting, Attempt(each.tree, answer))
    ]
    if len(missed) > max(1, (1 - LEAST_CAUGHT) * requirements.mutants_made):
        places = ", ".join(sorted({each.place for each in missed})[:4])
        count = f"{len(missed)} of {requirements.mutants_made}"
        raise Reject("too many mistakes would pass", f"{count} mutants do, at {places}; give `check`")
    return {"broken": len(requirements.broken), "mutants": requirements.mutants_made, "missed": len(missed)}


def _harmless(recording: Recording, requirements: Requirements) -> Iterator[tuple[str, Attempt]]:
    answer, end = requirements.answer, recording.end
    yield "without its scratch files", Attempt(end, answer)
    forms = compared_files(requirements.items)
    # A check that the prompt quotes may be about layout, as a linter is.
    quoted = any(recording.run.check and recording.run.check in each.demand for each in requirements.items)
    code = end if quoted else restyled_code(recording).changed({path: end.get(path) for path in forms})
    yield "laid out anew", Attempt(restyled_data(code, forms), answer)


def _wrong_answers(items: Sequence[Item]) -> Iterator[str]:
    for check in (each.check for each in items if isinstance(each.check, Answered)):
        [value] = check.values
        for token in tokens(value):
            other = (
                str(token.number + 1)
                if token.type == "number"
                else "1999-01-01"
                if token.type == "date"
                else "other"
            )
            yield value[: token.start] + other + value[token.end :]
        yield from (f"{rival} or {value}" for rival in check.rivals[:1])
