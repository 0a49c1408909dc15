"""A repository with a suite that runs, from a source or a built-in project. It is tried once, then cached."""

import json
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property, reduce
from operator import or_
from pathlib import Path

from taskmill.corpora.atomic_io import write_atomically
from taskmill.engines.sandbox.availability import choose_backend
from taskmill.engines.shell.workspace_io import read_tree
from taskmill.engines.suites.packages import cache_folder
from taskmill.engines.suites.report import Result
from taskmill.engines.suites.shell import host_paths
from taskmill.generators.shellops.whole.baseline import MAX_SUITE_SECONDS, Baseline, measure_baseline
from taskmill.generators.shellops.whole.copied_lines import copied_lines
from taskmill.generators.sources.projects.metadata import Metadata, read_metadata
from taskmill.generators.sources.projects.pins import pinned, with_wheels
from taskmill.generators.sources.projects.proposal import NoTests, propose_tests
from taskmill.generators.sources.repositories import MAX_BYTES
from taskmill.schemas.errors import TaskmillError
from taskmill.schemas.hashing import digest
from taskmill.schemas.rejection import Unsupported
from taskmill.schemas.source import Commit, RepositoryDetails
from taskmill.schemas.suite import Suite
from taskmill.schemas.task import Asset
from taskmill.schemas.workspace import Workspace, file

BUILT_IN = ("shift-payroll", "stock-ledger")
MAX_FILES = 10_000

_CACHE_FORMAT = 1  # goes up when a baseline would come out otherwise
_BYTECODE = re.compile(r"(^|/)__pycache__$|\.py[co]$")


@dataclass(frozen=True)
class TestedProject:
    __test__ = False  # or pytest would collect it

    tree: Asset
    baseline: Baseline
    copied: Mapping[str, int] = field(repr=False)  # by source file, the lines that can be read elsewhere
    commits: tuple[Commit, ...] = field(repr=False)
    built_in: bool

    @cached_property
    def suite(self) -> Asset:
        return Asset(self.baseline.suite.pack())

    @cached_property
    def fingerprint(self) -> str:
        messages = [commit.message for commit in self.commits]
        return digest(self.tree.sha256, self.suite.sha256, dict(self.baseline.set_aside), messages)

    def notes(self) -> list[str]:
        """For `preview`: whether the suite runs, how long it takes, and what is missing."""
        baseline = self.baseline
        notes = [
            f"`{baseline.suite.command}` passes {len(baseline.tests):,} tests in {baseline.seconds:.1f} s."
        ]
        for why, count in Counter(baseline.set_aside.values()).items():
            first = next(test for test, own in baseline.set_aside.items() if own == why)
            notes.append(
                f"Set aside, since it {why}: {first:.100}"
                + (f" and {count - 1:,} more." if count > 1 else ".")
            )
        if baseline.missing:
            notes.append(f"Some tests cannot import {', '.join(baseline.missing[:8])}. See `requirements`.")
        run = {
            path: reduce(or_, (r.lines.get(path, 0) for r in baseline.tests.values())) for path in self.copied
        }
        if whole := [
            path
            for path, bits in run.items()
            if 2 * (bits & self.copied[path]).bit_count() > bits.bit_count()
        ]:
            notes.append(f"Most of {', '.join(whole[:3])} can be read elsewhere, and so gives no task.")
        return notes


@cache
def built_in_project(name: str) -> TestedProject:
    folder = Path(__file__).parent.with_name("built_in_projects") / name
    read = read_tree(
        folder, max_bytes=MAX_BYTES, max_entries=MAX_FILES, skip=lambda path: bool(_BYTECODE.search(path))
    )
    tree = Workspace({path: file(entry.data) for path, entry in read.files.items()})
    draft = Suite(
        language="python", command="python3 -m unittest", seconds=MAX_SUITE_SECONDS, import_paths=(".",)
    )
    baseline = measure_baseline(tree, draft, built_in=True)
    return TestedProject(
        Asset(tree.pack()), baseline, copied_lines(tree, baseline.suite, installed=False), (), True
    )


