"""What each kind of check asks of an attempt. Those that run anything do so in a fresh sandbox."""

import posixpath
from collections.abc import Iterator

from taskmill.engines.compare.answers import Expected, Strictness, matches
from taskmill.engines.compare.file_trees import differences
from taskmill.episodes.repository.grader import RepositoryGrader
from taskmill.episodes.rubrics.attempt import Attempt
from taskmill.episodes.rubrics.file_match import alike, is_litter
from taskmill.episodes.rubrics.run_cases import meets
from taskmill.episodes.rubrics.setting import Setting
from taskmill.episodes.rubrics.text import occurrences, path_words, words
from taskmill.schemas import rubric
from taskmill.schemas.suite import belongs_to_tests
from taskmill.schemas.workspace import Workspace, ancestors

ANSWER_FILE = ".answer"

_MAX_ANSWER_CHARS = 100_000  # that are searched for paths


def passes(check: rubric.Check, setting: Setting, attempt: Attempt) -> bool:
    end, answer = attempt.end, attempt.answer
    match check:
        case rubric.Intact():
            return not any(disturbed(check, setting.start, end))
        case rubric.Compared():
            return all(
                alike(path, setting.entry(form.stored), end.get(path), form)
                for path, form in check.files.items()
            )
        case rubric.Executed():
            tree = with_answer(end, answer) if check.with_answer else end
            return all(meets(case, setting, tree) for case in check.cases)
        case rubric.Tested():
            return _tested(check, setting, end)
        case rubric.AddsTest():
            return _adds_test(check, setting, end)
        case rubric.Occurs():
            found = count(check, end)
            return check.least <= found and (check.most is None or found <= check.most)
        case rubric.SameTree():
            expected = setting.start.changed({p: setting.entry(name) for p, name in check.changes.items()})
            faults = differences(setting.start, expected, end, forms=check.forms, closed=check.closed)
            return all(each.path in check.spare for each in faults)
        case rubric.Answered():
            return gives(answer, check)
        case rubric.Equals():
            return matches(
                answer, Expected([check.value], decimals=check.decimals), Strictness("around_a_number")
            )
        case rubric.Names():
            return named_files(answer, setting) == set(check.paths)
        case rubric.Verdict():
            return words(answer[:100].casefold())[:1] == ["sound" if check.sound else "broken"]
    raise TypeError(f"only a judge can decide {check}")


def with_answer(tree: Workspace, answer: str) -> Workspace:
    return tree.changed({ANSWER_FILE: None}).changed({ANSWER_FILE: answer.encode(errors="replace")})


def gives(answer: str, check: rubric.Answered) -> bool:
    """Whether a free-text answer gives the check's values before any other of their type."""
    expected = Expected(check.values, check.rivals, check.context)
    return matches(answer, expected, Strictness(prose="always", half_rounds_up=False))


def disturbed(check: rubric.Intact, start: Workspace, end: Workspace) -> Iterator[str]:
    """The paths at which the tree breaks the check."""
    spare = set(check.spare)
    for path, entry in start.items():
        free = path in spare or (path.endswith(check.spare_suffixes) and path not in check.kept)
        if entry.kind != "folder" and not free and not is_litter(path) and end.get(path) != entry:
            yield path
    yield from (path for path in check.absent if path in end)
    for path, entry in end.items():
        known = path in start or path in spare or entry.kind == "folder" or is_litter(path)
        if not known and any(folder in check.closed for folder in ("", *ancestors(path))):
            yield path


def count(check: rubric.Occurs, tree: Workspace) -> int:
    suffixes = tuple(place[1:] for place in check.where if place.startswith("*"))
    return sum(
        occurrences(entry.text, check.phrases)
        for path, entry in tree.files.items()
        if path in check.where or (path.endswith(suffixes) and not belongs_to_tests(path))
    )


def named_files(answer: str, setting: Setting) -> set[str]:
    """The task's files that an answer names, by their paths or by names that no other file has."""
    said, paths = path_words(answer[:_MAX_ANSWER_CHARS], setting.environment.mount), setting.start.files
    found = said & paths.keys()
    for name in said - found:
        namesakes = [path for path in paths if posixpath.basename(path) == name] if "." in name else []
        found |= set(namesakes) if len(namesakes) == 1 else set()
    return found


def _tested(check: rubric.Tested, setting: Setting, end: Workspace) -> bool:
    assert setting.tree and setting.suite
    trusted, spec = setting.environment.trusted, check.model_dump() | {"built_in": setting.built_in}
    return RepositoryGrader(setting.tree, setting.suite, setting.start, spec, trusted).grade(end).success


def _adds_test(check: rubric.AddsTest, setting: Setting, end: Workspace) -> bool:
    tests = {path: entry for path, entry in end.files.items() if belongs_to_tests(path)}
    passing = rubric.Case(script=check.command, own_tests=True)
    try:
        unmended = setting.start.changed(tests)
    except ValueError:
        return False
    return meets(passing, setting, end) and meets(
        passing.model_copy(update={"exit_code": None}), setting, unmended
    )
