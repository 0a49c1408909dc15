"""Built-in runs: ShellOps' scripted edits, recorded by playing them in the sandbox."""

from dataclasses import replace

from taskmill.episodes.rubrics.checks import gives
from taskmill.episodes.rubrics.file_match import alike
from taskmill.generators.shellops import ScriptedRun
from taskmill.generators.vera.replay import play
from taskmill.generators.vera.run_checks import Study
from taskmill.schemas.rejection import Reject


def record(name: str, script: ScriptedRun) -> Study:
    """Plays the script for its outputs. Raises `Reject` unless its rubric agrees with ShellOps' oracle."""
    results = play(script.run, script.run.steps, script.before).results
    recorded = (
        replace(step, output=ran.output, exit_code=ran.exit_code)
        for step, ran in zip(script.run.steps, results, strict=True)
    )
    study = Study(name, script.fingerprint, replace(script.run, steps=tuple(recorded)))
    if not _agrees(study, script):
        raise Reject("rubric and oracle disagree", script.request)
    return study


def _agrees(study: Study, script: ScriptedRun) -> bool:
    """The general rules read the request as the oracle means it."""
    job, changes = study.job, script.expected.changes_since(script.before)
    wanted = {path for path in changes if path in script.before.files or path in script.expected.files}
    same_files = (
        wanted == job.files.keys()
        and all(alike(path, changes[path], job.end.get(path), job.files[path]) for path in wanted)
        and script.unordered == {path for path, facets in job.files.items() if "any_order" in facets}
        and set(job.closed) >= script.closed
    )
    if not script.has_question or not job.answer:
        return same_files and not script.has_question
    guessable = any(gives(wrong, job.answer) for wrong in script.wrong_answers)
    return same_files and gives(job.replay.results[-1].output, job.answer) and not guessable
