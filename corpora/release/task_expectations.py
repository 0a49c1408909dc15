"""The expectations that every task of a version must meet: unique ids, filled prompts, clean splits."""

import re
from collections import defaultdict
from typing import Any

from taskmill.corpora.read.corpus import Corpus
from taskmill.corpora.release.expectations import evaluate, great_expectations
from taskmill.schemas.errors import TaskmillError
from taskmill.schemas.hashing import to_json
from taskmill.schemas.manifest import Expectation
from taskmill.schemas.task import DIFFICULTIES, LEVELS, SPLITS, Json, Task, origin_of, task_from_row

_PLACEHOLDER = re.compile(r"\{ ?[A-Za-z_][\w.]* ?\}")


def check_task_rows(corpus: Corpus) -> list[Expectation]:
    """Gives the results for the manifest, or raises if any expectation is not met."""
    rows = _flat_rows(corpus)
    results = evaluate(rows, *_expectations(corpus))
    for record, unexpected in results:
        if not record.success:
            examples = ", ".join(rows[n]["id"] for n in unexpected[:3]) or "the tasks"
            raise TaskmillError(
                f"Nothing was released: the expectation that {record.description} is not met by "
                f"{examples}. Please report this fault."
            )
    return [result.record for result in results]


def _expectations(corpus: Corpus) -> list[Any]:
    gxe = great_expectations().expectations

    def among(column: str, values: list[Any], description: str) -> Any:
        return gxe.ExpectColumnValuesToBeInSet(column=column, value_set=values, description=description)

    def matches(column: str, regex: str, description: str) -> Any:
        return gxe.ExpectColumnValuesToMatchRegex(column=column, regex=regex, description=description)

    return [
        gxe.ExpectColumnValuesToBeUnique(column="id", description="ids are unique"),
        matches("id", r"^\w+-[0-9a-f]{24}$", "an id is a family and a hash"),
        matches("kind", r"\S", "every task has a kind"),
        matches("environment", r"\S", "every task has an environment"),
        matches("skeleton", r"\S", "every task has a skeleton"),
        among("split", [*SPLITS], "splits are known"),
        among("difficulty", [*DIFFICULTIES], "difficulties are known"),
        among("level", [*LEVELS], "levels are known"),
        among("blank_prompt", [False], "no prompt is blank"),
        among("placeholder", [False], "no prompt has an unfilled placeholder"),
        among("tools_offered", [True], "a reference calls only the tools on offer"),
        among("last_call", ["submit"], "a reference ends in submit"),
        among("splits_of_group", [1], f"no {corpus.manifest.splits.by} is in two splits"),
        among("splits_of_selection", [1], "tasks that pick the same rows are in one split"),
    ]


def _flat_rows(corpus: Corpus) -> list[Json]:
    """One flat row for each task, since expectations cannot look inside lists or JSON."""
    rows = [
        _flat_row(task_from_row(row), corpus)
        for path in corpus.manifest.shards()
        for row in corpus.table(path).to_pylist()
    ]
    for name, column in {"group": corpus.manifest.splits.by, "selection": "selection"}.items():
        splits = defaultdict(set)
        for row in rows:
            splits[row[column]].add(row["split"])
        for row in rows:
            row[f"splits_of_{name}"] = len(splits[row[column]])
    return rows


def _flat_row(task: Task, corpus: Corpus) -> Json:
    # Never None, which most expectations would pass over.
    labels = ("id", "kind", "environment", "skeleton", "split", "difficulty")
    asked = [message["content"] or "" for message in task.prompt if message["role"] == "user"]
    called = [call["tool"] for call in task.reference]
    return {name: getattr(task, name) or "" for name in labels} | {
        "level": task.level,
        "selection": f"{task.environment} {origin_of(task.evidence).selection or task.id}",
        "blank_prompt": not "".join(asked).strip(),
        "placeholder": _has_placeholder(task, corpus),
        "tools_offered": set(called) <= {tool["function"]["name"] for tool in task.tools},
        "last_call": called[-1] if called else "",
    }


def _has_placeholder(task: Task, corpus: Corpus) -> bool:
    """Whether the prompt has a `{name}` that comes from neither the user's data nor the reference."""
    found = {text for message in task.prompt for text in _PLACEHOLDER.findall(message["content"] or "")}
    if not found:
        return False
    own = [to_json([task.environment, task.reference, task.spec.get("quoted")]).encode()]
    own += [asset.data for asset in corpus.assets(task).values()]
    patterns = [re.compile(re.escape(text.encode()), re.IGNORECASE) for text in found]
    return not all(any(map(pattern.search, own)) for pattern in patterns)
