"""Decides how a file that is no code is compared, and words all of that which the request may not say."""

from codecs import BOM_UTF8
from collections.abc import Hashable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from taskmill.engines.compare.file_contents import is_archive
from taskmill.engines.compare.sqlite_contents import read_database
from taskmill.episodes.rubrics.file_match import NUMBER, alike, decimals, has_crlf, is_text
from taskmill.episodes.rubrics.records import Page, Records, is_comment, read_page, read_records
from taskmill.episodes.rubrics.text import occurrences
from taskmill.generators.vera.recorded.database_forms import database_form
from taskmill.generators.vera.recorded.file_examples import (
    MAX_EXAMPLES,
    block,
    examples_of,
    is_by_hand,
    is_uniform,
    masked,
    shape_of,
)
from taskmill.generators.vera.recorded.record_order import inner_lists, inner_order, is_sorted, order_of
from taskmill.generators.vera.recorded.recording import Recording, vocabulary
from taskmill.generators.vera.wording import quoted
from taskmill.schemas.patch import hunks
from taskmill.schemas.rejection import Reject
from taskmill.schemas.rubric import File
from taskmill.schemas.workspace import Entry

MAX_AUTHORED, MAX_AUTHORED_BY_HAND = 12, 4  # words that a prompt may have to dictate, for one file


class Form(NamedTuple):
    file: File
    statement: str = ""  # what the prompt must say of it, after its name


def form_of(recording: Recording, path: str, before: Entry | None, after: Entry | None) -> Form:
    """Raises `Reject` if another right version could differ in a way that cannot be stated."""
    file = File(stored=recording.store.put(after))
    if after is None or after.kind != "file":
        return Form(file)
    if before and before.kind == "file" and before.mode != after.mode:
        only_run = before.mode & 0o666 == after.mode & 0o666
        file = file.model_copy(update={"mode": 0o100 if only_run else 0o777})
    if any(after.data == entry.data for entry in recording.start.files.values() if entry.data):
        return Form(file.model_copy(update={"compare": "content" if read_database(after.data) else "lines"}))
    if database := read_database(after.data):
        free_ids, statement = database_form(path, read_database(before.data) if before else None, database)
        return Form(file.model_copy(update={"free_ids": free_ids}), statement)
    if is_archive(path):
        return Form(file)
    if not is_text(after):
        raise Reject("deliverable cannot be compared", f"{path} is in an unknown format; give `check`")
    changes, statements = (_edited if is_text(before) else _new)(recording, path, before, after)
    # Python's csv module ends a new table's lines so unasked.
    if has_crlf(after) and (has_crlf(before) if before else not path.lower().endswith((".csv", ".tsv"))):
        changes["crlf"] = True
        statements.append("has CRLF line ends")
    if comments := _kept_comments(recording, path, after):
        changes["comments"] = comments
        statements.append("keeps the original comments")
    return Form(file.model_copy(update=changes), "; it ".join(statements))


def _edited(
    recording: Recording, path: str, before: Entry | None, after: Entry
) -> tuple[dict[str, Any], list[str]]:
    assert before
    if before.data == after.data:
        return {}, []
    page, original = read_page(after.data), read_page(before.data)
    keeps_body = page and before.data.replace(b"\r\n", b"\n").rstrip(b"\n").endswith(page.body)
    if (
        page
        and keeps_body
        and (not original or original.values != page.values or original.fence != page.fence)
    ):
        return {"front_matter": True}, _front_matter(recording, path, page, original)
    # The loosest comparison that can tell the work from the original.
    for compare in ("content", "lines", "bytes"):
        if not alike(path, after, before, File(stored=None, compare=compare)):
            break
    old, new = read_records(path, before.data), read_records(path, after.data)
    known = set(before.text.splitlines())
    added = [line for line in after.text.splitlines() if line not in known and line.strip()]
    if compare == "content" and not path.endswith(".md"):
        added = [line for line in added if not is_comment(line)]
    changes: dict[str, Any] = {"compare": compare}
    statements = []
    _require_few_words(recording, path, added)
    if dictated := [line for line in added if recording.authored(line)]:
        lines = examples_of(dictated, lambda line: set(recording.authored(line)))
        statements.append(f"has these lines:\n{block(path, lines)}\n")
    if len(new.items) > len(old.items) and new.layout == "text":
        statements += [f"gains lines {_places(path, old.texts, new.texts)}"]
    elif len(new.items) > len(old.items) and compare == "content":
        order, words = order_of(recording, path, new, header=new.layout == "table")
        changes |= order
        statements += words
    elif len(added) >= 3 and compare == "content" and new.texts:
        head = [line for line in new.texts[:1] if new.layout == "table" and line in added]
        rows = [line for line in added if line not in head]
        # What a new column holds in a row that is an exception is the agent's choice.
        first = _unlike_rows(rows, new) if head else rows[:1]
        statements.append(f"has lines like this:\n{block(path, head + first)}\n")
    if new.layout == "values" and _list_sizes(new.items) != _list_sizes(old.items):
        changes["any_order_within"] = True
    return changes, statements


def _front_matter(recording: Recording, path: str, page: Page, original: Page | None) -> list[str]:
    """The head is shown unless the edit kept its notation and its keys."""
    lines = b"\n".join([page.fence, page.head, page.fence]).decode(errors="replace").splitlines()
    _require_few_words(recording, path, lines)
    keeps_keys = original and original.fence == page.fence and page.values.keys() <= original.values.keys()
    if keeps_keys and not recording.authored("\n".join(lines)):
        return []
    return [f"has this front matter, in any layout:\n{block(path, lines)}\n"]


