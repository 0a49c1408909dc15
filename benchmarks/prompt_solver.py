"""How often a script with no model wins a corpus's data tasks, by compiling the text of their prompts.

It sees what an agent sees: the prompt, the tools and the visible tables. It may look at those without limit,
and submits one answer. It never reads a task's kind, reference, spec or evidence.

    python benchmarks/prompt_solver.py CORPUS [--search]
"""

import argparse
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cache, partial
from typing import NamedTuple

from prompt_solving.compile_question import Question
from prompt_solving.fit_result import fit_result
from prompt_solving.read_documents import Search, name_in_documents, value_in_documents
from prompt_solving.read_prompt import shown_result
from prompt_solving.visible_data import open_data

from taskmill.corpora.read.corpus import load
from taskmill.engines.results.format_as_text import show_cell
from taskmill.episodes.episode import Episode
from taskmill.generators.envlunch.encoded_database import EncodedDatabase
from taskmill.generators.envlunch.query_plan import QueryPlan
from taskmill.generators.envlunch.row_conditions import InList
from taskmill.generators.envlunch.to_pandas import to_pandas
from taskmill.generators.envlunch.to_sql import to_sql
from taskmill.schemas.task import Asset, Json, Task

VISIBLE = "data"
DATA_TOOLS = {"run_sql", "run_python"}

Counts = dict[tuple[str, str, int], Counter[str]]


class View(NamedTuple):
    """What an agent has."""

    system: str
    prompt: str
    tools: dict[str, Json]
    data: Asset
    search_documents: Search | None


def answer(view: View, *, search: bool) -> str | None:
    """The answer to submit, or None if no program gives a result that the prompt shows."""
    db = open_data(view.data, view.prompt)
    write = to_pandas if "run_python" in view.tools else to_sql
    if shown := shown_result(view.prompt):
        plan = fit_result(db, shown, search=search)
        return write(plan) if plan else None
    # The last quoted line is the request. What tells of X is an earlier one, or else the rest.
    *earlier, request = re.findall(r"^> (.*)", view.prompt, re.M) or [view.prompt]
    question, rest = Question(db, request), " ".join(earlier) or re.sub(r"(?m)^> .*", "", view.prompt)
    if search and (plan := question.plan_meeting_a_total()):
        return write(plan)
    if "read_step" in view.tools and (report := re.search(r"`(\w+)`", view.prompt)):
        return f"result = {report[1]}()" if write is to_pandas else f"SELECT * FROM {report[1]}"
    said = f"{view.system} {view.prompt} {view.tools['submit']}"
    if write is to_pandas or re.search(r"(?i:write|submit|answer|give)[^.\n]{0,40}SELECT", said):
        return write(question.plan(_tests_from_documents(view, db, question, rest)))
    return _text_answer(view, db, request, rest)


def _tests_from_documents(view: View, db: EncodedDatabase, question: Question, rest: str) -> list[InList]:
    """For "whose country is X", a test for the country that the documents lead to."""
    field = question.column_before(r"\bX\b")
    if not (field and view.search_documents):
        return []
    codes = question.rows.frame().distinct(field).tolist()
    values = dict(zip(map(show_cell, db.codec.decode_all(field, codes)), codes, strict=True))
    found = value_in_documents(view.search_documents, rest, values)
    return [InList(field, (values[found],))] if found else []


def _text_answer(view: View, db: EncodedDatabase, request: str, rest: str) -> str:
    """Asks the database one part of the prompt, and the documents the other."""
    if re.search(r"\bX\b", request):
        request, rest = rest, request
    wanted = re.search(r"(?:X is the|holds (?:each|the)) (.+?) (?:in|of) the", view.prompt)
    rest = re.sub(r"(?m)^.*the database's answer.*", "", rest)
    rows = _rows(Question(db, request).plan(wanted=wanted[1] if wanted else ""))
    if not view.search_documents:
        return "\n".join(rows)
    if len(rows) > 1:
        return value_in_documents(view.search_documents, rest, rows) or "\n".join(rows)
    return name_in_documents(view.search_documents, re.sub(r"\bX\b", lambda _: "".join(rows), rest))


def _rows(plan: QueryPlan) -> list[str]:
    frame = plan.frame()
    columns = [plan.db.codec.decode_all(field, frame[field].tolist()) for field in frame.fields]
    return ["\t".join(map(show_cell, row)) for row in zip(*columns, strict=True)]


def play(task: Task, assets: Mapping[str, Asset], *, search: bool) -> tuple[bool, bool]:
    """Whether the solver had an answer, and whether that won."""
    tools = {tool["function"]["name"]: tool["function"] for tool in task.tools}
    finder = next((tool for name, tool in tools.items() if "search" in name), None)
    system, prompt = (
        "\n".join(part["content"] for part in task.prompt if part["role"] == role)
        for role in ("system", "user")
    )
    documents = cache(partial(_call_alone, task, assets, finder)) if finder else None
    found = answer(View(system, prompt, tools, assets[VISIBLE], documents), search=search)
    if found is None:
        return False, False
    with Episode(task, assets) as episode:
        episode.call("submit", answer=found)
        return True, episode.score().success


def _call_alone(task: Task, assets: Mapping[str, Asset], tool: Json, text: str) -> str:
    """In an episode of its own, so that no limit on turns or repeats holds the solver back."""
    with Episode(task, assets) as episode:
        return episode.call(tool["name"], **{next(iter(tool["parameters"]["properties"])): text})


def is_data_task(task: Task) -> bool:
    has_data = any(ref["name"] == VISIBLE for ref in task.assets)
    return has_data and any(tool["function"]["name"] in DATA_TOOLS for tool in task.tools)


def measure(tasks: Iterable[tuple[Task, Mapping[str, Asset]]], *, search: bool) -> Counts:
    """By family, kind and level: the tasks, those that the solver answered, and those that it won."""
    counts: Counts = defaultdict(Counter)
    for task, assets in tasks:
        answered, won = play(task, assets, search=search)
        counts[task.family, task.kind, task.level].update(tasks=1, answered=int(answered), won=int(won))
    return counts


def table(counts: Counts) -> str:
    """Markdown: each family's kinds by level, its levels, and its totals from level 3 and from level 5."""
    lines = ["| Family | Kind | Level | Tasks | Answered | Won |", "|---|---|---|--:|--:|--:|"]
    for family in sorted({family for family, *_ in counts}):
        own = {
            (kind, level): found for (name, kind, level), found in sorted(counts.items()) if name == family
        }
        levels = sorted({level for _, level in own})
        rows = [(kind, str(level), [found]) for (kind, level), found in own.items()]
        rows += [("all", str(n), [own[key] for key in own if key[1] == n]) for n in levels]
        rows += [
            ("all", f"{n} up", [own[key] for key in own if key[1] >= n]) for n in (3, 5) if levels[-1] >= n
        ]
        for kind, level, parts in rows:
            total = sum(parts, Counter[str]())
            won = f"{total['won']} ({total['won'] / total['tasks']:.1%})"
            lines.append(f"| {family} | {kind} | {level} | {total['tasks']} | {total['answered']} | {won} |")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus")
    parser.add_argument("--search", action="store_true", help="also try one or two simple filters")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="play only every Nth task")
    options = parser.parse_args()
    if options.every < 1:
        parser.error("--every must be at least 1")
    corpus = load(options.corpus)
    tasks = sorted(
        filter(is_data_task, corpus.tasks()), key=lambda task: (task.environment, task.family, task.id)
    )
    print(table(measure(((t, corpus.assets(t)) for t in tasks[:: options.every]), search=options.search)))


if __name__ == "__main__":
    main()
