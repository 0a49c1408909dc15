"""The expression tree of a business rule, and the named terms that such trees define.

A condition is always true or false: a test on a missing value is not met.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Any, Literal

from taskmill.generators.common.plain_names import identifier
from taskmill.schemas.database import ForeignKey


@dataclass(frozen=True, eq=False)
class Link:
    """A table that each record reaches at most one row of. The records' own table has no `child`."""

    table: str
    noun: str  # "customer", "start station"
    child: Link | None = None  # the table that holds `key`
    key: ForeignKey | None = None
    optional: bool = False  # some records reach no row

    @property
    def path(self) -> tuple[Link, ...]:
        """The links on the way from the records' own table to this one, both included."""
        return (*self.child.path, self) if self.child else (self,)

    @property
    def alias(self) -> str:
        return identifier(self.noun)


@dataclass(frozen=True, eq=False)
class Field:
    """A stored column, as a record sees it."""

    link: Link
    column: str
    name: str  # in plain words; empty for the key or the label that stands for the link itself
    alias: str
    sort: Literal["category", "number", "year", "date", "key"]
    nullable: bool = False
    additive: bool = False
    description: str = ""  # its source's or the recipe's

    @property
    def noun(self) -> str:
        """What its values are, said without the record: "status", "customer country", "genre"."""
        own = not self.link.child or self.name.startswith(self.link.noun)
        return self.name if own and self.name else f"{self.link.noun} {self.name}".strip()


@dataclass(frozen=True)
class Constant:
    value: float | str | date


@dataclass(frozen=True)
class Cited:
    """Another term, by its name."""

    name: str


@dataclass(frozen=True)
class OrZero:
    field: Field


@dataclass(frozen=True)
class DaysBetween:
    start: Field
    end: Field


@dataclass(frozen=True)
class Arithmetic:
    sign: Literal["+", "-", "*"]
    left: Expression
    right: Expression


@dataclass(frozen=True)
class Percent:
    rate: Expression
    of: Expression


@dataclass(frozen=True)
class AtMost:
    value: Expression
    ceiling: Expression


@dataclass(frozen=True)
class Revised:
    """A figure that changed, for the records whose `field` is `since` or later."""

    field: Field
    since: date
    new: Constant
    old: Constant


@dataclass(frozen=True)
class Branch:
    condition: Expression
    value: Expression


@dataclass(frozen=True)
class Choice:
    """The value of the first branch whose condition is met."""

    branches: tuple[Branch, ...]
    otherwise: Expression


@dataclass(frozen=True)
class Total:
    """A sum over the records that share a value of `per`. It is 0 where `per` is missing."""

    value: Expression  # `ONE` counts the records
    where: Expression | None
    per: Field


@dataclass(frozen=True)
class Average:
    """A mean over all the records that meet `where`."""

    value: Expression
    where: Expression | None


@dataclass(frozen=True)
class Comparison:
    sign: Literal[">=", ">", "<", "<="]
    left: Expression
    right: Expression


@dataclass(frozen=True)
class OneOf:
    field: Field
    values: tuple[Any, ...]


@dataclass(frozen=True)
class Missing:
    field: Field


@dataclass(frozen=True)
class Not:
    condition: Expression


@dataclass(frozen=True)
class Junction:
    word: Literal["and", "or"]
    parts: tuple[Expression, ...]


Expression = (
    Field | Constant | Cited | OrZero | DaysBetween | Arithmetic | Percent | AtMost | Revised | Branch
    | Choice | Total | Average | Comparison | OneOf | Missing | Not | Junction
)  # fmt: skip

ZERO, ONE = Constant(0), Constant(1)


@dataclass(frozen=True)
class Term:
    """A named rule. A `Total` or an `Average` is always a whole term, never part of one."""

    name: str
    sort: Literal["class", "period", "value", "figure", "group"]  # a figure is one number for all records
    expression: Expression
    per: Field | None = None  # set if it describes an entity, such as a customer, and not a record

    @cached_property
    def alias(self) -> str:
        return identifier(f"{'is ' * (self.sort == 'class')}{'in ' * (self.sort == 'period')}{self.name}")

    @cached_property
    def cites(self) -> list[str]:
        """The names of the terms that it cites directly."""
        return cited_by(self.expression)


Terms = Mapping[str, Term]


@dataclass(frozen=True)
class Report:
    """The total of `value` over the records that meet `where`, for each value of `by`."""

    terms: Terms
    value: Expression
    where: Expression
    by: Expression

    def redefined(self, name: str, expression: Expression) -> Report:
        """The same report, with another definition of one term."""
        return replace(self, terms={**self.terms, name: replace(self.terms[name], expression=expression)})

    def terms_used(self) -> list[Term]:
        """The terms that it depends on, each after those that it cites."""
        return terms_behind(self.terms, self.value, self.where, self.by)


def all_of(*parts: Expression) -> Expression:
    """The parts joined by "and", or the only one."""
    return Junction("and", parts) if parts[1:] else parts[0]


def children(node: Expression) -> list[Expression]:
    """The nodes directly below one."""
    if type(node) in (Field, Constant, Cited):
        return []
    parts = (each for value in vars(node).values() for each in (value if type(value) is tuple else [value]))
    return [each for each in parts if type(each) in _NODE_TYPES]


def nodes(*roots: Expression) -> Iterator[Expression]:
    """Every node of the trees, parents first. Cited terms are not entered."""
    waiting = list(reversed(roots))
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(children(node))


def rewritten(node: Expression, change: Callable[[Expression], Expression | None]) -> Any:
    """The tree, with each outermost node that `change` gives something for replaced by that."""
    if (changed := change(node)) is not None:
        return changed
    if isinstance(node, Field | Constant | Cited):
        return node

    def part(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(part, value))
        return rewritten(value, change) if _is_node(value) else value

    return type(node)(*map(part, vars(node).values()))


def swapped(root: Expression, old: Expression, new: Expression) -> Expression:
    """The tree with `new` wherever it had `old`."""
    return rewritten(root, lambda node: new if node == old else None)


def cited_by(*roots: Expression) -> list[str]:
    """The names of the terms that the trees cite directly."""
    return list(dict.fromkeys(node.name for node in nodes(*roots) if isinstance(node, Cited)))


def fields_in(*roots: Expression) -> list[Field]:
    """The fields that the trees read directly."""
    return list(dict.fromkeys(node for node in nodes(*roots) if isinstance(node, Field)))


def terms_behind(terms: Terms, *roots: Expression) -> list[Term]:
    """The terms that the trees depend on, each after those that it cites."""
    found: dict[str, Term] = {}

    def visit(name: str) -> None:
        if name not in found:
            for cited in terms[name].cites:
                visit(cited)
            found[name] = terms[name]

    for name in cited_by(*roots):
        visit(name)
    return list(found.values())


def may_be_missing(node: Expression, terms: Terms) -> bool:
    """Whether a value can be NULL for some record."""
    match node:
        case Field():
            return node.nullable
        case Cited(name):
            return may_be_missing(terms[name].expression, terms)
        case Branch(_, value):
            return may_be_missing(value, terms)
        case DaysBetween() | Arithmetic() | Percent() | AtMost() | Choice():
            return any(may_be_missing(child, terms) for child in children(node))
    return False


def _is_node(value: object) -> bool:
    return type(value) in _NODE_TYPES


_NODE_TYPES = frozenset(Expression.__args__)
