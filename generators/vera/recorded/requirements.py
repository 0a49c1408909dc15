"""Finds a run's requirements in what its replay shows, and in the recipe's keys.

No sentence is read for its meaning.
"""

import posixpath
import random
import re
from collections.abc import Sequence
from itertools import islice

from taskmill.episodes.rubrics.attempt import Attempt
from taskmill.episodes.rubrics.checks import passes
from taskmill.episodes.rubrics.text import tokens
from taskmill.generators.vera.file_types import CODE_SUFFIXES, DOC_SUFFIXES, is_doc
from taskmill.generators.vera.job import compared_files, first_failed, item
from taskmill.generators.vera.recorded.answers import answer_item, answer_of
from taskmill.generators.vera.recorded.behaviour import behaviour_item
from taskmill.generators.vera.recorded.clock import other_reading
from taskmill.generators.vera.recorded.compared_files import compared_item
from taskmill.generators.vera.recorded.recipe_check import check_item
from taskmill.generators.vera.recorded.recording import Recording
from taskmill.generators.vera.recorded.structure import Fact, code_facts, doc_facts
from taskmill.generators.vera.recorded.suites import written_tests
from taskmill.generators.vera.recorded.trial import Requirements
from taskmill.generators.vera.recorded.versions import (
    Version,
    mutated,
    restyled_code,
    undone_files,
    undone_hunks,
)
from taskmill.generators.vera.wording import quoted
from taskmill.schemas.rejection import Reject
from taskmill.schemas.rubric import Intact, Item
from taskmill.schemas.suite import belongs_to_tests
from taskmill.schemas.workspace import ancestors

MUTANTS = 32

_MAX_NAMED, _MAX_FACTS = 8, 2
_PLACEHOLDER = re.compile(r"(?:\$\{?|\{\{ ?|\{%-? ?|<%=? ?|%\()[a-zA-Z_]")


