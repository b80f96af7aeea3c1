"""Draws common and rare values for a template's slots from the data itself."""

from collections.abc import Iterator
from contextlib import suppress

from joinwise.core.bits import members
from joinwise.core.catalog import Family
from joinwise.core.engine import Row
from joinwise.core.errors import Rejected, Unsupported
from joinwise.core.plan import Plan
from joinwise.measure.runner import Runner
from joinwise.sql.analysis import Analysis
from joinwise.sql.graph.block import Block
from joinwise.sql.ir.expressions import Aggregate, Cast, Comparison, ConstantText, Literal, Test, is_not_null
from joinwise.sql.ir.nodes import Expr, Ref
from joinwise.sql.ir.queries import Output, slots_in
from joinwise.sql.scans import ALIAS, Scans
from joinwise.sql.text.lexer import string_literal
from joinwise.sql.text.template import Template

_LIMIT_SECONDS = 3.0
_ANY_TEXT = "'%'"
_ROW_COUNTS = {"limit": "20", "offset": "0"}


def draw_values(runner: Runner, analysis: Analysis) -> dict[int, list[str]]:
    """Literals for each slot that a column is compared with, from the one that keeps most rows to the fewest."""
    drawn: dict[int, list[str]] = {}
    for block in analysis.blocks:
        for table, conditions in zip(block.tables, block.filters, strict=True):
            for condition in conditions if not table.refs else ():
                slots, (operator, column) = sorted(slots_in(condition)), _comparison(condition)
                if slots and column and column.alias == table.alias and not {*slots} <= drawn.keys():
                    with suppress(Rejected):
                        found = _Column(runner, analysis, block, column).values_for(operator)
                        drawn |= {slot: values for slot, values in zip(slots, found, strict=False) if values}
    return drawn


def drawn_sample(runner: Runner, template: Template) -> tuple[str, ...]:
    """Values for a template that comes with none, as those of pg_stat_statements do: the most common of each."""
    blank = template.values(dict.fromkeys(template.parameters, "NULL"))
    try:
        drawn = draw_values(runner, Analysis(runner.engine, template, blank))
    except Rejected as error:
        raise Unsupported(f"its parameters need sample values ({error})") from error
    sample: dict[str, str] = {}
    for slot, constants in enumerate(template.slots):
        default = _ROW_COUNTS.get("".join(template.pieces[slot].lower().split()[-1:]))
        value = next((each for each in drawn.get(slot, ()) if each != _ANY_TEXT), default)
        for constant in constants:
            if constant.parameter and value:
                sample.setdefault(constant.parameter, value)
    return template.values(sample)


def _comparison(condition: Expr) -> tuple[str, Ref | None]:
    """The operator and the column, if it compares a column with literals that may have a type."""
    if isinstance(condition, Test) and isinstance(condition.subject, Ref) and _are_literals(*condition.operands):
        return condition.operator, condition.subject
    for operator, column, value in condition.both_ways if isinstance(condition, Comparison) else ():
        if isinstance(column, Ref) and _are_literals(value):
            return operator, column
    return "", None


def _are_literals(*values: Expr) -> bool:
    return all(isinstance(each, Literal | ConstantText) for each in values)


class _Column:
    def __init__(self, runner: Runner, analysis: Analysis, block: Block, ref: Ref) -> None:
        self.runner, self.block, self.ref = runner, block, ref
        self.scans, self.relation = Scans(analysis, block), block.position[ref.alias]

    def values_for(self, operator: str) -> list[list[str]]:
        if operator in ("=", "<>", "!=", "IN"):
            return [list(dict.fromkeys(self._by_frequency()))]
        if operator in ("LIKE", "ILIKE"):
            return [[_ANY_TEXT, *list(self._by_frequency())[-1:]]]
        extremes = [Cast(Aggregate(function, self.ref), self.scans.dialect.text) for function in ("min", "max")]
        ends = self._literals(self.scans.query(self.relation, extremes, []))
        if operator == "BETWEEN":
            return [ends[:1], ends[1:]]
        return [ends[::-1] if operator.startswith("<") else ends] if operator in ("<", "<=", ">", ">=") else []

    def _by_frequency(self) -> Iterator[str]:
        """A value is common in its own table, or in the table that it is joined to, as the largest tenant is."""
        drawn, known = Output(Cast(self.ref, self.scans.dialect.text), "drawn"), [is_not_null(self.ref)]
        own = self.scans.query(self.relation, [drawn], known)
        yield from self._literals(f"SELECT drawn FROM ({own}) AS own GROUP BY 1 ORDER BY count(*) DESC LIMIT 1")
        graph = self.block.graph
        for eq_class in members(graph.classes_of(1 << self.relation)):
            values = self.block.values[eq_class]
            for other in [each for each in values if each != self.relation and not self.block.tables[each].refs][:1]:
                keyed = self.scans.query(self.relation, [drawn, Output(values[self.relation], "k")], known)
                keys = self.scans.query(other, [Output(values[other], "k")], [])
                yield from self._literals(
                    f"SELECT drawn FROM ({keyed}) AS own "
                    f"JOIN (SELECT k, count(*) AS n FROM ({keys}) AS {ALIAS} GROUP BY k) "
                    "AS other USING (k) GROUP BY 1 ORDER BY sum(n) DESC LIMIT 1"
                )
        yield from self._literals(f"SELECT drawn FROM ({own}) AS own GROUP BY 1 ORDER BY count(*), 1 DESC LIMIT 1")

    def _literals(self, sql: str) -> list[str]:
        rows: list[Row] = []
        self.runner.run(Plan(sql), _LIMIT_SECONDS, rows.extend)
        is_number = self.ref.column.family is Family.INTEGER
        texts = (str(value) for row in rows for value in row if value is not None)
        return [text if is_number and text.isdigit() else string_literal(text) for text in texts]
