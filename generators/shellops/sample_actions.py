"""Draws what a task does with the records that it selects: an edit, or an aggregation."""

import posixpath
import random
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from taskmill.generators.shellops import aggregations, file_edits, record_edits
from taskmill.generators.shellops.aggregations import Aggregation
from taskmill.generators.shellops.file_formats.config_files import ConfigFormat
from taskmill.generators.shellops.file_formats.line_records import LOG
from taskmill.generators.shellops.filters import HasValue
from taskmill.generators.shellops.join_filters import ComparedToParent
from taskmill.generators.shellops.project import Collection, RecordField
from taskmill.generators.shellops.record_edits import DeleteLines, Edit
from taskmill.generators.shellops.rejections import NothingFits
from taskmill.generators.shellops.repos.languages import LANGUAGES
from taskmill.generators.shellops.sample_filters import identifiers, pick
from taskmill.generators.shellops.summary_file_edit import WriteReport
from taskmill.generators.shellops.task_plan import TaskPlan

MAX_EDITED_RECORDS = 40

_DEFINITION = re.compile(r"\b(?:def|class|function|func|fn|struct) (\w+)")
_FOLDERS = {"move": ("retired", "on-hold", "to-review"), "copy": ("handover", "for-review", "snapshot")}
_PLAIN_EDITS = {"drop": DeleteLines, "delete": file_edits.DeleteFiles, "chmod": file_edits.MakeExecutable}
_REPORTS = ("report", "summary", "findings", "audit")
_HEADERS = ("Reviewed for the next release.", "Owned by the platform team.", "SPDX-License-Identifier: MIT")


def verbs_for(collection: Collection) -> list[str]:
    """The names of the edits that suit a collection, such as "set" or "move". Likelier ones are repeated."""
    formats, verbs = collection.formats.values(), ["report", *collection.verbs]
    settable = [field for field in collection.fields if field.choices and LOG not in formats]
    verbs += ["set", "set"] * bool(settable) + ["raise"] * any(field.role == "number" for field in settable)
    if all(isinstance(fmt, ConfigFormat) for fmt in formats):
        verbs += ["rename key"] * 2 * any(field.new_name for field in collection.fields)
    if any(link.comparison and link.comparison.operator == "!=" for link in collection.links):
        verbs += ["reconcile"] * 3
    return verbs


