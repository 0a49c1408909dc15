"""The parts that may come between loading and pricing: repeated rows, corrections, and merged accounts."""

import operator
import random
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from taskmill.generators.vera.built_in.data_jobs.inbox import SERIALS
from taskmill.generators.vera.built_in.data_jobs.records import LOADED, Option, Part, Row, Rows, Terms

_CORRECTIONS, _SUCCESSORS = "reference/corrections.csv", "reference/successors.csv"


class Correction(NamedTuple):
    id: str
    issued: str
    action: str
    value: int | str
    status: str


class Successor(NamedTuple):
    old: str
    new: str
    effective: str


def _drop_repeats(rows: Rows, terms: Terms) -> Iterable[Row]:
    field, highest = terms["survivor"]
    return {row.id: row for row in sorted(rows, key=operator.attrgetter(field), reverse=not highest)}.values()


def _draw_corrections(rows: Rows, terms: Terms, rng: random.Random) -> Rows:
    table, quantities = [], terms.domain.quantities
    values: dict[str, Rows] = {
        "set": quantities,
        "add": quantities[:20],
        "move": terms.accounts,
        "cancel": [""],
    }
    # Without unknown ids, one that is missing from a result would show that the result is broken.
    unknown = {f"{terms.domain.words['prefix']}-{rng.choice(SERIALS)}" for _ in range(rng.randint(2, 9))}
    for id in sorted(unknown | {row.id for row in rng.sample(rows, 40)}):
        for day in rng.sample(range(1, 10), rng.randint(1, 3)):
            (action,) = rng.choices(list(values), [3, 3, 2, 1])
            (status,) = rng.choices(["approved", "pending", "rejected"], [4, 1, 1])
            issued = f"{terms.day(31)[:7]}-0{day}"
            table.append(Correction(id, issued, action, rng.choice(values[action]), status))
    return rng.sample(table, len(table))


def _correct(rows: Rows, terms: Terms) -> Iterator[Row]:
    valid = [
        each
        for each in sorted(terms.tables[_CORRECTIONS])
        if each.status in terms["approval"] and terms["deadline"](int(each.issued[-2:]), terms["closing"])
    ]
    for row in rows:
        applied = [each for each in valid if each.id == row.id][terms["several"]]
        for each in applied:
            if each.action == "move":
                row = row._replace(account=each.value)
            elif each.action != "cancel":
                row = row._replace(quantity=each.value + row.quantity * (each.action == "add"))
        if all(each.action != "cancel" for each in applied):
            yield row


def _draw_successors(rows: Rows, terms: Terms, rng: random.Random) -> Rows:
    first, second, third, *others = rng.sample(terms.accounts, 7)
    table = []
    for old, new in rng.sample([(first, second), (second, third), others[:2], others[2:]], 4):
        # A row on the day itself makes the rule on that day matter.
        days = [row.day for row in rows if row.account == old]
        table.append(Successor(old, new, rng.choice(days or [terms.day(0)])))
    return table


def _reassign(rows: Rows, terms: Terms) -> Iterator[Row]:
    for row in rows:
        moves = {old: new for old, new, day in terms.tables[_SUCCESSORS] if terms["handover"](row.day, day)}
        for _ in range(terms["chain"]):
            row = row._replace(account=moves.get(row.account, row.account))
        yield row


REPEATS = Part(
    name="unique",
    title="Drop repeated ${entry}s",
    columns=LOADED,
    text="- Some ${entry}s came twice. Of rows with the same `$id`, keep only the one with $survivor.",
    rules={
        "survivor": (
            Option("the earliest date", 'min(same, key=lambda r: r["$day"])', ("day", False)),
            Option("the latest date", 'max(same, key=lambda r: r["$day"])', ("day", True)),
            Option(
                "the most `$quantity`", 'max(same, key=lambda r: int(r["$quantity"]))', ("quantity", True)
            ),
        )
    },
    compute=_drop_repeats,
    script="""\
by_id = {}
for row in rows:
    by_id.setdefault(row["$id"], []).append(row)
result = [$survivor for same in by_id.values()]""",
    check=(
        "See which row was kept of the first few that were repeated.",
        "cut -d, -f1 $input | uniq -d | head -n 3 | grep -F -f - $input $output",
    ),
)
CORRECTIONS = Part(
    name="corrected",
    title="Apply the corrections",
    columns=LOADED,
    text="""\
- A line of `$table` counts if its status is $approval, and it was issued $deadline $next_month-0$closing.
- `set` makes its value the row's `$quantity`, `add` adds it to that, and `move` makes it the row's
  `$account`. `cancel` removes the row. Other rows stay as they are, and a line that has no row is ignored.
- If several lines count for one $entry, $several.""",
    rules={
        "approval": (
            Option("`approved`", '== "approved"', ("approved",)),
            Option("`approved` or `pending`", '!= "rejected"', ("approved", "pending")),
        ),
        "deadline": (Option("on or before", "<=", operator.le), Option("before", "<", operator.lt)),
        "several": (
            Option(
                "apply them all in order of issue, but a cancelled row never comes back", "own", slice(None)
            ),
            Option("apply only the one that was issued last", "own[-1:]", slice(-1, None)),
        ),
    },
    numbers={"closing": range(5, 9)},
    table=_CORRECTIONS,
    draw_table=_draw_corrections,
    compute=_correct,
    script="""\
valid = [c for c in table if c["status"] $approval and c["issued"] $deadline "$next_month-0$closing"]
valid.sort(key=lambda c: c["issued"])
for row in rows:
    own = [c for c in valid if c["$id"] == row["$id"]]
    for c in $several:
        if c["action"] == "cancel":
            break
        before = int(row["$quantity"]) if c["action"] == "add" else 0
        if c["action"] == "move":
            row["$account"] = c["value"]
        else:
            row["$quantity"] = before + int(c["value"])
    else:
        result.append(row)""",
    check=(
        "Follow a few corrected rows from one file to the next.",
        "sed -n 2,5p $table | cut -d, -f1 | grep -F -f - $table $input $output",
    ),
)
SUCCESSORS = Part(
    name="reassigned",
    title="Replace retired $account codes",
    columns=LOADED,
    text="""\
- `$table` lists retired $account codes. A row with an `old` code gets the `new` one if the row's date is
  $handover `effective`. All other rows stay as they are.
- If the new code is itself listed as an old one, $chain.""",
    rules={
        "handover": (Option("on or after", ">=", operator.ge), Option("later than", ">", operator.gt)),
        "chain": (
            Option("apply that line to the row in the same way", "while", 2),
            Option("the row keeps it all the same: no row changes twice", "if", 1),
        ),
    },
    table=_SUCCESSORS,
    draw_table=_draw_successors,
    compute=_reassign,
    script="""\
moves = {line["old"]: line for line in table}
for row in rows:
    $chain (move := moves.get(row["$account"])) and row["$day"] $handover move["effective"]:
        row["$account"] = move["new"]
    result.append(row)""",
    check=(
        "Only codes may change here, and no row may be lost.",
        "wc -l $input $output; diff $input $output | head -n 12",
    ),
)
