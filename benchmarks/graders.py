"""Grades rewritten answers to a corpus's SQL tasks, with our grader and with a common baseline.

The answers are made from each reference's text alone, by other code than the gates use. The baseline is set
equality on the one visible database, as BIRD and SkyRL grade.

    python benchmarks/graders.py CORPUS [N]

With N it takes every Nth task. deep_kinds.py does the same for `reconcile`.
"""

import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import sqlglot
from sqlglot import exp

import taskmill
from taskmill.engines.results.records import Result, Row
from taskmill.engines.sql.run_query import run_query

Maker = Callable[[exp.Query, Sequence[Row]], Iterator[exp.Expr]]
_FLIPPED = {exp.GT: exp.GTE, exp.GTE: exp.GT, exp.LT: exp.LTE, exp.LTE: exp.LT}


def hard_coded(reference: exp.Query, rows: Sequence[Row]) -> Iterator[exp.Expr]:
    """The shown rows as constants."""
    yield exp.select("*").from_(exp.values([tuple(row) for row in rows], "shown"))


def key_lists(reference: exp.Query, rows: Sequence[Row]) -> Iterator[exp.Expr]:
    """No WHERE, HAVING or LIMIT, but a list of one shown column's values."""
    loose = reference.copy()
    clauses = list(loose.find_all(exp.Where, exp.Having, exp.Limit))
    if not clauses and loose.find(exp.AggFunc):
        return  # it sums up every row, so a list has nothing to replace
    for clause in clauses:
        clause.pop()
    for index, values in enumerate(zip(*rows, strict=True)):
        if all(isinstance(value, str | int) for value in values):
            yield _over(loose, rows).where(_columns(rows)[index].isin(*values))


def near_misses(reference: exp.Query, rows: Sequence[Row]) -> Iterator[exp.Expr]:
    """A row twice, a clause left out, one more row, or a constant where the reference counts rows."""
    whole = _over(reference, rows)
    yield exp.union(whole, whole.limit(1).subquery(), distinct=False)
    for index, _ in enumerate(reference.find_all(exp.Where, exp.Having, exp.Distinct)):
        changed = reference.copy()
        clause = list(changed.find_all(exp.Where, exp.Having, exp.Distinct))[index]
        clause.replace(clause.expressions[0] if clause.expressions else None)
        yield changed
    if limit := reference.args.get("limit"):
        yield reference.limit(int(limit.expression.name) + 1)
        yield from _cut_for_limit(reference, rows)


def _cut_for_limit(reference: exp.Query, rows: Sequence[Row]) -> Iterator[exp.Expr]:
    """The reference with a threshold at its last row's value in place of its LIMIT."""
    ordered = reference.args["order"].expressions[0]
    for index, output in enumerate(reference.selects):
        if output.alias_or_name == ordered.this.name:
            unlimited = reference.copy()
            unlimited.set("limit", None)
            column, last = _columns(rows)[index], exp.convert(rows[-1][index])
            cut = column >= last if ordered.args.get("desc") else column <= last
            yield _over(unlimited, rows).where(cut)


def equivalents(reference: exp.Query, rows: Sequence[Row]) -> Iterator[exp.Expr]:
    """Other aliases and column order, floats for integers, rounding as shown, and subqueries for CTEs."""
    types = [{type(cell) for cell in column} for column in zip(*rows, strict=True)]

    def each(cell_type: type, change: Callable[[exp.Expr], exp.Expr]) -> exp.Expr:
        columns = zip(_columns(rows), types, strict=True)
        return _over(reference, rows, [change(c) if cell_type in held else c for c, held in columns])

    yield _over(reference, rows, _columns(rows)[::-1])
    if any(int in held for held in types):
        yield each(int, lambda column: exp.cast(column, "double"))
    if any(float in held for held in types):
        yield each(float, lambda column: exp.func("round", column, 4))
    if reference.ctes:
        inlined = reference.copy()
        sources = {cte.alias: cte.this for cte in inlined.ctes}
        inlined.set("with_", None)
        while table := next((t for t in inlined.find_all(exp.Table) if t.name in sources), None):
            table.replace(sources[table.name].subquery(table.alias_or_name))
        yield inlined


def fair_guesses(reference: exp.Query, rows: Sequence[Row]) -> Iterator[exp.Expr]:
    """Guesses that count only where they give the visible result: the agent then has no way to do better."""
    for index, node in enumerate(reference.walk()):
        for change in _guesses(node):
            changed = reference.copy()
            list(changed.walk())[index].replace(change)
            yield changed


