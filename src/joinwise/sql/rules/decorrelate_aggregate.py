"""Turns a correlated scalar aggregate into a LEFT JOIN to its groups, which can then be looked up, hashed or moved.

The engine runs such a subquery once for each row, even where no index serves it.
"""

from dataclasses import replace

from joinwise.core.graph import JoinKind
from joinwise.sql.ir import expressions as e
from joinwise.sql.ir.nodes import Expr, Node, Ref
from joinwise.sql.ir.queries import Grouping, Joins, Output, Select
from joinwise.sql.rules.rule import RuleContext, rule

_FUNCTIONS = frozenset({"count", "sum", "avg", "min", "max"})


@rule(Select)
def decorrelate_aggregate(select: Select, context: RuleContext) -> Select | None:
    # A column that a join adds could not be read above a GROUP BY.
    places: list[Node] = [*select.source.conditions, *(select.aggregates if select.is_grouped else [select.upper])]
    result = select
    for scalar in {each: None for place in places for each in place.find(e.Scalar)}:
        is_also_above = select.is_grouped and any(scalar in each.find(e.Scalar) for each in _above_grouping(select))
        if not is_also_above and isinstance(scalar.query, Select) and (keys := _keys(scalar.query, select.source)):
            result = _joined(result, scalar, scalar.query, keys, context)
    # A filter that now reads a joined subquery runs later, so it must not have been shielding another condition.
    inner = {table.alias for table in result.source.tables}
    hazards = [
        each
        for each in result.source.all_conditions
        if each.can_raise and not (len(each.reads) == 1 and each.reads <= inner)
    ]
    hazards += [table for table in result.source.by_alias.values() if table.refs and table.can_raise]  # type: ignore[misc]
    return result if len(hazards) <= 1 else None


def _above_grouping(select: Select) -> list[Node]:
    return [select.upper.replacing(dict.fromkeys(select.aggregates, e.NULL))]


def _keys(inner: Select, outer: Joins) -> list[tuple[Ref, Ref]]:
    """The equalities that tie it to those relations. Empty unless it is an aggregate that can be decorrelated."""
    inside = inner.source.aliases
    tying = [each for each in inner.source.conditions if not each.reads <= inside]
    keys = [
        (own, other)
        for each in tying
        for own, other in e.equated_columns(each)
        if own.alias in inside and other.alias in outer.aliases and own.column.equates_with(other.column)
    ]
    # These will run on the rows of every key, and not only of those that the outer query asks for.
    rest: list[Node] = [inner.source.without(*tying), *inner.aggregates]
    is_safe = all(each.reads <= inside and not each.can_raise for each in rest)
    hides_expressions = any(table.table and table.table.is_view for table in inner.source.by_alias.values())
    return (
        keys if len(keys) == len(tying) and is_safe and not hides_expressions and _gives_one_value(inner, keys) else []
    )


def _gives_one_value(inner: Select, keys: list[tuple[Ref, Ref]]) -> bool:
    if len(inner.outputs) != 1 or inner.windows or inner.makes_rows or inner.having or inner.order or inner.qualify:
        return False
    value, functions = inner.values[0], {each.kind for each in inner.aggregates}
    rest = value.replacing(dict.fromkeys(inner.aggregates, e.NULL))
    if rest.refs or rest.subqueries or e.has_collate(value) or not functions or not functions <= _FUNCTIONS:
        return False
    # Django groups by the key. There is then one row or none, and none gives NULL even for a count.
    is_by_key = inner.grouping and not inner.grouping.written and {*inner.grouping.keys} <= {own for own, _ in keys}
    return not inner.grouping or bool(is_by_key and isinstance(value, e.Aggregate))


def _joined(
    select: Select, scalar: e.Scalar, inner: Select, keys: list[tuple[Ref, Ref]], context: RuleContext
) -> Select:
    columns: list[Expr] = list(dict.fromkeys(own for own, _ in keys))
    outputs = [Output(each, f"key{n}") for n, each in enumerate(columns, 1)]
    outputs += [Output(each, f"value{n}") for n, each in enumerate(inner.aggregates, 1)]
    source = inner.source.without(*(each for each in inner.source.conditions if not each.reads <= inner.source.aliases))
    totals = context.derived("totals", Select(source, tuple(outputs), Grouping(tuple(columns))))
    column = dict(zip((output.value for output in outputs), totals.outputs, strict=True))
    values = {
        each: e.coalesce(column[each], e.ZERO) if each.kind == "count" and not inner.grouping else column[each]
        for each in inner.aggregates
    }
    select = select.replacing({scalar: inner.values[0].replacing(values)})
    on = [e.equality(column[own], other) for own, other in keys]
    return replace(select, source=select.source.join(JoinKind.LEFT, Joins((totals,)), on))
