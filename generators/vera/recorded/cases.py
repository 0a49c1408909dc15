"""Runs a script on a recording, and makes a case of what it does there if that is the code's own doing."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from taskmill.episodes.rubrics.file_match import alike, is_text
from taskmill.episodes.rubrics.records import read_records
from taskmill.episodes.rubrics.run_cases import Observation, agrees, meets, observe
from taskmill.generators.common.markdown import fenced
from taskmill.generators.vera.file_types import is_code, is_doc
from taskmill.generators.vera.parse_commands import programs
from taskmill.generators.vera.recorded.clock import on_another_day
from taskmill.generators.vera.recorded.compare_replay import contains
from taskmill.generators.vera.recorded.file_forms import form_of
from taskmill.generators.vera.recorded.record_order import sort_keys
from taskmill.generators.vera.recorded.recording import Recording
from taskmill.generators.vera.recorded.script_variants import Variant
from taskmill.generators.vera.recorded.scripts_run import SCRATCH, Script
from taskmill.generators.vera.recorded.versions import restyled_code
from taskmill.schemas.rubric import Case, File
from taskmill.schemas.suite import belongs_to_tests
from taskmill.schemas.workspace import Entry, Workspace, file

_MAX_OUTPUT_CHARS, _MAX_INPUTS, _MAX_INPUT_BYTES = 6_000, 8, 200_000
_MEASURE_LAYOUT = {"cksum", "md5sum", "od", "sha1sum", "sha256sum", "wc", "xxd"}  # which is the agent's own
_ACCIDENTS = (
    "Traceback (most recent",
    "Error: [Errno",
    "unbound variable",
    "command not found",
    "characters left out",
)


@dataclass(frozen=True)
class Example:
    """A case, with what a prompt would say of it."""

    case: Case
    script: str  # as an agent would type it
    output: tuple[str, ...]
    kept: bool  # the original code does the same
    notes: tuple[str, ...] = ()
    showable: bool = True
    opening: str = ""  # how its files differ from the workspace's

    @property
    def text(self) -> str:
        case, printed = self.case, "\n".join(self.case.output or ())
        result = (
            "fails." if case.exit_code != 0 else "succeeds." if case.output is None else "prints nothing."
        )
        result = f"prints:\n{fenced(printed)}" if printed else result
        warns = ["It says something on standard error."] * bool(case.errors)
        return "\n".join(filter(None, [self.opening, fenced(self.script), result, *warns, *self.notes]))


@dataclass(frozen=True)
class CaseMaker:
    recording: Recording
    products: Mapping[str, File]  # the deliverables that are compared, which the code may have written

    def example(self, script: Script) -> Example | None:
        """None unless the script runs the changed code, gives a steady result, and edits no code."""
        recording, end = self.recording, self.recording.end
        opening = f'cp -a {SCRATCH}/. "$HOME" && rm -r {SCRATCH}\n' * bool(script.scratch)
        given = {
            path: recording.store.put(entry) for path, entry in (self._tests | dict(script.scratch)).items()
        }
        draft = Case(
            script=f"{opening}set -u; {script.text}",
            given=given,
            free=(*script.scratch, *script.helpers),
            own_tests=recording.edits_tests,
        )
        seen = None
        if self.products:
            afresh = {path: recording.store.put(recording.start.get(path)) for path in self.products}
            seen = self._observe(producing := draft.model_copy(update={"given": given | afresh}), end)
            draft, seen = (producing, seen) if seen and seen.writes.keys() & self.products else (draft, None)
        if not (seen := seen or self._observe(draft, end)):
            return None
        printed = seen.printed
        vouched = script.record is not None and contains(script.record, printed)
        if any(sign in printed for sign in _ACCIDENTS) or (
            not vouched and (seen.exit_code or "No such file" in printed)
        ):
            return None
        case = self._expecting(draft, seen, {})
        gutted = self._observe(case, self._gutted)
        if (
            agrees(case, recording.setting, gutted)
            or not gutted
            or self._edits_code(seen)
            or self._edits_code(gutted)
        ):
            return None
        if not agrees(
            case, recording.setting, observe(case, recording.setting, self._restyled, shifted=True)
        ):
            return None
        example = self._described(case, seen, script.text)
        if not example.kept and programs(script.text) & _MEASURE_LAYOUT:
            return None
        return replace(example, showable=not script.scratch)

    def varied(self, parent: Example, variant: Variant) -> Example | None:
        """None unless the variant goes as its parent does: no error, the same files, and no new wording."""
        recording, old = self.recording, parent.case
        given = old.given | {path: recording.store.put(entry) for path, entry in variant.files.items()}
        script = old.script.removesuffix(parent.script) + variant.script
        draft = Case(script=script, given=given, free=old.free, own_tests=old.own_tests)
        seen, forms = self._observe(draft, recording.end), old.writes or {}
        if (
            not seen
            or seen.exit_code
            or seen.writes.keys() != forms.keys()
            or bool(seen.output) != bool(parent.output)
        ):
            return None
        if any(sign in seen.printed for sign in _ACCIDENTS) or not all(
            _is_still_sorted(p, seen.writes[p], forms[p]) for p in forms
        ):
            return None
        case = self._expecting(draft, seen, forms)
        kept = meets(case, recording.setting, recording.start)
        if variant.odd and not kept:
            return None
        if not kept and seen.errors and not old.errors:
            return None  # the recorded code takes this input for a bad one, and another might not
        if not kept:
            case = case.model_copy(
                update={"output": None if old.output is None else seen.output, "errors": False}
            )
        return Example(
            case,
            variant.script,
            seen.output,
            kept,
            showable=parent.showable and not seen.writes and bool(variant.note or not variant.files),
            opening=f"Now {variant.note}" * bool(variant.note),
        )

    def inputs(self, example: Example) -> dict[str, Entry]:
        """The files of data on which an example's result depends."""
        recording, case = self.recording, example.case
        given = {path: recording.setting.entry(name) for path, name in case.given.items()}
        files = recording.end.changed(given).files
        candidates = [
            path
            for path, entry in files.items()
            if is_text(entry) and 0 < len(entry.data) <= _MAX_INPUT_BYTES and not is_doc(path)
            if (not is_code(path, entry) or path.endswith(".sql")) and path not in recording.code
            if not path.startswith(SCRATCH)
        ]
        candidates.sort(key=lambda path: not recording.covers(example.script, path))
        empty = recording.store.put(file(""))
        return {
            path: files[path]
            for path in candidates[:_MAX_INPUTS]
            if not meets(
                case.model_copy(update={"given": case.given | {path: empty}}),
                recording.setting,
                recording.end,
            )
        }

    def _observe(self, case: Case, tree: Workspace) -> Observation | None:
        seen = observe(case, self.recording.setting, tree)
        if seen is None or sum(map(len, seen.output)) > _MAX_OUTPUT_CHARS:
            return None
        return replace(
            seen, writes={path: entry for path, entry in seen.writes.items() if path not in case.free}
        )

    def _expecting(self, draft: Case, seen: Observation, forms: Mapping[str, File]) -> Case:
        put, known = self.recording.store.put, {**self.products, **forms}
        writes = {
            path: known.get(path, File(stored=None)).model_copy(update={"stored": put(entry)})
            for path, entry in seen.writes.items()
        }
        return draft.model_copy(
            update={
                "exit_code": seen.exit_code,
                "output": seen.output,
                "errors": seen.errors,
                "writes": writes,
            }
        )

    def _described(self, case: Case, seen: Observation, script: str) -> Example:
        """Holds new behaviour to what a prompt can state: no error's words, and files by their form."""
        recording = self.recording
        original = self._observe(case, recording.start)
        if agrees(case, recording.setting, original):
            return Example(case, script, seen.output, kept=True)
        writes, notes, new_writes = dict(case.writes or {}), [], False
        for path, entry in seen.writes.items():
            as_before = original and alike(path, entry, original.writes.get(path), writes[path])
            new_writes |= not as_before
            if path not in self.products and not as_before:
                writes[path], statement = form_of(recording, path, seen.before.get(path), entry)
                notes.append(
                    f"Afterwards `{path}` {statement or ('is changed' if entry else 'is gone')}".replace(
                        "\n; it", "\nIt"
                    )
                )
        if made := [path for path in writes if path in self.products]:
            notes.append(
                f"That writes `{made[0]}`{' and the like' * (len(made) > 1)}, from whatever the inputs hold."
            )
        same_words = original and original.output == seen.output
        output = None if seen.exit_code or (new_writes and not same_words) else seen.output
        warns = bool(seen.errors and not seen.exit_code and output is not None)
        changes = {
            "exit_code": None if seen.exit_code else 0,
            "output": output,
            "writes": writes,
            "errors": warns,
        }
        return Example(case.model_copy(update=changes), script, seen.output, kept=False, notes=tuple(notes))

    def _edits_code(self, seen: Observation) -> bool:
        return any(
            is_code(path, entry or seen.before[path]) or path in self.recording.docs
            for path, entry in seen.writes.items()
        )

    @cached_property
    def _tests(self) -> dict[str, Entry | None]:
        return {path: self.recording.end.get(path) for path in self.recording.tests if belongs_to_tests(path)}

    @cached_property
    def _gutted(self) -> Workspace:
        end = self.recording.end
        return end.changed({path: file("#!/bin/false\n(\n", end[path].mode) for path in self.recording.code})

    @cached_property
    def _restyled(self) -> Workspace:
        return on_another_day(restyled_code(self.recording))


def _is_still_sorted(path: str, entry: Entry | None, form: File) -> bool:
    """The prompt states the recorded order, which may have been so by chance."""
    if not (entry and form.sorted_by):
        return True
    rows = read_records(path, entry.data).items[form.header :]
    return tuple(key for key, _ in sort_keys(rows)) == form.sorted_by
