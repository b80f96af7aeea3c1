"""Computes count(DISTINCT x) below the joins that read nothing but grouping columns.

A final group meets all of such a sub-join's rows for one key or none of them, so the count for that key is the group's.
"""

from dataclasses import replace

from joinwise.core.bits import within
from joinwise.core.tree import Method
from joinwise.sql.graph.aggregation import Measure
from joinwise.sql.graph.block import Block
from joinwise.sql.graph.physical import BlockPlan, DistinctCount, JoinOperator, Operator, Unary
from joinwise.sql.ir.properties import refs_outside
from joinwise.sql.rules.rule import RuleContext, rule


@rule(BlockPlan)
def count_distinct_early(plan: BlockPlan, context: RuleContext) -> BlockPlan | None:
    def visit(operator: Operator) -> Operator:
        if isinstance(operator, Unary):
            return replace(operator, input=visit(operator.input))
        if not isinstance(operator, JoinOperator):
            return operator
        right = operator.right if operator.method is Method.LOOKUP else visit(operator.right)
        return _counted(plan.block, replace(operator, left=visit(operator.left), right=right))

    select = plan.block.select
    has_counts = any(each.counted_column for each in select.aggregates) and not select.has_grouping_sets
    return replace(plan, root=visit(plan.root)) if has_counts else None


def _counted(block: Block, join: JoinOperator) -> Operator:
    graph, relations = block.graph, join.relations
    if relations == graph.everything or not graph.can_aggregate(relations):
        return join
    done = {measure.argument for each in join.find(DistinctCount) for measure in each.measures}
    counts = {
        aggregate: ref
        for aggregate in block.select.aggregates
        if (ref := aggregate.counted_column) and ref not in block.aggregation.pushed_columns
        if block.classes([ref]) & graph.classes_of(relations)
    }
    pending = [ref for ref in dict.fromkeys(counts.values()) if ref not in done]
    needed = graph.joining(relations) | graph.kept(relations) & block.classes(refs_outside(block.select.upper, counts))
    keys = block.classes(block.select.group_columns)
    if not pending or block.classes(pending) & keys or not within(needed, keys):
        return join
    return DistinctCount(relations, join, needed, tuple(Measure("distinct", ref) for ref in pending))
