"""The commands that check things: `verify` checks a corpus, and `doctor` this machine."""

import os
import platform
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass
from importlib import metadata
from pathlib import Path

import taskmill
from taskmill.cli.arguments import CorpusArgument, JsonOption, WorkersOption, open_corpus
from taskmill.cli.installs import require_install, why_missing
from taskmill.cli.terminal import note, progress_bar, say_result, table
from taskmill.schemas.errors import TaskmillError

SHOWN_PROBLEMS = 20


def verify(corpus: CorpusArgument, workers: WorkersOption = None, as_json: JsonOption = False) -> None:
    """Check every checksum, that every reference succeeds, and that every built-in cheat fails."""
    from taskmill.flows.process_pool import Workers
    from taskmill.flows.verify_parallel import doubted_tasks, verify_corpus

    version = open_corpus(corpus)
    with Workers(workers) as pool, progress_bar() as progress:
        problems = verify_corpus(version, pool, progress, trusted=False)
        # The gates come with the builder.
        warnings = [] if problems or why_missing("build") else doubted_tasks(version, pool)
    tasks = sum(family.accepted for family in version.manifest.families.values())
    found = [asdict(problem) for problem in problems]
    document = {"version": version.version, "ok": not problems, "tasks": tasks, "problems": found}
    document["warnings"] = [asdict(warning) for warning in warnings]
    if warnings:
        note("\n".join(map(str, warnings[:SHOWN_PROBLEMS])))
        note(f"Tasks that today's gates would refuse: {len(warnings):,}. --json lists them all.")
    sound = f"{version.version} is sound: files intact, {tasks:,} references succeed, every cheat fails."
    say_result(as_json, document, [] if problems else [sound])
    if len(problems) == 1:
        raise TaskmillError(str(problems[0]))
    if problems:
        note("\n".join(map(str, problems[:SHOWN_PROBLEMS])))
        raise TaskmillError(f"{corpus}: {len(problems):,} problems. --json lists them all.")


@dataclass(frozen=True)
class MachineCheck:
    """One row of what `doctor` prints."""

    name: str
    ok: bool
    required: bool  # for a build
    detail: str


def doctor(as_json: JsonOption = False) -> None:
    """Say what this machine can run, and how to mend what it cannot."""
    checks = [
        _check("taskmill", _installation, required=True),
        _check("scratch space", _scratch, required=True),
        _check("DuckDB", _sql, required=True),
        _check("Prefect", _prefect, required=not why_missing("build")),
        _check("sandbox", _sandbox, required=False),
        _check("Hub token", _token, required=False),
    ]
    broken = [check.name for check in checks if check.required and not check.ok]
    rows = [(c.name, "ok" if c.ok else "FAILED" if c.required else "missing", c.detail) for c in checks]
    document = {"ok": not broken, "checks": [asdict(check) for check in checks]}
    say_result(as_json, document, [table(("check", "state", ""), rows)])
    if broken:
        raise TaskmillError(f"This machine cannot build until these are mended: {', '.join(broken)}.")


def _check(name: str, probe: Callable[[], str], *, required: bool) -> MachineCheck:
    try:
        return MachineCheck(name, True, required, probe())
    except ImportError as error:
        return MachineCheck(name, False, required, f"{error}. Install taskmill again.")
    except (TaskmillError, OSError) as error:
        return MachineCheck(name, False, required, str(error))


def _installation() -> str:
    from taskmill.flows.process_pool import default_workers

    return f"{taskmill.__version__} on Python {platform.python_version()}, with {default_workers()} workers"


def _scratch() -> str:
    folder = tempfile.gettempdir()
    return f"{shutil.disk_usage(folder).free / 2**30:,.1f} GB free in {folder}; TMPDIR moves it"


def _sql() -> str:
    import duckdb

    return duckdb.__version__


def _prefect() -> str:
    require_install("build")
    from taskmill.flows.prefect_server import prefect_server

    if not os.environ.get("PREFECT_API_URL"):
        return f"{metadata.version('prefect')}; each build starts a temporary server"
    with tempfile.TemporaryDirectory() as scratch, prefect_server(Path(scratch, "prefect")) as wait:
        wait()
    return f"{metadata.version('prefect')}; the server at PREFECT_API_URL answers"


def _sandbox() -> str:
    from taskmill.engines.sandbox.availability import choose_backend, sandbox_problem

    if problem := sandbox_problem():
        raise TaskmillError(f"Builds work, but agents' Python and bash are refused. {problem}")
    if (backend := choose_backend(trusted=False)) == "none":
        raise TaskmillError("TASKMILL_SANDBOX=none has switched it off, though it would work here.")
    return f"{backend} isolates agents' Python and bash"


def _token() -> str:
    from taskmill.corpora.hub.push_pull import require_token

    require_token()
    return "found; `push` will use it"
