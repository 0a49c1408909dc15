"""Checks that a recorded run is finished, reproducible and gradable. Its six tasks share the findings."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

from taskmill.corpora.release.secret_patterns import find_secret
from taskmill.engines.compare.answers import shows
from taskmill.episodes.rubrics.file_match import alike
from taskmill.episodes.rubrics.output_match import lines_of
from taskmill.generators.vera.ambiguity_checks import require_no_open_choice
from taskmill.generators.vera.compare_replay import departure, faithful_replay
from taskmill.generators.vera.parse_commands import runnable_parts, runs_tests
from taskmill.generators.vera.replay import play
from taskmill.generators.vera.replayed_run import Job
from taskmill.generators.vera.split_stages import stages
from taskmill.generators.vera.stage import Stage
from taskmill.generators.vera.write_rubric import write_rubric
from taskmill.schemas.rejection import Reject
from taskmill.schemas.rubric import END_TO_END, Item
from taskmill.schemas.trajectory import Trajectory

_CANNOT = (
    r"(?:could ?n[o']t|can ?n?[o']t|(?:was|am|were|are|m)(?: unable|n't able| not able) to|failed to"
    r"|did ?n[o']t manage to|have ?n[o']t been able to)"
)
_GIVES_UP = re.compile(
    rf"\A[^.!\n]*?\b(?:I|we)[ ']{_CANNOT}(?! (?:find|see|spot|detect) (?:any|a single))"
    r"|\A\W*(?:sorry|unfortunately|unable to|could ?n[o']t|cannot|failed to)\b"
    rf"|\b(?:I|we)[ ']{_CANNOT} (?:finish|complete|proceed|continue|do (?:this|it))"
    r"|\b(?:I(?:'m| am|'ll| will| have to| must)?) (?:giv(?:e|ing) up|stop(?:ping)? here)"
    r"|\b(?:task|job|work) (?:is|remains) (?:not (?:done|finished|complete|possible)|incomplete|unfinished)"
    r"|\b(?:this|it) can ?n?[o']t be (?:done|completed)|\b(?:tests?|checks?) (?:is |are )?still fail",
    re.IGNORECASE,
)
_CLOCK = re.compile(
    r"(?:^|[;&|(`]\s*)date\b(?![^|;)\n]*\s-[dr])|\b(?:now|today|utcnow|strftime|systime|time\.time)\b"
    r"|%\(|EPOCHSECONDS",
    re.MULTILINE,
)


def _finding(look: Callable[["Study"], object]) -> "cached_property[Reject | None]":
    """A look at the run, taken once: what it raised, or None."""

    def finding(study: "Study") -> Reject | None:
        try:
            look(study)
        except Reject as reject:
            return reject
        return None

    return cached_property(finding)


@dataclass(frozen=True)
class Study:
    name: str
    fingerprint: str
    content: Trajectory | Reject

    @property
    def run(self) -> Trajectory:
        if isinstance(self.content, Reject):
            raise self.content
        return self.content

    @cached_property
    def job(self) -> Job:
        return Job(self.run, faithful_replay(self.run))

    @cached_property
    def spans(self) -> dict[str, range]:
        return stages(self.job)

    @cached_property
    def whole(self) -> Stage:
        return Stage(self.job, END_TO_END, self.spans)

    @cached_property
    def whole_rubric(self) -> list[Item]:
        """Every restart is held to it, and writing it may run the job's checks."""
        return write_rubric(self.whole)

    @property
    def confirmed(self) -> bool:
        """Whether a check bore the outcome out, so that it does not rest on the agent's word."""
        return bool(self.job.check) or any(
            runs_tests(probe.commands[0]) for probe in self.job.behaviour.probes
        )

    @_finding
    def unreadable(self) -> Trajectory:
        return self.run

    @_finding
    def unfinished(self) -> None:
        run = self.run
        if run.succeeded is False:
            raise Reject("recorded as failed", "the log's own reward or status says so")
        if run.reply is None:
            raise Reject("log ends early", "the agent neither replies nor submits after its last command")
        if found := _GIVES_UP.search(run.reply.replace("\u2019", "'")):
            raise Reject("agent gives up", run.reply[found.start() :][:160])

    @_finding
    def unsteady(self) -> None:
        job = self.job
        if not job.replay.steps:
            raise Reject("no commands", "none of the agent's commands could be started")
        again = play(self.run, job.replay.steps, job.start)  # a built-in run's recording serves for this
        for path, facets in job.files.items():
            fixed = [facet for facet in facets if facet != "member_times"]
            if not alike(path, job.end.get(path), again.states[-1].get(path), fixed):
                raise Reject("does not reproduce itself", f"{path} differs between two replays")
        if _CLOCK.search(job.typed) and self._is_dated():
            raise Reject("does not reproduce itself", "a deliverable holds the time of the replay")

    def _is_dated(self) -> bool:
        """Two replays are too close together to differ by the clock."""
        job, now = self.job, datetime.now(UTC)
        stamps = [f"{now:{form}}" for form in ("%Y-%m-%d", "%Y%m%d", "%d/%m/%Y", "%b %Y", "%B %Y")]
        stamps += [rf"\b{now.year}\b", rf"\b{int(now.timestamp()) // 10_000}\d{{4}}"]
        known = "\n".join([self.run.task, job.typed, *job.start, *(e.text for e in job.start.values())])
        written = "\n".join([*job.files, *job.new_lines])
        return any(re.search(stamp, written) and not re.search(stamp, known) for stamp in stamps)

    @_finding
    def unfaithful(self) -> None:
        replay = self.job.replay
        if reject := departure(replay):
            if self.run.workspace is None:
                raise Reject(
                    "lacks its workspace", f"give `workspace`, or `repo` and `commit`: {reject.detail}"
                )
            raise reject
        for place in range(len(replay.steps)):
            if any(entry and find_secret(entry.data) for entry in replay.changes(place).values()):
                raise Reject("holds a secret", f"step {place + 1} writes one")

    @_finding
    def ungradable(self) -> None:
        job = self.job
        if job.check:
            with job.setting(job.end).shell(job.end) as shell:
                if code := shell.run(job.check).exit_code:
                    raise Reject("fails its check", f"`{job.check:.120}` exits with {code}")
        elif job.files and self._tests_end_red():
            raise Reject("fails its check", "the tests that it ran last had failures")
        if not job.files and not job.answer and re.search(_CANNOT, self.run.reply or ""):
            raise Reject("agent gives up", (self.run.reply or "")[:160])
        job.require_gradable()
        require_no_open_choice(job)
        # An agent may count the lines of an output for itself.
        seen = "\n".join(f"{ran.output} {len(lines_of(ran.output))} yes no" for ran in job.replay.results)
        if not job.files and job.answer and not shows(seen, job.answer.values):
            raise Reject("answer is not borne out", "no command printed it, and nothing else was done")

    def _tests_end_red(self) -> bool:
        replay = self.job.replay
        tests = [
            place
            for place, step in enumerate(replay.steps)
            if any(map(runs_tests, runnable_parts(step.command)))
        ]
        if not tests or tests[-1] < self.spans["execute"].stop - 1 or not self.job.request.says(r"\bpass"):
            return False
        return bool(
            re.search(r"^FAILED\b|\b[1-9]\d* failed\b", replay.results[tests[-1]].output, re.MULTILINE)
        )
