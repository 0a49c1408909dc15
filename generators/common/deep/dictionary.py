"""Writes the data dictionary, which ties the plain names in a task's documents to tables and columns."""

from taskmill.generators.common.deep.library import Library
from taskmill.generators.common.english import capitalised, listed, plural, with_article
from taskmill.generators.common.rules.expressions import Link
from taskmill.generators.common.rules.subject import Subject


def add_dictionary(library: Library, subject: Subject) -> str:
    """Adds the document, and returns its number."""
    sections = [_section(subject, link) for link in subject.links]
    title = f"Data dictionary: {plural(subject.noun)}"
    return library.add(library.number("DD"), title, "Data Office", library.day(-1500, -1100), *sections)


def _section(subject: Subject, link: Link) -> str:
    if link.child and link.key:
        theirs, ours = (_names(columns) for columns in (link.key.parent_columns, link.key.columns))
        opening = (
            f"The {link.noun} of {with_article(subject.noun)} is the row of `{link.table}` whose {theirs} "
            f"is the {link.child.noun}'s {ours}." + " Some have none." * link.optional
        )
    else:
        key = tuple(field.column for field in subject.primary_key)
        opening = f"{capitalised(plural(link.noun))} are in `{link.table}`."
        opening += f" Each is identified by {_names(key)}." if key else ""
    fields = [field for field in subject.fields if field.link is link and field.sort != "key"]
    lines = [f"- {field.name or 'the name by which it is listed'}: `{field.column}`" for field in fields]
    return "\n".join([opening, *lines])


def _names(columns: tuple[str, ...]) -> str:
    return listed([f"`{column}`" for column in columns])
