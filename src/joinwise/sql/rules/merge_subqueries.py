"""Merges a subquery, CTE or view that only joins into its reader, so that its relations are ordered with the others."""

from dataclasses import replace

from joinwise.sql.ir.expressions import Cast, has_collate
from joinwise.sql.ir.nodes import Expr, Node, Ref
from joinwise.sql.ir.queries import Joins, Select, TableRef
from joinwise.sql.rules.rule import RuleContext, rule

# An output is copied to each place that reads it, so a chain of subqueries could double it at each step.
_MAX_NODES = 100


@rule(Select)
def merge_subqueries(select: Select, context: RuleContext) -> Select | None:
    for table in select.source.by_alias.values():
        if isinstance(inner := table.source, Select) and _can_merge(select, table, inner):
            # A bare constant would take its type from its new place, or be read there as a position.
            values = {
                ref: value if value.refs else Cast(value, ref.column.type)
                for ref, value in zip(table.outputs, inner.values, strict=True)
            }
            source = select.source.map_groups(lambda group: _merged(group, table, inner.source))  # noqa: B023
            return replace(select, source=source).replacing(values)
    return None


def _merged(group: Joins, table: TableRef, inner: Joins) -> Joins:
    if table not in group.tables:
        return group
    position = group.tables.index(table)
    tables = (*group.tables[:position], *inner.tables, *group.tables[position + 1 :])
    return Joins(tables, inner.conditions + group.conditions, inner.others + group.others)


def _can_merge(select: Select, table: TableRef, inner: Select) -> bool:
    # People rely on a subquery's order, for the aggregates above it.
    if not inner.only_joins or inner.is_distinct or inner.order or inner.refs:
        return False
    read = {ref for child in select.children for ref in child.refs if ref.alias == table.alias}
    if not read <= {*table.outputs}:  # its row is read as one value
        return False
    values = {ref: value for ref, value in zip(table.outputs, inner.values, strict=True) if ref in read}
    computed = {ref: value for ref, value in values.items() if not isinstance(value, Ref)}
    # ROLLUP and GROUP BY ALL tell columns apart by their text.
    if select.grouping and select.grouping.written and (computed or len({*values.values()}) < len(values)):
        return False
    # A subquery can read a grouped column, but not a grouped expression.
    if select.is_grouped and any(ref in computed for query in select.upper.subqueries for ref in query.refs):
        return False
    is_nullable = table not in select.source.tables
    return all(_can_move_up(value, inner, is_nullable) for value in computed.values())


def _can_move_up(value: Expr, inner: Select, is_nullable: bool) -> bool:
    """Above an outer join it still has to come out NULL."""
    is_plain = not value.subqueries and not has_collate(value) and _size(value) <= _MAX_NODES
    stays_null = value.strict_in == {*value.refs} and any(ref.alias in inner.source.aliases for ref in value.refs)
    return is_plain and (stays_null or not is_nullable)


def _size(node: Node) -> int:
    return 1 + sum(map(_size, node.children))
