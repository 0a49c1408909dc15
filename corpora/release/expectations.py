"""Has Great Expectations evaluate expectations over rows, and gives the results as manifest records."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from taskmill import telemetry
from taskmill.schemas.manifest import Expectation
from taskmill.schemas.task import Json


class Evaluation(NamedTuple):
    """One expectation's record, and the positions of the rows that do not meet it."""

    record: Expectation
    unexpected_rows: list[int]


def great_expectations() -> Any:
    """Imports the library, with its telemetry off. The first call takes seconds."""
    telemetry.switch_off()
    import great_expectations

    return great_expectations


def evaluate(rows: Sequence[Json], *expectations: Any) -> list[Evaluation]:
    """Evaluates each expectation over a table of flat rows. With no rows there is no result."""
    import pandas as pd

    if not rows:
        return []
    context = great_expectations().get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}
    asset = context.data_sources.add_pandas("corpus").add_dataframe_asset("rows")
    batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": pd.DataFrame(rows)})
    return [_evaluation(batch.validate(each, result_format="COMPLETE")) for each in expectations]


def _evaluation(outcome: Any) -> Evaluation:
    config, result = outcome.expectation_config, outcome.result
    if not result:  # the library reports its own faults as unmet expectations
        raise RuntimeError(f"{config.type} could not be evaluated: {outcome.exception_info}")
    record = Expectation(
        description=config.description,
        type=config.type,
        column=config.kwargs.get("column") or config.kwargs["column_A"],
        success=outcome.success,
        unexpected=result.get("unexpected_count", int(not outcome.success)),
    )
    return Evaluation(record, result.get("unexpected_index_list", []))
