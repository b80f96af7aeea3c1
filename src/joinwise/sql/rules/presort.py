"""Sorts by the grouping columns before the last lookup join multiplies the rows.

A lookup join keeps that order, so the engine has nothing left to sort.
"""

from joinwise.core.tree import Method
from joinwise.sql.graph.physical import BlockPlan, JoinOperator, Materialized
from joinwise.sql.rules.rule import RuleContext, rule


@rule(BlockPlan)
def presort(plan: BlockPlan, context: RuleContext) -> BlockPlan | None:
    block, last = plan.block, next(iter(plan.find(JoinOperator)), None)
    if not last or last.method is not Method.LOOKUP or not block.select.group_columns:
        return None
    held = block.graph.kept(last.left.relations)
    if not all(block.classes([key]) & held for key in block.select.group_columns):
        return None
    order = tuple(block.class_of[key] for key in block.select.group_columns)
    return plan.replacing({last.left: Materialized(last.left.relations, last.left, order=order)})
