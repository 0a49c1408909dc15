"""A tested project as a worker uses it: its functions, and the tests that run each line."""

import random
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import zip_longest
from operator import or_

from cachetools import LRUCache, cached
from tree_sitter import Node

from taskmill.engines.suites.report import Lines, Report
from taskmill.episodes.repository.grader import shared_repository
from taskmill.generators.shellops.whole.javascript import JAVASCRIPT
from taskmill.generators.shellops.whole.python import PYTHON
from taskmill.generators.shellops.whole.syntax import Function, functions_in, parse
from taskmill.generators.shellops.whole.tested_project import TestedProject
from taskmill.schemas.patch import Changes, lines_of

GRAMMARS = {"python": PYTHON, "javascript": JAVASCRIPT}

_FILES_PER_SAMPLE = 3


@dataclass(frozen=True, order=True)
class TestFunction:
    """What holds one test, or all the cases of one with parameters. Tests are shown and hidden by it."""

    __test__ = False  # or pytest would collect it

    path: str
    place: str  # its first byte, or without a `node` its id
    node: Node | None = field(compare=False, repr=False)  # None if it cannot be taken out of its file


class Codebase:
    def __init__(self, project: TestedProject) -> None:
        shared = shared_repository(project.tree, project.suite, True, project.built_in)
        self.project, self.base, self.suite, self._runner = project, shared.base, shared.suite, shared.runner
        self.grammar, self.tests = GRAMMARS[self.suite.language], project.baseline.tests
        self._test_functions: dict[tuple[str, int, str], TestFunction] = {}
        self._lines: dict[str, list[str]] = {}
        self._by_file = defaultdict(list)
        for test, result in self.tests.items():
            for path, bits in result.lines.items():
                self._by_file[path].append((test, bits))

    @cached_property
    def functions(self) -> list[Function]:
        """Those in which some test runs a line."""
        paths = [path for path in sorted(self._by_file) if self.suite.is_source(path) and self._is_utf8(path)]
        every = (function for path in paths for function in self.functions_of(path).values())
        return [function for function in every if self.covered[function.path] & function.lines]

    @cached_property
    def covered(self) -> Lines:
        return {path: reduce(or_, (bits for _, bits in tests)) for path, tests in self._by_file.items()}

    def functions_of(self, path: str) -> Mapping[str, Function]:
        return functions_in(self.grammar, path, self.base[path].data)

    def lines_of(self, path: str) -> list[str]:
        """The file's lines, as a list that must not be changed."""
        if path not in self._lines:
            self._lines[path] = lines_of(self.base[path])
        return self._lines[path]

    def covering(self, lines: Lines) -> list[str]:
        """The tests that run any of these lines."""
        found = (
            test for path, own in lines.items() for test, bits in self._by_file.get(path, ()) if bits & own
        )
        return list(dict.fromkeys(found))

    def test_function(self, test: str) -> TestFunction:
        result, name = self.tests[test], re.sub(r"(?s)\[.*", "", test)
        key = result.file, result.line, name
        if key not in self._test_functions:
            source = self.base.files.get(result.file) if self._is_utf8(result.file) else None
            node = source and self.grammar.test_at(parse(self.grammar, source.data), result.line, test)
            self._test_functions[key] = TestFunction(
                result.file, f"{node.start_byte:09}" if node else name, node
            )
        return self._test_functions[key]

    def sample(self, tests: Iterable[str], size: int, rng: random.Random | None = None) -> list[str]:
        """About `size` of these tests, from as many functions as can be. Without `rng`, always the same."""
        ranked, by_function = sorted(tests), defaultdict(list)
        (rng or random.Random(0)).shuffle(ranked)
        if self.suite.language == "javascript":  # its runner can leave out only whole files
            files = list(dict.fromkeys(self.tests[test].file for test in ranked))[:_FILES_PER_SAMPLE]
            return [test for test in ranked if self.tests[test].file in files]
        for test in ranked:
            by_function[self.test_function(test)].append(test)
        return [test for turn in zip_longest(*by_function.values()) for test in turn if test][:size]

    def files_of(self, tests: Iterable[str]) -> list[str] | None:
        """The files to load for these tests. None if the runner does not say."""
        files = {self.tests[test].collected_from for test in tests}
        return None if "" in files else sorted(files)

    def run(self, changes: Changes, tests: Collection[str], *, brief: bool) -> Report:
        """A `brief` run is ended early, since it may well be in an endless loop."""
        seconds = (2 if self.project.built_in else self.suite.seconds // 6) * (1 if brief else 3)
        return self._runner.run(changes, only=tests, files=self.files_of(tests), cpu_seconds=seconds)

    def raising_functions(
        self, changes: Changes, report: Report, tests: Iterable[str]
    ) -> set[tuple[str, str]]:
        """The path and name of each changed file's function in which one of these tests' tracebacks ends."""
        ends = {result.frames[-1] for test in tests if (result := report.results.get(test)) and result.frames}
        return {
            (path, function.name)
            for path, line in ends
            if (entry := changes.get(path))
            for function in functions_in(self.grammar, path, entry.data).values()
            if function.first <= line <= function.last
        }

    def _is_utf8(self, path: str) -> bool:
        entry = self.base.files.get(path)
        return entry is not None and entry.data.decode(errors="replace") == entry.text


@cached(LRUCache(8), key=lambda project: project.fingerprint)
def codebase_of(project: TestedProject) -> Codebase:
    return Codebase(project)
