"""Draws what a task does with its records: an edit, or a reduction. Raises NothingFits at a dead end."""

import posixpath
import random
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from taskmill.generators.shellops import aggregations, file_edits, record_edits, sample_filters
from taskmill.generators.shellops.aggregations import Reduction
from taskmill.generators.shellops.file_formats.config_files import Document
from taskmill.generators.shellops.file_formats.line_records import LOG
from taskmill.generators.shellops.filters import OneOf
from taskmill.generators.shellops.join_filters import Against
from taskmill.generators.shellops.project import Collection, Field
from taskmill.generators.shellops.record_edits import Edit
from taskmill.generators.shellops.report_edit import Report
from taskmill.generators.shellops.repos.languages import LANGUAGES
from taskmill.generators.shellops.sample_filters import NothingFits, pick
from taskmill.generators.shellops.task_plan import Plan

MAX_EDITED_RECORDS = 40

_DEFINITION = re.compile(r"\b(?:def|class|function|func|fn|struct) (\w+)")
_FOLDERS = {"move": ("retired", "on-hold", "to-review"), "copy": ("handover", "for-review", "snapshot")}
_REPORTS = ("report", "summary", "findings", "audit")
_STAMPS = ("Reviewed for the next release.", "Owned by the platform team.", "SPDX-License-Identifier: MIT")


def verbs_for(collection: Collection) -> list[str]:
    """What can be done to a collection's records. A likelier verb is there more often."""
    formats, verbs = collection.parts.values(), ["report", *collection.verbs]
    settable = [field for field in collection.fields if field.choices and LOG not in formats]
    verbs += ["set", "set"] * bool(settable) + ["raise"] * any(field.role == "number" for field in settable)
    if all(isinstance(form, Document) for form in formats):
        verbs += ["rekey", "rekey"] * any(field.renamed for field in collection.fields)
    if any(link.comparison and link.comparison.operator == "!=" for link in collection.links):
        verbs += ["reconcile"] * 3
    return verbs


