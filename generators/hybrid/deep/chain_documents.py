"""Writes the audit manual, and each unit's notice."""

import random
from dataclasses import dataclass

from taskmill.generators.common.deep.library import Library
from taskmill.generators.common.english import capitalised, listed, plural, with_article
from taskmill.generators.common.literals import number_text
from taskmill.generators.common.rules import expressions as x
from taskmill.generators.common.rules.to_english import Wording
from taskmill.generators.hybrid.deep.audit_units import Rule, Unit, Units

_ISSUER = "Internal Audit"
_POLICY = """\
An audit spends its hours on one unit after another, and each review points to the unit with the largest \
exposure as the next. Every {kinds} that has {records} is an audit unit. {keys}

- Each unit has an audit notice. To find it, search for “audit notice” and the unit.{dated}
- The notice gives the unit's code, the hours for its review, and how the next unit is chosen.{varied}
- No unit is reviewed twice. Leave those that have been reviewed out of any ranking; their records still \
count for others.
- If fewer than {threshold} hours are left when a unit's turn comes, it gets them all, and the audit ends. \
So does a unit that points to no other.
- A test on a missing value is not met, unless the notice says otherwise. Nothing is rounded."""
_DATED = " Where it has several, the one that took effect last on or before the planning date applies."
_VARIED = (
    " A variation may since have changed which records count for it. It gives only the notice's number, so "
    "search for that too."
)


@dataclass(frozen=True)
class Notice:
    number: str
    rule: Rule  # as the notice states it
    variation: str = ""  # the number of the document that replaces its condition


def add_policy(library: Library, units: Units, threshold: float, dated: bool, varied: bool) -> str:
    """Adds the policy, and returns its number."""
    spell = library.spelling.column
    keys = [
        f"{capitalised(with_article(each.noun))} goes by its `{spell(each.column)}`." for each in units.fields
    ]
    text = _POLICY.format(
        kinds=listed([each.noun for each in units.fields]),
        records=plural(units.subject.noun),
        keys=" ".join(keys),
        dated=_DATED * dated,
        varied=_VARIED * varied,
        threshold=number_text(threshold),
    )
    return library.add(
        library.number("PR"), "Audit manual: follow-up reviews", _ISSUER, library.day(-1500, -1100), text
    )


def notice_title(unit: Unit) -> str:
    return f"Audit notice: {unit}"


def add_notice(
    library: Library,
    noun: str,
    unit: Unit,
    code: str,
    notice: Notice,
    days: tuple[int, int],
    rng: random.Random,
) -> None:
    """Adds a notice that takes effect within `days` of the planning date. `noun` is the records'."""
    effective = library.day(*days)
    opening = rng.choice(
        [
            f"Audit unit {code}. In effect from {effective}.",
            f"From {effective}, this applies to audit unit {code}.",
        ]
    )
    issued = min(effective, library.day(-60, -1))
    library.add(
        notice.number, notice_title(unit), _ISSUER, issued, opening, _terms(noun, unit, notice.rule, rng)
    )


def add_variation(library: Library, noun: str, notice: Notice, condition: x.Expression) -> None:
    """Adds the variation that gives a notice this condition, in time for the planning date."""
    text = (
        f"From today, the basis in {notice.number} is replaced: {with_article(noun)} counts only if "
        f"{Wording(noun, {}).clause(condition)}. The rest of the notice stands."
    )
    library.add(notice.variation, f"Variation of {notice.number}", _ISSUER, library.day(-40, -1), text)


def _terms(noun: str, unit: Unit, rule: Rule, rng: random.Random) -> str:
    wording, figure, records = Wording(noun, {}), number_text(rule.figure), plural(noun)
    hours = {
        "percent": f"{figure}% of the hours that are left",
        "sum": f"{figure} hours",
        "rate": f"{figure} hours for each of its own {records} that counts",
    }[rule.takes]
    peer, to = rule.to is unit.field, rule.to.noun
    if rule.driver == x.ONE:
        measure = f"the most {records}"
    elif isinstance(rule.driver, x.Arithmetic):
        factors = wording.measure(rule.driver.left), wording.measure(rule.driver.right)
        measure = "the highest total of {} times {}".format(*factors)
    else:
        measure = f"the highest total {wording.measure(rule.driver)}"
    among = f"over all {records}, not just this unit's" if peer else f"among this unit's own {records}"
    counts = f"{with_article(noun)} counts only if {wording.clause(rule.condition)}"
    return rng.choice(
        [
            f"The review takes {hours}. Next comes the {to} with {measure}, {among}. Here {counts}.",
            f"For this notice, {counts}. Allow {hours}. Then follow up with the {to} that "
            f"has {measure}, {among}.",
            f"- Time: {hours}\n- Follow-up: the {to} with {measure}, {among}\n- Basis: {counts}",
        ]
    )
