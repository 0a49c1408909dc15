"""Writes the data dictionary, which ties the plain names in a task's documents to tables and columns."""

from collections.abc import Iterator, Sequence

from taskmill.generators.common.deep.library import Library
from taskmill.generators.common.english import capitalised, listed, plural, with_article
from taskmill.generators.common.literals import Spelling
from taskmill.generators.common.rules.expressions import Link
from taskmill.generators.common.rules.steps import IS_CURRENT, LOAD_BATCH, CurrentRows, Staging
from taskmill.generators.common.rules.subject import Subject

_ISSUER = "Data Office"


def add_dictionary(library: Library, subject: Subject, staging: Sequence[Staging] = ()) -> list[str]:
    """Adds the dictionary and, if tables need cleaning, the loading conventions. Returns their numbers."""
    number, issued = library.number("DD"), library.day(-1500, -1100)
    rules = [rule for step in staging for rule in _conventions(subject, step, library.spelling)]
    others = (
        [library.add(library.number("DD"), "Loading conventions", _ISSUER, issued, *rules)] if rules else []
    )
    opening = f"A name with no owner, in any document, is the {subject.noun}'s own."
    opening += "".join(f" The tables are read as {each} says." for each in others)
    sections = [_section(subject, link, library.spelling) for link in subject.links]
    title = f"Data dictionary: {plural(subject.noun)}"
    return [library.add(number, title, _ISSUER, issued, opening, *sections), *others]


def _conventions(subject: Subject, step: Staging, spelling: Spelling) -> Iterator[str]:
    """What dirt a table may hold, but not where."""
    table = spelling.table(step.table)
    if isinstance(step, CurrentRows):
        yield f"`{table}` keeps old versions of its rows. Only those with `{IS_CURRENT}` set count."
        return
    yield f"`{table}` arrives in numbered batches: see `{LOAD_BATCH}`."
    if step.key:
        one = capitalised(with_article(subject.noun))
        yield f"{one} that was corrected is loaded again. Only its row with the highest batch number counts."
    if step.in_cents:
        yield (
            f"The sender has at times given `{spelling.column(str(step.amount))}` in cents, "
            "for a whole batch and without saying so. "
            "Such amounts must be divided by 100. They are the same batches in every copy, "
            "but no list is kept."
        )


def _section(subject: Subject, link: Link, spelling: Spelling) -> str:
    table = spelling.table(link.table)
    if link.child and link.key:
        theirs, ours = (_names(columns, spelling) for columns in (link.key.parent_columns, link.key.columns))
        opening = (
            f"The {link.noun} of {with_article(subject.noun)} is the row of `{table}` whose {theirs} "
            f"is the {link.child.noun}'s {ours}." + " Some have none." * link.optional
        )
    else:
        key = tuple(field.column for field in subject.primary_key)
        opening = f"{capitalised(plural(link.noun))} are in `{table}`."
        opening += f" Each is identified by {_names(key, spelling)}." if key else ""
    fields = [field for field in subject.fields if field.link is link and field.sort != "key"]
    lines = [
        f"- {field.name or 'the name by which it is listed'}: `{spelling.column(field.column)}`"
        + f" ({field.description})" * bool(field.description)
        for field in fields
    ]
    return "\n".join([opening, *lines])


def _names(columns: tuple[str, ...], spelling: Spelling) -> str:
    return listed([f"`{spelling.column(column)}`" for column in columns])
