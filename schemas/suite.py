"""A repository's test suite as its tasks store it: how to run it, and what passes on the right code."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Self

from taskmill.schemas.hashing import to_json

Language = Literal["python", "javascript"]

SUFFIXES: dict[Language, tuple[str, ...]] = {"python": (".py",), "javascript": (".js", ".cjs", ".mjs")}

_OF_THE_TESTS = re.compile(
    r"(^|/)(tests?|__tests__|node_modules)/"
    r"|(^|/)(tests?([_-][^/]*)?|[^/]*[_.-](tests?|spec)|conftest|(site|user)customize)\.\w+$"
)


def belongs_to_tests(path: str) -> bool:
    """Whether a path's name marks it as a test, or as something that sets tests or the interpreter up."""
    return bool(_OF_THE_TESTS.search(path))


@dataclass(frozen=True, kw_only=True)
class Suite:
    language: Language
    command: str  # for bash, at the top of the repository
    seconds: int  # of CPU time, for one command or one run of the tests
    requirements: str = ""  # for pip: every package with its version and hashes
    metadata: Mapping[str, str] = field(default_factory=dict)  # files that say the project is installed
    import_paths: tuple[str, ...] = ()
    passing: tuple[str, ...] = field(default=(), repr=False)  # the ids of the graded tests
    sources: tuple[str, ...] = ()  # the folders and files that hold the project's own code
    test_files: tuple[str, ...] = ()  # those with tests, whatever their names
    canary_files: tuple[str, ...] = ()  # those in which an added test is run
    always_equal: tuple[str, ...] = ()  # the project's classes that equal anything

    def is_source(self, path: str) -> bool:
        """Whether an agent's version of this file is graded."""
        return (
            path.endswith(SUFFIXES[self.language])
            and ("." in self.sources or f"{path}/".startswith(tuple(f"{root}/" for root in self.sources)))
            and not belongs_to_tests(path)
            and path not in self.test_files
        )

    def pack(self) -> bytes:
        return to_json(vars(self)).encode()

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        stored = json.loads(packed)
        fields = stored | {name: tuple(value) for name, value in stored.items() if isinstance(value, list)}
        return cls(**fields)
