"""A pipeline of named steps that an agent reads, changes and runs: SQL views, or pandas functions."""

from dataclasses import dataclass

from taskmill.engines.results.format_as_text import show_outcome
from taskmill.engines.results.records import Failure
from taskmill.engines.sql.dialects import DUCKDB, SQLITE, SqlDialect
from taskmill.engines.sql.identifiers import quote_identifier
from taskmill.episodes.shared_tools import MAX_SHOWN_ROWS, one_select, run_sql
from taskmill.episodes.tool_schemas import tool
from taskmill.schemas.task import Asset, Json

READ_STEP = tool("read_step", "Read one step of the pipeline, as it was at the start.", name="Its name.")
VIEW_STATEMENTS = {DUCKDB: "`CREATE OR REPLACE VIEW`", SQLITE: "`DROP VIEW` and `CREATE VIEW`"}


def run_sql_script_tool(dialect: SqlDialect) -> Json:
    return tool(
        "run_sql",
        f"Run a query on the tables and the pipeline's views, and see its first {MAX_SHOWN_ROWS} rows.",
        query=f"{one_select(dialect)} {VIEW_STATEMENTS[dialect]} statements may come first, and they last.",
    )


@dataclass(frozen=True)
class Pipeline:
    """Each step's source by its name: a `CREATE VIEW` statement, or a function. The last is the report."""

    steps: dict[str, str]

    @classmethod
    def of(cls, spec: Json) -> "Pipeline":
        return cls(dict(spec["pipeline"]))

    @property
    def report(self) -> str:
        return list(self.steps)[-1]

    @property
    def source(self) -> str:
        return "\n\n".join(self.steps.values())

    def read(self, name: str) -> str:
        """The reply to `read_step`."""
        source = self.steps.get(name.strip(' "`[]()').lower())
        return source or f"Error: the pipeline has no step {name!r:.80}. It may be a table."

    def python_answer(self, answer: str) -> str:
        """Code that sets `result` to the report, with the answer's steps, unless the answer sets it."""
        return (
            f"{self.source}\n\n{answer}\n\ntry:\n    result\nexcept NameError:\n    result = {self.report}()"
        )


class ViewSession:
    """A pipeline's views, as an agent has redefined them so far."""

    def __init__(self, pipeline: Pipeline, dialect: SqlDialect) -> None:
        from taskmill.engines.sql import views  # brings sqlglot, which other episodes do without

        self._engine, self._report, self._dialect = views, pipeline.report, dialect
        script = views.parse_script(pipeline.source, dialect)
        if isinstance(script, Failure):
            raise ValueError(f"the task's pipeline cannot be read: {script.message}")
        self._original = self.views = script.views

    def run(self, tables: Asset, text: str) -> str:
        """The reply to `run_sql`. A script that fails changes no view."""
        script = self._engine.parse_script(text, self._dialect)
        if isinstance(script, Failure):
            return f"Error: {script.message}"
        views = script.applied_to(self.views)
        if script.dropped and not (script.views or script.query):
            self.views = views
            return f"Dropped: {', '.join(sorted(script.dropped))}."
        checks = " UNION ALL ".join(
            f"SELECT 1 FROM {quote_identifier(name)} WHERE false" for name in script.views
        )
        query = self._engine.with_views(script.query or checks, views, self._dialect)
        reply = show_outcome(query) if isinstance(query, Failure) else run_sql(tables, query, self._dialect)
        if reply.startswith("Error: "):
            return reply + ("\nNo view was changed." if script.views or script.dropped else "")
        self.views = views
        return reply if script.query else f"Defined: {', '.join(script.views)}."

    def answer(self, text: str) -> str | Failure:
        """The answer's own query, or else the report, over the original views as the answer changes them."""
        script = self._engine.parse_script(text, self._dialect)
        if isinstance(script, Failure):
            return script
        query = script.query or f"SELECT * FROM {quote_identifier(self._report)}"
        return self._engine.with_views(query, script.applied_to(self._original), self._dialect)
