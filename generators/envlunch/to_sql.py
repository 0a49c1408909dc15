"""Writes a query plan as SQL that reads like a person's: one SELECT, with a CTE only where needed."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from sqlglot import exp

from taskmill.engines.sql.dialects import DUCKDB, SQLITE, SqlDialect
from taskmill.generators.common.literals import sql_name
from taskmill.generators.envlunch import operators as ops
from taskmill.generators.envlunch import row_conditions as cond
from taskmill.generators.envlunch.column_aliases import alias_words
from taskmill.generators.envlunch.for_sqlite import stored_cell
from taskmill.generators.envlunch.numpy_frame import Field
from taskmill.generators.envlunch.query_plan import QueryPlan
from taskmill.schemas.hashing import digest

_SIGNS = {"+": exp.Add, "-": exp.Sub, "*": exp.Mul, "/": exp.Div}
_FUNCTIONS = {
    "sum": exp.Sum,
    "avg": exp.Avg,
    "min": exp.Min,
    "max": exp.Max,
    "median": exp.Median,
    "std": exp.Stddev,
}
_DATE_FORMATS = {"year": "%Y", "quarter": "%m", "month": "%m", "hour": "%H"}
_SET_OPERATIONS = {"union": exp.Union, "intersect": exp.Intersect, "except": exp.Except}


def to_sql(plan: QueryPlan, dialect: SqlDialect = DUCKDB) -> str:
    return (
        (_SqliteWriter if dialect is SQLITE else _SqlWriter)(plan)
        .query()
        .sql(dialect, pretty=True, copy=False)
    )


def skeleton(plan: QueryPlan) -> str:
    """A hash of the query's tree without its names, aliases and literals. No dialect changes it."""
    masked = (exp.Identifier, exp.Literal, exp.Boolean, exp.Neg, exp.Alias, exp.TableAlias, exp.Paren)
    return digest([node.key for node in _SqlWriter(plan).query().dfs() if not isinstance(node, masked)])[:16]


def _name(name: str) -> exp.Identifier:
    return exp.Identifier(this=name, quoted=sql_name(name) != name)


def _is_keyword(word: str) -> bool:
    return word.isascii() and sql_name(word) != word


def _column(name: str, table: str | None = None) -> exp.Column:
    return exp.Column(this=_name(name), table=_name(table) if table else None)


def _table(name: str, alias: str | None = None) -> exp.Table:
    return exp.Table(this=_name(name), alias=exp.TableAlias(this=_name(alias)) if alias else None)


def _ordered(value: exp.Expr, descending: bool, nulls_first: bool) -> exp.Order:
    return exp.Order(expressions=[exp.Ordered(this=value, desc=descending or None, nulls_first=nulls_first)])


@dataclass
class _SelectBlock:
    """One SELECT in the making."""

    source: str
    alias: str | None = None
    stored: bool = True  # reads tables, not a CTE
    computed: dict[Field, exp.Expr] = field(default_factory=dict)
    joins: list[exp.Join] = field(default_factory=list)
    where: list[exp.Expr] = field(default_factory=list)
    group: ops.GroupBy | None = None
    having: list[exp.Expr] = field(default_factory=list)
    windowed: bool = False
    top: ops.TopK | None = None

    @property
    def bare(self) -> bool:
        """Whether it has no clause but FROM."""
        return self == _SelectBlock(self.source, self.alias, self.stored)

    def can_take(self, step: ops.PlanStep) -> bool:
        """Whether SQL's fixed order of clauses would run the step after all that is here."""
        match step:
            case ops.Filter(cond.ComparedToAverage()):
                return self.bare
            case ops.Filter():
                return not (self.windowed or self.top)
        if isinstance(step, ops.GroupBy | ops.Window | ops.SetOperation):
            return not (self.group or self.windowed or self.top)
        return True