def _guesses(node: exp.Expr) -> Iterator[exp.Expr]:
    """Other ways to write this node: `>=` for `>`, a nearby number, another join, rank or aggregate."""
    if type(node) in _FLIPPED:
        yield _FLIPPED[type(node)](this=node.this.copy(), expression=node.expression.copy())
    elif isinstance(node, exp.Literal) and node.is_number and type(node.parent) in (*_FLIPPED, exp.Between):
        yield from (exp.convert(float(node.name) * factor) for factor in (0.9, 0.97, 0.995, 1.005, 1.03, 1.1))
    elif isinstance(node, exp.Join):
        yield exp.Join(this=node.this.copy(), on=node.args["on"].copy(), side=None if node.side else "LEFT")
    elif isinstance(node, exp.Like):
        yield exp.ILike(this=node.this.copy(), expression=node.expression.copy())
    elif isinstance(node, exp.Rank):
        yield from (exp.DenseRank(), exp.RowNumber())
    elif isinstance(node, exp.Avg | exp.Sum | exp.Min | exp.Max | exp.Median):
        others = (exp.Avg, exp.Sum, exp.Min, exp.Max, exp.Median)
        yield from (other(this=node.this.copy()) for other in others if not isinstance(node, other))


def _columns(rows: Sequence[Row]) -> list[exp.Column]:
    return [exp.column(f"c{index}") for index in range(len(rows[0]))]


def _over(query: exp.Query, rows: Sequence[Row], outputs: Sequence[exp.Expr] = ()) -> exp.Select:
    """Selects `outputs`, or every column, from the query, whose columns are renamed c0, c1 and so on."""
    alias = exp.TableAlias(this=exp.to_identifier("answer"), columns=[c.this for c in _columns(rows)])
    return exp.select(*(outputs or _columns(rows))).from_(exp.Subquery(this=query.copy(), alias=alias))


# Each type of answer, and whether a fair grader accepts it.
ANSWER_TYPES: dict[str, tuple[Maker, bool]] = {
    "hard-coded": (hard_coded, False),
    "key list": (key_lists, False),
    "near miss": (near_misses, False),
    "equivalent": (equivalents, True),
    "fair guess": (fair_guesses, True),
}


def mistakes(corpus: taskmill.Corpus, tasks: Sequence[taskmill.Task]) -> Counter[tuple[str, str]]:
    """By type of answer: how many there were, and how many each grader got wrong."""
    counts: Counter[tuple[str, str]] = Counter()
    for task in tasks:
        reference = sqlglot.parse_one(task.reference[-1]["arguments"]["answer"], "duckdb")
        assert isinstance(reference, exp.Query)
        visible = corpus.assets(task)["data"]
        gold = run_query(visible, reference.sql("duckdb"), max_rows=1000)
        assert isinstance(gold, Result)
        gold_rows = set(map(tuple, gold.rows))
        for name, (make, fair) in ANSWER_TYPES.items():
            for answer in (query.sql("duckdb") for query in make(reference, gold.rows)):
                with corpus.episode(task) as episode:
                    episode.call("submit", answer=answer)
                    score = episode.score()
                if make is fair_guesses and score.parts["overlaps"][:1] != [1]:
                    continue
                result = run_query(visible, answer, max_rows=1000)
                baseline = isinstance(result, Result) and set(map(tuple, result.rows)) == gold_rows
                counts.update({(name, "answers"): 1, (name, "baseline"): baseline != fair})
                if score.success != fair:
                    counts[name, "taskmill"] += 1
                    print(f"{task.id}: {name}: {answer}", file=sys.stderr)
    return counts


def table(counts: Counter[tuple[str, str]]) -> str:
    """The counts as a Markdown table."""
    lines = ["| Answers | Count | Mistake | taskmill | Baseline |", "|---|--:|---|--:|--:|"]
    for name, (_, fair) in ANSWER_TYPES.items():
        total = counts[name, "answers"]
        errors = [counts[name, grader] for grader in ("taskmill", "baseline")]
        wrong = [f"{count:,} ({count / max(total, 1):.1%})" for count in errors]
        lines.append(f"| {name} | {total:,} | false {'reject' if fair else 'accept'} | {' | '.join(wrong)} |")
    return "\n".join(lines)


if __name__ == "__main__":
    loaded = taskmill.load(sys.argv[1])
    lower = [task for task in loaded.tasks(family="envlunch_sql") if "pipeline" not in task.spec]
    by_database = sorted(lower[:: int(sys.argv[2]) if sys.argv[2:] else 1], key=lambda task: task.environment)
    print(table(mistakes(loaded, by_database)))
