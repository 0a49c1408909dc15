"""The Great Expectations suite: the last check before a version exists."""

import re
from collections import defaultdict
from typing import Any

from taskmill import telemetry
from taskmill.corpora.read.corpus import Corpus
from taskmill.schemas.errors import TaskmillError
from taskmill.schemas.hashing import to_json
from taskmill.schemas.manifest import Expectation
from taskmill.schemas.task import DIFFICULTIES, SPLITS, Json, Task, task_from_row

_PLACEHOLDER = re.compile(r"\{ ?[A-Za-z_][\w.]* ?\}")


def validate(corpus: Corpus) -> tuple[Expectation, ...]:
    """Raises if any expectation is not met."""
    telemetry.switch_off()
    import great_expectations as gx  # takes seconds
    import pandas as pd

    frame = pd.DataFrame(_facts(corpus))
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}
    asset = context.data_sources.add_pandas("corpus").add_dataframe_asset("tasks")
    batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": frame})
    suite = gx.ExpectationSuite("tasks", expectations=_expectations(gx.expectations, corpus))
    results = batch.validate(suite, result_format="SUMMARY").results
    for result in results:
        if not result.success:
            rows = result.result.get("partial_unexpected_index_list", [])[:3]
            raise TaskmillError(
                f"Nothing was released: the expectation that {result.expectation_config.description} "
                f"is not met by {', '.join(frame['id'][rows]) or 'the tasks'}. Please report this fault."
            )
    return tuple(map(_record, results))


def _expectations(kinds: Any, corpus: Corpus) -> list[Any]:
    def among(column: str, values: Any, description: str) -> Any:
        return kinds.ExpectColumnValuesToBeInSet(
            column=column, value_set=list(values), description=description
        )

    def matches(column: str, regex: str, description: str) -> Any:
        return kinds.ExpectColumnValuesToMatchRegex(column=column, regex=regex, description=description)

    return [
        kinds.ExpectColumnValuesToBeUnique(column="id", description="ids are unique"),
        matches("id", r"^\w+-[0-9a-f]{24}$", "an id is a family and a hash"),
        matches("kind", r"\S", "every task has a kind"),
        matches("environment", r"\S", "every task has an environment"),
        matches("skeleton", r"\S", "every task has a skeleton"),
        among("split", SPLITS, "splits are known"),
        among("difficulty", DIFFICULTIES, "difficulties are known"),
        among("blank_prompt", [False], "no prompt is blank"),
        among("placeholder", [False], "no prompt has an unfilled placeholder"),
        among("tools_offered", [True], "a reference calls only the tools on offer"),
        among("last_call", ["submit"], "a reference ends in submit"),
        among("splits_of_group", [1], f"no {corpus.manifest.splits.by} is in two splits"),
    ]


def _facts(corpus: Corpus) -> list[Json]:
    """One flat row for each task, since expectations cannot look inside lists or JSON."""
    rows = [
        _task_facts(task_from_row(row), corpus)
        for path in corpus.manifest.shards()
        for row in corpus.table(path).to_pylist()
    ]
    group = corpus.manifest.splits.by
    splits = defaultdict(set)
    for row in rows:
        splits[row[group]].add(row["split"])
    return [row | {"splits_of_group": len(splits[row[group]])} for row in rows]


def _task_facts(task: Task, corpus: Corpus) -> Json:
    # Never None, which most expectations would pass over.
    labels = ("id", "kind", "environment", "skeleton", "split", "difficulty")
    asked = [message["content"] or "" for message in task.prompt if message["role"] == "user"]
    called = [call["tool"] for call in task.reference]
    return {name: getattr(task, name) or "" for name in labels} | {
        "blank_prompt": not "".join(asked).strip(),
        "placeholder": _has_placeholder(task, corpus),
        "tools_offered": set(called) <= {tool["function"]["name"] for tool in task.tools},
        "last_call": called[-1] if called else "",
    }


def _has_placeholder(task: Task, corpus: Corpus) -> bool:
    """Braces that come from the user's own data, or from the solution, are not a template's."""
    found = {text for message in task.prompt for text in _PLACEHOLDER.findall(message["content"] or "")}
    if not found:
        return False
    own = [to_json([task.environment, task.reference, task.spec.get("quoted")]).encode()]
    own += [asset.data for asset in corpus.assets(task).values()]
    patterns = [re.compile(re.escape(text.encode()), re.IGNORECASE) for text in found]
    return not all(any(map(pattern.search, own)) for pattern in patterns)


def _record(result: Any) -> Expectation:
    config = result.expectation_config
    return Expectation(
        description=config.description,
        type=config.type,
        column=config.kwargs["column"],
        success=result.success,
        unexpected=result.result["unexpected_count"],
    )
