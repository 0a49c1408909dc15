"""Replaces the listed columns' values in all of a recipe's sources, wherever they stand."""

import dataclasses
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from taskmill.corpora.personal_data.column_kinds import names_things
from taskmill.corpora.personal_data.fields import Field, as_text, fields_of, rewrite_fields
from taskmill.generators.sources.privacy.forms import Form, expected_form, forms_of
from taskmill.generators.sources.privacy.key import Key
from taskmill.generators.sources.privacy.listed_values import ListedValues
from taskmill.generators.sources.privacy.mentions import Mentions, Reach, plain_texts
from taskmill.generators.sources.privacy.seed_questions import with_stand_ins
from taskmill.generators.sources.privacy.source_texts import table_fields, texts_of, with_texts
from taskmill.generators.sources.privacy.stand_ins import StandIns, fingerprint
from taskmill.generators.sources.raw_table import UnusableSource, counted
from taskmill.generators.sources.unread_source import ColumnValues
from taskmill.schemas.database import Column, Database, Table
from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.schemas.hashing import digest
from taskmill.schemas.name_patterns import NamePatterns
from taskmill.schemas.privacy import Privacy
from taskmill.schemas.source import Source, Sources

IN_TEXT = " (in text)"  # after a field in `Source.pseudonymised`, if its other words were kept
MIN_SHARE = 0.5  # of a field's values that are listed ones, for it to be taken as a copy
MIN_SHARE_OF_WORDS = 0.9  # the same, for single words under a name that does not suggest people
MIN_INTEGER_DIGITS = 9  # a shorter integer that equals a listed id is taken for chance
PROSE = r"\S\s+\S+\s+\S+\s+\S|\p{L}\s+\p{Ll}{2}|[!?@]|://|\w\.[a-z]{3,4}$"  # or a link, or a file's name


@dataclass
class _Plan:
    """What becomes of one field."""

    environment: str
    table: Table
    column: Column
    field: Field
    expected: Form | None
    is_linked: bool = False  # one side of a foreign key
    is_unique: bool = False  # a part of a primary key, or what a foreign key points to
    cause: str = ""  # why all its values are replaced, if they are
    changes: dict[str, str] = dataclasses.field(default_factory=dict, repr=False)


def pseudonymise(
    sources: Sources, readers: Mapping[str, ColumnValues], privacy: Privacy, key: Key
) -> Sources:
    """The sources with stand-ins. `readers`, by environment, give the rows that the sources do not hold."""
    patterns = NamePatterns("privacy.pseudonymise", privacy.pseudonymise)
    for unread in sources.skipped:
        patterns.ignore_environment(unread.name)
    plans = [plan for source in sources.usable for plan in _plans(source, patterns)]
    other_texts = pl.Series(texts_of([sources.usable, sources.skipped]), dtype=pl.String)
    searched = [plan for plan in plans if not plan.cause and plan.column.type in ("text", "integer")]
    with tempfile.TemporaryFile() as spool:
        listed = ListedValues(plain_texts(pl.concat([other_texts, *map(_searched_values, searched)])), spool)
        for name, read in readers.items():
            _add_all_rows(listed, name, read, patterns, [p for p in plans if p.environment == name])
        patterns.require_all_matched()
        for plan in plans:
            if plan.cause:
                listed.add(plan.field, plan.expected)
        stand_ins = StandIns(key, listed.among_listed)
        _mark_copies(searched, listed)
        _replace_whole([plan for plan in plans if plan.cause], stand_ins)
        mentions = Mentions(listed, stand_ins)
        for plan in searched:
            if not plan.cause:
                plan.changes = mentions.replaced(_searched_values(plan), _reach(plan))
        changes = mentions.replaced(other_texts, Reach.JOINED)
        columns = {
            plan.column.name.lower(): bool(plan.changes)
            for plan in sorted(plans, key=lambda p: bool(p.changes))
        }
        usable = [
            _rewritten(with_stand_ins(source, mentions, columns), source, plans, changes, privacy, key)
            for source in sources.usable
        ]
    skipped = with_texts(sources.skipped, lambda text: changes.get(text, text))
    return replace(sources, usable=tuple(usable), skipped=skipped)