def draft_project(files: Workspace, details: RepositoryDetails) -> tuple[Workspace, Suite]:
    """The tree to test, and its suite with the requirements pinned and installed. Raises `Unsupported`."""
    if not details.whole or len(files.files) > MAX_FILES:
        raise Unsupported(
            f"it is past the limits of {MAX_FILES:,} files and {MAX_BYTES >> 20} MB", "name a folder in it"
        )
    metadata = read_metadata(files)
    generated = {path: text for path, text in metadata.generated.items() if files.can_hold(path)}
    tree = files.changed({**dict.fromkeys(filter(_BYTECODE.search, files)), **generated})
    try:
        choose_backend(trusted=False)
        draft = _draft_suite(tree, details, metadata)
        host_paths(draft)
    except (TaskmillError, OSError, subprocess.SubprocessError) as error:
        raise Unsupported("its tests cannot be run on this machine", " ".join(str(error).split())) from None
    return tree, draft


def tested_project(files: Workspace, details: RepositoryDetails) -> TestedProject:
    """Pins and installs the requirements, and runs the suite. Raises `Unsupported` with the cause."""
    tree, draft = draft_project(files, details)
    packed = Asset(tree.pack())
    key = digest(_CACHE_FORMAT, sys.version, packed.sha256, Asset(draft.pack()).sha256)
    kept = cache_folder() / "baselines" / key[:24]
    with suppress(OSError, ValueError):
        return TestedProject(packed, *_decoded(kept.read_bytes()), details.commits, False)
    baseline = measure_baseline(tree, draft, built_in=False)
    copied = copied_lines(tree, baseline.suite, installed=True)
    with suppress(TaskmillError):  # a shared cache may be read-only
        write_atomically(kept, _encoded(baseline, copied))
    return TestedProject(packed, baseline, copied, details.commits, False)


def _draft_suite(tree: Workspace, details: RepositoryDetails, metadata: Metadata) -> Suite:
    """What the recipe leaves out is taken from the project's own files."""
    command, requirements = details.test, details.requirements
    if command is None or requirements is None:
        try:
            proposal = propose_tests(tree)
        except NoTests as cause:
            if command is None:
                raise Unsupported("no test command was found", str(cause)) from None
        else:
            command = command or proposal.test
            requirements = (
                with_wheels(proposal.requirements, metadata.name) if requirements is None else requirements
            )
    assert command
    if re.search(r"(^|[\s;&/])(node|npm)\s", command):
        return Suite(language="javascript", command=command, seconds=MAX_SUITE_SECONDS)
    runner = ["pytest"] if re.search(r"\bpytest\b", command) and metadata.name != "pytest" else []
    return Suite(
        language="python",
        command=command,
        seconds=MAX_SUITE_SECONDS,
        requirements=pinned(sorted({*(requirements or ()), *runner}), metadata.name),
        metadata=_dist_info(metadata),
        import_paths=metadata.import_paths,
    )


def _dist_info(metadata: Metadata) -> dict[str, str]:
    """What lets a project look its own version and plugins up, though none of its code is installed."""
    if not metadata.name:
        return {}
    folder = f"{re.sub(r'[^A-Za-z0-9]+', '_', metadata.name)}-0.dist-info"
    return {
        f"{folder}/METADATA": f"Metadata-Version: 2.1\nName: {metadata.name}\nVersion: {metadata.version}\n",
        f"{folder}/entry_points.txt": metadata.entry_points,
    }


def _encoded(baseline: Baseline, copied: Mapping[str, int]) -> bytes:
    """Lines are in hexadecimal, since Python limits the digits of a decimal number."""

    def hexadecimal(lines: Mapping[str, int]) -> dict[str, str]:
        return {path: hex(bits) for path, bits in lines.items()}

    tests = {
        test: [r.file, r.line, r.collected_from, hexadecimal(r.lines)] for test, r in baseline.tests.items()
    }
    lines = map(hexadecimal, (baseline.lines_outside, copied))
    suite = baseline.suite.pack().decode()
    return json.dumps([suite, baseline.seconds, tests, *lines, baseline.set_aside, baseline.missing]).encode()


def _decoded(data: bytes) -> tuple[Baseline, dict[str, int]]:
    def bits(lines: Mapping[str, str]) -> dict[str, int]:
        return {path: int(digits, 16) for path, digits in lines.items()}

    suite, seconds, stored, outside, copied, set_aside, missing = json.loads(data)
    tests = {
        test: Result("passed", path, line, origin, lines=bits(lines))
        for test, (path, line, origin, lines) in stored.items()
    }
    return Baseline(
        Suite.unpack(suite.encode()), seconds, tests, bits(outside), set_aside, tuple(missing)
    ), bits(copied)
