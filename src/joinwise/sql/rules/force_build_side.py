"""Makes the engine build a hash table on the right side of a join, and stream the large table on its left.

No setting picks the sides. The filter that this adds drops no row that could match, and the planner, which knows
nothing of its function, expects it to keep one row in two hundred.
"""

from dataclasses import replace

from joinwise.core.bits import first
from joinwise.core.graph import JoinKind
from joinwise.core.tree import Method
from joinwise.sql.graph.physical import BlockPlan, Filtered, JoinOperator, TableScan
from joinwise.sql.ir.expressions import ZERO, Call, Comparison
from joinwise.sql.ir.nodes import Node
from joinwise.sql.rules.rule import RuleContext, rule


@rule(BlockPlan)
def force_build_side(plan: BlockPlan, context: RuleContext) -> BlockPlan | None:
    block, function = plan.block, context.dialect.build_side_filter

    def forced(join: Node) -> Node:
        if not isinstance(join, JoinOperator) or (join.kind, join.method) != (JoinKind.INNER, Method.HASH):
            return join
        right = join.right.relations
        shared = block.graph.classes_of(join.left.relations) & block.graph.classes_of(right)
        if not shared or not isinstance(join.left, TableScan):
            return join
        key = next(value for relation, value in block.values[first(shared)].items() if right >> relation & 1)
        return replace(join, right=Filtered(right, join.right, Comparison("=", Call(function, (key,)), ZERO)))

    return plan.transform(forced) if function else None
