"""What the domains' own parts share: each takes an account's rows in order, under that account's contract."""

import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from textwrap import indent
from typing import Any, NamedTuple

from taskmill.generators.vera.built_in.data_jobs.records import LOADED, Option, Part, Row, Rows, Rules, Terms

_CONTRACTS = "reference/contracts.csv"
_ORDER = (
    Option("by `$id`, lowest first", 'r["$id"]', lambda row: row.id),
    Option(
        "by `$quantity`, largest first, and then by `$id`, lowest first",
        '-int(r["$quantity"]), r["$id"]',
        lambda row: (-row.quantity, row.id),
    ),
)
_TEXT = "- Take each $account's rows in order of date. Order those of one day $order.\n"
_SCRIPT = """\
rows.sort(key=lambda r: (r["$day"], $order))
for contract in table:
    own = [row for row in rows if row["$account"] == contract["$account"]]
    result += own
"""


class Contract(NamedTuple):
    account: str
    term: Decimal | int


def running_part(
    *,
    name: str,
    title: str,
    text: str,
    rules: Rules,
    numbers: Mapping[str, Sequence[int]],
    contract_terms: Sequence[Decimal | int],
    follow: Callable[[Sequence[Row], Any, Terms], Iterable[Row]],
    script: str,
    question: str,
) -> Part:
    """`follow` fills in `running` and `net`, given one account's ordered rows and its contract's term.

    `script` does the same to `own`, given `contract`.
    """

    def draw_contracts(rows: Rows, terms: Terms, rng: random.Random) -> Rows:
        return [Contract(account, rng.choice(contract_terms)) for account in terms.accounts]

    def compute(rows: Rows, terms: Terms) -> Iterator[Row]:
        ordered = sorted(rows, key=lambda row: (row.day, terms["order"](row)))
        for account, term in terms.tables[_CONTRACTS]:
            yield from follow([row for row in ordered if row.account == account], term, terms)

    return Part(
        name=name,
        title=title,
        columns=(*LOADED, "running", "net"),
        text=_TEXT + text,
        rules={"order": _ORDER, **rules},
        numbers=numbers,
        table=_CONTRACTS,
        draw_table=draw_contracts,
        compute=compute,
        script=_SCRIPT + indent(script, "    "),
        check=(
            "Follow one $account through the month.",
            "sed -n 2p $table | cut -d, -f1 | grep -h -F -f - $table $output | sort -t, -k2,2 | head -n 14",
        ),
        question=question,
    )
