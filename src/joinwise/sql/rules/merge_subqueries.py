"""Merges a subquery, LATERAL, CTE or view that only joins into its reader, so that all relations are ordered as one."""

from dataclasses import replace

from joinwise.sql.ir.expressions import Cast, Scalar, case, has_collate, is_not_null
from joinwise.sql.ir.nodes import Expr, Node, Ref
from joinwise.sql.ir.properties import may_run_anywhere, never_null
from joinwise.sql.ir.queries import Joins, Output, Select, TableRef
from joinwise.sql.rules.nesting import split_correlation
from joinwise.sql.rules.rule import RuleContext, rule

# An output is copied to each place that reads it, so a chain of subqueries could double it at each step.
_MAX_NODES = 100


@rule(Select)
def merge_subqueries(select: Select, context: RuleContext) -> Select | None:
    for table in select.source.by_alias.values():
        # People rely on a subquery's order, for the aggregates above it.
        if not isinstance(inner := table.source, Select) or not inner.only_joins or inner.is_distinct or inner.order:
            continue
        if (source := _merged(select.source, table, inner)) and (values := _values(select, table, inner, context)):
            return replace(select, source=source).replacing(values)
    return None


def _merged(source: Joins, table: TableRef, inner: Select) -> Joins | None:
    """A LATERAL that is alone on the right of a join gives its conditions on the left side to that join."""
    joins, lateral = inner.source, inner.source.reads & source.aliases
    if lateral and not may_run_anywhere(Select(joins, ())):
        return None
    home = next(group for group in source.groups() if table in group.tables)
    rest, tying = split_correlation(joins, lateral - home.aliases) or (None, ())
    if rest is None:
        return None
    position = home.tables.index(table)
    tables = (*home.tables[:position], *rest.tables, *home.tables[position + 1 :])
    # Its own outer joins come first, unless they read the others.
    others = (
        home.others + rest.others if any(each.reads & lateral for each in rest.others) else rest.others + home.others
    )
    merged = Joins(tables, rest.conditions + home.conditions, others)

    def changed(group: Joins) -> Joins:
        others = (replace(each, on=tying + each.on) if each.right == merged else each for each in group.others)
        return merged if group == home else replace(group, others=tuple(others))

    return source.map_groups(changed)


def _values(select: Select, table: TableRef, inner: Select, context: RuleContext) -> dict[Ref, Expr] | None:
    """What stands for each of its columns. None if one cannot be computed above the joins."""
    read = {ref for child in select.children for ref in child.refs if ref.alias == table.alias}
    # A bare constant would take its type from its new place, or be read there as a position.
    values = {
        ref: value if value.refs else Cast(value, ref.column.type)
        for ref, value in zip(table.outputs, inner.values, strict=True)
    }
    for row in read - values.keys():  # its row is read as one value
        if not inner.refs or any(value.can_raise for value in inner.values):
            return None
        fields = replace(table, alias=context.names.fresh(table.alias), source=Select(Joins(), inner.outputs))
        values[row] = Scalar(Select(Joins((fields,)), (Output(fields.row()),)))
    inside = inner.source.aliases
    computed = {ref: values[ref] for ref in read if not (isinstance(values[ref], Ref) and values[ref].reads <= inside)}
    # ROLLUP and GROUP BY ALL tell columns apart by their text.
    if select.grouping and select.grouping.written and (computed or len({values[ref] for ref in read}) < len(read)):
        return None
    # A subquery can read a grouped column, but not a grouped expression.
    if select.is_grouped and any(ref in computed for query in select.upper.subqueries for ref in query.refs):
        return None
    for ref, value in computed.items():
        if (
            has_collate(value)
            or _size(value) > _MAX_NODES
            or (value.subqueries and (not inner.refs or select.is_grouped))
        ):
            return None
        stays_null = value.strict_in == {*value.refs} and value.reads & inside
        if table not in select.source.tables and not stays_null:
            if not inner.refs or not (marker := _marker(inner.source, context)):
                return None
            guarded = case((is_not_null(marker), value))
            values[ref] = guarded if ref.column.type == "record" else Cast(guarded, ref.column.type)
    return values


def _marker(joins: Joins, context: RuleContext) -> Ref | None:
    """A column that is NULL only where an outer join finds no row of these joins."""
    refs = (ref for condition in joins.conditions for ref in condition.refs if ref.alias in joins.aliases)
    return next((ref for ref in refs if context.relies_on(never_null(ref, joins))), None)


def _size(node: Node) -> int:
    return 1 + sum(map(_size, node.children))
