"""Reads a table once for all the relations that filter it, where each would otherwise scan it whole."""

from collections import defaultdict
from dataclasses import replace

from joinwise.core.bits import union
from joinwise.core.tree import Method
from joinwise.sql.graph.block import Block
from joinwise.sql.graph.physical import JoinOperator, PhysicalPlan, TableScan
from joinwise.sql.ir.expressions import all_of, any_of
from joinwise.sql.ir.nodes import Node, Ref
from joinwise.sql.ir.properties import dependent_columns
from joinwise.sql.ir.queries import Cte, Joins, Output, Select
from joinwise.sql.rules.rule import RuleContext, rule


@rule(PhysicalPlan)
def share_scans(plan: PhysicalPlan, context: RuleContext) -> PhysicalPlan | None:
    readers: dict[Node, dict[TableScan, list[Ref]]] = defaultdict(dict)
    for each in plan.blocks:
        by_key = (Method.LOOKUP, Method.SEMI_JOIN_REDUCTION)
        looked_up = union(join.right.relations for join in each.find(JoinOperator) if join.method in by_key)
        for scan in each.find(TableScan):
            if not scan.relations & looked_up and (read := _shareable_columns(each.block, scan)):
                readers[scan.table.source][scan] = read
    shared: dict[TableScan, TableScan] = {}
    for scans in (each for each in readers.values() if len(each) > 1):
        first = next(iter(scans)).table
        table = replace(first, alias=context.names.fresh(first.alias))
        own = {ref: table.column(ref.name) for read in scans.values() for ref in read}
        wanted = any_of(dict.fromkeys(all_of(scan.filters).replacing(own) for scan in scans))
        select = Select(Joins((table,), (wanted,)), tuple(Output(ref, ref.name) for ref in dict.fromkeys(own.values())))
        cte = Cte(context.names.fresh(f"wanted_{first.alias}"), select)
        # Each relation keeps its own filters.
        shared |= {scan: replace(scan, table=replace(scan.table, source=cte, table=None)) for scan in scans}
    return plan.replacing(shared)


def _shareable_columns(block: Block, scan: TableScan) -> list[Ref]:
    """Those that are read of a table whose filters no index serves. In a CTE it has no key, system columns or row."""
    table, filtered = scan.table, [ref for each in scan.filters for ref in each.refs]
    if not table.stored or not filtered or dependent_columns(block.select):
        return []
    read = [*(ref for ref in block.class_of if ref.alias == table.alias), *filtered]
    is_plain = not any(each.subqueries or each.can_raise for each in scan.filters)
    is_own = all(ref.alias == table.alias and ref.column in table.stored.columns for ref in read)
    return read if is_plain and is_own and not any(map(table.has_index_on, filtered)) else []
