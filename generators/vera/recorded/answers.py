"""The requirement on a run's answer: the recipe's `answer`, or a reply that is a bare value."""

from collections.abc import Sequence

from taskmill.engines.compare.answer_values import Token, tokens
from taskmill.engines.compare.answers import shows
from taskmill.episodes.rubrics.checks import gives
from taskmill.generators.vera.job import item
from taskmill.generators.vera.recorded.data_values import columns, siblings, with_nines
from taskmill.generators.vera.recorded.recording import Recording, text_in
from taskmill.schemas.rejection import Reject
from taskmill.schemas.rubric import Answered, Item

_MAX_BARE_TOKENS, _MAX_RIVALS, _MAX_FILES = 2, 500, 200
_QUESTION_MARKS = "?\uff1f\u061f"
_GIVE = 'give `answer`, or `answer: ""` if no value is asked for'


def answer_of(recording: Recording) -> str:
    """The value that the request asks for, or nothing. Raises `Reject` if only the prose would tell."""
    run, reply = recording.run, (recording.run.reply or "").strip()
    if run.answer is not None:
        return run.answer
    printed = "\n".join(ran.shown for ran in recording.replay.results)
    asks = any(mark in recording.request for mark in _QUESTION_MARKS)
    if 0 < len(tokens(reply)) <= _MAX_BARE_TOKENS and shows(printed, [reply]):
        return reply if asks or not recording.deliverables else ""
    if not recording.deliverables:
        raise Reject(
            "answer cannot be told", "the run changes no file, and its reply is prose; give `answer`"
        )
    # What code prints is graded by running it, so a question about that needs no answer of its own.
    if (
        asks
        and not recording.code
        and any(_is_found(each.text, recording, printed) for each in tokens(reply))
    ):
        raise Reject("answer cannot be told", f"the request has a question, and the reply is prose; {_GIVE}")
    return ""


def answer_item(recording: Recording, answer: str) -> Item:
    """Raises `Reject` if the answer is in neither the reply nor an output, or could be guessed."""
    replay, wanted = recording.replay, tokens(answer)
    outputs = [ran.shown for ran in replay.results]
    if not wanted or not shows("\n".join([recording.run.reply or "", *outputs]), [answer]):
        raise Reject("answer is not borne out", f"neither the reply nor any output has {answer!r:.80}")
    files = (text_in(entry) for entry in list(recording.start.files.values())[:_MAX_FILES])
    table = [*columns([*outputs, *files]), list(recording.start.files)]
    names = [each.text for each in wanted if each.type == "name"]
    others = (token.text for name in names for other in siblings(name, table) for token in tokens(other))
    rivals = [name for name in dict.fromkeys(others) if name not in names]
    if len(names) > 1:  # so that the request's own words may be said on the way
        rivals = [name for name in rivals if name not in recording.request_words]
    own = {each.text for each in wanted}
    context = (
        each.text for each in tokens(recording.request) if each.type != "name" and each.text not in own
    )
    check = Answered(
        values=(answer,), rivals=tuple(rivals[:_MAX_RIVALS]), context=tuple(dict.fromkeys(context))
    )
    if names and not rivals and len(names) == len(wanted):
        raise Reject(
            "answer has no rivals", f"{answer!r:.60} is no value of the data, so a list of guesses would pass"
        )
    if not gives(answer, check) or gives(recording.request, check):
        raise Reject("answer is in the request", f"{answer!r:.80}")
    example = with_nines(answer)
    if names:
        example = answer
        for token in reversed(wanted):
            other = next((each for each in siblings(token.text, table) if each.casefold() in rivals), "x")
            example = (
                example[: token.start]
                + (other if token.type == "name" else with_nines(answer[token.start : token.end]))
                + example[token.end :]
            )
    demand = f"Your answer begins with the value that the request asks for, in the form of `{example}`."
    if len(wanted) > 2 and len({(each.type, len(each.text)) for each in wanted}) == 1:
        demand = _list_demand(wanted)
    elif len(wanted) - len(names) > 1 and " " in answer:
        demand += " Its parts come in the order in which the request asks for them."
    return item("answer", demand, check, stage="submit")


def _list_demand(wanted: Sequence[Token]) -> str:
    """For a list of like values, whose number is part of the answer. Raises `Reject` if it has no order."""
    texts = [each.text for each in wanted]
    if wanted[0].type != "name" and texts != sorted(texts):
        raise Reject("answer's order cannot be told", "give `answer` in ascending order")
    order = "any" if wanted[0].type == "name" else "ascending"
    return f"Your answer begins with the values that the request asks for, in {order} order."


def _is_found(value: str, recording: Recording, printed: str) -> bool:
    return value not in recording.request_words and shows(printed, [value])
