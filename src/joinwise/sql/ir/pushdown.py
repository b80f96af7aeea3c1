"""How far into a subquery a filter on one of its columns can go."""

from collections.abc import Iterable

from joinwise.sql.ir.expressions import equated_columns
from joinwise.sql.ir.nodes import Expr, Node, Query, Ref
from joinwise.sql.ir.queries import Joins, Select, SetOperation, TableRef


def keeps_rows_apart(select: Select, key: Expr) -> bool:
    """Whether the output rows for one value of a key depend only on the joined rows with that value."""
    return (
        not select.has_grouping_sets
        and (not select.is_grouped or bool(select.grouping and key in select.grouping.keys))
        and all(key in window.partition for window in select.windows)
        and (not select.distinct_on or key in select.distinct_on)
    )


def branches(query: Query) -> list[Select] | None:
    """The SELECTs that a query combines, if it does nothing else."""
    if not isinstance(query, SetOperation):
        return [query] if isinstance(query, Select) else None
    found = [branches(each) for each in query.inputs]
    return [select for each in found for select in each or ()] if all(found) else None


def origins(table: TableRef, ref: Ref) -> list[tuple[TableRef, Ref]]:
    """The deepest columns inside a subquery, one in each branch, on which a filter is the same as one on its output."""
    selects = branches(table.source) if isinstance(table.source, Query) and ref in table.outputs else None
    found = []
    for select in selects or ():
        origin = select.values[table.outputs.index(ref)]
        if not (
            isinstance(origin, Ref)
            and keeps_rows_apart(select, origin)
            and origin.column.interchangeable_with(ref.column)
        ):
            return []
        # An outer join would bring the rows of any other relation back as NULLs.
        if not (holder := next((each for each in select.source.tables if each.alias == origin.alias), None)):
            return []
        found += origins(holder, origin) or [(holder, origin)]
    return found


def implied_origins(table: TableRef, ref: Ref) -> list[tuple[TableRef, Ref]]:
    """Further columns inside a subquery, at any depth, that joins hold equal to one of those."""
    direct = origins(table, ref)
    selects = branches(table.source) if isinstance(table.source, Query) and direct else None
    found = []
    for select in selects or ():
        equal, holders = [select.values[table.outputs.index(ref)]], {each.alias: each for each in select.source.tables}
        pairs = [pair for condition in select.source.conditions for pair in equated_columns(condition)]
        for known in equal:
            equal += {b: None for a, b in pairs if a == known and b not in equal and a.column.equates_with(b.column)}
        for own in (each for each in equal if isinstance(each, Ref) and each.alias in holders):
            holder = holders[own.alias]
            found += [*(origins(holder, own) or [(holder, own)]), *implied_origins(holder, own)]
    return [each for each in dict.fromkeys(found) if each not in direct]


def with_filters(table: TableRef, filters: Iterable[Expr]) -> TableRef:
    """A subquery with a copy of each filter on one of its columns, as deep inside as that can go."""
    copies = [
        (holder.alias, condition.replacing({condition.refs[0]: origin}))
        for condition in filters
        if len(condition.refs) == 1
        for holder, origin in origins(table, condition.refs[0])
    ]

    def completed(node: Node) -> Node:
        if not isinstance(node, Joins):
            return node
        return node.where(*(copy for alias, copy in copies if any(alias == each.alias for each in node.tables)))

    return table.transform(completed) if copies else table
