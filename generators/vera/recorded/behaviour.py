"""Chooses the cases that grade a run's code: examples for the prompt, and others that it keeps back.

New behaviour is stated by examples: those that the run tried, then those that tell it from a mutant.
The hidden cases are variants of them that print no new wording, and whatever the original code does alike.
"""

import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise, zip_longest

from taskmill.episodes.rubrics.attempt import Attempt
from taskmill.episodes.rubrics.run_cases import meets
from taskmill.episodes.rubrics.text import occurrences, words
from taskmill.generators.vera.job import first_failed, item
from taskmill.generators.vera.mutants import added_lines
from taskmill.generators.vera.parse_commands import segments, simple_commands
from taskmill.generators.vera.recorded.cases import CaseMaker, Example
from taskmill.generators.vera.recorded.recording import Recording, vocabulary
from taskmill.generators.vera.recorded.script_variants import value_pool, variants
from taskmill.generators.vera.recorded.scripts_from_tests import scripts_from_calls, scripts_from_tests
from taskmill.generators.vera.recorded.scripts_run import Script, scripts_run
from taskmill.generators.vera.recorded.versions import Version
from taskmill.schemas.rejection import Reject
from taskmill.schemas.rubric import Executed, File, Item, Tested
from taskmill.schemas.suite import belongs_to_tests

MAX_SHOWN, MAX_SHOWN_CHARS, MAX_HIDDEN = 8, 5_000, 32

_MAX_SCRIPTS, _MAX_TESTS, _MAX_VARIANTS, _MAX_DRAWS = 40, 8, 120, 240
_DEMAND = "Your code does what the request asks on other inputs too, and all else works as before."
_EXAMPLES = " These are examples, each on a fresh copy. Spacing in what is printed does not count.\n"


def behaviour_item(
    recording: Recording,
    products: Mapping[str, File],
    others: Sequence[Item],
    broken: Sequence[Version],
    rng: random.Random,
) -> tuple[Item | None, list[Version]]:
    """The item, unless no script of the run exercises its code, and the `broken` versions that pass."""
    maker = CaseMaker(recording, products)
    recorded = _distinct(filter(None, map(maker.example, scripts_run(recording)[:_MAX_SCRIPTS])))
    of_tests = list(filter(None, map(maker.example, _test_scripts(recording))))
    chosen = _Choice(recording, list(broken))
    for example in recorded:
        chosen.offer(example, recorded=True)
    chosen.alive = [
        each for each in chosen.alive if not first_failed(others, recording.setting, Attempt(each.tree))
    ]
    parents = [each for each in (*chosen.shown, *of_tests, *chosen.hidden) if each.case.exit_code == 0]
    said = _wording(recording, [line for each in (*chosen.shown, *of_tests) for line in each.output])
    # Where nothing is meant to change, the original code says what is right on any input at all.
    refactors = all(each.kept for each in (*recorded, *of_tests)) and not _mends_a_test(others)
    chosen.room *= 1 + refactors
    for number, example in enumerate(islice(_varied(maker, parents, rng, odd=refactors), _MAX_VARIANTS)):
        if number >= 2 * MAX_HIDDEN and not chosen.alive:
            break
        unstated = _wording(recording, example.output) - said
        chosen.offer(example, recorded=False, must_show=bool(unstated) and not example.kept)
    is_new = any(each.case.exit_code == 0 for each in chosen.shown) or _mends_a_test(others)
    if is_new and all(each.kept for each in chosen.hidden) and not recording.run.check:
        raise Reject(
            "its examples could be special-cased", "no other input shows the new behaviour; give `check`"
        )
    if not (cases := tuple(each.case for each in (*chosen.shown, *chosen.hidden))):
        return None, chosen.alive
    examples = _EXAMPLES + "\n".join(each.text for each in chosen.shown) if chosen.shown else ""
    return item("behaviour", _DEMAND + examples, Executed(cases=cases)), chosen.alive


def _mends_a_test(items: Sequence[Item]) -> bool:
    return any(isinstance(each.check, Tested) and each.check.failing for each in items)


