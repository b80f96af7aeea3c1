"""Which subqueries have to stay fences, since they may be all that keeps an expression from a row that raises."""

from collections.abc import Iterator, Mapping

from joinwise.sql.ir.expressions import Aggregate
from joinwise.sql.ir.nodes import Expr, Node, Ref
from joinwise.sql.ir.pushdown import branches
from joinwise.sql.ir.queries import Joins, Limit, Select, TableRef


def shielded_aliases(plan: Node) -> frozenset[str]:
    """The relations that the engine could push a hazard down to, if it were not for a fence above them."""
    nodes = list(plan.walk())
    tables = {node.alias: node for node in nodes if isinstance(node, TableRef)}
    groups = (node for node in nodes if isinstance(node, Joins))
    entered = {alias for group in groups for alias in _entered(group, tables) if alias in tables}
    return frozenset(inner for alias in entered for inner in aliases_below(tables[alias]))


def aliases_below(node: Node) -> set[str]:
    return {each.alias for each in node.walk() if isinstance(each, TableRef) and each is not node}


def _entered(group: Joins, tables: Mapping[str, TableRef]) -> Iterator[str]:
    on = [condition for join in group.others for condition in join.on]
    for condition in (*group.conditions, *on):
        # An inner condition across relations waits behind a fence of its own.
        if condition.can_raise and (condition in on or len(condition.reads & group.aliases) == 1):
            read = (tables[alias] for alias in condition.reads if alias in tables)
            yield from (table.alias for table in read if not _waits_for_groups(condition, table))
        yield from (ref.alias for ref in condition.refs if _is_computed_riskily(ref, tables))


def _waits_for_groups(condition: Expr, table: TableRef) -> bool:
    """Whether it reads an aggregate of a subquery that keeps all its groups."""
    selects = branches(table.query) if table.query else None
    positions = [table.outputs.index(ref) for ref in condition.refs if ref in table.outputs]
    return bool(selects) and all(
        not select.having and any(select.values[each].find(Aggregate) for each in positions) for select in selects or ()
    )


def _is_computed_riskily(ref: Ref, tables: Mapping[str, TableRef]) -> bool:
    """Whether a column stands for an expression that can raise, so that a filter on it would take that along."""
    table = tables.get(ref.alias)
    if not table or not table.query or ref not in table.outputs:
        return False
    query = table.query.input if isinstance(table.query, Limit) else table.query
    selects: list[Select] = branches(query) or []
    values = ((select, select.values[table.outputs.index(ref)]) for select in selects)
    return any(
        value.can_raise or any(_is_computed_riskily(each, tables) for each in value.refs)
        for select, value in values
        if select.having or not value.find(Aggregate)
    )
