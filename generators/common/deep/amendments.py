"""Words a change to a term as an amendment does: without the term's name, or the rest of its definition."""

import random
from datetime import date

from taskmill.engines.compare.word_search import tokens
from taskmill.generators.common.english import capitalised, plural, with_article
from taskmill.generators.common.rules import expressions as x
from taskmill.generators.common.rules.to_english import Wording, definition, value_text


def amendment_text(
    term: x.Term, before: x.Expression, after: x.Expression, wording: Wording, rng: random.Random
) -> str | None:
    """The sentence that puts `after` in place of `before` in the term. None if it could be read two ways."""
    one = with_article(term.per.noun if term.per else wording.noun)
    match before, after:
        case x.Constant(old), x.Constant(new) if _stated_once(old, term, wording):
            return _new_figure(old, new, rng)
        case x.Constant(old), x.Revised(field, since, x.Constant(new)) if _stated_once(old, term, wording):
            return (
                f"For {one}, the figure {value_text(old)} becomes {value_text(new)} if "
                f"{wording.phrase(field)} is on or after {since}. Earlier "
                f"{plural(wording.noun)} keep the old one."
            )
        case x.OneOf(field) as old_list, x.OneOf() as new_list if _listed_once(
            field, term, old_list, new_list
        ):
            return _new_list(old_list, new_list, rng)
        case x.Choice(old_cases), x.Choice(new_cases) if before == term.expression:
            [case] = [each for each in new_cases if each not in old_cases]
            clause, value = wording.clause(case.condition), wording.phrase(case.value)
            if case is new_cases[0]:
                return f"A new case is tried before all others. For {one}, if {clause}, the value is {value}."
            return (
                "A new case is tried after the existing one, and before the default. For "
                f"{one}, if {clause}, "
                f"the value is {value}."
            )
        case _, x.Junction(word, parts) if before == term.expression and before in parts:
            [added] = [part for part in parts if part != before]
            return _new_condition(word, one, wording.clause(added), rng)
    return None


def _stated_once(value: object, term: x.Term, wording: Wording) -> bool:
    text = " ".join(tokens(definition(term, wording.noun, wording.terms, random.Random(0))))
    return f" {text} ".count(f" {' '.join(tokens(value_text(value)))} ") == 1


def _listed_once(field: x.Field, term: x.Term, *lists: x.OneOf) -> bool:
    """Whether no other list of the term holds any of these values."""
    values = {value for each in lists for value in each.values}
    others = [node for node in x.nodes(term.expression) if isinstance(node, x.OneOf) and node.field is field]
    return sum(not values.isdisjoint(each.values) for each in others) == 1


def _new_figure(old: object, new: object, rng: random.Random) -> str:
    what, before, after = "date" if isinstance(old, date) else "figure", value_text(old), value_text(new)
    return rng.choice(
        [
            f"The {what} {before} becomes {after}.",
            f"Where the definition says {before}, read {after}.",
            f"{after} replaces {before} in the definition. The rest of it stands.",
        ]
    )


def _new_list(before: x.OneOf, after: x.OneOf, rng: random.Random) -> str:
    [changed] = set(before.values) ^ set(after.values)
    noun, value = before.field.noun, value_text(changed)
    if changed in before.values:
        return rng.choice(
            [
                f"The {noun} {value} is struck from the definition's list. The others stay on it.",
                f"The definition no longer names the {noun} {value}: treat it as any that is not listed.",
            ]
        )
    like = value_text(rng.choice(before.values))
    return rng.choice(
        [
            f"In this definition the {noun} {value} is now treated exactly as {like} is.",
            f"Add the {noun} {value} to the list that holds {like}.",
        ]
    )


def _new_condition(word: str, one: str, clause: str, rng: random.Random) -> str:
    if word == "or":
        forms = [
            f"The definition is widened. {capitalised(one)} now also meets it if {clause}.",
            f"Besides those that met the definition before, count {one} when {clause}.",
        ]
    else:
        forms = [
            f"The definition is narrowed. {capitalised(one)} now meets it only if, in addition, {clause}.",
            f"The existing condition stays, and {one} must meet one more: that {clause}.",
        ]
    return rng.choice(forms)
