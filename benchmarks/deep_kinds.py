"""Prints how deep and how spread a corpus's deep tasks are, and grades rewritten answers to them.

As in graders.py, the answers are made from each reference's text, by other code than the gates use.

    python benchmarks/deep_kinds.py CORPUS
"""

import re
import statistics
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import sqlglot
from graders import equivalents, hard_coded
from sqlglot import exp

import taskmill
from taskmill.engines.results.records import Result, Row
from taskmill.engines.sql.dialects import DUCKDB
from taskmill.engines.sql.run_query import run_query
from taskmill.episodes.pipelines import Pipeline, ViewSession
from taskmill.schemas.task import Asset

KINDS = ("handbook", "casefiles", "chain", "reconcile")
TOP_LEVELS = (8, 9, 10)
GRADED = 100  # tasks of each kind
ANSWER_TYPES = ("hard-coded", "key list", "equivalent")  # a fair grader accepts only the last

Answers = Iterator[tuple[str, str]]  # each with its type


def depth_row(tasks: Sequence[taskmill.Task]) -> str:
    top = [task for task in tasks if task.level in TOP_LEVELS]
    sources = Counter(task.environment for task in top)
    chain = statistics.median(task.evidence["grounded"]["chain"] for task in top)
    calls = statistics.median(len(task.reference) for task in top)
    return f"{len(top)} | {len(sources)} | {max(sources.values()) / len(top):.0%} | {chain:g} | {calls:g}"


def sql_answers(task: taskmill.Task, visible: Asset) -> Answers:
    text = task.reference[-1]["arguments"]["answer"]
    if "pipeline" in task.spec:
        text = ViewSession(Pipeline.of(task.spec), DUCKDB).answer(text)
    reference = sqlglot.parse_one(text, "duckdb")
    assert isinstance(reference, exp.Query)
    rows = _run(visible, reference).rows
    yield from (("equivalent", each.sql("duckdb")) for each in equivalents(reference, rows))
    constants = next(hard_coded(reference, rows)).sql("duckdb")
    if task.kind in ("casefiles", "chain"):  # the table is the answer, and nothing shows it
        yield "equivalent", constants
        return
    yield "hard-coded", constants
    for place, step in enumerate(reference.ctes):
        if step.alias.endswith(("_rollup", "_joined")):
            alone = exp.select("*").from_(step.alias)
            alone.set("with_", exp.With(expressions=[each.copy() for each in reference.ctes[: place + 1]]))
            if (seen := _run(visible, alone)).cut:
                continue
            frozen = reference.copy()
            values = exp.values([tuple(row) for row in seen.rows], "seen", seen.columns)
            frozen.ctes[place].set("this", exp.select("*").from_(values))
            yield "key list", frozen.sql("duckdb")


def pandas_answers(task: taskmill.Task, corpus: taskmill.Corpus) -> Answers:
    answer, report = task.reference[-1]["arguments"]["answer"], Pipeline.of(task.spec).report
    for change in (".iloc[::-1, ::-1]", ".round(4)", ".set_axis(list('abc'), axis=1)", ".values.tolist()"):
        yield "equivalent", f"{answer}\nresult = {report}(){change}"
    rows: Sequence[Row] = task.spec["expected"][0]
    yield "hard-coded", f"def {report}():\n    return pd.DataFrame({rows!r})"
    source = f"{Pipeline.of(task.spec).source}\n\n{answer}"
    totals = dict(re.findall(r'(rows\["\w+"\]) = counted\.groupby\((rows\["\w+"\])\)', source))
    with corpus.episode(task) as episode:
        for total, key in totals.items():
            # Each entity's total as it was seen, in place of the sum.
            line = re.compile(rf"(?m)^    {re.escape(total)} = counted.*$")
            noting = line.sub(rf"\g<0>\n    seen.update(zip({key}.astype(str), {total}.tolist()))", source)
            seen = episode.call("run_python", code=f"seen = {{}}\n{noting}\n{report}()\nprint(seen)")
            if seen.endswith("}") and seen != "{}":
                frozen = line.sub(f"    {total} = {key}.astype(str).map(seen).fillna(0)", source)
                yield "key list", f"nan = np.nan\nseen = {seen}\n{frozen}"


def grader_row(corpus: taskmill.Corpus, tasks: Sequence[taskmill.Task]) -> str:
    counts: Counter[tuple[str, bool]] = Counter()
    for task in sorted(tasks[:: max(1, len(tasks) // GRADED)], key=lambda task: task.environment):
        pandas = task.family == "envlunch_pandas"
        made = pandas_answers(task, corpus) if pandas else sql_answers(task, corpus.assets(task)["data"])
        for name, answer in list(made):
            with corpus.episode(task) as episode:
                episode.call("submit", answer=answer)
                wrong = episode.score().success != (name == "equivalent")
            counts[name, wrong] += 1
            if wrong:
                print(f"{task.id}: {name}: {episode.score().parts}: {answer[-300:]}", file=sys.stderr)
    return " | ".join(f"{counts[n, True]} of {counts[n, True] + counts[n, False]}" for n in ANSWER_TYPES)


def _run(tables: Asset, query: exp.Query) -> Result:
    result = run_query(tables, query.sql("duckdb"), max_rows=500)
    assert isinstance(result, Result), result
    return result


def main(corpus: taskmill.Corpus) -> None:
    kinds = defaultdict(list)
    for task in corpus.tasks():
        if task.kind in KINDS:
            kinds[f"`{task.kind}`, {task.family}"].append(task)
    print("| Kind | Tasks | Databases | Largest | Chain | Calls |\n|---|--:|--:|--:|--:|--:|")
    for name, tasks in kinds.items():
        print(f"| {name} | {depth_row(tasks)} |", flush=True)
    print("\n| Kind | Hard-coded, accepted | Key lists, accepted | Equivalent, rejected |\n|---|--:|--:|--:|")
    for name, tasks in kinds.items():
        print(f"| {name} | {grader_row(corpus, tasks)} |", flush=True)


if __name__ == "__main__":
    main(taskmill.load(sys.argv[1]))