def _plans(source: Source, patterns: NamePatterns) -> list[_Plan]:
    """A plan for each field, with a cause if it is listed or a foreign key links it to a listed one."""
    plans = []
    for table, column, own in table_fields(source):
        plan = _Plan(
            source.name, table, column, own, expected_form(own.path, None if own.keys else column.role)
        )
        plan.is_unique = not own.keys and column.name in table.primary_key
        if patterns.match_column(source.name, own.paths) and column.type != "boolean":
            plan.cause = "it is listed"
        plans.append(plan)
    by_path = {plan.field.path: plan for plan in plans}
    links = [
        (by_path[link.table, column], by_path[link.parent, target])
        for link in (source.content.foreign_keys if plans else ())
        for column, target in zip(link.columns, link.parent_columns, strict=True)
    ]
    for _ in links:  # no chain of links is longer
        for child, parent in links:
            child.is_linked = parent.is_linked = parent.is_unique = True
            child.expected = parent.expected = (
                Form.CODE if parent.expected is Form.NUMBER else parent.expected
            )
            for one, other in (child, parent), (parent, child):
                if other.cause and not one.cause:
                    one.cause = f"a key links it to {other.field.place}"
    return plans


def _searched_values(plan: _Plan) -> pl.Series:
    values = plan.field.values
    return (
        values if plan.column.type == "text" else values.filter(values.str.len_chars() >= MIN_INTEGER_DIGITS)
    )


def _add_all_rows(
    listed: ListedValues, name: str, read: ColumnValues, patterns: NamePatterns, plans: Sequence[_Plan]
) -> None:
    """Shows `listed` every row of the listed columns, and of those that they point to."""
    expected = {plan.field.path: plan.expected for plan in plans}
    wanted = {
        plan.field.path
        for plan in plans
        if plan.cause and (plan.is_unique or patterns.match_column(name, plan.field.paths))
    }
    holders = {path[:2] for path in wanted}
    try:
        for paths, values in read(lambda paths: patterns.match_column(name, paths) or paths[0] in holders):
            for own in fields_of(paths, values):
                if own.path in wanted or patterns.match_column(name, own.paths):
                    listed.add(own, expected.get(own.path, expected_form(own.path)))
    except UnusableSource as fault:
        raise TaskmillError(
            f"{name}: the columns to pseudonymise could not be read in full: {fault}."
        ) from None


def _mark_copies(plans: Sequence[_Plan], listed: ListedValues) -> None:
    """Treats a field that mostly holds listed names or addresses as listed: the rest are people's too.

    Emails and phones need no such rule, since the scan finds a stranger's among stand-ins.
    """
    addresses = {value for form, value in listed.phrases.values() if form is Form.ADDRESS}
    copies = []
    for plan in plans:
        values = plan.field.values
        if plan.is_linked or plan.column.type != "text" or values.is_empty():
            continue
        if len(addresses.intersection(values)) >= MIN_SHARE * len(values):
            plan.expected, plan.cause = Form.ADDRESS, "most of its values are listed addresses"
        elif _holds_listed_names(plan, listed):
            plan.expected, plan.cause = Form.NAME, "most of its values are listed names"
        copies += [plan] if plan.cause else []
    for plan in copies:
        listed.add(plan.field, plan.expected)


def _holds_listed_names(plan: _Plan, listed: ListedValues) -> bool:
    if not listed.name_words or names_things(*plan.field.path[-2:]):
        return False
    values = plan.field.values
    if (share := listed.share_of_names(values, min_words=1)) < MIN_SHARE:
        return False
    # Among many people, half of any list of places are somebody's surnames.
    is_plain = plan.expected is Form.NAME or share >= MIN_SHARE_OF_WORDS
    return is_plain or listed.share_of_names(values, min_words=2) >= MIN_SHARE


