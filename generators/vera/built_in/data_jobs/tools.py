"""The three tools of the stage `setup`: what each must do, its source, and the cases that grade it."""

import random
from collections.abc import Mapping
from typing import NamedTuple

from taskmill.generators.vera.built_in.data_jobs.dialects import FIXED
from taskmill.generators.vera.built_in.data_jobs.documents import PROCEDURE
from taskmill.generators.vera.built_in.data_jobs.loading import CHOOSING_RULES, READING_RULES
from taskmill.generators.vera.built_in.data_jobs.month_end import INBOX, MonthEnd, another_month
from taskmill.generators.vera.built_in.data_jobs.pricing import LOOK_UP_RULES, PRICE, RATES, Rate
from taskmill.generators.vera.built_in.data_jobs.records import LOADED, Rules, Terms
from taskmill.generators.vera.job import Store, item
from taskmill.schemas.rubric import Case, Executed, File, Item
from taskmill.schemas.workspace import file

_HEADER = """\
def header(line):
    if line.startswith("{"):
        return json.loads(line)
    if line.startswith("#"):
        return dict(pair.split("=") for pair in line.split()[1:])
    return dict(zip(["source", "period", "batch", "revision", "exported", "status"], line.split()[1:]))"""
_CHOOSE = """\
import json, sys
from pathlib import Path

$header

def is_complete(lines):
    if not lines[-1].startswith(("# rows=", '{"rows"', "TRL ")):
        return False
    rows = len(lines) - (3 if lines[0].startswith("#") else 2)
    return int("".join(filter(str.isdigit, lines[-1]))) $complete rows

folder, month = sys.argv[1:]
batches = {}
for path in sorted(Path(folder).iterdir()):
    lines = path.read_text().splitlines()
    head = header(lines[0])
    if head["period"] == month and head["status"] in $drafts:
        version = ($newest, path, is_complete(lines))
        batches.setdefault((head["source"], head["batch"]), []).append(version)
for versions in batches.values():
    versions.sort(reverse=True)
    for _, path, complete in $fallback:
        if complete:
            print(path)
            break
"""
_READ = """\
import csv, json, sys
from datetime import datetime
from fractions import Fraction

# Layout, fields (id, date, $account, $item, $measure, state), dates, number marks, unit, state marks.
SOURCES = {
$sources
}

$header

def records(lines, layout, fields):
    if layout == "fixed":
        return [[line[start:end].strip() for start, end in fields] for line in lines]
    rows = map(json.loads, lines) if layout == "json" else csv.DictReader(lines, delimiter=layout)
    return [[row[name] for name in fields] for row in rows]

result = []
for path in sys.argv[1:]:
    first, *lines, trailer = open(path).read().splitlines()
    head = header(first)
    layout, fields, dates, (thousands, point), unit, marks = SOURCES[head["source"]]
    states = dict(zip(marks, ["confirmed", "estimated", "cancelled"]))
    for number, day, account, item, text, mark in records(lines, layout, fields):
        day = datetime.strptime(day, dates).date().isoformat()
        text = text.replace(thousands, "").replace(point, ".")
        quantity = Fraction(text) * Fraction(unit) if text else $empty
        if quantity is not None and states[mark] in $states$early:
            result.append([number.upper(), day, account.upper(), item.upper(), str(quantity)])
for row in [["$id", "$day", "$account", "$item", "$quantity"], *sorted(result)]:
    print(*row, sep=",")
"""
_FIND = """\
import csv, sys
from decimal import Decimal

table, rows = (list(csv.DictReader(open(path))) for path in sys.argv[1:])

def in_force(account, item, day):
    best = None
    for line in table:
        if (line["$account"], line["$item"]) == (account, item) and line["dated"] $start day:
            if best is None or line["dated"] $restated best["dated"]:
                best = line
    return best

print("$id", "rate", sep=",")
for row in rows:
    lines = [in_force(account, row["$item"], row["$day"]) for account in ("", row["$account"])]
    found = [Decimal(line["rate"]) for line in lines if line]
    print(row["$id"], $agreed, sep=",")
"""
_ALSO = " It prints nothing else, and must work on other months' files too."