def find_requirements(recording: Recording, tested: Item | None, rng: random.Random) -> Requirements:
    """Raises `Reject`, with the key that would settle it, where the replay does not show what is required."""
    answer = answer_of(recording)
    items = [*filter(None, [tested]), *written_tests(recording, tested)]
    checked = check_item(recording)
    covered = checked[1] if checked else []
    items += checked[:1] if checked else []
    code = [
        path
        for path in recording.code
        if path not in covered and not _is_dictated(recording, path, bool(tested))
    ]
    graded_otherwise = {*covered, *code, *recording.tests, *recording.docs}
    compared = [path for path in recording.deliverables if path not in graded_otherwise]
    if template := next((path for path in compared if code and _is_template(recording, path)), None):
        raise Reject("it edits a template", f"another way may put other names in {template}; give `check`")
    if compared:
        items.append(compared_item(recording, compared))
    forms = compared_files(items)
    undone = undone_files(recording, [*code, *compared]) + undone_hunks(recording, code)
    if len(code) > 1:
        undone.append(
            Version(code[0], 0, recording.end.changed({path: recording.start.get(path) for path in code}))
        )
    mutants = mutated(recording, code, MUTANTS, rng)
    passing = undone
    if code:
        if clock := other_reading("\n".join(line for path in code for line in recording.added(path))):
            raise Reject(
                "code reads the clock", f"its results would change with the day of `{clock}`; give `check`"
            )
        products = {path: form for path, form in forms.items() if path in recording.end}
        behaviour, passing = behaviour_item(recording, products, items, [*undone, *mutants], rng)
        items += filter(None, [behaviour])
        if not any(each.id in ("tests", "behaviour", "check") for each in items):
            raise Reject("code was never run", f"no command of the run exercises {code[0]}; give `check`")
    facts = [fact for path in recording.docs if path not in covered for fact in doc_facts(recording, path)]
    facts += _needed_facts(
        recording, items, [each for each in passing if each in undone and each.path in code], code
    )
    items += [item(f"fact_{number}", *fact) for number, fact in enumerate(facts, 1)]
    items += [answer_item(recording, answer)] if answer else []
    if not items:
        raise Reject("no deliverable or answer", "it changes no file, and `answer` says that there is none")
    # A mutant of a cell that may hold anything is no mistake.
    strict = [path for path in compared if not forms[path].free_columns]
    data_mutants = mutated(recording, strict, MUTANTS // 4, rng)
    intact = intact_item(recording, any_code=bool(code or set(covered) & set(recording.code)))
    broken = [
        *(each for each in passing if each not in mutants),
        *undone_files(recording, covered),
        *data_mutants,
    ]
    return Requirements(
        [*items, intact], answer, broken, [each for each in passing if each in mutants], len(mutants)
    )


def intact_item(recording: Recording, *, any_code: bool) -> Item:
    """The guard on the files that the job leaves alone. With `any_code`, another way may edit other code."""
    start, changed = recording.start, recording.changed
    texts = f"{recording.request}\n{recording.run.check or ''}"
    suffixes = (*CODE_SUFFIXES, *DOC_SUFFIXES) if any_code else ()
    kept = [
        p
        for p in start.files
        if p.endswith(suffixes)
        and p not in changed
        and not belongs_to_tests(p)
        and recording.spells(texts, p)
    ]
    new = [
        path
        for path in recording.deliverables
        if path not in start and path not in (*recording.code, *recording.tests)
    ]
    closed = sorted(
        {
            folder
            for path in new
            for folder in ancestors(path)
            if recording.spells(recording.request, folder) and not recording.spells(recording.request, path)
        }
    )
    pages = [p for p in start.files if any_code and is_doc(p) and not recording.spells(texts, p)]
    spare = (*recording.replay.end.changes_since(start), *(p for p in pages if not p.endswith(suffixes)))
    demand = f"All other files stay as they are{', but for code, tests and documentation' * any_code}."
    demand += f" You may not change {quoted(kept[:_MAX_NAMED], 'or')}." if kept else ""
    demand += f" No file that the job does not call for is put in {quoted(closed, 'or')}." if closed else ""
    check = Intact(spare=spare, spare_suffixes=suffixes, kept=tuple(kept[:_MAX_NAMED]), closed=tuple(closed))
    return item("intact", demand, check, weight=0)


def _is_template(recording: Recording, path: str) -> bool:
    """Whether the run put more placeholders into an original file."""
    added, removed = "".join(recording.added(path)), "".join(recording.removed(path))
    return path in recording.start and len(_PLACEHOLDER.findall(added)) > len(_PLACEHOLDER.findall(removed))


def _is_dictated(recording: Recording, path: str, tested: bool) -> bool:
    """Whether an edit of code only puts in the request's own text, such as a new version number."""
    added, removed = recording.added(path), recording.removed(path)
    if tested or path not in recording.start or not added:
        return False
    if len(added) != len(removed):
        return not removed and all(line.strip() in recording.request for line in added)
    for old, new in zip(removed, added, strict=True):
        common = posixpath.commonprefix([tokens(old), tokens(new)])
        put = [token for token in tokens(new)[len(common) :] if token not in tokens(old)]
        if not put or not all(token.casefold() in recording.request_words for token in put):
            return False
    return True


def _needed_facts(
    recording: Recording, items: Sequence[Item], undone: Sequence[Version], code: Sequence[str]
) -> list[Fact]:
    """Facts that fail the versions which all else passes, and those on files that the request names."""
    facts, setting = dict[str, Fact](), recording.setting
    for path in code:
        definitions = (
            fact for fact in code_facts(recording, path) if fact[1].least and " " in fact[1].phrases[0]
        )
        facts |= {fact[0]: fact for fact in definitions if recording.spells(recording.request, path)}
    restyled = Attempt(restyled_code(recording))
    for version in undone:
        attempt = Attempt(version.tree)
        if all(passes(check, setting, attempt) for _, check in facts.values()) and not first_failed(
            items, setting, attempt
        ):
            changed = [path for path in code if version.tree.get(path) != recording.end.get(path)]
            every = (fact for path in changed for fact in code_facts(recording, path))
            steady = (fact for fact in every if passes(fact[1], setting, restyled))
            telling = (fact for fact in steady if not passes(fact[1], setting, attempt))
            facts |= {fact[0]: fact for fact in islice(telling, _MAX_FACTS)}
    return list(facts.values())