@dataclass(frozen=True)
class ActionSampler:
    """Draws edits and aggregations for plans over one collection. Each method may raise NothingFits."""

    collection: Collection
    rng: random.Random
    pro: bool

    def field(
        self, plan: TaskPlan, *roles: str, additive: bool = False, besides: RecordField | None = None
    ) -> RecordField:
        """A field with one of these roles that every record has, no clause fixes and no edit alters.

        It may be the parent's. With `additive`, it must be one that can be totalled.
        """
        fixed = {clause.field.name for clause in plan.query.clauses if isinstance(clause, HasValue)}
        fixed.update(name for edit in plan.edits for name in edit.alters)
        own = [
            field
            for field in self.collection.fields
            if field.name not in fixed and all(record.get(field.name) for record in plan.records)
        ]
        # In a total or a ranking, a parent's number would count once for each child, which nobody means.
        # So it is offered only where any role will do: as the answer to a lookup.
        inherited = [f for f in self._parent_fields(fixed) if f.role != "number" or len(roles) > 2]
        fields = [field for field in own * 3 + inherited if field.role in roles and field != besides]
        return pick(self.rng, [field for field in fields if field.additive or not additive])

    def _parent_fields(self, fixed: set[str]) -> list[RecordField]:
        """The parents' fields that a request can name without ambiguity, less those in `fixed`."""
        nouns = {field.noun for field in self.collection.fields}
        return [
            replace(field, via=link)
            for link in self.collection.links
            for field in link.parent.fields[1:]
            if not link.optional and field.noun not in nouns and field.role != "date"
            if not {field.name, link.field.name} & fixed
        ]

    def top_record(self, plan: TaskPlan) -> Aggregation:
        """Asks for a field of the record with the highest or lowest number or date."""
        by = self.field(plan, "number", "date")
        asked = self.field(plan, *self.rng.choice((("id",), ("id", "category", "number"))), besides=by)
        highest, rank = self.rng.random() < 0.65, self.rng.choice((1, 1, 1, 2))
        return aggregations.TopRecord((by, asked), highest, rank)

    def aggregate(self, plan: TaskPlan) -> Aggregation:
        """Asks for a figure over all the records, or for the top group."""

        def number(additive: bool = False) -> tuple[RecordField]:
            return (self.field(plan, "number", additive=additive),)

        def group() -> RecordField:
            return self.field(plan, "category")

        def top_group(*weight: RecordField) -> Aggregation:
            by = group()
            linked = [field for field in self._parent_fields(set()) if field.via and field.via.field == by]
            asked = self.rng.choice([by, self.rng.choice(linked or [by])])
            return aggregations.TopGroup((by, asked, *weight))

        def percentage() -> Aggregation:
            by = pick(self.rng, [field for field in [group()] if field.phrase and not field.via])
            return aggregations.Percentage((by,), pick(self.rng, plan.records)[by.name])

        def median() -> Aggregation:
            return aggregations.Median(number())

        draws: list[Callable[[], Aggregation]] = [
            lambda: aggregations.Count(()),
            lambda: aggregations.Total(number(additive=True)),
            lambda: aggregations.Mean(number()),
            lambda: aggregations.Spread(number()),
            lambda: aggregations.Distinct((group(),)),
            top_group,
            lambda: top_group(*number(additive=True)),
        ]
        if self.pro:
            draws += [percentage, median, lambda: aggregations.Repeated((group(),))] * 2
        return self.rng.choice(draws)()

    def edit(self, verb: str, plan: TaskPlan) -> Edit:
        """The edit that one of `verbs_for` names."""
        rng, collection = self.rng, self.collection
        if verb == "report":
            return self.report(plan)
        if len(plan.records) > MAX_EDITED_RECORDS:
            raise NothingFits
        if verb in _FOLDERS:
            folder = pick(rng, [name for name in _FOLDERS[verb] if name not in plan.view.workspace])
            names = {posixpath.basename(record["path"]) for record in plan.records}
            flat = len(names) == len(plan.records) and rng.random() < 0.7
            return file_edits.MoveOrCopy(collection, folder, move=verb == "move", flat=flat)
        if verb in ("header", "rename"):
            return self._source_edit(plan, verb)
        return _PLAIN_EDITS[verb](collection) if verb in _PLAIN_EDITS else self._field_edit(plan, verb)

    def _source_edit(self, plan: TaskPlan, verb: str) -> Edit:
        if verb == "header":
            _, comment = LANGUAGES[posixpath.splitext(plan.records[0]["path"])[1]]
            return file_edits.AddHeader(self.collection, f"{comment} {self.rng.choice(_HEADERS)}")
        texts = [plan.view.workspace[record["path"]].text for record in plan.records]
        defined = {name for text in texts for name in _DEFINITION.findall(text)}
        old = pick(self.rng, [name for name in identifiers(plan.view, plan.records) if name in defined])
        forms = ("{}_v2", "legacy_{}") if "_" in old else ("{}V2", "{}Compat")
        return file_edits.RenameIdentifier(self.collection, old, self.rng.choice(forms).format(old))

    def _field_edit(self, plan: TaskPlan, verb: str) -> Edit:
        rng, collection = self.rng, self.collection
        if verb == "reconcile":
            compared = [clause for clause in plan.query.clauses if isinstance(clause, ComparedToParent)]
            clause = pick(rng, [clause for clause in compared if clause.comparison.operator == "!="])
            source = replace(clause.link.parent.field(clause.comparison.theirs), via=clause.link)
            return record_edits.CopyFromParent(collection, clause.own, source)
        if verb == "rename key":
            field = pick(rng, [f for f in collection.fields if f.new_name])
            name = rng.choice((field.new_name, field.new_name, ""))
            return record_edits.RenameSetting(collection, field, name)
        settable = [field for field in collection.fields if field.choices]
        if verb == "raise":
            field = pick(rng, [field for field in settable if field.role == "number"])
            scale = 10 if int(field.choices[-1]) > 500 else 1
            return record_edits.IncreaseValue(collection, field, rng.choice((0, 2, 5, 10)) * scale)
        field = pick(rng, settable)
        held = {record.get(field.name) for record in plan.records}
        unused = [value for value in field.choices if value not in held]
        return record_edits.SetValue(collection, field, pick(rng, unused))

    def report(self, plan: TaskPlan) -> Edit:
        """An edit that writes a list, counts or totals to a new file."""
        suffix = self.rng.choice((".txt", ".csv", ".json"))
        paths = [name + suffix for name in _REPORTS]
        path = pick(self.rng, [path for path in paths if path not in plan.view.workspace])
        if suffix == ".txt":
            return WriteReport(self.collection, path, self.field(plan, "id", "category"))
        weight = self.field(plan, "number", additive=True) if self.rng.random() < 0.5 else None
        return WriteReport(self.collection, path, self.field(plan, "category"), weight)
