"""Writes the prompt of a task on a whole repository: the rules that the grader applies, and a ticket."""

import posixpath
import random
from collections import Counter
from collections.abc import Sequence

from taskmill.engines.sandbox.protocol import WORKSPACE
from taskmill.engines.suites.report import Report
from taskmill.episodes.episode import MAX_REPLY_CHARS
from taskmill.episodes.tool_schemas import budget_sentence
from taskmill.generators.common.markdown import fenced
from taskmill.generators.shellops.whole.change import Change
from taskmill.generators.shellops.whole.codebase import Codebase
from taskmill.generators.shellops.whole.emptied_functions import EMPTY_BODY
from taskmill.generators.shellops.whole.examples import error_of, example_of
from taskmill.generators.shellops.whole.held_out_tests import Division
from taskmill.generators.shellops.whole.levels import Level
from taskmill.schemas.suite import SUFFIXES
from taskmill.schemas.task import Json

MAX_NAMED, MAX_MESSAGE_CHARS = 5, 1200

_BRIEF = """\
You are working on a ticket in the repository at {workspace}. You have bash and the project's test \
dependencies, with no network and {seconds} seconds a command. \
Output past {shown:,} characters loses its middle.
The tests run with: {command}
- Only your changes to {suffixes} files in {sources} are kept, tests and their settings aside.
- The work is graded by the project's tests, on a fresh copy. Some of them are not in the workspace, so \
solve the general problem, not just the cases that you can see. Tests that pass now must still pass.
- Source code must not detect or alter the test runner.{aside}
- Finish by calling `submit`."""

_OPENINGS = {
    "repair": (
        "Something has regressed on the main branch.",
        "The release is blocked: the main branch no longer behaves as it should.",
        "A merge went wrong, and the history is no help.",
        "We found regressions while preparing the next release.",
    ),
    "rebuild": (
        "Part of the code is still to be written.",
        "This branch has the interfaces in place, but not all of their implementations.",
        "A colleague left this branch unfinished.",
    ),
    "commit": (
        "This is on the list for the next release:",
        "Please implement the following, which was agreed but has not landed on this branch:",
        "This branch lacks the following. Only the description survives:",
    ),
}
_CLOSINGS = {
    "repair": "Find the causes and fix them. There may be several, and one may hide another.",
    "rebuild": "Write them, going by their signatures, their documentation, their callers and the tests.",
    "commit": "The documentation may describe the new behaviour already.",
}
_FAULTS = " Some of the failures come from regressions in other code: fix those as well."
_REPEATS = " A mistake may have been made in similar code too, with no report yet: fix it wherever it occurs."


def write_prompt(code: Codebase, ticket: str, turns: int) -> list[Json]:
    suite, aside = code.suite, list(code.project.baseline.set_aside)
    places = Counter(
        test.partition("::")[0] if "::" in test else test.removesuffix(f".{test.split('.')[-1]}")
        for test in aside
    )
    named = aside if len(aside) <= MAX_NAMED else [f"{count} in {place}" for place, count in places.items()]
    brief = _BRIEF.format(
        workspace=WORKSPACE,
        seconds=suite.seconds,
        shown=MAX_REPLY_CHARS,
        command=suite.command,
        suffixes=", ".join(SUFFIXES[suite.language]),
        sources=", ".join(path + "/" * (not posixpath.splitext(path)[1]) for path in suite.sources),
        aside=f"\n- These tests fail here for other reasons, or may, and do not count: {_listed(named)}."
        * bool(aside),
    )
    return [
        {"role": "system", "content": f"{brief}\n\n{budget_sentence(turns)}"},
        {"role": "user", "content": ticket},
    ]


def write_ticket(
    code: Codebase,
    kind: str,
    level: Level,
    changes: Sequence[Change],
    tests: Division,
    report: Report,
    rng: random.Random,
) -> str:
    """What is wanted, then as much of the symptom as the level tells."""
    parts = [rng.choice(_OPENINGS[kind])]
    changes = changes[: level.changes]  # any after those are faults, which it does not describe
    if kind == "commit":
        parts += [fenced(change.message[:MAX_MESSAGE_CHARS]) for change in changes]
    elif kind == "rebuild":
        names = "".join(
            f"\n- `{each.name.split()[0]}` in {each.path}" for change in changes for each in change.functions
        )
        parts[0] += f" {len(changes)} functions have only `{EMPTY_BODY}` for a body" + (
            "." if level.telling == "count" else f":{names}"
        )
    closing = _CLOSINGS[kind] + _REPEATS * bool(level.repeated) + _FAULTS * bool(level.faults)
    return "\n\n".join([*parts, *_symptom(code, level, tests, report), closing])


def _symptom(code: Codebase, level: Level, tests: Division, report: Report) -> list[str]:
    named, more = tests.leading[:MAX_NAMED], len(tests.shown) - len(tests.leading[:MAX_NAMED])
    others = [f"{more} more {'fails' if more == 1 else 'fail'} too."] * bool(more)
    if level.telling == "errors":
        errors = (fenced(error_of(test, report) or "It cannot be loaded.") for test in named)
        return [*(f"`{test}` fails:\n{error}" for test, error in zip(named, errors, strict=True)), *others]
    if level.telling == "names":
        return ["These tests fail:" + "".join(f"\n- `{test}`" for test in named), *others]
    if level.telling == "count":
        return [f"The test suite fails {len(tests.shown)} times, first at `{tests.shown[0]}`."]
    examples = [
        f"{number}. Written for {code.test_function(test).path}:\n{example_of(code, test, report)}"
        for number, test in enumerate(tests.leading, 1)
    ]
    return [
        "The suite in the workspace does not cover this. These tests, which are not in it, should pass:",
        *examples,
    ]


def _listed(names: Sequence[str]) -> str:
    more = f", and {len(names) - MAX_NAMED} more" if names[MAX_NAMED:] else ""
    return ", ".join(f"{name:.120}" for name in names[:MAX_NAMED]) + more
