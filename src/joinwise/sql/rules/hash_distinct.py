"""Turns count(DISTINCT x), which PostgreSQL does by sorting, into a plain count over rows that are distinct already.

Once the whole join is aggregated by the grouping columns and x, each group has each x once.
"""

from joinwise.sql.graph.physical import Aggregated, BlockPlan
from joinwise.sql.rules.rule import RuleContext, rule


@rule(BlockPlan)
def hash_distinct(plan: BlockPlan, context: RuleContext) -> BlockPlan | None:
    block, select, graph = plan.block, plan.block.select, plan.block.graph
    if select.has_grouping_sets or not graph.can_aggregate(graph.everything):
        return None
    counts = tuple(
        aggregate
        for aggregate in select.aggregates
        if (ref := aggregate.counted_column) and ref in block.class_of and not aggregate.is_separable
        if graph.kept(graph.everything) == block.classes([*select.group_columns, ref])
    )
    return BlockPlan(block, Aggregated(graph.everything, plan.root), counts) if counts else None
