"""Views for a database that only runs SELECTs: they are kept as text, and put before a query as CTEs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby, pairwise

from sqlglot import tokenize
from sqlglot.errors import SqlglotError
from sqlglot.tokens import Token, TokenType

from taskmill.engines.results.records import Failure
from taskmill.engines.sql.dialects import DUCKDB, SQLITE, SqlDialect
from taskmill.engines.sql.identifiers import quote_identifier
from taskmill.engines.sql.run_query import MAX_QUERY_LENGTH

MAX_VIEWS = 200

Views = Mapping[str, str]  # each one's SELECT, by its name in lower case

_OPENINGS = tuple(
    f"create {replacing}{temporary}view".split()
    for replacing in ("", "or replace ")
    for temporary in ("", "temp ", "temporary ")
)
_DROPS = (["drop", "view"], ["drop", "view", "if", "exists"])
_REDEFINITIONS = {
    DUCKDB: "CREATE OR REPLACE VIEW name AS SELECT ...;",
    SQLITE: "DROP VIEW IF EXISTS name; CREATE VIEW name AS SELECT ...;",
}


@dataclass(frozen=True)
class Script:
    views: Views  # those that it defines
    query: str  # empty if it ends in none
    dropped: frozenset[str] = frozenset()  # before it defines any of them anew

    def applied_to(self, views: Views) -> Views:
        return {**{name: views[name] for name in views if name not in self.dropped}, **self.views}


@lru_cache(maxsize=64)  # every episode of a task starts from the same pipeline
def parse_script(text: str, dialect: SqlDialect = DUCKDB) -> Script | Failure:
    """Splits any number of `CREATE VIEW` statements, on SQLite `DROP VIEW` too, and one last query."""
    if len(text) > MAX_QUERY_LENGTH:
        return Failure(f"The script is longer than {MAX_QUERY_LENGTH:,} characters.")
    try:
        tokens = tokenize(text, dialect)
    except SqlglotError:
        return Failure("A quotation or a comment is not closed.")
    form = Failure(f"Write `{_REDEFINITIONS[dialect]}` for each view, and at most one SELECT after them.")
    views: dict[str, str] = {}
    dropped, query = set(), ""
    for ends, run in groupby(tokens, lambda token: token.token_type is TokenType.SEMICOLON):
        if ends:
            continue
        statement = list(run)
        if query:
            return form
        *opening, last = (token.text.lower() for token in statement)
        if dialect is SQLITE and opening in _DROPS:
            dropped.add(last)
            views.pop(last, None)
        elif statement[0].token_type is not TokenType.CREATE:
            query = _text(text, statement)
        elif view := _view(text, statement):
            views[view[0]] = view[1]
        else:
            return form
    return Script(views, query, frozenset(dropped))


def with_views(query: str, views: Views, dialect: SqlDialect = DUCKDB) -> str | Failure:
    """One SELECT that holds the query and the views that it reads."""
    if len(views) > MAX_VIEWS:
        return Failure(f"There may be at most {MAX_VIEWS} views.")
    entered: set[str] = set()

    def read_by(select: str) -> Iterator[str]:
        for name in _names(select, dialect):
            if name in views and name not in entered:
                entered.add(name)
                yield from read_by(views[name])
                yield name

    parts = [f"{quote_identifier(name)} AS (\n{views[name]}\n)" for name in read_by(query)]
    return f"WITH {', '.join(parts)}\nSELECT * FROM (\n{query}\n)" if parts else query


def _view(text: str, statement: list[Token]) -> tuple[str, str] | None:
    words = [token.text.lower() for token in statement]
    place = next((len(opening) for opening in _OPENINGS if words[: len(opening)] == opening), 0)
    if place and words[place + 1 : place + 2] == ["as"] and words[place + 2 :]:
        return words[place], _text(text, statement[place + 2 :])
    return None


def _text(text: str, tokens: list[Token]) -> str:
    return text[tokens[0].start : tokens[-1].end + 1]


@lru_cache(maxsize=1_024)
def _names(select: str, dialect: SqlDialect) -> tuple[str, ...]:
    """The words that may name a view. An alias and a table's column do not."""
    pairs = list(pairwise(tokenize(f"; {select}", dialect)))
    if dialect is SQLITE and pairs and pairs[0][1].token_type is TokenType.PRAGMA:
        return ()  # it cannot stand in a query
    return tuple(
        token.text.lower()
        for before, token in pairs
        if before.token_type not in (TokenType.ALIAS, TokenType.DOT)
        and token.token_type is not TokenType.STRING
    )
