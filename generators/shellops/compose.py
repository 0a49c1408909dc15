"""The grammar: select and read a collection, filter and join it, then reduce it, edit it, or both."""

import posixpath
import random
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from taskmill.generators.shellops import choices, edits, file_edits, reductions
from taskmill.generators.shellops.choices import Narrower, NothingFits, pick
from taskmill.generators.shellops.clauses import Except, OneOf
from taskmill.generators.shellops.edits import Edit
from taskmill.generators.shellops.formats.documents import Document
from taskmill.generators.shellops.formats.rows import LOG
from taskmill.generators.shellops.joins import Against, Having, Through
from taskmill.generators.shellops.model import Collection, Field, Project
from taskmill.generators.shellops.plan import Plan
from taskmill.generators.shellops.projects.discover import LANGUAGES
from taskmill.generators.shellops.query import Query
from taskmill.generators.shellops.reductions import Reduction
from taskmill.generators.shellops.reports import Report

T = TypeVar("T")

KINDS = ("lookup", "aggregate", "edit", "mixed")
MAX_EDITED_RECORDS = 40

_CLAUSES = ((1, 1, 2, 2, 2, 3), (2, 3, 3, 4))  # in the standard tier, and in pro
_TRIES = 12
_DEFINITION = re.compile(r"\b(?:def|class|function|func|fn|struct) (\w+)")
_FOLDERS = {"move": ("retired", "on-hold", "to-review"), "copy": ("handover", "for-review", "snapshot")}
_REPORTS = ("report", "summary", "findings", "audit")
_STAMPS = ("Reviewed for the next release.", "Owned by the platform team.", "SPDX-License-Identifier: MIT")


def compose(project: Project, kind: str, rng: random.Random, *, pro: bool) -> Plan:
    """Raises NothingFits at a dead end, and Unclear if the records cannot be read."""

    def appeal(collection: Collection) -> float:
        """More records allow more clauses, and an edit should mostly change files, not report on them."""
        size = min(len(project.scene.records(collection)), 40) ** 0.7
        return size * (len(set(_verbs(collection))) ** 1.5 if kind in ("edit", "mixed") else 1)

    if not project.collections:
        raise NothingFits
    (collection,) = rng.choices(project.collections, [appeal(c) for c in project.collections])
    return _Composer(project, rng, pro, collection).plan(kind)


def is_pro(plan: Plan) -> bool:
    """Whether it has a structure that the standard tier never uses."""
    queries = list(plan.query.walk())
    clauses = [
        clause.clause if isinstance(clause, Except) else clause for q in queries for clause in q.clauses
    ]
    joins = sum(isinstance(clause, Through | Having) for clause in clauses)
    return (
        any(piece and piece.pro for piece in (*clauses, plan.reduction)) or joins > 1 or len(plan.edits) > 1
    )


