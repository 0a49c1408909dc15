"""Writes expressions as English: a clause for a condition, a phrase for a value, and a term's definition."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from taskmill.generators.common.english import capitalised, listed, plural, with_article
from taskmill.generators.common.literals import number_text
from taskmill.generators.common.rules import expressions as x

POSSESSIVE = "{}'s"
_SIGNS = {"+": "plus", "-": "less", "*": "multiplied by"}
_NUMBER_TESTS = {">=": "at least {}", ">": "more than {}", "<": "less than {}", "<=": "at most {}"}
_YEAR_TESTS = {">=": "{} or later", ">": "after {}", "<": "before {}", "<=": "{} or earlier"}
_DATE_TESTS = {">=": "on or after {}", "<": "before {}"}  # the two that read the same for a date and a time


def value_text(value: object) -> str:
    """A stored value as a document quotes it."""
    if isinstance(value, bool | date):
        return str(value).lower()
    return number_text(value) if isinstance(value, int | float) else f"“{value}”"


@dataclass(frozen=True)
class Wording:
    """Speaks of one record as "it", or of one entity if `per` is set."""

    noun: str  # the record's
    terms: x.Terms
    per: x.Field | None = None

    def phrase(self, node: x.Expression) -> str:
        """A value: "its customer's country", "5% of its Gross Fee"."""
        match node:
            case x.Field(link, _, name):
                own = link is self.per.link if self.per else not link.child
                return (
                    f"its {name}"
                    if own and name
                    else f"its {link.noun}'s {name}"
                    if name
                    else f"its {link.noun}"
                )
            case x.Constant(value):
                return value_text(value)
            case x.Cited(name):
                term = self.terms[name]
                return (
                    f"the {name}"
                    if term.sort == "figure"
                    else f"{self._owner(term, 'its', POSSESSIVE)} {name}"
                )
            case x.OrZero(field):
                return f"{self.phrase(field)} (0 if none is recorded)"
            case x.DaysBetween(start, end):
                return f"the number of calendar days from {self.phrase(start)} to {self.phrase(end)}"
            case x.Arithmetic(sign, left, right):
                return f"{self.phrase(left)} {_SIGNS[sign]} {self.phrase(right)}"
            case x.Percent(rate, of):
                return f"{self.phrase(rate)}% of {self.phrase(of)}"
            case x.AtMost(value, ceiling):
                return f"{self.phrase(value)} or {self.phrase(ceiling)}, whichever is lower"
            case x.Total(value, where):
                rows = f"its {self.records(where)}"
                return (
                    f"the number of {rows}"
                    if value == x.ONE
                    else f"the total {self.measure(value)} of {rows}"
                )
            case x.Average(value, where):
                rows = self.records(where)
                return f"the mean {self.measure(value)} over all {rows}"
        raise TypeError(node)

    def measure(self, node: x.Expression) -> str:
        """A record's number, said without the record: "Net Fee", "quantity"."""
        if isinstance(node, x.OrZero):
            return self.measure(node.field)
        return node.noun if isinstance(node, x.Field) else self.phrase(node).removeprefix("its ")

    def records(self, where: x.Expression | None) -> str:
        """The records that meet a condition: "Priority Orders", "orders whose status is “open”"."""
        if isinstance(where, x.Cited) and self.terms[where.name].sort == "class":
            return plural(where.name)
        if where is None:
            return plural(self.noun)
        clause = Wording(self.noun, self.terms).clause(where)
        if clause.startswith("its ") and "its " not in clause[4:]:
            return f"{plural(self.noun)} whose {clause.removeprefix('its ')}"
        return f"{plural(self.noun)}, taking {with_article(self.noun)} only if {clause}"

    def clause(self, node: x.Expression, negated: bool = False) -> str:
        """A condition: "its status is “open”"."""
        verb = "is not" if negated else "is"
        match node:
            case x.Not(condition):
                return self.clause(condition, not negated)
            case x.Cited(name) if self.terms[name].sort == "period":
                return f"it {verb} in the {name}"
            case x.Cited(name):
                return f"{self._owner(self.terms[name], 'it', '{}')} {verb} {with_article(name)}"
            case x.Missing(field):
                return f"{self.phrase(field)} is {'' if negated else 'not '}recorded"
            case x.OneOf(field, values):
                shown = [value_text(value) for value in values]
                flag = " flag" if isinstance(values[0], bool) else ""
                if negated and field.nullable:
                    return f"{self.phrase(field)}{flag} is missing, or is anything but {listed(shown, 'or')}"
                test = (
                    f"is {'none' if negated else 'one'} of {listed(shown)}"
                    if shown[1:]
                    else f"{verb} {shown[0]}"
                )
                return f"{self.phrase(field)}{flag} {test}"
            case x.Comparison(sign, left, right) if not negated:
                sort = left.sort if isinstance(left, x.Field) else "number"
                test = {"year": _YEAR_TESTS, "date": _DATE_TESTS}.get(sort, _NUMBER_TESTS)[sign]
                return f"{self.phrase(left)} is {test.format(self.phrase(right))}"
            case x.Junction(word, parts) if not negated:
                return f", {word} ".join(map(self.clause, parts))
        raise TypeError(node)

    def _owner(self, term: x.Term, own: str, other: str) -> str:
        return own if term.per in (None, self.per) else other.format(self.phrase(term.per))