class _SqlWriter:
    """Writes for DuckDB."""

    def __init__(self, plan: QueryPlan) -> None:
        self._plan = plan
        self._taken = {table.lower() for table in plan.db.fields}
        self._ctes: list[exp.CTE] = []
        conditions = [step.condition for _, step in plan.find(ops.Filter)]
        correlated = any(isinstance(condition, cond.IsReferenced) for condition in conditions)
        qualified = len(plan.tables) > 1 or correlated
        self._aliases = {table: self._alias(table) for table in plan.tables} if qualified else {}
        self._block = _SelectBlock(plan.table, self._aliases.get(plan.table))

    def query(self) -> exp.Query:
        *body, show = self._plan.steps
        query: exp.Query | None = None
        for index, step in enumerate(body):
            if not self._block.can_take(step):
                self._start_cte(index)
            if isinstance(step, ops.SetOperation):
                query = self._combine(step)
            else:
                self._add(step)
        query = query or self._select(self._block, show.uses)
        if self._ctes:
            query.set("with_", exp.With(expressions=self._ctes))
        return query

    def _unique(self, name: str) -> str:
        """The name, numbered if a table, an alias or a keyword has it already."""
        options = (name + (str(number) if number > 1 else "") for number in range(1, len(self._taken) + 3))
        name = next(option for option in options if option not in self._taken and not _is_keyword(option))
        self._taken.add(name)
        return name

    def _alias(self, table: str) -> str:
        """A table's initials: `oi` for `order_items`."""
        return self._unique("".join(word[0] for word in alias_words(table) if word[0].isalpha())[:3] or "t")

    def _start_cte(self, index: int) -> None:
        """Closes the current block as a CTE, with the columns that steps from `index` on read."""
        block, needed = self._block, {field for step in self._plan.steps[index:] for field in step.uses}
        fields = [field for field in self._plan.before(index).frame().fields if field in needed]
        names = {"top_rows": block.top, "ranked": block.windowed, "grouped": block.group}
        name = self._unique(next((name for name, applies in names.items() if applies), "selected"))
        self._ctes.append(exp.CTE(this=self._select(block, fields), alias=exp.TableAlias(this=_name(name))))
        self._block = _SelectBlock(name, stored=False)

    def _value(self, field: Field) -> exp.Expr:
        if field in self._block.computed:
            return self._block.computed[field].copy()
        if self._block.stored:
            return _column(field.name, self._aliases.get(str(field.table)))
        return _column(self._plan.name(field))

    def _operand(self, field: Field) -> exp.Expr:
        value = self._value(field)
        return exp.Paren(this=value) if isinstance(value, exp.Binary) else value

    def _select(self, block: _SelectBlock, fields: Sequence[Field]) -> exp.Select:
        select = exp.Select(expressions=[self._output(field) for field in fields] or [exp.Star()])
        select.from_(_table(block.source, block.alias), copy=False)
        select.set("joins", [join.copy() for join in block.joins])
        select.where(*(test.copy() for test in block.where), copy=False)
        if block.group and not block.group.aggregates:
            select.distinct(copy=False)
        elif block.group:
            select.group_by(*map(self._value, block.group.keys), copy=False)
        select.having(*block.having, copy=False)
        if top := block.top:
            by_alias = top.field in fields and top.field.table is None
            value = _column(top.field.name) if by_alias else self._value(top.field)
            select.set("order", self._order(value, top.field, top.descending))
            select.limit(exp.convert(top.count), copy=False)
        return select

    def _order(self, value: exp.Expr, field: Field, descending: bool) -> exp.Order:
        return _ordered(value, descending, nulls_first=False)

    def _constant(self, field: Field, number: float, starts_range: bool) -> exp.Expr:
        return exp.convert(self._plan.db.codec.decode(field, number))

    def _output(self, field: Field) -> exp.Expr:
        value, name = self._value(field), self._plan.name(field)
        named = isinstance(value, exp.Column) and value.name == name
        return value if named else exp.Alias(this=value, alias=_name(name))

    def _add(self, step: ops.PlanStep) -> None:
        block = self._block
        match step:
            case ops.Filter(condition):
                (block.having if block.group else block.where).append(self._condition(condition))
            case ops.Join(table, ours, theirs, left):
                pairs = zip(map(self._value, ours), map(self._value, theirs), strict=True)
                on = exp.and_(*(exp.EQ(this=a, expression=b) for a, b in pairs), copy=False)
                other = _table(table, self._aliases[table])
                block.joins.append(exp.Join(this=other, on=on, side="LEFT" if left else None))
            case ops.GroupBy():
                block.computed |= {part.out: self._aggregate(part) for part in step.aggregates}
                block.group = step
            case ops.TopK():
                block.top = step
            case ops.AddsColumn(out):
                block.computed[out] = self._computation(step)
                block.windowed |= isinstance(step, ops.Window)

    def _aggregate(self, part: ops.Aggregate) -> exp.Expr:
        value = self._value(part.field) if part.field else exp.Star()
        if part.function == "count_distinct":
            return exp.Count(this=exp.Distinct(expressions=[value]))
        return _FUNCTIONS.get(part.function, exp.Count)(this=value)

    def _computation(self, step: ops.AddsColumn) -> exp.Expr:
        match step:
            case ops.Arithmetic(_, sign, first, second):
                return _SIGNS[sign](this=self._operand(first), expression=self._operand(second))
            case ops.DatePart(_, part, field):
                return exp.Extract(this=exp.var(part.upper()), expression=self._value(field))
            case ops.CaseWhen(_, condition, (yes, no)):
                when = exp.If(this=self._condition(condition), true=exp.convert(yes))
                return exp.Case(ifs=[when], default=exp.convert(no))
            case ops.Rank(_, field, descending, within):
                return self._window(exp.Rank(), within, self._order(self._value(field), field, descending))
            case ops.RunningTotal(_, field, order, descending):
                total = exp.Sum(this=self._value(field))
                return self._window(total, (), self._order(self._value(order), order, descending))
            case ops.PercentOfTotal(_, field, within):
                hundredfold = exp.Mul(this=exp.convert(100.0), expression=self._operand(field))
                total = exp.Sum(this=self._value(field))
                return exp.Div(this=hundredfold, expression=self._window(total, within))
        raise ValueError(f"no SQL for {step}")

    def _window(self, call: exp.Expr, within: Sequence[Field], order: exp.Order | None = None) -> exp.Expr:
        return exp.Window(this=call, partition_by=list(map(self._value, within)), order=order, over="OVER")

    def _combine(self, step: ops.SetOperation) -> exp.Query:
        first, second = (
            self._select(replace(self._block, where=[*self._block.where, self._condition(side)]), step.keys)
            for side in (step.condition, step.other)
        )
        return _SET_OPERATIONS[step.operation](this=first, expression=second, distinct=True)

    def _condition(self, condition: cond.Condition) -> exp.Expr:
        value = self._value(condition.field)

        def constant(number: float, starts_range: bool = False) -> exp.Expr:
            return self._constant(condition.field, number, starts_range)

        match condition:
            case cond.InList(_, (only,), negated):
                return (exp.NEQ if negated else exp.EQ)(this=value, expression=constant(only))
            case cond.InList(_, values):
                return exp.In(this=value, expressions=[constant(number) for number in values])
            case cond.Range(_, float(low), float(high)):
                return exp.Between(this=value, low=constant(low, True), high=constant(high))
            case cond.Range(_, float(low), None, strict):
                return (exp.GT if strict else exp.GTE)(this=value, expression=constant(low, not strict))
            case cond.Range(_, None, float(high), strict):
                return (exp.LT if strict else exp.LTE)(this=value, expression=constant(high, strict))
            case cond.Like(_, where, text):
                pattern = {"prefix": f"{text}%", "suffix": f"%{text}", "anywhere": f"%{text}%"}[where]
                return exp.Like(this=value, expression=exp.convert(pattern))
            case cond.IsNull(_, negated):
                return exp.Is(this=value, expression=exp.Not(this=exp.Null()) if negated else exp.Null())
            case cond.ComparedToAverage(_, above):
                return (exp.GT if above else exp.LT)(this=value, expression=self._average(condition))
            case cond.IsReferenced():
                return self._exists(condition)
        raise ValueError(f"no SQL for {condition}")

    def _outer(self, field: Field) -> exp.Expr:
        """A column of this block, as a subquery must name it."""
        return _column(self._plan.name(field), self._block.alias or self._block.source)

    def _exists(self, condition: cond.IsReferenced) -> exp.Expr:
        table = str(condition.by.table)
        alias = self._alias(table)
        inner = exp.Select(expressions=[exp.convert(1)]).from_(_table(table, alias), copy=False)
        same_key = exp.EQ(this=_column(condition.by.name, alias), expression=self._outer(condition.field))
        inner.where(same_key, copy=False)
        return exp.Not(this=exp.Exists(this=inner)) if condition.negated else exp.Exists(this=inner)

    def _average(self, condition: cond.ComparedToAverage) -> exp.Expr:
        """The average, as a subquery. The block is bare, so its source holds exactly the rows to average."""
        block, name = self._block, self._plan.name
        peer = self._unique("peer") if condition.within else None
        average = exp.Select(expressions=[exp.Avg(this=_column(name(condition.field), peer))])
        average.from_(_table(block.source, peer), copy=False)
        for key in condition.within:
            average.where(exp.EQ(this=_column(name(key), peer), expression=self._outer(key)), copy=False)
        return exp.Subquery(this=average)