def _verbs(collection: Collection) -> list[str]:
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
class _Composer:
    project: Project
    rng: random.Random
    pro: bool
    collection: Collection

    def plan(self, kind: str) -> Plan:
        if kind == "lookup" and self.rng.random() < 0.3:
            return self._search()
        verb = self.rng.choice(_verbs(self.collection)) if kind in ("edit", "mixed") else ""
        if verb == "rename" and kind == "mixed":
            raise NothingFits  # "those same files" could be all that were searched, or those that changed
        plan = Plan(self.project.scene, self._query(verb, least=2 if kind == "edit" else 3))
        if verb:
            plan = replace(plan, edits=(self._first(plan, partial(self._edit, verb)),))
            if self.pro and self.rng.random() < 0.4 and verb not in ("report", "rename"):
                plan = replace(plan, edits=(*plan.edits, self._first(plan, self._report)))
        if kind != "edit":
            looks_up = kind == "lookup" or (kind == "mixed" and self.rng.random() < 0.35)
            plan = replace(plan, reduction=self._first(plan, self._best if looks_up else self._aggregate))
        return plan

    def _first(self, plan: Plan, draw: Callable[[Plan], T]) -> T:
        for _ in range(_TRIES):
            try:
                return draw(plan)
            except NothingFits:
                continue
        raise NothingFits

    def _query(self, verb: str, least: int) -> Query:
        narrower, query = Narrower(self.project, self.rng, self.pro), Query(self.collection)
        wanted = self.rng.choice(_CLAUSES[self.pro])
        if verb == "rename" and not self.pro:
            return query  # half a rename would break the code
        if verb == "reconcile":
            query, wanted = narrower.narrowed(query, least, makers=(choices.against,)), wanted - 1
        elif self.pro and self.rng.random() < 0.5:
            with suppress(NothingFits):
                query, wanted = narrower.narrowed(query, least, makers=choices.PRO_FILTERS), wanted - 1
        for left in reversed(range(wanted)):
            with suppress(NothingFits):
                query = narrower.narrowed(query, least + left * (1 + self.pro))
        if not query.clauses:
            raise NothingFits
        return query

    def _search(self) -> Plan:
        """Narrows until one record is left."""
        narrower, query, scene = (
            Narrower(self.project, self.rng, self.pro),
            Query(self.collection),
            self.project.scene,
        )
        while len(query.records(scene)) > 1:
            if len(query.clauses) == max(_CLAUSES[self.pro]):
                raise NothingFits
            by_name = (
                self.collection.key.role == "id" and self.collection.key.phrase and self.rng.random() < 0.3
            )
            query = narrower.narrowed(query, 1, makers=(choices.named,) if by_name else ())
        plan = Plan(scene, query)
        return replace(plan, reduction=reductions.Only((self._field(plan, "id", "category", "number"),)))

    def _field(self, plan: Plan, *roles: str, additive: bool = False, besides: Field | None = None) -> Field:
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

    def _best(self, plan: Plan) -> Reduction:
        by = self._field(plan, "number", "date")
        shown = self._field(plan, *self.rng.choice((("id",), ("id", "category", "number"))), besides=by)
        return reductions.Best(
            (by, shown), highest=self.rng.random() < 0.65, rank=self.rng.choice((1, 1, 1, 2))
        )

    def _aggregate(self, plan: Plan) -> Reduction:
        def number(additive: bool = False) -> tuple[Field]:
            return (self._field(plan, "number", additive=additive),)

        def group() -> Field:
            return self._field(plan, "category")

        def leader(*weight: Field) -> Reduction:
            by = group()
            linked = [field for field in self._borrowed(set()) if field.via and field.via.field == by]
            return reductions.Leader((by, self.rng.choice([by, self.rng.choice(linked or [by])]), *weight))

        def share() -> Reduction:
            by = pick(self.rng, [field for field in [group()] if field.phrase and not field.via])
            return reductions.Share((by,), pick(self.rng, plan.records)[by.name])

        draws: list[Callable[[], Reduction]] = [
            lambda: reductions.Count(()),
            lambda: reductions.Total(number(additive=True)),
            lambda: reductions.Mean(number()),
            lambda: reductions.Spread(number()),
            lambda: reductions.Distinct((group(),)),
            leader,
            lambda: leader(*number(additive=True)),
        ]
        if self.pro:
            draws += [
                share,
                lambda: reductions.Median(number()),
                lambda: reductions.Distinct((group(),), 2),
            ] * 2
        return self.rng.choice(draws)()

    def _edit(self, verb: str, plan: Plan) -> Edit:
        rng, collection = self.rng, self.collection
        if verb == "report":
            return self._report(plan)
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
        plain = {"drop": edits.DropLines, "delete": file_edits.Delete, "chmod": file_edits.MakeExecutable}
        return plain[verb](collection) if verb in plain else self._field_edit(plan, verb)

    def _source_edit(self, plan: Plan, verb: str) -> Edit:
        if verb == "stamp":
            _, comment = LANGUAGES[posixpath.splitext(plan.records[0]["path"])[1]]
            return file_edits.Stamp(self.collection, f"{comment} {self.rng.choice(_STAMPS)}")
        texts = [plan.scene.workspace[record["path"]].text for record in plan.records]
        defined = {name for text in texts for name in _DEFINITION.findall(text)}
        old = pick(
            self.rng, [name for name in choices.identifiers(self.project, plan.records) if name in defined]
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
            return edits.Reconcile(collection, clause.own, source)
        if verb == "rekey":
            field = pick(rng, [f for f in collection.fields if f.renamed])
            return edits.Rekey(collection, field, rng.choice((field.renamed, field.renamed, "")))
        field = pick(
            rng, [f for f in collection.fields if f.choices and (verb == "set" or f.role == "number")]
        )
        if verb == "raise":
            return edits.Raise(
                collection, field, rng.choice((0, 2, 5, 10)) * (10 if int(field.choices[-1]) > 500 else 1)
            )
        held = {record.get(field.name) for record in plan.records}
        return edits.Set(
            collection, field, pick(rng, [value for value in field.choices if value not in held])
        )

    def _report(self, plan: Plan) -> Edit:
        suffix = self.rng.choice((".txt", ".csv", ".json"))
        path = pick(
            self.rng, [name + suffix for name in _REPORTS if name + suffix not in plan.scene.workspace]
        )
        if suffix == ".txt":
            return Report(self.collection, path, self._field(plan, "id", "category"))
        weight = self._field(plan, "number", additive=True) if self.rng.random() < 0.5 else None
        return Report(self.collection, path, self._field(plan, "category"), weight)