def definition(term: x.Term, noun: str, terms: x.Terms, rng: random.Random) -> str:
    """A term's whole definition, in one of several forms. `noun` is the record's."""
    wording = Wording(noun, terms, term.per)
    one = with_article(term.per.noun if term.per else noun)
    if term.sort in ("class", "period"):
        return _membership(term, one, wording, rng)
    if isinstance(term.expression, x.Choice):
        return _cases(term.name, term.expression, one, wording, rng)
    value = wording.phrase(term.expression)
    if term.sort == "figure":
        return rng.choice([f"The {term.name} is {value}.", f"Take {value} as the {term.name}."])
    return rng.choice(
        [
            f"The {term.name} of {one} is {value}.",
            f"For {one}, {term.name} means {value}.",
            f"To get the {term.name} of {one}, take {value}.",
        ]
    )


def _membership(term: x.Term, one: str, wording: Wording, rng: random.Random) -> str:
    node, member = (
        term.expression,
        f"in the {term.name}" if term.sort == "period" else with_article(term.name),
    )
    word, parts = (node.word, node.parts) if isinstance(node, x.Junction) else ("and", (node,))
    clauses = [wording.clause(part) for part in parts]
    forms = [
        f"{capitalised(one)} is {member} if {wording.clause(node)}.",
        f"Treat {one} as {member} when {wording.clause(node)}.",
    ]
    if not parts[1:]:
        return rng.choice(forms)
    which = ("both" if len(parts) == 2 else "all") if word == "and" else "at least one"
    listing = f"For {one} to be {member}, {which} of these must hold:\n{_bullets(clauses)}"
    last = parts[-1]
    if word == "or":
        others = " ".join(f"It also counts as one if {clause}." for clause in clauses[1:])
        forms.append(f"{capitalised(one)} is {member} if {clauses[0]}. {others}")
    elif isinstance(last, x.Not) and not isinstance(last.condition, x.Missing):
        rule, exception = ", and ".join(clauses[:-1]), wording.clause(last.condition)
        forms.append(f"{capitalised(one)} is {member} if {rule}. The one exception is where {exception}.")
    return listing if parts[2:] else rng.choice([listing, *forms])


def _cases(name: str, choice: x.Choice, one: str, wording: Wording, rng: random.Random) -> str:
    cases = [(wording.clause(each.condition), wording.phrase(each.value)) for each in choice.branches]
    otherwise = wording.phrase(choice.otherwise)
    if cases[1:]:
        lines = _bullets([*(f"{value}, if {clause}" for clause, value in cases), f"{otherwise} otherwise"])
        return f"The {name} of {one} is given by the first line that applies:\n{lines}"
    [(clause, value)] = cases
    return rng.choice(
        [
            f"The {name} of {one} is {value} if {clause}. In any other case it is {otherwise}.",
            f"As a rule the {name} of {one} is {otherwise}. But if {clause}, it is {value}.",
        ]
    )


def _bullets(lines: Sequence[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)