@dataclass(frozen=True)
class Endings:
    collection: Collection
    rng: random.Random
    pro: bool

    def field(self, plan: Plan, *roles: str, additive: bool = False, besides: Field | None = None) -> Field:
        """One that every record has, that no clause fixes and no edit alters; sometimes the parent's."""
        fixed = {clause.field.name for clause in plan.query.clauses if isinstance(clause, OneOf)}
        fixed.update(name for edit in plan.edits for name in edit.alters)
        own = [
            field
            for field in self.collection.fields
            if field.name not in fixed and all(record.get(field.name) for record in plan.records)
        ]
        # A parent's number would count once for each of its children, which nobody means.
        borrowed = [field for field in self._borrowed(fixed) if field.role != "number" or len(roles) > 2]
        fields = own * 3 + borrowed
        return pick(
            self.rng, [f for f in fields if f.role in roles and f.additive >= additive and f != besides]
        )

    def _borrowed(self, fixed: set[str]) -> list[Field]:
        nouns = {field.noun for field in self.collection.fields}
        return [
            replace(field, via=link)
            for link in self.collection.links
            for field in link.parent.fields[1:]
            if not link.optional and field.noun not in nouns and field.role != "date"
            if not {field.name, link.field.name} & fixed
        ]

    def best(self, plan: Plan) -> Reduction:
        by = self.field(plan, "number", "date")
        shown = self.field(plan, *self.rng.choice((("id",), ("id", "category", "number"))), besides=by)
        return aggregations.Best(
            (by, shown), highest=self.rng.random() < 0.65, rank=self.rng.choice((1, 1, 1, 2))
        )

    def aggregate(self, plan: Plan) -> Reduction:
        def number(additive: bool = False) -> tuple[Field]:
            return (self.field(plan, "number", additive=additive),)

        def group() -> Field:
            return self.field(plan, "category")

        def leader(*weight: Field) -> Reduction:
            by = group()
            linked = [field for field in self._borrowed(set()) if field.via and field.via.field == by]
            return aggregations.Leader((by, self.rng.choice([by, self.rng.choice(linked or [by])]), *weight))

        def share() -> Reduction:
            by = pick(self.rng, [field for field in [group()] if field.phrase and not field.via])
            return aggregations.Share((by,), pick(self.rng, plan.records)[by.name])

        draws: list[Callable[[], Reduction]] = [
            lambda: aggregations.Count(()),
            lambda: aggregations.Total(number(additive=True)),
            lambda: aggregations.Mean(number()),
            lambda: aggregations.Spread(number()),
            lambda: aggregations.Distinct((group(),)),
            leader,
            lambda: leader(*number(additive=True)),
        ]
        if self.pro:
            draws += [
                share,
                lambda: aggregations.Median(number()),
                lambda: aggregations.Distinct((group(),), 2),
            ] * 2
        return self.rng.choice(draws)()

    def edit(self, verb: str, plan: Plan) -> Edit:
        rng, collection = self.rng, self.collection
        if verb == "report":
            return self.report(plan)
        if len(plan.records) > MAX_EDITED_RECORDS:
            raise NothingFits
        if verb in _FOLDERS:
            folder = pick(rng, [name for name in _FOLDERS[verb] if name not in plan.scene.workspace])
            names = {posixpath.basename(record["path"]) for record in plan.records}
            return file_edits.Gather(
                collection, folder, verb == "move", len(names) == len(plan.records) and rng.random() < 0.7
            )
        if verb in ("stamp", "rename"):
            return self._source_edit(plan, verb)
        plain = {
            "drop": record_edits.DropLines,
            "delete": file_edits.Delete,
            "chmod": file_edits.MakeExecutable,
        }
        return plain[verb](collection) if verb in plain else self._field_edit(plan, verb)

    def _source_edit(self, plan: Plan, verb: str) -> Edit:
        if verb == "stamp":
            _, comment = LANGUAGES[posixpath.splitext(plan.records[0]["path"])[1]]
            return file_edits.Stamp(self.collection, f"{comment} {self.rng.choice(_STAMPS)}")
        texts = [plan.scene.workspace[record["path"]].text for record in plan.records]
        defined = {name for text in texts for name in _DEFINITION.findall(text)}
        old = pick(
            self.rng,
            [name for name in sample_filters.identifiers(plan.scene, plan.records) if name in defined],
        )
        forms = ("{}_v2", "legacy_{}") if "_" in old else ("{}V2", "{}Compat")
        return file_edits.Rename(self.collection, old, self.rng.choice(forms).format(old))

    def _field_edit(self, plan: Plan, verb: str) -> Edit:
        rng, collection = self.rng, self.collection
        if verb == "reconcile":
            differing = [
                c for c in plan.query.clauses if isinstance(c, Against) and c.comparison.operator == "!="
            ]
            clause = pick(rng, differing)
            source = replace(clause.link.parent.field(clause.comparison.theirs), via=clause.link)
            return record_edits.Reconcile(collection, clause.own, source)
        if verb == "rekey":
            field = pick(rng, [f for f in collection.fields if f.renamed])
            return record_edits.Rekey(collection, field, rng.choice((field.renamed, field.renamed, "")))
        field = pick(
            rng, [f for f in collection.fields if f.choices and (verb == "set" or f.role == "number")]
        )
        if verb == "raise":
            return record_edits.Raise(
                collection, field, rng.choice((0, 2, 5, 10)) * (10 if int(field.choices[-1]) > 500 else 1)
            )
        held = {record.get(field.name) for record in plan.records}
        return record_edits.Set(
            collection, field, pick(rng, [value for value in field.choices if value not in held])
        )

    def report(self, plan: Plan) -> Edit:
        suffix = self.rng.choice((".txt", ".csv", ".json"))
        path = pick(
            self.rng, [name + suffix for name in _REPORTS if name + suffix not in plan.scene.workspace]
        )
        if suffix == ".txt":
            return Report(self.collection, path, self.field(plan, "id", "category"))
        weight = self.field(plan, "number", additive=True) if self.rng.random() < 0.5 else None
        return Report(self.collection, path, self.field(plan, "category"), weight)