@dataclass
class _Choice:
    recording: Recording
    alive: list[Version]  # the broken versions that pass all the cases so far
    shown: list[Example] = field(default_factory=list)
    hidden: list[Example] = field(default_factory=list)
    room: int = MAX_HIDDEN  # for cases of the old behaviour, and as many of the new

    def offer(self, example: Example, *, recorded: bool, must_show: bool = False) -> None:
        left = [each for each in self.alive if meets(example.case, self.recording.setting, each.tree)]
        tells = len(left) < len(self.alive)
        worth_showing = not example.kept and (recorded or tells)
        if worth_showing and example.showable and self._has_room(example):
            self.shown.append(example)
        elif example.kept or not (recorded or must_show):
            if not tells and sum(each.kept == example.kept for each in self.hidden) >= self.room:
                return
            self.hidden.append(example)
        else:
            return
        self.alive = left

    def _has_room(self, example: Example) -> bool:
        return (
            len(self.shown) < MAX_SHOWN
            and sum(len(each.text) for each in (*self.shown, example)) <= MAX_SHOWN_CHARS
        )


def _wording(recording: Recording, lines: Sequence[str]) -> set[str]:
    """What the agent worded in this output: its own words, and pairs of any that stand in its code."""
    written = "\n".join(line for path in recording.code for line in recording.added(path))
    pairs = {" ".join(pair) for line in lines for pair in pairwise(line.split())}
    own = {pair for pair in pairs if pair in written and pair not in recording.request}
    return recording.authored("\n".join(lines)) | own


def _distinct(examples: Iterable[Example]) -> list[Example]:
    """Without those that only spell another differently, or add commands to it that show nothing new."""
    found: dict[tuple[str, ...], Example] = {}
    for example in examples:
        known = vocabulary([example.script, *(line for each in found.values() for line in each.output)])
        written = {path for each in found.values() for path in each.case.writes or ()}
        is_new = (example.case.output and vocabulary(example.output) - known) or set(
            example.case.writes or ()
        ) - written
        is_piped = len(segments(example.script)) == 1 and not any(
            set(example.output) <= set(each.output) for each in found.values()
        )
        if is_new or is_piped or not found or len(simple_commands(example.script)) == 1:
            found.setdefault(tuple(words(example.script)), example)
    return list(found.values())


def _test_scripts(recording: Recording) -> list[Script]:
    """Of the tests that the run wrote, and then of those that name what it changed."""
    changed = vocabulary(line for path in recording.code for line in (path, *recording.added(path)))
    ranked = []
    for path, entry in recording.end.files.items():
        if path.endswith(".py") and belongs_to_tests(path):
            new = {place + 1 for place in added_lines(recording.start.get(path), entry)}
            for lines, script in scripts_from_tests(path, entry.text):
                ranked.append((new.isdisjoint(lines), -len(vocabulary([script]) & changed), script))
    for path in recording.code:
        if path.endswith(".py") and path in recording.start:
            calls = scripts_from_calls(path, recording.end[path].text)
            ranked += [
                (True, 0, script)
                for script in calls
                if occurrences(recording.start[path].text, [script.splitlines()[-2][6:-1]])
            ]
    return [Script(script) for *_, script in sorted(ranked)[:_MAX_TESTS]]


def _varied(
    maker: CaseMaker, parents: Sequence[Example], rng: random.Random, *, odd: bool
) -> Iterator[Example]:
    """Variants of each parent in turn."""
    recording = maker.recording
    inputs = [maker.inputs(parent) for parent in parents]
    data = list({entry.text: None for each in inputs for entry in each.values()})
    code = [line for path in recording.code for line in (*recording.added(path), *recording.removed(path))]
    pool = value_pool(data, code, [*(parent.script for parent in parents), *recording.start.files])
    streams = [
        [(parent, each) for each in variants(parent.script, parent.output, own, pool, rng, odd=odd)]
        for parent, own in zip(parents, inputs, strict=True)
    ]
    tried: set[object] = {(parent.script,) for parent in parents}
    results = {(parent.script, parent.output, repr(parent.case.writes)) for parent in parents}
    drawn = (pair for turn in zip_longest(*streams) for pair in turn if pair)
    for parent, variant in islice(drawn, _MAX_DRAWS):
        if (key := (variant.script, *variant.files.items())) in tried:
            continue
        tried.add(key)
        if example := maker.varied(parent, variant):
            # A change that has no effect shows little, unless it is an odd value or a line less.
            result = parent.script, example.output, repr(example.case.writes)
            if result not in results or variant.odd or variant.note.startswith("without"):
                results.add(result)
                yield example
