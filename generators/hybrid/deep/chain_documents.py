"""Writes the recharge policy, and each cost centre's notice."""

import random
from dataclasses import dataclass

from taskmill.generators.common.deep.library import Library
from taskmill.generators.common.english import capitalised, listed, plural, with_article
from taskmill.generators.common.literals import number_text
from taskmill.generators.common.rules import expressions as x
from taskmill.generators.common.rules.to_english import Wording
from taskmill.generators.hybrid.deep.cost_centres import Centre, Centres, Rule

_ISSUER = "Management Accounts"
_POLICY = """\
A shared cost is stepped down from one cost centre to the next. Every {kinds} that has {records} is a cost \
centre. {keys}

- Each centre has a recharge notice. To find it, search for “recharge notice” and the centre.{dated}
- The notice gives the centre's code, what it keeps of a cost, and which centre takes all the rest.{varied}
- A percentage is of the amount that reached the centre.
- No centre is charged twice. Leave those that the cost has already reached out of any ranking; their \
records still count for others.
- If the amount that reaches a centre is below {threshold}, it keeps all of it, and the recharge ends. \
So does a centre that has none to pass it to.
- A test on a missing value is not met, unless the notice says otherwise. Nothing is rounded."""
_DATED = " Where it has several, the one that took effect last on or before the posting date applies."
_VARIED = (
    " A variation may since have changed which records count for it. It gives only the notice's number, so "
    "search for that too."
)


@dataclass(frozen=True)
class Notice:
    number: str
    rule: Rule  # as the notice states it
    variation: str = ""  # the number of the document that replaces its condition


def add_policy(library: Library, centres: Centres, threshold: float, dated: bool, varied: bool) -> str:
    """Adds the policy, and returns its number."""
    keys = [f"{capitalised(with_article(each.noun))} goes by its `{each.column}`." for each in centres.fields]
    text = _POLICY.format(
        kinds=listed([each.noun for each in centres.fields]),
        records=plural(centres.subject.noun),
        keys=" ".join(keys),
        dated=_DATED * dated,
        varied=_VARIED * varied,
        threshold=number_text(threshold),
    )
    return library.add(library.number("PR"), "Recharge policy", _ISSUER, library.day(-1500, -1100), text)


def notice_title(centre: Centre) -> str:
    return f"Recharge notice: {centre}"


def add_notice(
    library: Library,
    noun: str,
    centre: Centre,
    code: str,
    notice: Notice,
    days: tuple[int, int],
    rng: random.Random,
) -> None:
    """Adds a notice that takes effect within `days` of the posting date. `noun` is the records'."""
    effective = library.day(*days)
    opening = rng.choice(
        [
            f"Cost centre {code}. In effect from {effective}.",
            f"From {effective}, this applies to cost centre {code}.",
        ]
    )
    issued = min(effective, library.day(-60, -1))
    library.add(
        notice.number, notice_title(centre), _ISSUER, issued, opening, _terms(noun, centre, notice.rule, rng)
    )


def add_variation(library: Library, noun: str, notice: Notice, condition: x.Expression) -> None:
    """Adds the variation that gives a notice this condition, in time for the posting date."""
    text = (
        f"From today, the basis in {notice.number} is replaced: {with_article(noun)} counts only if "
        f"{Wording(noun, {}).clause(condition)}. The rest of the notice stands."
    )
    library.add(notice.variation, f"Variation of {notice.number}", _ISSUER, library.day(-40, -1), text)


def _terms(noun: str, centre: Centre, rule: Rule, rng: random.Random) -> str:
    wording, figure, records = Wording(noun, {}), number_text(rule.figure), plural(noun)
    keeps = {
        "percent": f"{figure}% of what reaches it",
        "sum": f"a fixed {figure}",
        "rate": f"{figure} for each of its own {records} that counts",
    }[rule.keeps]
    peer, to = rule.to is centre.field, rule.to.noun
    if rule.driver == x.ONE:
        measure = f"the most {records}"
    elif isinstance(rule.driver, x.Arithmetic):
        factors = wording.measure(rule.driver.left), wording.measure(rule.driver.right)
        measure = "the highest total of {} times {}".format(*factors)
    else:
        measure = f"the highest total {wording.measure(rule.driver)}"
    among = f"over all {records}, not just this centre's" if peer else f"among this centre's own {records}"
    counts = f"{with_article(noun)} counts only if {wording.clause(rule.condition)}"
    return rng.choice(
        [
            f"This centre keeps {keeps}. The rest goes to the {to} with {measure}, {among}. Here {counts}.",
            f"For this notice, {counts}. Retain {keeps}. Then find the {to} with {measure}, {among}, and "
            "recharge the remainder to it.",
            f"- Retained: {keeps}\n- Recharged to: the {to} with {measure}, {among}\n- Basis: {counts}",
        ]
    )
