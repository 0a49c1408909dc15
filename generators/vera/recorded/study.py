"""Takes a recorded run through the gates on a run, once for all its tasks, and makes its job."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property

from taskmill.corpora.release.secret_patterns import find_secret
from taskmill.engines.llm import ChatModel
from taskmill.engines.sandbox.availability import choose_backend
from taskmill.episodes.rubrics.file_match import alike
from taskmill.episodes.rubrics.setting import Setting
from taskmill.generators.vera.job import Job, Store, compared_files
from taskmill.generators.vera.recorded.compare_replay import departure, faithful_replay
from taskmill.generators.vera.recorded.model_requirements import ask_requirements
from taskmill.generators.vera.recorded.recording import Recording
from taskmill.generators.vera.recorded.requirements import find_requirements
from taskmill.generators.vera.recorded.suites import environment_of, with_suite
from taskmill.generators.vera.recorded.trial import Requirements, try_requirements
from taskmill.generators.vera.replay import play
from taskmill.generators.vera.run_stages import bounds_of, plan_item, with_reviews
from taskmill.generators.vera.shell_tasks import job_of_rollout
from taskmill.schemas.errors import TaskmillError
from taskmill.schemas.hashing import stream
from taskmill.schemas.rejection import Reject
from taskmill.schemas.rubric import File
from taskmill.schemas.task import Json
from taskmill.schemas.trajectory import Trajectory

# This only ever refuses a run, so no reward rests on it.
_GIVES_UP = re.compile(
    r"\A\W*(?:sorry|unfortunately|unable to)\b"
    r"|\b(?:I|we)(?: (?:could ?n[o']t|can ?n?[o']t|(?:was|am|were) (?:unable|not able) to)"
    r" (?:finish|complete|proceed|continue|do)| give up)|\b(?:tests?|checks?) (?:is |are )?still fail",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Study:
    fingerprint: str
    content: Trajectory | Reject
    model: ChatModel | None = None
    _findings: dict[str, Json | Reject] = field(default_factory=dict, repr=False)

    def findings(self, gate: str) -> Json:
        if gate not in self._findings:
            look: Callable[[], Json] = getattr(self, f"_{gate}")
            try:
                self._findings[gate] = look()
            except Reject as reject:
                self._findings[gate] = reject
        if isinstance(found := self._findings[gate], Reject):
            raise found
        return found

    def describe(self) -> Json:
        return (
            {}
            if isinstance(run := self.content, Reject)
            else {"task": run.task[:1_000], "steps": len(run.steps)}
        )

    @property
    def run(self) -> Trajectory:
        if isinstance(self.content, Reject):
            raise self.content
        return self.content

    @cached_property
    def job(self) -> Job:
        if self.run.source_task:
            return job_of_rollout(self.run, self._replayed.replay)
        recording, requirements = self._required
        replay, deliverables, start = recording.replay, recording.deliverables, recording.start
        forms = compared_files(requirements.items)
        all_compared = forms.keys() == set(deliverables)
        originals = [path for path in deliverables if path in start]
        to_find = all_compared and all(
            recording.covers(recording.request, p) and not recording.spells(recording.request, p)
            for p in originals
        )
        job = Job(
            request=recording.request,
            setting=recording.setting,
            replay=replay,
            reply=requirements.answer,
            bounds=bounds_of(replay, deliverables),
            requirements=requirements.items,
            deliverables=deliverables,
            plan=plan_item(start, originals) if to_find else None,
            slow=self.run.slow,
            imported=True,
        )
        suspects = [
            path
            for path in deliverables
            if path in recording.end.files and path not in (*recording.tests, *recording.docs)
        ]
        return with_reviews(job, forms if all_compared else {}, suspects)

    def _readable(self) -> Json:
        """Rejects a log that is not a task followed by calls that bash can replay."""
        return {"steps": len(self.run.steps)}

    def _finished(self) -> Json:
        """Rejects a run that failed or did not end, unless its task has a reference to finish it with."""
        run = self.run
        if not run.source_task:
            if run.succeeded is False:
                raise Reject("recorded as failed", "the log's own reward or status says so")
            if run.reply is None:
                raise Reject("log ends early", "the agent neither replies nor submits after its last command")
            if not run.check and (found := _GIVES_UP.search(run.reply.replace("\u2019", "'"))):
                raise Reject(
                    "agent gives up", f"{run.reply[found.start() :]:.160}; if it did not, give `check`"
                )
        return {"recorded_as_success": run.succeeded}

    def _isolated(self) -> Json:
        """Rejects imported commands on a machine that has no sandbox to run them in."""
        try:
            choose_backend(trusted=False)
        except TaskmillError as refusal:
            raise Reject("no sandbox on this machine", str(refusal)) from None
        return {"imported": True}

    def _reproducible(self) -> Json:
        """Rejects a run whose replay differs from the record, or from a replay in other surroundings."""
        recording = self._replayed
        replay, end = recording.replay, recording.replay.end
        if not replay.steps:
            raise Reject("no commands", "none of the agent's commands could be started")
        if reject := departure(replay):
            if self.run.workspace is None:
                raise Reject(
                    "lacks its workspace", f"give `workspace`, or `repo` and `commit`: {reject.detail}"
                )
            raise reject
        for place in range(len(replay.steps)):
            if any(entry and find_secret(entry.data) for entry in replay.changes(place).values()):
                raise Reject("holds a secret", f"step {place + 1} writes one")
        again = play(recording.setting.environment, replay.steps, recording.start, shifted=True).end
        for path in recording.changed:
            if not alike(path, end.get(path), again.get(path), File(stored=None, any_order=True)):
                raise Reject(
                    "does not reproduce itself",
                    f"{path} differs between two replays; if it is none of the job's, give `scratch`",
                )
        today = datetime.now(UTC)
        written = "\n".join(f"{path}\n{end[path].text}" for path in recording.changed if path in end)
        known = "\n".join(
            [
                recording.request,
                recording.typed,
                *recording.start,
                *(e.text for e in recording.start.values()),
            ]
        )
        if any(
            (stamp := f"{today:{form}}") in written and stamp not in known
            for form in ("%Y-%m-%d", "%Y%m%d", "%d/%m/%Y", "%b %Y")
        ):
            raise Reject("does not reproduce itself", "a deliverable holds the day of the replay")
        return {"replays": 2}

    def _outcome(self) -> Json:
        """Rejects a run whose requirements cannot be told."""
        source = "task" if self.run.source_task else "model" if self.model else "replay"
        return {"requirements": len(self.job.requirements), "from": source}

    def _tried(self) -> Json:
        """Rejects a rubric that passes a broken version of the recording, or fails a harmless one."""
        if self.run.source_task or self.model:  # its task was tried when it was made, as a model's rubric is
            return {}
        return try_requirements(*self._required)

    @cached_property
    def _replayed(self) -> Recording:
        environment, start = environment_of(self.run)
        replay, environment = faithful_replay(self.run, environment, start)
        store = Store()
        return Recording(self.run, replay, Setting(environment, start, store), store)

    @cached_property
    def _required(self) -> tuple[Recording, Requirements]:
        recording, tested = with_suite(self._replayed)
        if self.model:
            return recording, ask_requirements(self.model, recording, tested, stream(self.fingerprint))
        return recording, find_requirements(recording, tested, stream(self.fingerprint))