def _replace_whole(plans: Sequence[_Plan], stand_ins: StandIns) -> None:
    """Gives every value of these fields its stand-in, and keeps the values of a key apart."""
    for plan in plans:
        plan.changes = _stand_ins(plan.field.values, plan.expected, stand_ins)
    redrawn: dict[str, str] = {}
    for plan in (plan for plan in plans if plan.is_unique):
        taken: set[str] = set()
        firsts = set(plan.changes.values())
        for old in sorted(plan.changes, key=lambda value: (not value.islower(), value)):
            new, attempt = redrawn.get(old, plan.changes[old]), 0
            while new in taken or (attempt and new in firsts):
                attempt += 1
                form = Form.CODE if attempt > 20 else plan.expected  # a short number's shape may be used up
                new = redrawn[old] = _stand_ins(pl.Series([old]), form, stand_ins.variant(old, attempt))[old]
            taken.add(new)
    for plan in plans:
        plan.changes |= {old: new for old, new in redrawn.items() if old in plan.changes}


def _stand_ins(values: pl.Series, expected: Form | None, stand_ins: StandIns) -> dict[str, str]:
    forms = pl.DataFrame({"value": values, "form": forms_of(values, expected)}).drop_nulls()
    return {
        old: new
        for (form,), rows in forms.group_by("form", maintain_order=True)
        for old, new in zip(rows["value"], stand_ins.of(Form(str(form)), rows["value"]), strict=True)
    }


def _reach(plan: _Plan) -> Reach:
    """A lone word is taken for a name in prose. Among cities or colours it is one of those."""
    if plan.is_linked or names_things(*plan.field.path[-2:]):
        return Reach.WHOLE
    values = plan.field.values
    return Reach.LONE if values.str.contains(PROSE).sum() > 0.1 * len(values) else Reach.JOINED


def _rewritten(
    source: Source,
    original: Source,
    plans: Sequence[_Plan],
    changes: Mapping[str, str],
    privacy: Privacy,
    key: Key,
) -> Source:
    own = [plan for plan in plans if plan.environment == source.name and plan.changes]
    source = with_texts(source, lambda text: changes.get(text, text))
    if isinstance(source.content, Database):
        tables = (_with_changes(t, [p for p in own if p.table.name == t.name]) for t in source.content.tables)
        source = replace(source, content=replace(source.content, tables=tuple(tables)))
    decisions = [
        f"{plan.field.place}: replaced by stand-ins, as {plan.cause}."
        if plan.cause
        else f"{plan.field.place}: put stand-ins into {counted(len(plan.changes), 'distinct value')}."
        for plan in own
    ]
    places = [plan.field.place + ("" if plan.cause else IN_TEXT) for plan in own]
    texts = texts_of(source)
    if texts != texts_of(original):
        places.append("its text")
    # What is replaced here depends on the other sources too, so the changes themselves are hashed.
    made = [(plan.field.place, sorted(plan.changes.values())) for plan in own]
    return replace(
        source,
        sha256=digest(source.sha256, fingerprint(key), privacy.model_dump(), made, texts),
        decisions=(*source.decisions, *decisions),
        pseudonymised=(*source.pseudonymised, *places),
        key_fingerprint=fingerprint(key),
    )


def _with_changes(table: Table, plans: Sequence[_Plan]) -> Table:
    by_column: defaultdict[str, dict[tuple[str, ...], _Plan]] = defaultdict(dict)
    for plan in plans:
        by_column[plan.column.name][plan.field.keys] = plan
    data = table.data
    for name, own in by_column.items():
        old = as_text(pl.Series(data[name]))
        cells = old.drop_nulls().unique()
        change = partial(_changed, {keys: plan.changes for keys, plan in own.items()})
        new = old.replace(cells, pl.Series([rewrite_fields(cell, change) for cell in cells], dtype=pl.String))
        if () in own and own[()].is_unique and new.n_unique() < old.n_unique():
            raise InputError(
                f"{own[()].field.place} is a key, and some of its values differ only in how they spell a "
                "listed value. List it under privacy.pseudonymise too."
            )
        place = data.column_names.index(name)
        data = data.set_column(place, data.field(place), new.to_arrow().cast("string").cast(data[name].type))
    return replace(table, data=data)


def _changed(changes: Mapping[tuple[str, ...], Mapping[str, str]], keys: tuple[str, ...], value: str) -> str:
    return changes.get(keys, {}).get(value, value)
