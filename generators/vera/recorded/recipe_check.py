"""The requirement that a recipe's `check` succeeds."""

from collections.abc import Sequence

from taskmill.episodes.rubrics.attempt import Attempt
from taskmill.episodes.rubrics.checks import passes
from taskmill.episodes.rubrics.text import tokens
from taskmill.generators.common.markdown import fenced
from taskmill.generators.vera.job import item
from taskmill.generators.vera.parse_commands import suite_commands
from taskmill.generators.vera.recorded.file_forms import MAX_AUTHORED
from taskmill.generators.vera.recorded.recording import Recording, vocabulary
from taskmill.generators.vera.recorded.versions import undone_files
from taskmill.generators.vera.wording import quoted
from taskmill.schemas.rejection import Reject
from taskmill.schemas.rubric import Case, Executed, Item

_MAX_NAMED = 8


def check_item(recording: Recording) -> tuple[Item, list[str]] | None:
    """The recipe's `check`, and the deliverables that it covers: it fails without the change to each."""
    command, setting, end = recording.run.check, recording.setting, recording.end
    if not command:
        return None
    given = {path: recording.store.put(end.get(path)) for path in recording.tests}
    check = Executed(cases=(Case(script=command, given=given, own_tests=recording.edits_tests),))
    if not passes(check, setting, Attempt(end)):
        raise Reject("fails its check", f"`{command:.120}` fails on what the run left")
    paths = [path for path in recording.deliverables if path in end and path not in recording.tests]
    covered = [
        each.path for each in undone_files(recording, paths) if not passes(check, setting, Attempt(each.tree))
    ]
    if command in recording.request or suite_commands(command):
        return item("check", f"This succeeds:\n{fenced(command)}", check), covered
    demand = "A check of the result passes."
    if unnamed := [
        path
        for path in covered
        if path not in recording.start and not recording.spells(recording.request, path)
    ]:
        demand += f" It needs {quoted(unnamed[:_MAX_NAMED])}."
    scripts = [
        entry.text
        for path, entry in recording.start.files.items()
        if recording.spells(command, path) and path not in covered
    ]
    written = set[str]().union(
        *(recording.authored(line) for path in covered for line in recording.added(path))
    )
    relied = sorted(
        word
        for word in written & vocabulary([command, *scripts])
        if not word.isdigit() and _relies_on(recording, check, covered, word)
    )
    if len(relied) > MAX_AUTHORED:
        raise Reject(
            "check relies on the agent's own words", f"such as {', '.join(relied[:5])}; give a looser `check`"
        )
    spelt = {word.casefold(): word for path in covered for word in tokens(end[path].text)}
    demand += f" It looks for the words {quoted(spelt[word] for word in relied)}." if relied else ""
    return item("check", demand, check), covered


def _relies_on(recording: Recording, check: Executed, paths: Sequence[str], word: str) -> bool:
    """Whether the check fails once the files have another word in place of this one."""
    end, changes = recording.end, {}
    for path in paths:
        text = end[path].text
        for spelling in {token for token in tokens(text) if token.casefold() == word}:
            text = text.replace(spelling, f"q{spelling[::-1]}")
        changes[path] = end[path]._replace(data=text.encode(errors="surrogateescape"))
    return not passes(check, recording.setting, Attempt(end.changed(changes)))
