"""Puts a fence above the joins, so that ORDER BY and LIMIT cannot steer the engine to walk an index for them."""

from dataclasses import replace

from joinwise.sql.graph.physical import BlockPlan, Materialized
from joinwise.sql.rules.rule import RuleContext, rule


@rule(BlockPlan)
def sort_last(plan: BlockPlan, context: RuleContext) -> BlockPlan | None:
    if not plan.block.is_limited:
        return None
    return replace(plan, root=Materialized(plan.root.relations, plan.root, is_fence=True))