class Tool(NamedTuple):
    path: str
    demand: str  # follows the path in a command
    source: str
    rules: Rules
    thought: str


TOOLS = (
    Tool(
        "tools/choose_exports.py",
        "FOLDER YYYY-MM` prints the exports in FOLDER that `$procedure` says to load for that month, as "
        "`FOLDER/NAME`, one a line, in any order.",
        _CHOOSE,
        CHOOSING_RULES,
        "Put the rules on what to load into a tool.",
    ),
    Tool(
        "tools/read_exports.py",
        "FILE...` takes complete exports of any of the sources, and prints the CSV that part 1 makes of "
        "them, with one header line and the rows in any order.",
        _READ,
        READING_RULES,
        "One reader serves all the sources, with a table of their differences.",
    ),
    Tool(
        "tools/find_rates.py",
        f"RATES ROWS` takes a table like `{RATES}` and a CSV with the columns of part 1. It prints a CSV "
        "with a header line and the columns `$id` and `rate`: the rate that the procedure gives each row, "
        "with two decimals, in any order.",
        _FIND,
        LOOK_UP_RULES,
        "Now the dated look-up, with standard and agreed rates.",
    ),
)


def tool_source(tool: Tool, work: MonthEnd, terms: Terms) -> str:
    """The tool for this job's sources, following these terms."""
    lines = []
    for source, each in work.dialects.items():
        places: Mapping[str, object] = each.spans if each.layout == FIXED else each.headings
        fields, unit = [places[name] for name in (*LOADED, "state")], str(terms.domain.units[each.unit])
        dialect = (each.layout, fields, each.dates, (each.thousands, each.point), unit, each.marks)
        lines.append(f"    {source!r}: {dialect!r},")
    return terms.code(tool.source, header=_HEADER, sources="\n".join(lines))


def setup_items(work: MonthEnd, store: Store, rng: random.Random) -> list[Item]:
    """An item for each tool. Its first case is on the workspace's data, and its second on hidden data."""
    other = another_month(work, "incoming", rng)
    rates = other.terms.csv(other.terms.tables[RATES], Rate._fields)
    hidden = _cases(other, "incoming", "rates.csv", other.files(other.exports) | {"rates.csv": rates}, store)
    cases = zip(_cases(work, INBOX, RATES, {}, store), hidden, strict=True)
    items = []
    for tool, both in zip(TOOLS, cases, strict=True):
        demand = work.terms.prose(f"`python3 {tool.path} {tool.demand}{_ALSO}", procedure=PROCEDURE)
        items.append(item(tool.path, demand, Executed(cases=both), stage="setup"))
    return items


def _cases(work: MonthEnd, folder: str, rates: str, given: Mapping[str, str], store: Store) -> list[Case]:
    """A case for each tool. What it prints goes to a file, since that may be long and in any order."""
    terms, to_load, priced = work.terms, work.to_load, work.results[work.parts.index(PRICE)]
    texts = {**given, "rows.csv": terms.csv(priced, LOADED)}
    stored = {path: store.put(file(text)) for path, text in texts.items()}
    runs = (
        (f"{folder} {terms.month:%Y-%m}", "printed.txt", "\n".join(to_load) + "\n"),
        (" ".join(to_load), "printed.csv", terms.csv(work.results[0], LOADED)),
        (f"{rates} rows.csv", "printed.csv", terms.csv(priced, ("id", "rate"))),
    )
    return [
        Case(
            script=f"python3 {tool.path} {arguments} > {output}",
            given=stored,
            writes={output: File(stored=store.put(file(text)), any_order=True, header=".csv" in output)},
        )
        for tool, (arguments, output, text) in zip(TOOLS, runs, strict=True)
    ]