class _SqliteWriter(_SqlWriter):
    """Writes for SQLite, where dates are text, integers divide to integers, and NULL is the least value."""

    def _order(self, value: exp.Expr, field: Field, descending: bool) -> exp.Order:
        """It says NULLS LAST only where there are any."""
        sorted_at = (index for index, step in enumerate(self._plan.steps) if field in step.uses)
        nulls = any(frame.has_null(field) for i in sorted_at for frame in self._plan.before(i).frames())
        return _ordered(value, descending, nulls_first=not (descending or nulls))

    def _constant(self, field: Field, number: float, starts_range: bool) -> exp.Expr:
        """As text, a day sorts just before its own midnight, so it serves only where a range starts."""
        cell = self._plan.db.codec.decode(field, number)
        return exp.convert(cell if starts_range and field.temporal else stored_cell(field, cell))

    def _computation(self, step: ops.AddsColumn) -> exp.Expr:
        match step:
            case ops.Arithmetic(_, "-", first, second) if first.temporal:
                later, earlier = (
                    exp.Anonymous(this="julianday", expressions=[self._value(each)])
                    for each in (first, second)
                )
                return exp.cast(later - earlier, "int")
            case ops.DatePart(_, part, field):
                text = exp.TimeToStr(this=self._value(field), format=exp.convert(_DATE_FORMATS[part]))
                number = exp.cast(text, "int")
                if part != "quarter":
                    return number
                return exp.Div(this=exp.Paren(this=number + 2), expression=exp.convert(3), typed=True)
        value = super()._computation(step)
        if isinstance(value, exp.Div):  # unless it is marked as typed, sqlglot casts its dividend to REAL
            value.set("typed", isinstance(step, ops.PercentOfTotal))
        return value