def _places(path: str, old: Sequence[str], new: Sequence[str]) -> str:
    """Where lines were put in. Their order may matter, so the recorded places are demanded."""
    starts = [start for start, end, lines in hunks(old, new) if len(lines) > end - start]
    if len(starts) > MAX_EXAMPLES:
        raise Reject(
            "deliverable's form is too long to state", f"{path} gains lines in many places; give `check`"
        )
    places = (
        "at its end" if n == len(old) else f"after `{old[n - 1].strip():.80}`" if n else "at its start"
        for n in starts
    )
    return ", and ".join(places)


def _new(
    recording: Recording, path: str, before: Entry | None, after: Entry
) -> tuple[dict[str, Any], list[str]]:
    records = read_records(path, after.data)
    _require_few_words(recording, path, after.text.splitlines())
    if not records.items or after.text.strip() in recording.request:
        return {}, []
    tabular = records.layout == "table" or all(line.startswith("|") for line in records.texts or [""])
    header = tabular and not any(map(NUMBER.fullmatch, records.items[0])) and len(records.items) > 1
    changes, order = order_of(recording, path, records, header=header)
    if not is_uniform(records) and len({_sort_of_line(recording, text) for text in records.texts}) == len(
        records.texts
    ):
        changes, order = {}, ["has its lines in that order"]
    statements = [shape_of(recording, path, records, header), *order, *_rounding(records)]
    if records.layout == "table" and header and (free := _own_columns(recording, path, records.items)):
        changes["free_columns"] = free
        statements.append(f"may have any words under {quoted([records.items[0][n] for n in free])}")
    if after.data.startswith(BOM_UTF8):
        changes["byte_order_mark"] = True
        statements.append("begins with UTF-8's byte order mark")
    if (
        inner := [each for each in inner_lists(records.items) if len(each) > 1]
        if records.layout == "values"
        else []
    ):
        changes["any_order_within"] = not all(map(is_sorted, inner))
        statements += [f"has its inner lists in {'any' if changes['any_order_within'] else 'this'} order"]
        statements[-1] += "" if changes["any_order_within"] else f": {inner_order(inner[0])}"
    return changes, statements


def _sort_of_line(recording: Recording, text: str) -> str:
    """What a prompt shows of a line, but for how long its values are."""
    letters = masked(recording, text).replace("X", "x")
    return "".join(letter for letter, _ in groupby(letters))


def _own_columns(recording: Recording, path: str, rows: Sequence[list[str]]) -> tuple[int, ...]:
    """The columns that the request does not name, and that the agent filled with words of its own.

    No prompt could state when each word applies. Raises `Reject` if those words may be all of the work.
    """
    own = tuple(
        place
        for place, (title, *cells) in enumerate(zip(*rows, strict=False))
        if not vocabulary([title]) <= recording.request_words and len(set(cells)) > 1
        if all(
            cell in recording.typed and not (cell and occurrences(recording.request, [cell]))
            for cell in cells
        )
        if 2 * sum(any(map(str.isalpha, recording.authored(cell))) for cell in set(cells)) >= len(set(cells))
    )
    rest = vocabulary(cell for row in rows[1:] for place, cell in enumerate(row) if place not in own)
    tables = (read_records(name, entry.data) for name, entry in recording.start.files.items())
    if own and rest <= recording.input_words and any(len(each.items) == len(rows) for each in tables):
        raise Reject(
            "deliverable is in the agent's own words", f"{path} only adds `{rows[0][own[0]]}`; give `check`"
        )
    return own


def _unlike_rows(lines: Sequence[str], table: Records) -> list[str]:
    """The first of these lines of a table, and then each with other cells empty or alike."""
    cells = dict(zip(table.texts, table.items, strict=True))

    def pattern(line: str) -> set[Hashable]:
        row = cells.get(line.rstrip(), [])
        return {tuple(not cell or (len(cell) > 5 and cell in row[:n]) for n, cell in enumerate(row))}

    return examples_of(lines, pattern)[:MAX_EXAMPLES]


def _list_sizes(values: Sequence[Any]) -> int:
    return sum(map(len, inner_lists(values)))


def _rounding(records: Records) -> list[str]:
    """The most decimal places that a number has, unless they run on as those of a float do."""
    places = {len(part.partition(".")[2]) for part in _numbers(records.items)}
    return (
        [f"has numbers with at most {max(places)} decimal places"] if places and 0 < max(places) < 9 else []
    )


def _numbers(values: Sequence[Any]) -> Iterator[str]:
    for value in values:
        if isinstance(value, list | dict):
            yield from _numbers(list(value.values()) if isinstance(value, dict) else value)
        elif decimals([str(value)]):
            yield str(value)


def _kept_comments(recording: Recording, path: str, after: Entry) -> tuple[str, ...]:
    """The comments that the run took over. Comparing a file's content would pass them by."""
    if path.endswith(".md"):
        return ()
    comments = [
        line.strip()[1:] for line in after.text.splitlines() if is_comment(line) or line.startswith(";")
    ]
    originals = "\n".join(recording.start[each].text for each in recording.changed if each in recording.start)
    return tuple(each.strip() for each in comments if each.strip() and occurrences(originals, [each]))


def _require_few_words(recording: Recording, path: str, lines: Sequence[str]) -> None:
    lines = [line for line in lines if line.strip()]
    by_hand = is_by_hand(recording, lines)
    authored = set[str]().union(*map(recording.authored, lines))
    if len(authored) > (MAX_AUTHORED_BY_HAND if by_hand else MAX_AUTHORED):
        some = ", ".join(sorted(authored)[:5])
        raise Reject(
            "deliverable is in the agent's own words", f"{path} has words such as {some}; give `check`"
        )
