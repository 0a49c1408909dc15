"""The grammar: select and read a collection, filter and join it, then reduce it, edit it, or both."""

import random
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from taskmill.generators.shellops import aggregations, sample_filters
from taskmill.generators.shellops.filters import Except
from taskmill.generators.shellops.join_filters import Having, Through
from taskmill.generators.shellops.project import Collection, Project
from taskmill.generators.shellops.record_query import Query
from taskmill.generators.shellops.sample_actions import Endings, verbs_for
from taskmill.generators.shellops.sample_filters import Narrower, NothingFits
from taskmill.generators.shellops.task_plan import Plan

T = TypeVar("T")

KINDS = ("lookup", "aggregate", "edit", "mixed")

_CLAUSES = ((1, 1, 2, 2, 2, 3), (2, 3, 3, 4))  # in the standard tier, and in pro
_TRIES = 12


def compose(project: Project, kind: str, rng: random.Random, *, pro: bool) -> Plan:
    """Raises NothingFits at a dead end, and Unclear if the records cannot be read."""

    def appeal(collection: Collection) -> float:
        """More records allow more clauses, and an edit should mostly change files, not report on them."""
        size = min(len(project.scene.records(collection)), 40) ** 0.7
        return size * (len(set(verbs_for(collection))) ** 1.5 if kind in ("edit", "mixed") else 1)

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


def _first_fit(draw: Callable[[Plan], T], plan: Plan) -> T:
    for _ in range(_TRIES):
        with suppress(NothingFits):
            return draw(plan)
    raise NothingFits


@dataclass(frozen=True)
class _Composer:
    project: Project
    rng: random.Random
    pro: bool
    collection: Collection

    def plan(self, kind: str) -> Plan:
        if kind == "lookup" and self.rng.random() < 0.3:
            return self._search()
        verb = self.rng.choice(verbs_for(self.collection)) if kind in ("edit", "mixed") else ""
        if verb == "rename" and kind == "mixed":
            raise NothingFits  # "those same files" could be all that were searched, or those that changed
        plan = Plan(self.project.scene, self._query(verb, least=2 if kind == "edit" else 3))
        if verb:
            plan = replace(plan, edits=(_first_fit(partial(self._endings.edit, verb), plan),))
            if self.pro and self.rng.random() < 0.4 and verb not in ("report", "rename"):
                plan = replace(plan, edits=(*plan.edits, _first_fit(self._endings.report, plan)))
        if kind != "edit":
            looks_up = kind == "lookup" or (kind == "mixed" and self.rng.random() < 0.35)
            draw = self._endings.best if looks_up else self._endings.aggregate
            plan = replace(plan, reduction=_first_fit(draw, plan))
        return plan

    @property
    def _endings(self) -> Endings:
        return Endings(self.collection, self.rng, self.pro)

    @property
    def _narrower(self) -> Narrower:
        return Narrower(self.project, self.rng, self.pro)

    def _query(self, verb: str, least: int) -> Query:
        narrower, query = self._narrower, Query(self.collection)
        wanted = self.rng.choice(_CLAUSES[self.pro])
        if verb == "rename" and not self.pro:
            return query  # half a rename would break the code
        if verb == "reconcile":
            query, wanted = narrower.narrowed(query, least, makers=(sample_filters.against,)), wanted - 1
        elif self.pro and self.rng.random() < 0.5:
            with suppress(NothingFits):
                query, wanted = narrower.narrowed(query, least, makers=sample_filters.PRO_FILTERS), wanted - 1
        for left in reversed(range(wanted)):
            with suppress(NothingFits):
                query = narrower.narrowed(query, least + left * (1 + self.pro))
        if not query.clauses:
            raise NothingFits
        return query

    def _search(self) -> Plan:
        """Narrows until one record is left."""
        narrower, query, scene = self._narrower, Query(self.collection), self.project.scene
        has_names = self.collection.key.role == "id" and self.collection.key.phrase
        while len(query.records(scene)) > 1:
            if len(query.clauses) == max(_CLAUSES[self.pro]):
                raise NothingFits
            by_name = has_names and self.rng.random() < 0.3
            query = narrower.narrowed(query, 1, makers=(sample_filters.named,) if by_name else ())
        plan = Plan(scene, query)
        shown = self._endings.field(plan, "id", "category", "number")
        return replace(plan, reduction=aggregations.Only((shown,)))
