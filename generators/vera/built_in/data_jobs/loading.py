"""The first part of every job: choose among the exports, and put their rows into one form."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from taskmill.generators.vera.built_in.data_jobs.inbox import CONFIRMED, ESTIMATED, Export
from taskmill.generators.vera.built_in.data_jobs.records import LOADED, Option, Part, Row, Rules, Terms

CHOOSING = """\
- Only exports whose period is the month being closed count. $drafts
- Exports with the same source and batch number are versions of one batch. The newest is the one with $newest.
- An export is complete if $complete.
- $fallback"""
CHOOSING_RULES: Rules = {
    "drafts": (
        Option("Those with the status `draft` are treated as never sent.", '["final"]', ("final",)),
        Option("A `draft` counts just as a `final` one does.", '["final", "draft"]', ("final", "draft")),
    ),
    "newest": (
        Option("the highest revision number", 'int(head["revision"])', lambda head: head.revision),
        Option("the latest time of export", 'str(head["exported"])', lambda head: head.exported),
        Option("", 'str(head["revision"])', lambda head: str(head.revision)),
    ),
    "complete": (
        Option("it has a trailer whose number equals its number of data rows", "==", int.__eq__),
        Option("", ">=", int.__ge__),
    ),
    "fallback": (
        Option("Of each batch, load the newest of its complete versions.", "versions", slice(None)),
        Option(
            "Of each batch, load the newest version. If that one is incomplete, load nothing of the batch.",
            "versions[:1]",
            slice(1),
        ),
    ),
}
READING_RULES: Rules = {
    "states": (
        Option("Cancelled and estimated rows are left out.", '["confirmed"]', [CONFIRMED]),
        Option(
            "Cancelled rows are left out, and estimated ones count.",
            '["confirmed", "estimated"]',
            [CONFIRMED, ESTIMATED],
        ),
    ),
    "empty": (
        Option("A row whose $measure is empty is left out.", "None", False),
        Option("An empty $measure field counts as $usual $unit, whatever the source.", "$usual", True),
    ),
    "early": (
        Option(
            "A row dated before its export's period is left out.", ' and day[:7] >= head["period"]', False
        ),
        Option("A row dated before its export's period is kept.", "", True),
    ),
}


def exports_to_load(exports: Sequence[Export], terms: Terms) -> list[Export]:
    batches, chosen = defaultdict(list), []
    for export in sorted(exports, key=lambda each: terms["newest"](each.header), reverse=True):
        if export.header.period == terms.day(0)[:7] and export.header.status in terms["drafts"]:
            batches[export.header.source, export.header.batch].append(export)
    for versions in batches.values():
        ended = [each for each in versions[terms["fallback"]] if each.trailer]
        chosen += [each for each in ended if terms["complete"](each.trailer, len(each.rows))][:1]
    return sorted(chosen)


def _load(exports: Sequence[Export], terms: Terms) -> Iterator[Row]:
    for export in exports_to_load(exports, terms):
        for row, state in export.rows:
            is_in_time = terms["early"] or row.day.startswith(export.header.period)
            if state in terms["states"] and is_in_time and (row.quantity or terms["empty"]):
                yield row._replace(quantity=row.quantity or terms["usual"])


LOAD = Part(
    name="${entry}s",
    title="Load the exports",
    columns=LOADED,
    text="""\
- Write one row for each data row of the exports that are loaded. `$quantity` is the $measure in $unit, which
  always comes to a whole number. Write `$id`, `$account` and `$item` in capitals.
- $states
- $empty
- $early""",
    rules={**CHOOSING_RULES, **READING_RULES},
    compute=_load,
    script="",  # the tools do it
    check=(
        "A misread date or unit would show at the ends of the ranges.",
        "for n in 2 5; do sed 1d $output | cut -d, -f$$n | sort -n | sed -n '1p;$$p'; done; wc -l $output",
    ),
)
