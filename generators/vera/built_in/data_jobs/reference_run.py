"""The steps of the right way to do a job, stage by stage."""

from collections.abc import Iterator

from taskmill.generators.vera.built_in.data_jobs.documents import PROCEDURE
from taskmill.generators.vera.built_in.data_jobs.loading import LOAD, exports_to_load
from taskmill.generators.vera.built_in.data_jobs.month_end import MonthEnd
from taskmill.generators.vera.built_in.data_jobs.pricing import RATES
from taskmill.generators.vera.built_in.data_jobs.records import LOADED
from taskmill.generators.vera.built_in.data_jobs.tools import TOOLS, tool_source
from taskmill.schemas.trajectory import Step

_CHOSEN = "$$(python3 tools/choose_exports.py inbox $month)"
_SURVEY = """\
for f in $$(grep -l $source inbox/*); do
  awk 'NR == 1 {h = $$0} END {print FILENAME, h, "/", NR, "lines /", (/rows|^TRL/ ? $$0 : "no trailer")}' $$f
done"""
_TRY_READING = """\
{ head -n 8 $path; tail -n 1 $path; } > /tmp/sample
cat /tmp/sample; python3 tools/read_exports.py /tmp/sample"""
_TRY_RATES = """\
grep '^$tried,' $table | sort -s -t, -k2,3
printf '%s,%s,%s,%s,%s\\n' $columns > /tmp/rows.csv
awk -F, -v OFS=, '/^$tried,.*,$month-/ {print $$3 "/" $$2, $$3, $$2, $$1, 1}' $table >> /tmp/rows.csv
python3 tools/find_rates.py $table /tmp/rows.csv"""
_IMPORTS = {  # by a text that shows a script's need of it
    "subprocess.": "import subprocess",
    "date.": "from datetime import date",
    "Decimal": "from decimal import *",
}
_OPENING = """\
python3 - <<'EOF'
import csv
$imports
columns = $columns
rows, result = list(csv.DictReader(open("$input"))), []
"""
_TABLE = 'table = list(csv.DictReader(open("$table")))\n'
_ENDING = """
with open("$output", "w") as out:
    for line in [columns, *sorted([str(row[name]) for name in columns] for row in result)]:
        print(*line, sep=",", file=out)
EOF"""
_FORMS = """for f in out/*; do echo "$$f $$(head -n 1 $$f)"; awk -F, '{print NF}' $$f | uniq -c; done"""
_SUM = """awk -F, 'NR > 1 {sum += $$NF < 0 ? -$$NF : $$NF} END {printf "%.2f\\n", sum}' $output"""


def reference_stages(work: MonthEnd) -> list[list[Step]]:
    """The steps of each of the five stages. The last one prints the answer."""
    return [list(stage(work)) for stage in (_plan, _setup, _verify, _execute, _submit)]


def _samples(work: MonthEnd) -> dict[str, str]:
    """The path of one export that is loaded, by source."""
    sources = [each.header.source for each in exports_to_load(work.exports, work.terms)]
    return dict(zip(sources, work.to_load, strict=True))


def _plan(work: MonthEnd) -> Iterator[Step]:
    yield Step(f"cat {PROCEDURE}", "Read the rules first.")
    yield Step("wc -l inbox/* reference/*", "See what was sent, and which tables there are.")
    for source, path in _samples(work).items():
        thought = f"Names mean nothing, so list the header, length and trailer of each export from {source}."
        yield Step(work.terms.code(_SURVEY, source=source), thought)
        yield Step(f"head -n 5 {path}", "This is one to load. Compare its rows with their description.")


def _setup(work: MonthEnd) -> Iterator[Step]:
    yield Step(f"head -n 12 {RATES}", "One tool reads the rates, so look at their table.")
    for tool in TOOLS:
        source = tool_source(tool, work, work.terms)
        yield Step(f"mkdir -p tools && cat > {tool.path} <<'EOF'\n{source}EOF", tool.thought)


def _verify(work: MonthEnd) -> Iterator[Step]:
    terms = work.terms
    chosen = terms.code(f"grep -m 1 . {_CHOSEN}")
    yield Step(chosen, "The tool should choose the exports that the rules do.")
    for source, path in _samples(work).items():
        yield Step(terms.code(_TRY_READING, path=path), f"Try the reader on a few rows from {source}.")
    columns = " ".join(terms.names(LOADED))
    rates = terms.code(_TRY_RATES, tried=terms.domain.items[0], table=RATES, columns=columns)
    yield Step(rates, "Try the look-up on the very days on which a rate changes.")


def _execute(work: MonthEnd) -> Iterator[Step]:
    terms = work.terms
    for number, part in enumerate(work.parts):
        places = work.places(number)
        reads_table = part.table not in ("", RATES)  # a tool reads the rates
        if reads_table:
            yield Step(f"head -n 12 {part.table}", f"Look at the table that part {number + 1} needs.")
        script = _OPENING + _TABLE * reads_table + part.script + _ENDING
        if part is LOAD:
            script = f"mkdir -p out && python3 tools/read_exports.py {_CHOSEN} > $output"
        imports = "".join(f"{line}\n" for sign, line in _IMPORTS.items() if sign in script)
        command = terms.code(script, imports=imports, columns=terms.names(part.columns), **places)
        yield Step(command, terms.prose(f"Part {number + 1}: {part.title.lower()}."))
        yield Step(terms.code(part.check[1], **places), terms.prose(part.check[0]))


def _submit(work: MonthEnd) -> Iterator[Step]:
    terms = work.terms
    yield Step(terms.code(_FORMS), "Check each deliverable's columns, and how the number of rows changes.")
    trace = f"sed -n '2p;$p' {work.paths[0]} | cut -d, -f1 | grep -i -F -f - inbox/* reference/* out/*"
    yield Step(trace, terms.prose("Trace two ${entry}s from the exports through every part."))
    yield Step(terms.code(_SUM, output=work.paths[-1]), "The last part gives the figure for the ticket.")
