"""Adds a range on an indexed column beside a comparison of its day, month or year, which no index can serve.

The comparison stays, so the range may be wider. It has a day to spare, since a time zone can repeat or skip that much.
"""

from collections.abc import Iterator

from joinwise.sql.ir import expressions as e
from joinwise.sql.ir.nodes import Expr, Ref
from joinwise.sql.ir.queries import Joins
from joinwise.sql.rules.rule import RuleContext, rule

_DAYS_IN = {"hour": 1, "day": 1, "week": 7, "month": 31, "quarter": 92, "year": 366}


@rule(Joins)
def derive_ranges(joins: Joins, context: RuleContext) -> Joins | None:
    bounds = [
        e.Comparison(operator, column, _bound(period, other, operator, context))
        for condition in joins.conditions
        for operator, period, other in _comparisons(condition)
        if isinstance(period, e.Period) and period.unit in _DAYS_IN and isinstance(column := period.children[-1], Ref)
        if column.alias not in other.reads
        and not other.can_raise
        and not other.subqueries
        and _is_indexed(column, joins)
        if not period.is_number or (isinstance(other, e.Literal) and len(other.text) == 4 and other.text.isdigit())
    ]
    return joins.where(*bounds) if bounds and context.dialect.has_lookup_joins else None


def _comparisons(condition: Expr) -> Iterator[tuple[str, Expr, Expr]]:
    """What it implies, with >= and <= alone."""
    if isinstance(condition, e.Test) and condition.operator == "BETWEEN":
        yield from zip((">=", "<="), [condition.subject] * 2, condition.operands, strict=True)
    for operator, value, other in condition.both_ways if isinstance(condition, e.Comparison) else ():
        yield from ((each, value, other) for each in (">=", "<=") if operator in (each, each[0], "="))


def _bound(period: e.Period, other: Expr, operator: str, context: RuleContext) -> Expr:
    context.fix(period)
    if period.is_number and isinstance(other, e.Literal):
        context.fix(other)
        start = e.Cast(e.Literal(f"'{max(int(other.text), 1):04}-01-01'"), "date")
    else:
        start = e.Cast(other, context.type_of(period).type)
    sign, days = ("-", 1) if operator == ">=" else ("+", _DAYS_IN[period.unit] + 1)
    return e.Arithmetic(sign, start, e.Cast(e.Literal(f"'{days} days'"), "interval"))


def _is_indexed(column: Ref, joins: Joins) -> bool:
    tables = (each.stored for each in joins.tables if each.alias == column.alias)
    return any(column.name in index.columns for table in tables if table for index in table.indexes)
